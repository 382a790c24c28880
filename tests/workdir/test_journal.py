import subprocess
import sys
from contextlib import closing

from minimr.workdir import Journal

RECORDS = [b"first", b"", b"\0" * 20]


def journal_of(path, records):
    with closing(Journal(path)) as journal:
        for record in records:
            journal.append(record)
    return path.read_bytes()


def read(path):
    with closing(Journal(path)) as journal:
        return journal.read()


def test_a_journal_cut_anywhere_keeps_its_whole_records_and_goes_on(tmp_path):
    path = tmp_path / "journal"
    ends = [len(journal_of(path, [record])) for record in RECORDS]
    data = path.read_bytes()
    for cut in range(len(data) + 1):
        path.write_bytes(data[:cut])
        whole = RECORDS[: sum(end <= cut for end in ends)]
        with closing(Journal(path)) as journal:
            assert journal.read() == whole
            journal.append(b"next")
        assert read(path) == [*whole, b"next"]


def test_a_flipped_byte_ends_the_journal_before_its_record(tmp_path):
    path = tmp_path / "journal"
    ends = [len(journal_of(path, [record])) for record in RECORDS]
    data = path.read_bytes()
    for place in range(len(data)):
        path.write_bytes(data[:place] + bytes([data[place] ^ 128]) + data[place + 1 :])
        assert read(path) == RECORDS[: sum(end <= place for end in ends)]


def test_zeros_left_by_a_power_cut_are_not_records(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(journal_of(path, RECORDS) + bytes(4096))
    assert read(path) == RECORDS


def test_a_cleared_journal_starts_again(tmp_path):
    journal_of(tmp_path / "journal", RECORDS)
    with closing(Journal(tmp_path / "journal")) as journal:
        journal.clear()
        journal.append(b"new")
        assert journal.read() == [b"new"]


def test_a_record_that_does_not_fit_raises_and_spoils_no_later_one(tmp_path):
    code = """if True:
        import resource, sys
        from minimr.workdir import Journal
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        journal = Journal(sys.argv[1])
        journal.append(b"before")
        try:
            journal.append(bytes(200))
        except OSError:
            journal.append(b"after")
    """
    subprocess.run([sys.executable, "-c", code, tmp_path / "journal"], check=True)
    assert read(tmp_path / "journal") == [b"before", b"after"]
