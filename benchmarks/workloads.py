"""The jobs of the speed benchmark, described once for every contestant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from benchmarks import functions as f

RECORD_SIZE = 100


@dataclass(frozen=True)
class Workload:
    input: str  # a kind that `Inputs` makes
    megabytes: int
    map: Callable[[str, Any], f.Pairs]
    reduce: Callable[[Any, Sequence[Any]], f.Pairs] | None = None
    combine: Callable[[Any], Any] | None = None
    order_by: Callable[[Any], Any] | None = None
    format: str = "lines"
    columns: Sequence[str] = ()
    output: str = "tsv"
    sort: bool = False  # pairs pass through, and every contestant must write them in key order
    batched: bool = False
    fits_json: bool = True  # keys and values survive mrjob's default protocol
    minimr_only: bool = False  # the peers that run Python functions have no such feature
    variant_of: str | None = None  # a workload with the same answer, to time minimr on as well

    @property
    def shuffles(self) -> bool:
        return bool(self.reduce or self.combine or self.sort)

    @property
    def counts(self) -> bool:
        """Every map here that is summed yields ones, so a peer may just count the keys."""
        return self.combine is sum


def _variant(name: str, **changes: Any) -> Workload:
    return replace(WORKLOADS[name], variant_of=name, **changes)


WORKLOADS = {
    "wordcount": Workload("text.txt", 300, f.words, combine=sum),
    "inverted-index": Workload("docs", 130, f.distinct_words, f.list_names, format="files"),
    "bigrams": Workload("text.txt", 75, f.bigrams, combine=sum),
    "sort": Workload("records.txt", 500, f.by_key, format="fixed", output="txt", sort=True),
    "grep": Workload("text.txt", 300, f.matches, output="txt"),
    "five-grams": Workload("text.txt", 75, f.five_grams, f.at_least_four, sum),
    "reverse-links": Workload("numbers.txt", 75, f.backwards, f.list_names),
    "positional-index": Workload("docs", 130, f.postings, f.list_postings, format="files"),
    "side-join": Workload("pages.jsonl", 300, f.summarise, format="jsonl"),
    "query-frequency": Workload(
        "visits.csv", 300, f.query_and_day, combine=sum, format="csv", columns=["time", "query"], fits_json=False
    ),
    # A combiner of the user's own, pickled values, and a secondary sort.
    "access-log": Workload("access.log", 300, f.requests, combine=f.add_columns),
    "term-vectors": Workload("pages.jsonl", 75, f.page_terms, f.most_frequent, format="jsonl"),
    "sessions": Workload("visits.jsonl", 300, f.visits, f.sessions, order_by=itemgetter(0), format="jsonl"),
    "output-tsv": Workload("records.txt", 300, f.key_and_payload, minimr_only=True),
}
WORKLOADS |= {
    "wordcount-gzip": _variant("wordcount", input="text.txt.gz"),
    "batched-wordcount": _variant("wordcount", map=f.batched_words, batched=True, minimr_only=True),
    "batched-sort": _variant("sort", map=f.batched_by_key, batched=True, minimr_only=True),
    "batched-grep": _variant("grep", map=f.batched_matches, batched=True, minimr_only=True),
}
WORKLOADS |= {
    f"count-{format}": Workload(f"visits.{format}", 300, f.page, combine=sum, format=format, columns=["page"])
    for format in ["jsonl", "csv", "parquet"]
}
WORKLOADS |= {
    f"keys-{name}": Workload(
        "numbers.txt",
        75,
        f.numbers_as(name),
        f.spell_key if name in ("bytes", "dataclass") else None,
        sum,
        fits_json=name in ("int", "float", "tuple"),
    )
    for name in f.KEY_TYPES
}
WORKLOADS |= {
    f"output-{output}": _variant("output-tsv", output=output)
    for output in ["csv", "jsonl", "parquet", "tsv.gz", "tsv.zst"]
}
