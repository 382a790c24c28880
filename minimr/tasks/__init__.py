"""One map, merge or reduce attempt, from start to end.

Only `stage` is light enough for the master's process to import.
"""
