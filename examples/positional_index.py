"""For each word, the files it occurs in, its tf-idf weight in each, and where it stands. `search.py` queries it.

minimr run examples/positional_index.py examples/data/text -p documents=3 -o index.jsonl
"""

import math
import re
from collections import defaultdict

import minimr


def postings(path, text):
    words = re.findall(r"\w+", text.lower())
    positions = defaultdict(list)
    for position, word in enumerate(words):
        positions[word].append(position)
    for word, found in positions.items():
        yield word, (path, len(found) / len(words), found)


def job(documents: int):
    def weigh(word, postings):
        idf = math.log(documents / len(postings))
        yield word, [{"path": path, "weight": tf * idf, "positions": found} for path, tf, found in postings]

    return minimr.Job(postings, weigh, format=minimr.Files())
