"""Count words with Arrow's kernels, a batch of lines at a time. The counts are those of `wordcount.py`.

minimr run examples/batched_wordcount.py examples/data/text
"""

import pyarrow.compute as pc

import minimr


@minimr.batched
def words(path, lines):
    pieces = pc.utf8_split_whitespace(lines).flatten()
    # Unlike str.split, Arrow leaves an empty piece where a line starts or ends with a space.
    yield pieces.filter(pc.binary_length(pieces).cast("bool")), 1


job = minimr.Job(words, combine=sum)
