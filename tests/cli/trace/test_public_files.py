# SPDX-License-Identifier: MIT
"""Files that others wrote, and small cases of each, against answers from their own tools."""
import re

import pytest

US, MS = 1000, 1_000_000


def rows(tracerec, path, query):
    return [tuple(row) for row in tracerec.json("sql", path, query)["rows"]]


@pytest.mark.parametrize("name, events, counts", [
    ("public/dat/arm64-sched-bprint.dat", 757, {"sched_switch": 755}),
    ("public/dat/x86_64-v7-stacks.dat", 41400, {"sched_switch": 2255}),
    ("public/ctf/le32-kernel-ltsi", 31556, {}),
    ("public/ctf/kernel-ust-discarded", 4272, {}),
    ("public/ctf/kernel-wget", 28383, {}),
    ("public/ctf/ros2", 99338, {"ros2:callback_start": 6065}),
    ("public/text/trace-cmd-report.txt", None, {"sched_switch": 1856}),
    ("public/text/systrace.html", None, {"sched_switch": 715}),
    ("public/text/atrace.txt", None, {"sched_switch": 2582}),
    ("cases/ctf-clock-step", 4, {}),
    ("cases/option8-tgids.dat", 2, {}),
])
def test_counts(tracerec, shared, name, events, counts):
    report = tracerec.json("report", shared / name)
    assert events in (None, report["info"]["events"])
    assert counts.items() <= report["event_counts"].items()
    assert not any("could not be read" in note or "cannot be analysed" in note
                   for note in report["notes"])
    if "discarded" in name:
        assert report["loss"]["events"] == 728
    if "wget" in name:
        assert sum(count for event, count in report["event_counts"].items()
                   if "syscall_entry_" in event) == 7207


def test_profiles(tracerec, shared):
    def functions(name):
        return [(row["event"], row["name"], row["self_percent"])
                for row in tracerec.json("report", shared / name)["hot_functions"]]

    assert functions("cases/perf-periods.data") == [("cycles", "[heavy]", 99.2),
                                                    ("cycles", "[light]", 0.8)]
    assert functions("cases/perf-two-events.data") == [("cycles", "[heavy]", 100),
                                                       ("cache-misses", "[light]", 100)]
    script = shared / "public/text/perf-script.txt"
    assert tracerec.json("report", script)["samples"]["on_cpu"] == len(
        re.findall(r"^\S.* \d+\.\d+: ", script.read_text(), re.M))


@pytest.mark.parametrize("name, query, expected", [
    ("perf-cpu-field", "SELECT thread, dur_ns, cpu FROM slices WHERE tid ORDER BY tid",
     [("task7", 3 * MS, 1), ("task8", 5 * MS, 0)]),
    ("linux-4.14-index-states.dat", "SELECT end_state FROM slices WHERE tid ORDER BY start_ns",
     [("idle",), ("dead",), ("zombie",), ("sleeping",)]),
    ("lttng-raw-dead", "SELECT end_state FROM slices WHERE tid = 7", [("dead",)]),
    ("nested-lock.dat", "SELECT dur_ns FROM latencies WHERE kind = 'lock_wait' ORDER BY 1",
     [(200,), (10 * MS,)]),
    ("graph-exits-only.dat", "SELECT name, dur_ns FROM latencies ORDER BY 2",
     [("vfs_read", MS), ("vfs_read", 5 * MS)]),
    *[(name, "SELECT sum(dur_ns) FROM slices WHERE tid = 7 UNION ALL "
       "SELECT dur_ns FROM latencies WHERE kind = 'wakeup'", [(2 * MS,), (250 * US,)])
      for name in ("ftrace.txt", "systrace.html")],
    ("sections.dat", "SELECT dur_ns FROM sections WHERE name = 'draw' ORDER BY 1",
     [(MS,), (2 * MS,), (30 * MS,)]),
    ("driver-marks.dat", "SELECT name, dur_ns FROM sections", [("commit", 5 * MS)]),
    ("ui.dat", "SELECT count(*), sum(dur_ns > 30e6), (SELECT max(name) FROM counters) "
     "FROM sections WHERE name = 'frame'", [(150, 9, "queue")]),
    ("ui.dat", "SELECT DISTINCT substr(text, 1, 19) FROM events WHERE event = 'print'",
     [("tracing_mark_write:",)]),
])
def test_cases(tracerec, shared, name, query, expected):
    assert rows(tracerec, shared / "cases" / name, query) == expected


@pytest.mark.parametrize("name, query, expected", [
    ("systrace.html", "SELECT count(*), sum(dur_ns) FROM sections", (70, 68_779_000)),
    # Perfetto also takes each change of a frequency or an idle state for a counter's value.
    ("systrace.html", "SELECT (SELECT count(*) FROM counters) + count(*) FROM events "
     "WHERE event IN ('cpu_idle', 'cpu_frequency', 'clock_set_rate')", (831,)),
    ("atrace.txt", "SELECT count(*), sum(dur_ns) FROM sections", (164, 168_537_000)),
    # Three of its 1625 slices never end.
    ("chrome.json", "SELECT count(*), sum(dur_ns) FROM sections", (1622, 1_394_558_000)),
])
def test_text_gives_perfetto_s_figures(tracerec, shared, name, query, expected):
    assert rows(tracerec, shared / "public/text" / name, query) == [expected]


def test_each_exit_of_a_raw_graph_has_its_times(tracerec, shared):
    path = shared / "public/text/function-graph.txt"
    exits = re.findall(r"funcgraph_exit:.*", path.read_text())
    times = [{name: int(value, 0) for name, value in re.findall(r"(\w+time)=(\w+)", line)}
             for line in exits]
    assert times and sorted((call["rettime"] - call["calltime"],) for call in times) == rows(
        tracerec, path, "SELECT dur_ns FROM latencies WHERE kind = 'function' ORDER BY 1")


@pytest.mark.parametrize("trace, marker, words", [
    ("stall", "wq", "rthog (332, real-time priority 60)"),
    ("stall", "fault", "cannot tell page faults from computing"),
    ("ui", "touch", '"S|272|touch|31" to "F|272|touch|31"'),
    ("ui", "frame", "the longest of 150 ")])
def test_what_why_says(tracerec, shared, trace, marker, words):
    text = tracerec("why", shared / f"cases/{trace}.dat", "--from-marker", marker).stdout
    assert words in " ".join(text.split())


def test_the_slow_frames_have_two_causes(tracerec, shared):
    text = tracerec("diagnose", shared / "cases/ui.dat", "--section", "frame",
                    "--over", "30ms").stdout
    assert "6 computed in layout" in text and re.search("3 waited .* in swap for gpu", text)
