"""List the files that each word occurs in.

minimr run examples/inverted_index.py examples/data/text
"""

import os
import re

import minimr

WORD = re.compile(r"\w+")


def distinct_words(path, text):
    name = os.path.basename(path)
    for word in set(WORD.findall(text)):
        yield word, name


def list_names(word, names):
    yield word, ",".join(sorted(names))


job = minimr.Job(distinct_words, list_names, format=minimr.Files())
