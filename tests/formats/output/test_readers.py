"""The documented ways to read each output."""

import csv
import re
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import minimr

DOCS = Path(__file__).parents[3] / "docs" / "outputs.md"
WORDS = [
    "\ufeffbom",
    "",
    " ",
    "null",
    "NA",
    "007",
    '"',
    'a "b"',
    "a\tb",
    "a\rb",
    "a\r\nb",
    "a\nb",
    "a,b",
    "\\",
    "#",
    "é😀",
]
PAIRS = [(word, number) for number, word in enumerate(WORDS)]
FIELDS = [(word, str(number)) for word, number in PAIRS]


def documented_readers(write, suffix):
    """Runs the manual's code, in the working directory, on outputs of PAIRS."""
    for name in (suffix, "jsonl", "parquet"):
        shutil.copy(write(name, PAIRS), f"out.{name}")
    code = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    if suffix == "csv":
        code = code.replace("out.tsv", "out.csv").replace(r"\t", ",").replace("excel-tab", "excel")
    exec(code, names := {})
    return names


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_the_documented_calls_read_awkward_text_exactly(write, tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    read = documented_readers(write, suffix)
    assert list(map(tuple, read["tsv_rows"])) == FIELDS
    for name, expected in [("tsv", FIELDS), ("jsonl", PAIRS), ("parquet", PAIRS)]:
        assert list(read[f"{name}_frame"].itertuples(index=False, name=None)) == expected
        assert read[f"{name}_table"].fetchall() == expected


def test_csv_reader_pandas_and_duckdb_read_json_in_a_field(write):
    path = write("tsv", [("a", ["x", 'y"'])])
    expected = ["a", r'["x", "y\""]']
    assert list(csv.reader(path.read_text().splitlines(), "excel-tab")) == [expected]
    assert pd.read_csv(path, sep="\t", header=None).values.tolist() == [expected]
    assert duckdb.read_csv(str(path), sep="\t", header=False).fetchall() == [tuple(expected)]


def test_pandas_and_duckdb_read_nan_and_null_from_jsonl(write):
    path = write("jsonl", [(1, float("nan")), (2, float("inf")), (3, None)])
    assert repr(pd.read_json(path, lines=True)["value"].tolist()) == "[nan, inf, nan]"
    assert repr(duckdb.sql(f"select value from '{path}'").fetchall()) == "[(nan,), (inf,), (None,)]"


@pytest.mark.parametrize("suffix", ["gz", "zst"])
def test_duckdb_reads_every_member_of_every_compressed_part(save, suffix):
    folder = save("out", [[[("a", 1)]], [[("b", 2)]]], [], output_format=f"jsonl.{suffix}")
    assert duckdb.sql(f"from read_json('{folder}/part-*')").fetchall() == [("a", 1), ("b", 2)]


def test_pandas_reads_every_gzip_member_and_a_folder_of_parquet(save):
    pieces = [[[("a", 1)]], [[("b", 2)]]]
    assert pd.read_csv(save("out.csv.gz", pieces), header=None).values.tolist() == [["a", 1], ["b", 2]]
    assert pd.read_parquet(save("out", [], pieces, output_format="parquet")).values.tolist() == [["a", 1], ["b", 2]]


@pytest.mark.parametrize("output_format", ["jsonl.zst", "parquet"])
def test_saved_reads_the_pairs_back(save, output_format):
    pairs = [(("a", (1, None)), {"x": [1.5]}), (("b", (2, "c")), {"y": []}), (("c", (3, None)), None)]
    folder = save("out", [[pairs[:1]], [pairs[1:2]]], [], [[pairs[2:]]], output_format=output_format)
    assert list(minimr.Job(format=minimr.Saved()).run(folder, workers=0)) == pairs
