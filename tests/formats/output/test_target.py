import pytest

from minimr.errors import UsageError
from minimr.formats.output import Encoding, Target, parse_target


@pytest.mark.parametrize(
    ("name", "chosen", "encoding", "single"),
    [
        ("a.tsv", None, Encoding("tsv"), True),
        ("a.CSV", "csv", Encoding("csv"), True),
        ("a.jsonl.gz", None, Encoding("jsonl", "gz"), True),
        ("a.txt.zst", "txt", Encoding("txt", "zst"), True),
        ("a.parquet", None, Encoding("parquet"), True),
        ("counts", None, Encoding("tsv"), False),
        ("run.2", "jsonl.gz", Encoding("jsonl", "gz"), False),
        ("example.org", "parquet", Encoding("parquet"), False),
        ("a.json/", None, Encoding("tsv"), False),
        ("a.parquet/", "parquet", Encoding("parquet"), False),
    ],
)
def test_the_name_and_format_choose_the_target(tmp_path, monkeypatch, name, chosen, encoding, single):
    monkeypatch.chdir(tmp_path)
    assert parse_target(name, chosen) == Target(str(tmp_path / name), encoding, single)


@pytest.mark.parametrize(
    ("name", "chosen"),
    [
        *[(name, None) for name in ["a.json", "a.xlsx", "a.gz", "a.parquet.gz", "a.tsv.bz2", "s3://b/a.json"]],
        *[("a", chosen) for chosen in ["json", "packed", "parquet.gz", ""]],
    ],
)
def test_other_files_are_refused_with_the_list_of_ours(name, chosen):
    with pytest.raises(UsageError, match=r"\.tsv, \.csv, \.jsonl and \.txt.*\.parquet"):
        parse_target(name, chosen)


@pytest.mark.parametrize(("name", "chosen"), [("a.tsv", "csv"), ("a.tsv", "tsv.gz"), ("", None)])
def test_a_contradictory_or_empty_name_is_refused(name, chosen):
    with pytest.raises(UsageError):
        parse_target(name, chosen)


def test_urls_stay_urls_and_local_ones_become_real_paths(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    assert parse_target("s3://bucket/out/", None) == Target("s3://bucket/out", Encoding("tsv"), False)
    assert parse_target(f"file://{tmp_path}/link/a.tsv", None).path == f"{tmp_path}/real/a.tsv"


def test_part_names_sort_by_number():
    names = [Encoding("tsv").part_name(number, 100_001) for number in (2, 99_999, 100_000)]
    assert names == sorted(names)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/63"])
def test_a_descriptor_is_not_taken_for_the_file_behind_it(name):
    with pytest.raises(UsageError, match="standard output"):
        parse_target(name, None)
