"""A snapshot as a bar for each phase of each step."""

from functools import cache

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.text import Text

from minimr.status.snapshot import Flow, Snapshot
from minimr.status.summary import mishaps, pace
from minimr.status.words import counted, duration, size

_BAR_WIDTHS = 8, 40
_TEXT_WIDTH = 62  # of all but the bar


@cache
def _console() -> Console:
    return Console(stderr=True, force_terminal=True, force_jupyter=False)


def render(snapshot: Snapshot) -> list[str]:
    """Lines that fit the terminal, in its colours."""
    console = _console()
    width, height = console.size
    rows = [
        _row(console, f"{number} {flow.name}" if snapshot.step_count > 1 else flow.name, flow, width)
        for number, step in enumerate(snapshot.steps, 1)
        for flow in step.phases
        if flow.name != "shuffle" or flow.active
    ]
    rows = [*rows, _footer(snapshot)][-max(height - 1, 1) :]
    with console.capture() as capture:
        console.print(Text("\n").join(rows), no_wrap=True, overflow="crop", width=width - 1)
    return capture.get().splitlines()


def _row(console: Console, label: str, flow: Flow, width: int) -> Text:
    length = min(max(width - _TEXT_WIDTH, _BAR_WIDTHS[0]), _BAR_WIDTHS[1])
    bar = ProgressBar(1, flow.fraction, length, complete_style="blue", finished_style="green")
    drawn = Text.assemble(*((part.text, part.style or "") for part in console.render(bar)))
    drawn.pad_right(length - len(drawn))
    if flow.name == "shuffle":
        figures = f"{counted(flow.active, 'merge')} running"
    elif flow.tasks:
        figures = f"{size(flow.done_bytes):>7} of {size(flow.input_bytes):7}  {pace(flow)}"
    else:
        return Text.assemble((f"{label:9}", "dim"), drawn)
    return Text.assemble(f"{label:9}", drawn, (f" {int(100 * flow.fraction):3}%  ", "bold"), figures)


def _footer(snapshot: Snapshot) -> Text:
    alive = sum(worker.state not in ("died", "replaced") for worker in snapshot.workers)
    flows = [flow for step in snapshot.steps for flow in step.phases]
    facts = [
        duration(snapshot.seconds),
        counted(alive, "worker"),
        f"{sum(flow.done for flow in flows):,} of {counted(sum(flow.tasks for flow in flows), 'task')}",
    ]
    if snapshot.step_count > 1:
        facts.insert(0, f"step {len(snapshot.steps)} of {snapshot.step_count}")
    trouble = mishaps(snapshot) + [f"{snapshot.skipped_count:,} skipped"] * bool(snapshot.skipped_count)
    return Text(", ", "dim").join(
        [*(Text(fact) for fact in facts), *(Text(fact, "not dim yellow") for fact in trouble)]
    )
