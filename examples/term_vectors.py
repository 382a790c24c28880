"""The most frequent terms on each host, with their counts. The values are `Counter` objects.

minimr run examples/term_vectors.py examples/data/pages.jsonl -p top=3
"""

import re
from collections import Counter
from urllib.parse import urlsplit

import minimr

TERM = re.compile(r"\w{4,}")


def page_terms(path, page):
    yield urlsplit(page["url"]).hostname, Counter(TERM.findall(page["text"].lower()))


def add_vectors(vectors):
    total = Counter()
    for vector in vectors:
        total.update(vector)
    return total


def job(top: int = 10):
    def most_frequent(host, vectors):
        ranked = sorted(add_vectors(vectors).items(), key=lambda item: (-item[1], item[0]))
        yield host, dict(ranked[:top])

    return minimr.Job(page_terms, most_frequent, combine=add_vectors, format=minimr.Jsonl())
