"""Work goes where its bytes are."""

from minimr.master import Master, Plan, Rules, Zone
from minimr.messages import Done, Joined, Mark, NodeLost, Outcome, Prefetch, Run, Start, Tick, partition_start

SPLITS = [(b"a", b"b", 100), (b"b", b"c", 100)]
ZONES = [Zone(b"a", 0, "east.txt"), Zone(b"b", 1, "west.txt")]
WEST, EAST = Joined(0, "west", holds=frozenset([1])), Joined(1, "east", holds=frozenset([0]))


def starts(commands):
    return {command.worker: command.task for command in commands if isinstance(command, Start)}


def mapped(master, joined, *samples):
    run = Run(joined.node, joined.node, 1, 0, 0, 1, 1)
    return master.handle(
        Done(joined.worker, master.running[joined.worker].id, Outcome(runs=(run,), samples=samples)), 0
    )


def begun(plan):
    master = Master(plan, Rules(), zones=ZONES)
    return master, starts([*master.handle(WEST, 0), *master.handle(EAST, 0)])


def test_a_map_goes_to_its_file_and_a_reduce_to_most_of_its_keys():
    master, maps = begun(Plan(SPLITS, reducers=2))
    assert (maps[EAST.worker].lo, maps[WEST.worker].lo) == (b"a", b"b")
    mapped(master, WEST, *(Mark(b"z%02d" % number, 10) for number in range(50)))
    reduces = starts(mapped(master, EAST, *(Mark(b"k%02d" % number, 10) for number in range(50))))
    assert reduces[EAST.worker].hi == reduces[WEST.worker].lo == b"z00"


def test_a_partition_is_reduced_where_it_was_sent():
    master, _ = begun(Plan(SPLITS, skew="hash", reducers=2, partitions=2))
    (sent,) = [each for each in mapped(master, WEST, Mark(partition_start(0), 1)) if isinstance(each, Prefetch)]
    reduces = starts(mapped(master, EAST, Mark(partition_start(1), 1)))
    assert (sent.node, sent.ranges) == (
        "east",
        ((reduces[EAST.worker].lo or partition_start(0), reduces[EAST.worker].hi),),
    )


def test_an_input_whose_nodes_have_gone_is_waited_for_and_then_named():
    master, _ = begun(Plan(SPLITS))
    mapped(master, WEST)
    assert not starts([*master.handle(NodeLost("east"), 1), *master.handle(Tick(), 1), *master.handle(Tick(), 30)])
    assert master.error is None
    master.handle(Tick(), 32)
    assert "no node that is left can read the input east.txt" in master.error
