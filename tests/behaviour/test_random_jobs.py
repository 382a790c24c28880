"""Random jobs and settings against a MapReduce that is too simple to be wrong."""

import random

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from minimr import Job, identity

KEYS = [
    lambda n: n - 5,
    lambda n: "ab\0é"[n % 4] * (n // 4 % 40),
    lambda n: f"word{n}",
    lambda n: (n // 2, n / 2)[n % 3 == 0],
    lambda n: (str(n % 3), 2**62 * (n % 5)),
    lambda n: tuple(str(n)),
    lambda n: n.to_bytes(2),
]
NUMBERS = [lambda n: 1, lambda n: n, lambda n: n << 56, lambda n: n / 4]
VALUES = [*NUMBERS, str, lambda n: {"n": n}, lambda n: (n, None, str(n))[n % 3]]
REDUCES = [identity, lambda key, values: [(key, list(values))], lambda key, values: [(len(values), key)] * 2]

shapes = st.one_of(
    st.tuples(
        st.sampled_from(VALUES), st.none(), st.sampled_from(REDUCES), st.sampled_from([None, lambda v: str(v)[-1]])
    ),
    st.tuples(st.sampled_from(NUMBERS), st.sampled_from([sum, min, max]), st.none(), st.none()),
    st.tuples(st.just(str), st.just("".join), st.none(), st.none()),
)
options = st.fixed_dictionaries(
    {
        "skew": st.sampled_from(["adaptive", "hash", "fine", "dynamic"]),
        "reducers": st.integers(1, 5),
        "partitions_per_reducer": st.integers(1, 4),
        "split_size": st.integers(3, 200),
        "memory": st.sampled_from(["2MB", "1GB"]),
        "compression": st.sampled_from([None, "lz4", "zstd"]),
    }
)


def in_memory(lines, map, reduce, order_by):
    groups = {}
    for line in lines:
        for key, value in map(None, line):
            groups.setdefault(key, []).append(value)
    for key, values in sorted(groups.items()):
        yield from reduce(key, sorted(values, key=order_by) if order_by else values)


@settings(derandomize=True, deadline=None, database=None, max_examples=35, suppress_health_check=list(HealthCheck))
@given(
    lines=st.integers(0, 30),
    most=st.sampled_from([3, 50, 800]),
    distinct=st.sampled_from([1, 12, 60_000]),
    key=st.sampled_from(KEYS),
    shape=shapes,
    options=options,
)
def test_any_job_gives_what_a_simple_mapreduce_gives(workers, write, lines, most, distinct, key, shape, options):
    value, combine, reduce, order_by = shape

    def map(path, line):
        chance = random.Random(line)
        for _ in range(chance.randrange(most)):
            yield key(chance.randrange(distinct)), value(chance.randrange(100))

    seeds = [str(number) for number in range(lines)]
    job = Job(map, reduce, combine=combine, order_by=order_by)
    found = [*job.run(write("in", "\n".join(seeds)), workers=workers, **options)]
    expected = in_memory(seeds, map, reduce or (lambda key, values: [(key, combine(values))]), order_by)
    arranged = list if options["skew"] == "adaptive" else sorted
    assert arranged(repr(pair) for pair in found) == arranged(repr(pair) for pair in expected)
