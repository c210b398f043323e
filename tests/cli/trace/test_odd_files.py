# SPDX-License-Identifier: MIT
"""What some kernels, tracers and forks write otherwise. It is read right, or named."""
import subprocess

import pytest
from support.ctf import LttngTrace, switch
from support.dat import SWITCH_PRINT, Dat

MS = 1_000_000
# What a thread leaves with, in each encoding. The last is a worker of the kernel.
MEANINGS = ["R", "R+", "S", "D", "T", "X", "I"]
ENCODINGS = {
    "right": [0, 0x100, 1, 2, 4, 0x10, 0x80],
    "index": [0, 0x1000, 1, 2, 3, 5, 8],
    "shifted": [1, 0x100, 2, 4, 8, 0x20, 0x100],
    "word": [0, 0x1000, 1, 2, 0x104, 0x80, 0x402],
}
WORDS = ["runnable", "preempted", "sleeping", "blocked", "stopped", "dead", "idle"]


def end_states(tracerec, path):
    return [state for state, in tracerec.json(
        "sql", path, "SELECT end_state FROM slices WHERE tid ORDER BY start_ns")["rows"]]


def scene(encoding):
    """(time, from, to, state), with threads as (tid, name)."""
    idle = 0, "swapper/0"
    for i, state in enumerate(ENCODINGS[encoding]):
        thread = 10 + i, "kworker/0:1" if MEANINGS[i] == "I" else f"task{i}"
        yield (2 * i + 1) * MS, idle, thread, ENCODINGS[encoding][0]
        yield (2 * i + 2) * MS, thread, idle, state


def as_dat(encoding, **options):
    trace = Dat(**options)
    for ns, prev, to, state in scene(encoding):
        trace.at(ns, tid=prev[0]).event(
            "sched_switch", prev_comm=prev[1], prev_pid=prev[0], prev_prio=120, prev_state=state,
            next_comm=to[1], next_pid=to[0], next_prio=120)
    return trace


@pytest.mark.parametrize("kernel", ["4.14.20", "unknown"])
@pytest.mark.parametrize("encoding", ["right", "index", "shifted"])
def test_states_of_linux_4_14(tracerec, encoding, kernel):
    path = as_dat(encoding, kernel=kernel).write(tracerec.cwd / "t.dat")
    assert end_states(tracerec, path) == WORDS
    notes = tracerec.json("report", path)["notes"]
    assert any("prev_state" in note for note in notes) == (encoding != "right")


@pytest.mark.parametrize("options", [[], ["-N"], ["-R"]])
@pytest.mark.parametrize("encoding", ["index", "shifted"])
def test_those_states_in_text(tracerec, need, encoding, options):
    path = as_dat(encoding).write(tracerec.cwd / "t.dat")
    with open(tracerec.cwd / "t", "w") as out:
        subprocess.run([need("trace-cmd"), "report", *options, "-i", path], stdout=out, check=True)
    assert end_states(tracerec, "t")[2:] == WORDS[2:]  # text may not tell R+ from R


def test_the_format_of_early_4_14_is_enough(tracerec):
    trace = Dat(kernel="4.14.0")
    trace.define("sched/sched_switch", "char prev_comm[16]; int prev_pid; int prev_prio; "
                 "long prev_state; char next_comm[16]; int next_pid; int next_prio",
                 SWITCH_PRINT.replace("& 0x100 ?", "& 0x1000 ?"))
    trace.at(MS).switch(0, 7)
    trace.at(2 * MS).switch(7, 0, state=8)
    assert end_states(tracerec, trace.write(tracerec.cwd / "t.dat")) == ["idle"]


@pytest.mark.parametrize("encoding", ["right", "shifted", "word"])
def test_states_of_lttng_whatever_its_version(tracerec, encoding):
    trace = LttngTrace(kernel_release="4.18.7", tracer_minor=11)
    trace.packet(0, [switch(*step) for step in scene(encoding)])
    assert end_states(tracerec, trace.write(tracerec.cwd / "ctf")) == WORDS


def test_the_cpu_in_a_context(tracerec):
    idle, a, b = (0, "swapper"), (7, "a"), (8, "b")
    trace = LttngTrace(context={"cpu_id": 0}).packet(0, [
        switch(1 * MS, idle, a, 0, cpu_id=1), switch(2 * MS, idle, b, 0, cpu_id=0),
        switch(4 * MS, a, idle, cpu_id=1), switch(7 * MS, b, idle, cpu_id=0)])
    assert tracerec.json("sql", trace.write(tracerec.cwd / "ctf"),
                         "SELECT tid, cpu, dur_ns FROM slices WHERE tid ORDER BY tid")["rows"] == [
        [7, 1, 3 * MS], [8, 0, 5 * MS]]


def test_known_events_of_an_unknown_tracer_are_named(tracerec):
    trace = LttngTrace(tracer_name="home-made").packet(0, [switch(MS, (0, "idle"), (7, "a"))])
    [note] = tracerec.json("report", trace.write(tracerec.cwd / "ctf"))["notes"]
    assert "1 of sched_switch, which cannot be analysed" in note


def test_switches_without_a_cpu_are_named(tracerec):
    (tracerec.cwd / "t").write_text("".join(
        f"a 7 1.00{i}: sched:sched_switch: a:{7 + i} [120] S ==> b:{8 + i} [120]\n"
        for i in range(3)))
    report = tracerec.json("report", "t")
    assert any("name no CPU" in note for note in report["notes"])


@pytest.mark.parametrize("back_ns", [1500, 11 * MS])
def test_a_small_step_back_in_ctf_is_a_note(tracerec, back_ns):
    times = [MS, 20 * MS, 20 * MS - back_ns, 20 * MS - back_ns + 1, 30 * MS]
    path = LttngTrace().packet(0, [(ns, "tick", {"n": 1}) for ns in times]).write(
        tracerec.cwd / "ctf")
    if back_ns > 10 * MS:
        assert "time runs backwards" in tracerec("report", path, status=4).stderr
        return
    report = tracerec.json("report", path)
    assert (report["info"]["events"], report["loss"]["status"]) == (5, "none")
    assert "steps back by 1.50 us, at 0.020000000" in report["notes"][0]
    listed = tracerec.json("events", path)
    assert [event["ts_ns"] for event in listed["events"]] == [MS, *[20 * MS] * 3, 30 * MS]
    assert listed["warnings"] == report["notes"]


@pytest.mark.parametrize("data, pid",
                         [(b"7 5\n8 5\n\0", 5), (b"7 5\n", 5), (bytes(range(9)), None)])
def test_option_8_of_a_fork(tracerec, data, pid):
    trace = Dat()
    trace.options.append((8, data))
    trace.at(MS).switch(0, 7)
    trace.at(2 * MS).switch(7, 0)
    report = tracerec.json("report", trace.write(tracerec.cwd / "t.dat"))
    assert [row["pid"] for row in report["threads"] if row["tid"] == 7] == [pid]
    assert report["info"]["cpus"] == 1 and "option 8" in report["notes"][0]
