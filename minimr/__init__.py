"""Fast, fault-tolerant MapReduce for plain Python functions."""

from minimr.errors import JobError
from minimr.formats import Csv, Files, Fixed, Jsonl, Lines, Parquet, Saved
from minimr.job import Job
from minimr.pool import Workers
from minimr.result import BadRecord, Result
from minimr.sources import Input, Pairs
from minimr.userland import batched, count, identity, per_worker

__all__ = [
    "BadRecord",
    "Csv",
    "Files",
    "Fixed",
    "Input",
    "Job",
    "JobError",
    "Jsonl",
    "Lines",
    "Pairs",
    "Parquet",
    "Result",
    "Saved",
    "Workers",
    "batched",
    "count",
    "identity",
    "per_worker",
]
