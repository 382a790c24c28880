"""Count every run of five words in a line, and keep those that occur at least four times.

minimr run examples/five_grams.py examples/data/text
"""

import minimr


def five_grams(path, line):
    words = line.split()
    for start in range(len(words) - 4):
        yield " ".join(words[start : start + 5]), 1


def job(at_least: int = 4):
    # Only reduce may drop a rare one: a combiner sees just some of a key's counts.
    def frequent(gram, counts):
        if (total := sum(counts)) >= at_least:
            yield gram, total

    return minimr.Job(five_grams, frequent, combine=sum)
