"""How often each search query was made on each day. Keys sort as tuples do, so a query's days come out in order.

minimr run examples/query_frequency.py examples/data/queries.csv
"""

from datetime import datetime

import minimr


def query_and_day(path, row):
    yield (row["query"].lower(), datetime.fromisoformat(row["time"]).date()), 1


job = minimr.Job(query_and_day, combine=sum, format=minimr.Csv(["time", "query"]))
