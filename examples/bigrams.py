"""Count the pairs of neighbouring words in each line. The key is a tuple, and takes two columns of the output.

minimr run examples/bigrams.py examples/data/text
"""

from itertools import pairwise

import minimr


def bigrams(path, line):
    for pair in pairwise(line.split()):
        yield pair, 1


job = minimr.Job(bigrams, combine=sum)
