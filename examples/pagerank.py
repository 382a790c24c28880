"""PageRank, until the ranks settle. Each round reads the last one's `Result`, on workers that stay warm.

python examples/pagerank.py examples/data/links.txt
"""

import sys

import minimr

DAMPING = 0.85


def links(path, line):
    pages = line.split()
    for position, page in enumerate(pages):
        yield page, pages[1:] if position == 0 else []  # a page that is only linked to is a page too


def start(page, target_lists):
    minimr.count("pages")
    yield from ranked(page, 1.0, [target for targets in target_lists for target in targets])


def ranked(page, rank, targets):
    """A page's state between rounds. Ranks average 1, since the number of pages is not known at the start."""
    if not targets:
        minimr.count("stranded rank", rank)
    yield page, (rank, targets)


def share(page, state):
    rank, targets = state
    yield page, state
    for target in targets:
        yield target, rank / len(targets)


def next_round(bonus):
    """`bonus` is every page's part of the rank of those that link nowhere."""

    def collect(page, values):
        received = bonus
        for value in values:
            if isinstance(value, tuple):
                before, targets = value
            else:
                received += value
        rank = 1 - DAMPING + DAMPING * received
        minimr.count("change", abs(rank - before))
        yield from ranked(page, rank, targets)

    return minimr.Job(share, collect)


def pagerank(inputs, workers, tolerance=1e-6):
    """Yield each page with its rank. The ranks add up to 1."""
    graph = minimr.Job(links, start).run(inputs, workers=workers)
    pages = graph.counters.get("pages", 0)
    while pages:
        graph = next_round(graph.counters.get("stranded rank", 0) / pages).run(graph, workers=workers)
        if graph.counters["change"] / pages < tolerance:
            break
    for page, (rank, _) in graph:
        yield page, rank / pages


if __name__ == "__main__":
    with minimr.Workers(2) as pool:
        for page, rank in pagerank(sys.argv[1:], pool):
            print(f"{page}\t{rank:.4f}")
