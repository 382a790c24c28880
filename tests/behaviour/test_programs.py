"""Jobs in the places where people write them: scripts, one-liners, threads and pipes."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

import minimr
from minimr import Job, JobError, Pairs


def test_a_script_needs_no_guard_and_brings_its_classes_and_modules(python, write):
    write("app/shouting.py", "def shout(text):\n    return text.upper()\n")
    write("app/later.py", "MARK = '!'\n")
    script = """
        import collections, dataclasses, enum, minimr, shouting
        print("started")
        Point = collections.namedtuple("Point", "x y")
        class Colour(enum.Enum):
            RED = 1
        @dataclasses.dataclass(frozen=True)
        class Word:
            text: str
        def map(key, value):
            import later
            for thing in Word(shouting.shout(key.text) + later.MARK), Point(1, 2), value:
                yield thing, thing
        job = minimr.Job(map, lambda key, values: [(key, values[0])])
        result = dict(job.run(minimr.Pairs([(Word("a"), Colour.RED)] * 40), workers=2, split_size=1))
        assert result == {thing: thing for thing in [Word("A!"), Point(1, 2), Colour.RED]}, result
        assert {*[type(key) for key in result]} == {Word, Point, Colour}
    """
    assert python(write("app/main.py", dedent(script))) == "started\n"


@pytest.mark.parametrize("how", ["-c", "-"])
def test_a_program_needs_no_file(python, how):
    program = "import minimr; print(dict(minimr.Job(lambda k, v: [(v, k)]).run(minimr.Pairs({1: 2}), workers=1)))"
    assert (python(how, program) if how == "-c" else python(how, input=program)) == "{2: 1}\n"


def test_standard_input_goes_to_standard_output_without_the_prints(python, write):
    write("job.py", "import minimr\njob = minimr.Job(lambda _, line: print(line) or [(line, 1)], combine=sum)\n")
    assert python("-m", "minimr", "run", "job.py", "-", "--workers", "2", input="b\na\nb") == "a\t1\nb\t2\n"


def test_the_master_of_a_text_job_imports_nothing_heavy(python, write):
    write("in", "a b\n")
    script = """
        import sys, minimr
        minimr.Job(lambda _, line: [(word, 1) for word in line.split()], combine=sum).run("in", "out.tsv", workers=2)
        print(sorted({"numpy", "pyarrow", "pandas", "fsspec", "distributed"} & sys.modules.keys()))
    """
    assert python("-c", script) == "[]\n"


def test_workers_never_import_pandas(python, write):
    write("in.csv", "a,b\n1,x\n2,y\n")
    script = """
        import datetime, sys, minimr
        from minimr import Job, Pairs
        modules = Job(lambda *_: [(0, list(sys.modules))])
        formats = {"0.parquet": minimr.Parquet(), "0.jsonl.zst": minimr.Jsonl(), "in.csv": minimr.Csv()}
        with minimr.Workers(1) as pool:
            def run(what, job, *arguments):
                job.run(*arguments, workers=pool)
                assert "pandas" not in dict(modules.run(Pairs({0: 0}), workers=pool))[0], what
            for number, value in enumerate([1, 0.5, "x", b"x", None, (1, "x"), datetime.date.max, [1], {"a": 1}]):
                for suffix in "tsv", "csv.gz", "jsonl.zst", "parquet":
                    job = Job(lambda _, row: [((row["a"], "x"), value)], minimr.identity, format=minimr.Csv())
                    run((value, suffix), job, "in.csv", f"{number}.{suffix}")
            run("combine", Job(lambda _, line: [(line, 1), (2**60, 0.5)], combine=sum), "in.csv")
            run("order_by", Job(order_by=len, partition=lambda key, n: 0), "in.csv")
            for path, format in formats.items():
                run(format, Job(format=format), path)
                run(("batched", format), Job(minimr.batched(lambda _, rows: [(1, len(rows))]), format=format), path)
            run("batched", Job(minimr.batched(lambda _, lines: [(lines, 1)]), combine=sum), "in.csv")
            run("saved", Job(format=minimr.Saved()), "0.parquet")
    """
    python("-c", script)


def test_jobs_in_threads_keep_their_pairs_and_counters_apart(workers):
    together = threading.Barrier(3)

    def run(name):
        def map(key, value):
            minimr.count(name)
            yield name, value

        together.wait()
        result = Job(map, combine=sum).run(Pairs(enumerate(range(20_000))), workers=workers, split_size="50kB")
        return dict(result), result.counters

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(run, "abc")) == [({name: sum(range(20_000))}, {name: 20_000}) for name in "abc"]


@pytest.mark.parametrize("own", [True, False])
def test_threads_may_start_workers_of_their_own_or_share_a_pool_of_none(own):
    shared = minimr.Workers(0)

    def run(n):
        job = Job(lambda key, value: time.sleep(0.005) or [(n, value)], combine=sum)
        return list(job.run(Pairs([(0, 1)] * 9), workers=1 if own else shared, split_size=1))

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run, [2, 3])) == [[(2, 9)], [(3, 9)]]


def test_a_forked_child_leaves_the_parents_pool_and_result_alone(python):
    script = """
        import os, sys, minimr
        job, pool = minimr.Job(lambda key, value: [(key, os.getpid())]), minimr.Workers(1)
        result = job.run(minimr.Pairs({0: 0}), workers=pool)
        if not (child := os.fork()):
            sys.exit()
        os.waitpid(child, 0)
        assert list(job.run(result, workers=pool)) == list(result)
    """
    python("-c", script)


def test_no_workers_means_this_process():
    assert dict(Job(lambda key, _: [(key, os.getpid())]).run(Pairs({0: 0}), workers=0)) == {0: os.getpid()}


def test_a_pool_stays_warm_through_failures_and_is_refused_once_closed():
    job = Job(lambda key, value: [(os.getpid(), 1 / value)])
    with minimr.Workers(1) as pool:
        first = job.run(Pairs({0: 1}), workers=pool)
        with pytest.raises(JobError):
            job.run(Pairs({0: 0}), workers=pool)
        assert list(job.run(Pairs({0: 1}), workers=pool)) == list(first)
    assert os.getpid() not in dict(first)
    with pytest.raises(JobError, match="closed"):
        job.run(Pairs({0: 1}), workers=pool)


def test_a_warm_pool_follows_the_callers_folder_and_environment(pool, write, tmp_path, monkeypatch):
    write("in", "side")
    write("side", "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAVOUR", "mint")

    def map(path, line):
        with open(line) as side:
            yield path, (side.read(), os.environ.get("FLAVOUR"))

    assert list(Job(map).run("in", workers=pool)) == [("in", ("data", "mint"))]


def test_a_job_may_feed_on_pairs_that_another_makes_on_the_same_pool(workers):
    def pairs():
        yield from Job().run(Pairs({1: 2}), workers=workers)

    assert list(Job().run(Pairs(pairs()), workers=workers)) == [(1, 2)]
