"""Sort records of 100 bytes by their first 10, with no Python object for any of them.

minimr run examples/batched_sort.py examples/data/records.txt -o sorted.txt
"""

import pyarrow.compute as pc

import minimr


@minimr.batched
def by_key(path, records):
    yield pc.binary_slice(records, 0, 10), records


job = minimr.Job(by_key, minimr.identity, format=minimr.Fixed(100))
