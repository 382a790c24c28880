"""Turn a link graph round: which pages link to each page? A line holds a page and then the pages it links to.

minimr run examples/reverse_links.py examples/data/links.txt
"""

import minimr


def backwards(path, line):
    pages = line.split()
    for target in pages[1:]:
        yield target, pages[0]


def list_sources(target, sources):
    yield target, " ".join(sorted(set(sources)))


job = minimr.Job(backwards, list_sources)
