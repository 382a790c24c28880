"""The one-port shuffle under the bisection limit.

The computers on the smaller side (the mappers, if the sides are equal) are *visitors*, and the others are *ports*.
Visitor i exchanges one message with each of the ports i, i + 1, ... round the ring, and queues at a busy one. Two
facts give the exact time of every event without an event queue:

- Queues are first come, first served, so no visitor overtakes another. A message starts when its visitor has
  finished the one before and the visitor ahead has left the port.
- All open channels run at the same speed, so congestion stretches time but reorders nothing. Events are first timed
  on a *byte clock*, which counts the bytes that one open channel carries, and then converted to seconds.
"""

import numpy as np

from minimr.model.instances import Floats
from minimr.model.parameters import Parameters


def seconds_per_byte(p: Parameters, channels: int | Floats) -> Floats:
    """The pace of each channel while `channels` of them are open."""
    return p.C * np.maximum(1, channels / p.l)


def arrival_seconds(p: Parameters, loads: Floats) -> Floats:
    """When each reducer has all of its load, which comes from the mappers in equal parts."""
    visitors, ports = sorted((p.m, p.r))
    # The arrays of messages have a row for each step round the ring and a column for each visitor.
    step, visitor = np.indices((ports, visitors))
    reducer = visitor if p.m > p.r else (visitor + step) % ports
    starts, ends = _schedule(loads[reducer] / p.m)
    arrivals = np.zeros(p.r)
    np.maximum.at(arrivals, reducer.ravel(), ends.ravel())
    if visitors <= p.l:
        return p.C * arrivals
    return _under_congestion(p, arrivals, starts.ravel(), ends.ravel())


def _schedule(sizes: Floats) -> tuple[Floats, Floats]:
    """The start and the end of every message, on the byte clock."""
    ports, visitors = sizes.shape
    # The last visitor finds its ports unused until it comes round to where the first one began.
    lap = ports - visitors + 1
    starts, ends = np.zeros_like(sizes), sizes.copy()
    for step in range(1, ports):
        port_free = np.append(ends[step - 1, 1:], ends[step - lap, 0] if step >= lap else 0)
        starts[step] = np.maximum(ends[step - 1], port_free)
        ends[step] += starts[step]
    return starts, ends


def _under_congestion(p: Parameters, moments: Floats, starts: Floats, ends: Floats) -> Floats:
    """Convert `moments` from the byte clock to seconds, given when channels open and close."""
    events = np.concatenate([starts, ends])
    order = np.argsort(events)
    clock = events[order]
    open_channels = np.cumsum(np.where(order < len(starts), 1.0, -1.0))
    seconds = np.cumsum(np.diff(clock) * seconds_per_byte(p, open_channels[:-1]))
    return np.interp(moments, clock[1:], seconds)
