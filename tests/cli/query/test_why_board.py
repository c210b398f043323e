"""`why` names the five causes that tests/guest/five-causes.c plants, whichever tracer saw them."""

import shlex

import pytest

from support.program import ROOT

# The slow thread, its verdict, the culprit, what that did, and the threads in between.
CAUSES = [
    ("busy", "cpu_bound", "busy", "computing", []),
    ("starved", "waiting_for_cpu", "hog", "held_cpu", []),
    ("locked-out", "blocked", "sleeper", "slept", ["sleeper"]),
    ("pipe-a", "blocked", "pipe-c", "computing", ["pipe-b", "pipe-c"]),
    ("high", "blocked", "mid", "held_cpu", ["low"]),
]


def longest_chain(why):
    """The threads below the first row of the path, for as long as each is deeper than the last."""
    names = []
    for depth, row in enumerate(why["path"][1:], 1):
        if row["depth"] != depth or row["actor"]["kind"] != "thread":
            break
        names.append(row["actor"]["name"])
    return names


@pytest.mark.parametrize("tool", ["tracefs", "lttng", "perfetto"])
def test_planted_causes_are_named(tracerec, arm64, tool):
    program = arm64.compile(ROOT / "tests/guest/five-causes.c", "five-causes")
    tracerec("record", "--board", arm64.name, "--tool", tool, "--events", "sched,irq",
             "--buffer-size", "4M", "-o", "rec", "--", program)

    for thread, verdict, culprit, how, chain in CAUSES:
        why = tracerec.json("why", "rec", "--thread", thread)
        said = " ".join(why["summary"])
        assert why["verdict"] == verdict, said
        assert (why["culprit"]["name"], why["culprit"]["how"]) == (culprit, how), said
        assert longest_chain(why)[:len(chain)] == chain, said
        assert f"{culprit} (" in said
        assert ("priority inversion" in said) == (thread == "high"), said
        assert sum(why["states"].values()) == why["window"]["duration_ns"]

    if tool == "tracefs":
        for thread, option in ("busy", "--frequency"), ("locked-out", "--stacks"):
            command = tracerec.json("why", "rec", "--thread", thread)["record_command"]
            assert option in command
            tracerec(*shlex.split(command)[1:], "--dry-run")
