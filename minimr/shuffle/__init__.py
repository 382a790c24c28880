"""Pairs as sorted columns: the key codec, grouping, runs on disk and windows over them.

Nothing here knows of processes or of input files.
"""
