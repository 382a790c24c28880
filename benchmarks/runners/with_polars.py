"""Polars, with the job rewritten as a lazy query."""

import polars as pl

from benchmarks.functions import PATTERN
from benchmarks.runners import OTHER_SPACES, Task, query_for

SCANS = {"jsonl": pl.scan_ndjson, "csv": pl.scan_csv, "parquet": pl.scan_parquet}


def query(task: Task) -> pl.LazyFrame:
    source = SCANS.get(task.workload.format, pl.scan_lines)(task.input)
    pieces = pl.col("line").str.replace_all(f"[{OTHER_SPACES}]", " ").str.split(" ")
    match query_for(task.name):
        case "wordcount":
            return source.select(word=pieces).explode("word").filter(pl.col("word") != "").group_by("word").len()
        case "bigrams":
            lines = source.select(words=pieces.list.filter(pl.element() != ""))
            words = pl.col("words")
            pairs = lines.filter(words.list.len() > 1).select(
                a=words.list.head(words.list.len() - 1), b=words.list.slice(1)
            )
            return pairs.explode("a", "b").group_by("a", "b").len()
        case "sort":
            return source.sort("line")
        case "grep":
            return source.filter(pl.col("line").str.contains(PATTERN))
        case _:
            return source.group_by("page").len()


if __name__ == "__main__":
    task = Task.from_command_line()
    query(task).sink_csv(task.output, include_header=False, separator="\t", quote_style="never")
