"""The figures on the screen are the command line's, from a file and from a server."""

import re

import pytest

from support.browser import write_page
from support.ctf import unpack
from support.program import ROOT

DATA = ROOT / "tests" / "data"
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
TRACES = {
    "whole": lambda folder: DATA / "dat/sched-stacks.dat",
    "discarded": lambda folder: unpack("lttng-discarded", folder),
    "overrun": lambda folder: DATA / "perfetto/ftrace-overrun.pftrace",
}


def same_time(text, ns):
    """The page shows three digits."""
    if ns is None:
        return text == "–"
    number, unit = re.match(r"([\d.e+]+) (\w+)", text).groups()
    return abs(float(number) * UNITS[unit] - ns) <= ns * 0.005


def same_percent(text, percent):
    """The page shows one decimal, and JSON has two."""
    if percent is None:
        return text == "–"
    return abs(float(re.search(r"([\d.]+)%", text)[1]) - percent) < 0.056


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def middle_of(report):
    start, length = report["info"]["start_ns"], report["info"]["duration_ns"]
    return seconds(start + length // 100), seconds(start + length * 99 // 100)


def check_whole(seen, report):
    assert f"{report['info']['events']:,} events" in seen["facts"]
    lost = report["loss"]["events"]
    assert seen["loss"] == (f"{lost:,} events lost" if lost else "No events lost")
    assert seen["painted"] > 0.5

    wakeups = {f"{row['name']} {row['id']}": row for row in report["latencies"]
               if row["kind"] == "wakeup"}
    table = seen["tabs"]["Hot spots"]["tables"][0]
    assert {line["Thread"] for line in table} == set(wakeups) != set()
    for line in table:
        row = wakeups[line["Thread"]]
        assert line["Count"] == f"{row['count']:,}"
        assert same_time(line["Worst"], row["max_ns"]) and same_time(line["p99"], row["p99_ns"])

    for line, row in zip(seen["tabs"]["CPU usage"]["tables"][1], report["cpus"], strict=True):
        assert same_percent(line["Busy"], row["busy_percent"])
    threads = {(row["name"], str(row["tid"])): row for row in report["threads"]}
    shares = [(label[2], threads[tuple(label[:2])]) for label in seen["labels"]
              if tuple(label[:2]) in threads]
    assert shares and all(same_percent(text, row["cpu_percent"]) for text, row in shares)


def check_range(seen, report):
    cpus, threads = seen["tabs"]["Selection"]["tables"]
    assert f"Events {sum(report['event_counts'].values()):,} " in seen["tabs"]["Selection"]["text"]
    assert any(row["busy_percent"] for row in report["cpus"])
    for line, row in zip(cpus, report["cpus"], strict=True):
        assert row["busy_percent"] is None or same_time(line["Busy"], row["busy_ns"]), (line, row)
        assert same_percent(line["Busy"], row["busy_percent"]), (line, row)
        assert same_time(line["Unknown"], row["unknown_ns"]), (line, row)
        assert same_time(line["Interrupts"], row["irq_ns"]), (line, row)
    lines = {line["Thread"]: line for line in threads}
    for row in filter(lambda row: row["cpu_ns"], report["threads"]):
        line, states = lines[f"{row['name']} ({row['tid']})"], row["states_ns"]
        assert same_time(line["Running"], row["cpu_ns"]), (line, row)
        assert same_time(line["Runnable"], states.get("runnable", 0) + states.get("preempted", 0))
        assert same_time(line["Uninterruptible"], states.get("blocked", 0))


def check(tracerec, trace, address, read):
    whole = tracerec.json("report", trace)
    start, end = middle_of(whole)
    seen = read(f"{address}#from={seconds(whole['info']['start_ns'])}"
                f"&to={seconds(whole['info']['end_ns'])}&select={start},{end}")
    check_whole(seen, whole)
    check_range(seen, tracerec.json("report", trace, "--from", start, "--to", end))


@pytest.mark.slow_except("whole", "discarded")
@pytest.mark.parametrize("name", TRACES)
def test_in_chromium(tracerec, browser, address_of, tmp_path, name):
    trace = TRACES[name](tmp_path)
    check(tracerec, trace, address_of(trace), lambda address: browser("figures", address))


def test_in_firefox(tracerec, firefox, view, tmp_path):
    whole, lossy = TRACES["whole"](tmp_path), TRACES["discarded"](tmp_path)
    check(tracerec, whole, write_page(tracerec, whole).as_uri(), firefox.read_figures)
    check(tracerec, lossy, view(lossy).address, firefox.read_figures)
