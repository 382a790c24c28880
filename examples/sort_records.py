"""Sort records of 100 bytes by their first 10. The shuffle does the sorting, and `txt` writes the values as they are.

minimr run examples/sort_records.py examples/data/records.txt -o sorted.txt
"""

import minimr


def by_key(path, record):
    yield record[:10], record


job = minimr.Job(by_key, minimr.identity, format=minimr.Fixed(100))
