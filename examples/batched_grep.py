"""Find the lines that match a regular expression, a batch at a time. Arrow takes RE2's syntax.

minimr run examples/batched_grep.py examples/data/text -p pattern='[Rr]iver'
"""

import pyarrow.compute as pc

import minimr


def job(pattern: str):
    @minimr.batched
    def matches(path, lines):
        yield path, lines.filter(pc.match_substring_regex(lines, pattern))

    return minimr.Job(matches)
