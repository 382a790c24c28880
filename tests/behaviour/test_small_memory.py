"""Jobs whose data is many times their buffers give the same answers."""

import random
from collections import Counter

import pytest

import minimr
from minimr import Input, Job, Pairs

SMALL = {"memory": "2MB"}


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_a_sort_spills_and_stays_stable(workers, compression):
    def scatter(seed, count):
        chance = random.Random(seed)
        return [(chance.randrange(5000), f"{seed} {number} " * 10) for number in range(count)]

    result = Job(scatter, minimr.identity).run(Pairs({1: 60_000}), workers=workers, compression=compression, **SMALL)
    assert result.report["steps"][0]["spills"] > 2
    assert list(result) == sorted(scatter(1, 60_000), key=lambda pair: pair[0])


def test_combined_values_meet_across_spills(workers):
    def words(seed, count):
        chance = random.Random(seed)
        return [(f"word number {chance.randrange(80_000)}", 1) for _ in range(count)]

    result = Job(words, combine=sum).run(Pairs({1: 150_000}), workers=workers, **SMALL)
    assert result.report["steps"][0]["spills"] > 1
    assert list(result) == sorted(Counter(word for word, _ in words(1, 150_000)).items())


@pytest.mark.parametrize("skew", ["adaptive", "hash", "fine", "dynamic"])
def test_a_streamed_key_behaves_as_a_small_one(workers, skew):
    def map(key, count):
        return ((key, (number, "x" * 200)) for number in range(count))

    def reduce(key, values):
        if key == "first only":
            return [(key, values[0][0])]
        twice = [[number for number, _ in values] == list(range(len(values))) for _ in range(2)]
        return [(key, (len(values), twice, values[-1][0], [n for n, _ in values[1:3]], next(reversed(values))[0]))]

    sizes = {"a": 3, "first only": 20_000, "huge": 20_000, "z": 3}
    result = Job(map, reduce).run(Pairs(sizes), workers=workers, skew=skew, **SMALL)
    assert dict(result) == {key: (n, [True] * 2, n - 1, [1, 2], n - 1) for key, n in sizes.items()} | {"first only": 0}


def test_order_by_is_stable_in_a_streamed_key(workers):
    def map(key, count):
        return [(key if number else float(key), (-number % 7, -number, "x" * 200)) for number in range(count)]

    job = Job(map, lambda key, values: [(key, [value[:2] for value in values])], order_by=lambda value: -value[0])
    expected = sorted((value[:2] for _, value in map(1, 30_000)), key=lambda value: -value[0])
    ((key, values),) = job.run(Pairs({1: 30_000}), workers=workers, **SMALL)
    assert (type(key), values) == (float, expected)


def test_a_combine_that_never_shrinks_is_exact(workers):
    job = Job(lambda key, count: ((key, f"{number:200}") for number in range(count)), combine="".join)
    ((_, text),) = job.run(Pairs({1: 30_000}), workers=workers, **SMALL)
    assert [*map(int, text.split())] == list(range(30_000))


def test_values_larger_than_the_budget_get_through(workers):
    pairs = [(number % 2, bytes([number]) * 3_000_000) for number in range(4)]
    assert list(Job(None, minimr.identity).run(Pairs(pairs), workers=workers, **SMALL)) == sorted(pairs)


def test_a_join_with_one_huge_key_is_exact(workers, write):
    keys = [0 if number % 5 < 2 else number % 100 for number in range(40_000)]
    facts = write("facts", "".join(f"{key} {'x' * 200}\n" for key in keys))
    names = Input(Pairs({key: f"name {key}" for key in range(100)}), map=lambda key, name: [(str(key), {"is": name})])

    def join(key, rows):
        rest = iter(rows)
        name = next(rest)["is"]
        return ((name, len(row)) for row in rest)

    job = Job(lambda _, line: [tuple(line.split())], join).then(Job(combine=sum))
    result = job.run([names, facts], workers=workers, split_size="1MB", **SMALL)
    assert dict(result) == {f"name {key}": 200 * count for key, count in Counter(keys).items()}


def test_five_hundred_spills_need_few_open_files(python, write):
    write("in", "".join(f"{number:03}\n" for number in range(500)))
    script = """
        import resource, minimr
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        job = minimr.Job(lambda _, line: [(int(line) % 3, int(line))], minimr.identity)
        result = job.run("in", workers=2, split_size=4)
        assert list(result) == sorted((number % 3, number) for number in range(500))
        print(result.report["steps"][0]["spills"])
    """
    assert python("-c", script) == "500\n"
