"""Find the lines that match a regular expression. With no reduce there is no shuffle, so they stay in order.

minimr run examples/grep.py examples/data/text -p pattern='[Rr]iver'
"""

import re

import minimr


def job(pattern: str):
    search = re.compile(pattern).search

    def matches(path, line):
        if search(line):
            yield path, line

    return minimr.Job(matches)
