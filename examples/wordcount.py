"""Count how often each word occurs.

minimr run examples/wordcount.py examples/data/text
"""

import minimr


def words(path, line):
    for word in line.split():
        yield word, 1


job = minimr.Job(words, combine=sum)
