import functools
import threading

import numpy as np
import pytest

from minimr.shipping import fingerprint

SCRIPT = """
import collections, contextlib, dataclasses, enum, functools, logging, re, typing
from random import random
import lib
from minimr.shipping import fingerprint
STOP = {"a", "b", "c", ("d", None), frozenset("xyz")}
class Colour(enum.Enum):
    RED = 1
    GREEN = 2
@dataclasses.dataclass(frozen=True)
class Rule:
    word: str
    tags: frozenset = frozenset("pqr")
Row = collections.namedtuple("Row", "a b")
RULES = {Rule("one"), Rule("two"), Rule("three"), *Colour}
LOG, PATTERN = logging.getLogger("x"), re.compile("a+")
@functools.cache
def stem(word: typing.Optional[str]):
    class Inner:
        pass
    return word in {"e", "f", "g"}
@contextlib.contextmanager
def managed():
    yield lib.helper()
def job():
    import lazy
    return STOP, RULES, Row, LOG, PATTERN, stem, managed, random(), job
print(fingerprint(job))
"""
MODULES = {
    "lib.py": "import time, deep\nSTARTED = time.time()\ndef helper():\n    return deep.LIMIT + 1",
    "deep.py": "LIMIT = 5",
    "lazy.py": "import lazier",
    "lazier.py": "def f():\n    return 1",
}


def test_processes_hash_seeds_comments_and_line_numbers_do_not_count(script):
    commented = {name: "# A comment.\n\n" + text for name, text in MODULES.items()}
    moved = SCRIPT.replace("\ndef ", "\n# A comment.\n\ndef ")
    assert script(SCRIPT, MODULES, seed=1) == script(SCRIPT, MODULES, seed=2) == script(moved, commented, seed=3)


def test_code_and_variables_of_local_modules_count(script):
    edits = [("lib.py", "+ 1", "+ 2"), ("deep.py", "5", "6"), ("lazier.py", "1", "2")]
    versions = [MODULES, *(MODULES | {name: MODULES[name].replace(old, new)} for name, old, new in edits)]
    assert len({script(SCRIPT, modules) for modules in versions}) == len(versions)


@pytest.mark.parametrize(
    "template",
    [
        "job = lambda: {}",
        "job = lambda: lambda: {}",
        "job = lambda x={}: x",
        "job = lambda *, x={}: x",
        "job = (lambda x: lambda: x)({})",
        "X = {}\njob = lambda: X",
        "X = {}\nhelper = functools.cache(lambda: [X for _ in 'a'])\njob = lambda: helper()",
        "job = functools.partial(max, key={})",
        "job = {{'a', {}}}",
        "job = [0] * 100 + [{}]",
        "job = dict.fromkeys(range(100), (0, {}))",
        "job = [[{{{}}}]] * 100",
        "job = np.full((100, 100), {})[:, ::2]",
    ],
)
def test_each_parameter_counts(template):
    def digest(value):
        namespace = {"functools": functools, "np": np}
        exec(template.format(value), namespace)
        return fingerprint(namespace["job"])

    assert digest(1) == digest(1) != digest(2)


def test_a_callable_instance_counts_by_its_state_and_its_methods():
    class Scale:
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, x):
            return x * self.factor

    before = fingerprint(Scale(1))
    assert before == fingerprint(Scale(1)) != fingerprint(Scale(2))
    Scale.__call__ = lambda self, x: x + self.factor
    assert fingerprint(Scale(1)) != before


def test_cycles_shared_parts_and_unpicklable_objects_are_digested():
    class Node:
        pass

    def graph(label):
        a, b = Node(), Node()
        a.next, b.next, b.label, b.lock = {b}, {a}, label, threading.Lock()
        shared = [a]
        for _ in range(80):
            shared = [shared, shared]
        return shared

    assert fingerprint(graph(1)) == fingerprint(graph(1)) != fingerprint(graph(2))
