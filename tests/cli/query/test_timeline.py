"""trace.timeline against the scenario that its trace was built from."""

import json
import random

import pytest

from support import machines
from support.dat import PREEMPTED, Dat
from support.program import validate

T0 = 10**9


@pytest.fixture
def ask(tracerec):
    """ask(**params) gives the result, or the error; all go to one service, and so one index."""
    def call(**params):
        request = {"jsonrpc": "2.0", "id": 1, "method": "trace.timeline",
                   "params": {"trace": "trace.dat", **params}}
        print(json.dumps(request), file=service.stdin, flush=True)
        while "id" not in (reply := json.loads(service.stdout.readline())):
            pass
        return validate(reply["result"], "timeline") if "result" in reply else reply["error"]

    with tracerec.start("serve", "--stdio", stdin=-1) as service:
        yield call


def named(timeline, row):
    return [(start, length, timeline["actors"][value]["name"]) for start, length, value, *_ in row]


def test_wide_slices_are_exact(ask, tmp_path):
    trace = Dat()
    trace.at(T0).switch(0, 7)
    trace.at(T0 + 100).event("softirq_entry", vec=3)
    trace.at(T0 + 120).event("irq_handler_entry", irq=5, name="eth0")
    trace.at(T0 + 150).event("irq_handler_exit", irq=5)
    trace.at(T0 + 200).event("softirq_exit", vec=3)
    trace.at(T0 + 300).switch(7, 0)
    trace.at(T0 + 500).waking(7)
    trace.at(T0 + 600).switch(0, 7)
    trace.at(T0 + 800).switch(7, 8, PREEMPTED)
    trace.at(T0 + 1000).switch(8, 7)
    trace.write(tmp_path / "trace.dat")

    timeline = ask(threads=[7])
    [cpu], [thread] = timeline["cpus"], timeline["threads"]
    assert named(timeline, cpu["tasks"]) == [(0, 300, "task7"), (600, 200, "task7"),
                                             (800, 200, "task8")]
    assert named(timeline, cpu["irqs"]) == [(120, 30, "eth0")]
    assert named(timeline, cpu["softirqs"]) == [(100, 100, "NET_RX")]
    assert [(start, timeline["states"][value]) for start, _, value, *_ in thread["states"]] == [
        (0, "running"), (300, "sleeping"), (500, "runnable"), (600, "running"), (800, "preempted")]
    assert "no thread 99" in ask(threads=[99])["message"]
    assert "outside the trace" in ask(**{"from": 5, "to": 6})["message"]


def test_any_view_is_bounded_by_its_pixels_and_keeps_the_busy_time(ask, tmp_path):
    chance, trace, runs, now, running = random.Random(1), Dat(), [], T0, 0
    for _ in range(3000):
        following = chance.choice([tid for tid in (0, 7, 8, 9) if tid != running])
        trace.at(now).switch(running, following, PREEMPTED)
        running, start, now = following, now, now + int(10 ** chance.uniform(1, 5))
        runs.append((start, now, running))
    trace.at(now).switch(running, 10)
    trace.write(tmp_path / "trace.dat")

    for width in [1, 2, 7, 100, 1000] * 3:
        start = chance.randrange(T0, now)
        end = start + max(1, (now - start) // chance.choice([1, 10, 1000]))
        timeline = ask(width=width, **{"from": f"{start}ns", "to": f"{end}ns"})
        rows = [(timeline["cpus"][0]["tasks"], {7, 8, 9})]
        rows += [(thread["states"], {thread["id"]}) for thread in timeline["threads"]]
        for row, tids in rows:
            assert len(row) <= width
            assert all(a[0] + a[1] <= b[0] for a, b in zip(row, row[1:]))
            assert sum(item[4] for item in row) == sum(
                max(0, min(to, end) - max(since, start)) for since, to, tid in runs if tid in tids)


def test_a_gap_is_shown_and_is_not_idle_time(ask, tmp_path):
    trace = Dat()
    trace.at(T0).switch(0, 7)
    trace.at(T0 + 100).marker("last")
    trace.lose(0, 5)
    trace.at(T0 + 900).switch(8, 9)
    trace.at(T0 + 1000).switch(9, 0)
    trace.write(tmp_path / "trace.dat")

    timeline = ask()
    assert timeline["gaps"] == [{"cpu": 0, "offset_ns": 100, "duration_ns": 800}]
    assert [timeline["actors"][item[2]]["kind"] for item in timeline["cpus"][0]["tasks"]] == [
        "thread", "unknown", "thread"]


def test_each_row_of_several_boards_has_its_board(ask, tmp_path):
    both = machines.write(tmp_path / "both", *machines.scene())
    timeline = ask(trace=both, threads=[7], width=16000)
    assert [(row["board"], row["name"]) for row in timeline["threads"]] == [
        ("front", "client"), ("back", "server")]
    assert [[track["kind"] for track in row["tracks"]] for row in timeline["threads"]] == [
        ["section"], ["cycle"]]
    assert {(cpu["board"], cpu["cpu"]): {name for _, _, name in named(timeline, cpu["tasks"])}
            for cpu in timeline["cpus"]} == {("front", 0): {"client", "logger"},
                                             ("back", 0): {"server", "hog"}}
    assert [row["name"] for row in ask(trace=both, threads=[7], board="back")["threads"]] == [
        "server"]
    assert "one board at a time" in ask(trace=both, rows=["cpu/cpu/0/0"])["message"]
