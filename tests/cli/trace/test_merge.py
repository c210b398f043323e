"""Traces that have parts, and the kernel's log, from files that the tests write."""

import json
import os

import pytest

from support import pftrace
from support.ctf import LttngTrace
from support.dat import SLEEPING, Dat
from support.perf_file import KERNEL, PerfFile
from support.perfetto import ERRORS, query
from support.protobuf import message as m

MS = 1_000_000
LOG = """# /dev/kmsg after message 6
6,7,12000,-;link is up
 SUBSYSTEM=net
3,8,15000,-,caller=T7;caf\\xc3\\xa9 <b>\\x5cx41\\x1b[2J
6,9,14999,-;link is up
"""


def scheduler():
    """Thread 7 runs from 10 to 20 ms and from 31 to 40 ms; it is woken at 30 ms."""
    trace = Dat()
    trace.at(10 * MS).switch(0, 7)
    trace.at(20 * MS).switch(7, 0, SLEEPING)
    trace.at(30 * MS).wakeup(7)
    trace.at(31 * MS).switch(0, 7)
    trace.at(40 * MS).switch(7, 0, SLEEPING)
    return trace


def samples(*times_ms):
    file = PerfFile()
    for ms in times_ms:
        file.sample(ms * MS, 7, KERNEL, 0x1000)
    return file


@pytest.fixture
def join(tmp_path):
    """Writes the folder "t": the scheduler's trace, and the given parts after it."""
    def write(*parts, **keys):
        folder = tmp_path / "t"
        folder.mkdir()
        scheduler().write(folder / "trace.dat")
        listed = [{"path": "trace.dat"}]
        for part, more in (part if isinstance(part, tuple) else (part, {}) for part in parts):
            if isinstance(part, PerfFile):
                (folder / "perf.data").write_bytes(part.as_file())
                listed.append({"path": "perf.data", "loss_prefix": "sample_", **more})
            elif isinstance(part, LttngTrace):
                part.write(folder / "ctf")
                listed.append({"path": "ctf", **more})
            else:
                (folder / "kernel.log").write_text(part)
                listed.append({"path": "kernel.log", "loss_prefix": "log_", **more})
        (folder / "parts.json").write_text(
            json.dumps({"schema": "tracerec.parts/1", "parts": listed, **keys}))
        return folder
    return write


def listed(tracerec, *args):
    lines = tracerec("events", "t", "--format", "jsonl", *args).stdout.splitlines()
    return [(event["ts_ns"] / MS, event["event"]) for event in map(json.loads, lines)]


def times(tracerec, name):
    return [ms for ms, event in listed(tracerec) if event == name]


def wakeups(report):
    return [row["max_ns"] for row in report["latencies"] if row["kind"] == "wakeup"]


def test_the_parts_events_come_in_time_order(tracerec, join):
    join(samples(*range(11, 1011)), LOG, LttngTrace().packet(0, [(33 * MS, "app:tick", {"n": 1})]))
    events = listed(tracerec)
    assert events == sorted(events, key=lambda event: event[0]) and len(events) == 1009
    assert [event for event in events if 33 <= event[0] < 34] == [
        (33, "cpu-clock"), (33, "app:tick")]
    assert tracerec("sql", "t", "SELECT count(*) FROM events", "--format",
                    "csv").stdout.split()[-1] == "1009"


@pytest.mark.parametrize("window, kept", [
    ({}, [5, 8, 15, 42, 50]),
    ({"within_first": True}, [15]),
    ({"within_first": True, "from_ns": 7 * MS, "to_ns": 45 * MS}, [8, 15, 42]),
    ({"within_first": True, "from_ns": 16 * MS, "to_ns": 14 * MS}, [15]),
])
def test_the_others_are_cut_to_the_time_of_the_first(tracerec, join, window, kept):
    join(samples(5, 8, 15, 42, 50), **window)
    assert times(tracerec, "cpu-clock") == kept


def test_a_switch_that_two_parts_have_counts_once_and_keeps_its_stack(tracerec, join):
    file = samples(90)
    for ms, prev, to in (20, 7, 0), (31, 0, 7), (40, 7, 0):
        file.switch(ms * MS + 500, prev, 1, to)
    join(file, within_first=True, to_ns=45 * MS + 500)
    report = tracerec.json("report", "t")
    assert report["event_counts"]["sched_switch"] == 4 and wakeups(report) == [MS]
    assert [(row["samples"], row["blocked_ns"]) for row in report["stacks"]] == [(2, 16 * MS)]


def test_lost_samples_are_loss_but_cut_no_span(tracerec, join):
    file = samples(15)
    file.lost(35 * MS, 0, 12)
    join(file)
    report = tracerec.json("report", "t")
    assert [(row["cause"], row["events"]) for row in report["loss"]["details"]] == [
        ("sample_lost", 12)]
    assert wakeups(report) == [MS]


def test_a_part_on_another_clock_follows_its_snapshots(tracerec, join):
    join((LOG, {"snapshots": [{"reading_ns": 10 * MS, "offset_ns": 10 * MS},
                              {"reading_ns": 20 * MS, "offset_ns": 20 * MS}]}))
    assert times(tracerec, "kernel_log") == [24, 30, 30]


def test_the_log_is_in_the_report_gravest_first(tracerec, join):
    join(LOG)
    report = tracerec.json("report", "t")
    assert [(row["level"], row["text"], row["count"]) for row in report["messages"]] == [
        ("err", "café <b>\\x41\x1b[2J", 1), ("info", "link is up", 2)]
    assert report["loss"]["status"] == "none"
    for command in "report", "events":
        text = tracerec(command, "t").stdout
        assert "café <b>" in text and "\x1b" not in text


def test_the_export_has_the_log_and_the_samples_beside_the_scheduler(tracerec, join):
    join(samples(15, 35), LOG)
    tracerec("export", "t", "-o", "out.pftrace")
    errors, messages, counts = query(
        tracerec.cwd / "out.pftrace", ERRORS,
        "select ts, extract_arg(arg_set_id, 'debug.level') from slice where name like '%link is%' "
        "or name = 'kernel_log' order by ts",
        "select (select count(*) from perf_sample), (select count(*) from sched where utid > 0)")
    assert errors == [] and [tuple(row) for row in messages] == [(12 * MS, "info"),
                                                                 (15 * MS, "info")]
    assert [tuple(row) for row in counts] == [(2, 2)]


def test_overwritten_messages_are_counted(tracerec, join):
    join(LOG.replace("after message 6", "after message 2"))
    [lost] = tracerec.json("report", "t")["loss"]["details"]
    assert (lost["cause"], lost["events"]) == ("log_overwritten", 4)


def test_a_flood_of_messages_hides_no_error(tracerec, join):
    join("".join(f"6,{n},{n},-;chatter {n}\n" for n in range(1, 2001)) + "3,2001,2001,-;broken\n")
    rows = tracerec.json("report", "t")["messages"]
    assert rows[0]["text"] == "broken" and sum(row["count"] for row in rows) == 2001
    assert len(rows) == 502


@pytest.mark.parametrize("spoil, complaint", [
    (lambda folder: (folder / "kernel.log").unlink(), "kernel.log, which is a part"),
    (lambda folder: (folder / "kernel.log").write_text(LOG + "junk\n"), "line 6"),
    (lambda folder: (folder / "kernel.log").write_text(LOG[:-3]), "ends inside line 5"),
])
def test_a_bad_part_is_refused_unless_a_part_will_do(tracerec, join, spoil, complaint):
    spoil(join(LOG))
    said = tracerec("report", "t", status=None)
    assert said.returncode and complaint in said.stderr and "--partial" in said.stderr
    report = tracerec.json("report", "t", "--partial", status=None)
    assert complaint in report["info"]["partial"] and wakeups(report) == [MS]


@pytest.mark.parametrize("paths, complaint", [
    ([], "from 1 to 64"), (["trace.dat"] * 65, "from 1 to 64"),
    (["../t/trace.dat"], "not inside"), (["parts.json"], "cannot be one"),
])
def test_a_bad_list_is_refused(tracerec, join, paths, complaint):
    (join() / "parts.json").write_text(json.dumps(
        {"schema": "tracerec.parts/1", "parts": [{"path": path} for path in paths]}))
    said = tracerec("report", "t", status=None)
    assert said.returncode and complaint in said.stderr


def test_no_output_replaces_a_part(tracerec, join):
    join(LOG)
    assert "part of it" in tracerec("export", "t", "-o", "t/kernel.log", status=2).stderr


def test_a_gap_does_not_stand_for_the_loss_of_another_part(tracerec, join):
    folder = join(LOG.replace("after message 6", "after message 2"), missing=["side"])
    trace = scheduler()
    for ms, count in (50, 9), (60, None):
        trace.lose(count=count)
        trace.at(ms * MS).wakeup(7)
    trace.write(folder / "trace.dat")
    lost = {row["cause"]: row.get("events")
            for row in tracerec.json("report", "t")["loss"]["details"]}
    assert lost["log_overwritten"] == 4 and "board_missing" in lost


def test_warnings_that_are_left_out_are_told_of(tracerec, join):
    join(missing=[f"board{n}" for n in range(150)])
    assert "more warnings, which are left out" in tracerec("report", "t").stdout


@pytest.mark.parametrize("machines", [
    [{}, {}],
    [{"machine": "a", "snapshots": [{"reading_ns": 0, "offset_ns": 5000 * MS}]}, {"machine": "b"}],
], ids=["one machine", "two"])
def test_a_part_of_perfetto_gives_the_figures_that_it_gives_alone(tracerec, machines):
    request = m(f1=os.makedev(259, 300), f2=0, f3=8, f5="R")
    events = [m(f1=1000 * MS, f2=0, f4=m(f2=0, f4=0, f5="app", f6=7)),
              m(f1=1010 * MS, f2=7, f45=request), m(f1=1020 * MS, f2=7, f125=request),
              m(f1=1100 * MS, f2=7, f4=m(f1="app", f2=7, f4=1, f6=0))]
    folder = tracerec.cwd / "t"
    folder.mkdir()
    pftrace.write(folder / "a", [m(f8=1000 * MS, f69=m(f2=1)), m(f1=m(f1=0, f2=events), f10=2),
                                 *pftrace.frame(1, 1, MS, MS, 1)])
    (folder / "b").write_text("6,1,1050000,-;link is up\n")
    (folder / "parts.json").write_text(json.dumps({"schema": "tracerec.parts/1", "parts": [
        {"path": path, **more} for path, more in zip("ab", machines)]}))
    for report in (tracerec.json("report", "t/a"),
                   tracerec.json("report", "t", *(["--board", "a"] if machines[0] else []))):
        assert [row["name"] for row in report["latencies"] if row["kind"] == "block_io"] == [
            "259:300"]
        assert [row["cpu_percent"] for row in report["threads"]] == [100]
