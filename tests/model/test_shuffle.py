from collections import deque

import numpy as np
import pytest

from minimr.model import Parameters
from minimr.model.shuffle import arrival_seconds


def event_by_event(p, loads):
    """The shuffle with real queues and a real clock, which assumes none of the product's shortcuts."""
    visitors, ports = sorted((p.m, p.r))
    queues = [deque([port] if port < visitors else []) for port in range(ports)]
    visits, unsent, arrivals, now = [0] * visitors, {}, [0.0] * p.r, 0.0

    def reducer_at(port):
        return queues[port][0] if p.m > p.r else port

    while any(queues):
        unsent = {port: unsent.get(port, loads[reducer_at(port)] / p.m) for port in range(ports) if queues[port]}
        port = min(unsent, key=unsent.get)
        now += unsent[port] * p.C * max(1, len(unsent) / p.l)
        unsent = {other: size - unsent[port] for other, size in unsent.items() if other != port}
        arrivals[reducer_at(port)] = now
        visitor = queues[port].popleft()
        visits[visitor] += 1
        if visits[visitor] < ports:
            queues[(port + 1) % ports].append(visitor)
    return arrivals


@pytest.mark.parametrize("m", [1, 2, 5, 6, 7, 20])
@pytest.mark.parametrize("r", [1, 2, 6, 11])
@pytest.mark.parametrize("width", [1, 3, 100])
def test_arrivals_match_a_simulation_with_real_queues(m, r, width):
    p = Parameters(m=m, r=r, l=width, C=0.5)
    rng = np.random.default_rng([m, r, width])
    for loads in (rng.exponential(100, r), np.sort(rng.uniform(1, 99, r))[::-1], m * rng.integers(1, 4, r) * 1.0):
        assert arrival_seconds(p, loads) == pytest.approx(event_by_event(p, loads), rel=1e-9)


def test_a_light_reducer_queues_behind_a_heavy_one():
    # The light one has read two mappers by second 2, and waits until second 10 for the heavy one to leave the third.
    assert arrival_seconds(Parameters(m=3, r=2, C=1), np.array([30.0, 3.0])).tolist() == [30, 11]
