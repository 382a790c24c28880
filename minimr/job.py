"""`Job`: the user's functions, and the way to run them."""

import copy
import dataclasses
import inspect
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from typing import Any, Self, TypeAlias, Unpack

from minimr.backends.choice import open_backend
from minimr.errors import UsageError
from minimr.formats import Format, Lines
from minimr.pool import Workers
from minimr.result import Result
from minimr.settings import Options, Settings
from minimr.sources import Step, check_format
from minimr.userland import Batched, check_function

Yielded: TypeAlias = Iterable[tuple[Any, Any]] | None
_LINES = Lines()


class Job:
    """A map, and optionally a shuffle and a reduce.

    - `map(key, value)` yields pairs; None passes records on.
    - `reduce(key, values)` is called once for each key, with its values in input order, and yields pairs.
    - `combine(values)` returns one value of the same kind, and must be associative.
    - `order_by(value)` sorts each key's values.
    - `partition(key, n)` chooses a key's part of the output.
    """

    def __init__(
        self,
        map: Callable[[Any, Any], Yielded] | None = None,
        reduce: Callable[[Any, Sequence[Any]], Yielded] | None = None,
        *,
        combine: Callable[[Sequence[Any]], Any] | None = None,
        format: Format = _LINES,
        order_by: Callable[[Any], Any] | None = None,
        partition: Callable[[Any, int], int] | None = None,
    ) -> None:
        self.steps: tuple[Step, ...] = (Step(map, reduce, combine, order_by, partition, format),)
        _check(self.steps[0])

    def then(self, other: "Job") -> Self:
        """A job that feeds this one's pairs to the other's `map`."""
        if not isinstance(other, Job):
            raise UsageError(f"then() takes a minimr.Job, not {type(other).__name__}")
        return self._with(self.steps + other.steps)

    def with_decoding(self, encoding: str | None = None, errors: str | None = None) -> Self:
        """This job, reading its input with another encoding or error handler."""
        first, *rest = self.steps
        format: Any = first.format
        changes = {name: value for name, value in [("encoding", encoding), ("errors", errors)] if value is not None}
        for name in changes:
            if not hasattr(format, name):
                raise UsageError(f"--{name} does not apply to the format {type(format).__name__}")
        return self._with((first._replace(format=dataclasses.replace(format, **changes) if changes else format), *rest))

    def run(self, inputs: Any, output: str | os.PathLike[str] | None = None, **settings: Unpack[Options]) -> Result:
        """Run over files, folders, globs, URLs, `Pairs`, `Input`s or results, to a file, a folder or the result."""
        began, checked = time.monotonic(), Settings.of(**settings)
        pool = checked.workers
        with nullcontext(pool.backend) if isinstance(pool, Workers) else closing(open_backend(checked)) as backend:
            from minimr.driver.run import run_job  # only now, so that workers start meanwhile and never import it

            return run_job(self.steps, inputs, output, checked, backend, began)

    def _with(self, steps: tuple[Step, ...]) -> Self:
        job = copy.copy(self)
        job.steps = steps
        return job


def _check(step: Step) -> None:
    for name in ("map", "reduce", "combine", "order_by", "partition"):
        function = getattr(step, name)
        check_function(name, function)
        if isinstance(function, Batched) and name != "map":
            raise UsageError(f"only a map can be batched, not {name}")
    check_format(step.format)
    if any(step.reduce is fold for fold in (sum, min, max)):
        raise UsageError("reduce(key, values) must yield pairs. For sum, min or max, write combine=sum and so on")
    if step.combine is len:
        raise UsageError("combine=len would count partial counts. Yield 1 for each record, with combine=sum")
    if any(step.combine is collect for collect in (list, tuple, set, frozenset, sorted)):
        raise UsageError("a combine runs again on its own results, which would nest them. Collect values in reduce")
    if inspect.isgeneratorfunction(step.combine):
        raise UsageError("combine(values) must return one value, not yield")
    if any(step.combine is getattr(sys.modules.get(module), name, _check) for module, name in _AVERAGES):
        raise UsageError(
            "an average of averages is wrong, so it cannot be a combine. "
            "Use it in reduce, or combine (total, count) pairs and divide in reduce"
        )
    if step.combine and step.order_by:
        raise UsageError("order_by cannot go with combine, which leaves a single value for each key")


_AVERAGES = [(module, name) for module in ("statistics", "numpy") for name in ("mean", "fmean", "median", "average")]
