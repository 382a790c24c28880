"""Give each page its host's topic, from a table that is small enough for every worker to hold. Needs no shuffle.

minimr run examples/side_join.py examples/data/pages.jsonl -p hosts=examples/data/hosts.csv
"""

import csv
from urllib.parse import urlsplit

import minimr


def job(hosts: str):
    @minimr.per_worker
    def topics():
        with open(hosts, newline="", encoding="utf-8-sig") as file:
            return {row["host"]: row["topic"] for row in csv.DictReader(file)}

    def summarise(path, page):
        topic = topics().get(urlsplit(page["url"]).hostname, "unknown")
        yield page["url"], (topic, len(page["text"].split()))

    return minimr.Job(summarise, format=minimr.Jsonl())
