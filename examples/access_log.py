"""Requests, errors and bytes sent for each page of a web server's log, in the Common Log Format.

minimr run examples/access_log.py examples/data/access.log
"""

import re

import minimr

REQUEST = re.compile(r'"[A-Z]+ (\S+) [^"]*" (\d{3}) (\d+|-)')


def requests(path, line):
    match = REQUEST.search(line)
    if not match:
        minimr.count("unreadable lines")
        return
    page, status, size = match.groups()
    yield page, (1, int(status >= "400"), 0 if size == "-" else int(size))


def add_columns(rows):
    return tuple(map(sum, zip(*rows, strict=True)))


job = minimr.Job(requests, combine=add_columns)
