"""Find the files that hold a phrase, best first, in the output of `positional_index.py`.

minimr run examples/search.py index.jsonl -p phrase='the river'
"""

import re

import minimr


def job(phrase: str):
    words = re.findall(r"\w+", phrase.lower())

    def hits(word, postings):
        for offset, wanted in enumerate(words):
            if word == wanted:
                for posting in postings:
                    starts = {position - offset for position in posting["positions"]}
                    yield posting["path"], (posting["weight"], starts)

    def whole_phrase(path, hits):
        weights, starts = zip(*hits, strict=True)
        if len(hits) == len(words) and set.intersection(*starts):
            yield path, sum(weights)

    def best_first(path, score):
        yield -score, path

    def with_scores(negated, paths):
        for path in paths:
            yield path, -negated

    return minimr.Job(hits, whole_phrase, format=minimr.Saved()).then(minimr.Job(best_first, with_scores))
