# SPDX-License-Identifier: MIT
"""Samples weigh their periods, and each of perf's events has a profile of its own."""
import json
import re
import shutil
import sqlite3
import struct
import subprocess

import pytest
from support.perf_file import PerfFile, padded
from support.program import ROOT

CYCLES, INSTRUCTIONS, MISSES = 0, 1, 3
# IP, TID, TIME, ID, CPU and PERIOD; and the values of a group's counters with their ids.
FIELDS, READ, GROUP_WITH_IDS = 0x1C7, 0x10, 0xC
HEAVY, LIGHT = 10, 11


class Counters(PerfFile):
    """Hardware events, whose names the file does not store. An event's id is 1 + its config."""

    def __init__(self, *configs, leader=False):
        super().__init__()
        self.configs, self.leader, self.now = configs, leader, 1000
        for pid, name in (HEAVY, "heavy"), (LIGHT, "light"):
            self.comm(0, pid, name)
            self.mmap(0, pid, 0x1000, 0x1000, 0, f"/bin/{name}")

    def add(self, kind, body, time=0, tid=0, cpu=0, misc=0):
        trailer = self.pack("iiQQII", tid, tid, time, 1 + self.configs[0], cpu, 0)
        self.records.append(self.frame(kind, body + trailer, misc or 2))

    def attrs(self):
        return [(self.pack("IIQQQQQ", 0, 64, config, 1000, FIELDS | READ * self.leader,
                           GROUP_WITH_IDS * self.leader, 1 << 18 | 1 << 10) + bytes(16),
                 self.pack("Q", 1 + config)) for config in self.configs]

    def hit(self, config, pid, period, totals=()):
        self.now += 1000
        body = self.pack("QiiQQIIQ", 0x1010, pid, pid, self.now, 1 + config, 0, 0, period)
        if totals:
            body += self.pack("Q", len(totals)) + b"".join(
                self.pack("QQ", total, 1 + member) for total, member in zip(totals, self.configs))
        self.records.append(self.frame(9, body, misc=2))

    def write(self, path):
        path.write_bytes(self.as_file())
        return path


def two_events(path, heavy_period=9000):
    """By number, light has most of the cycles' samples. The file declares the misses first."""
    file = Counters(MISSES, CYCLES)
    file.hit(CYCLES, HEAVY, heavy_period)
    for _ in range(4):
        file.hit(CYCLES, LIGHT, 250)
        file.hit(MISSES, LIGHT, 7)
    file.hit(CYCLES, 0, 10_000)
    return file.write(path)


@pytest.fixture
def trace(tmp_path):
    return two_events(tmp_path / "perf.data")


def shares(report):
    return {profile["event"]: {row["name"]: (row["percent"], row["samples"], row["period"])
                               for row in profile["commands"]} for profile in report["profiles"]}


def perf_shares(perf, path):
    text = subprocess.run(
        [perf, "report", "-f", "-i", path, "--stdio", "--no-children", "--no-group", "-g", "none",
         "--sort", "comm", "-n", "--show-total-period", "-t", "\t", "-w", "8,12,20,20"],
        capture_output=True, text=True, check=True).stdout
    parts = re.split(r"# Samples: .* of events? '(.*?)(?::HG)?'", text)
    return {event: {name.strip(): (float(percent), int(samples), int(period))
                    for percent, samples, period, name
                    in re.findall(r"^ *([\d.]+)% *\t *(\d+) *\t *(\d+) *\t(.*)", rows, re.M)}
            for event, rows in zip(parts[1::2], parts[2::2])}


def test_each_event_has_a_profile_by_period(tracerec, trace):
    report = tracerec.json("report", trace)
    assert shares(report) == {
        "cycles": {"swapper": (50, 1, 10_000), "heavy": (45, 1, 9000), "light": (5, 4, 1000)},
        "cache-misses": {"light": (100, 4, 28)}}
    assert [(row["event"], row["name"], row["self_percent"], row["overhead_percent"])
            for row in report["hot_functions"]] == [
        ("cycles", "[heavy]", 90, 45), ("cycles", "[light]", 10, 5),
        ("cache-misses", "[light]", 100, 100)]
    text = tracerec("report", trace).stdout
    assert "in 5 samples of cycles, by period" in text and "heavy (10): 90.0% in 1 sample" in text
    assert "samples:cache-misses,self,,[light],4," in tracerec(
        "report", trace, "--format", "csv").stdout


def test_folded_stacks_are_of_one_event(tracerec, trace):
    first = tracerec("report", trace, "--format", "folded")
    assert {"heavy;[heavy] 9000", "light;[light] 1000"} < set(first.stdout.splitlines())
    assert "only the samples of cycles" in first.stderr
    assert tracerec("report", trace, "--format", "folded", "--event",
                    "cache-misses").stdout == "light;[light] 4\n"
    assert "name one of cycles, cache-misses" in tracerec(
        "report", trace, "--format", "folded", "--event", "cycle", status=2).stderr


def test_sql_has_the_periods(tracerec, trace):
    query = "SELECT event, tid, sum(period) FROM samples WHERE tid GROUP BY 1, 2"
    sums = [["cache-misses", LIGHT, 28], ["cycles", HEAVY, 9000], ["cycles", LIGHT, 1000]]
    assert tracerec.json("sql", trace, query)["rows"] == sums
    tracerec("export", trace, "--format", "sqlite", "-o", "t.db")
    assert list(map(list, sqlite3.connect(tracerec.cwd / "t.db").execute(query))) == sums


def test_outputs_with_one_profile_do_not_mix_events(tracerec, trace):
    why = tracerec.json("why", trace, "--thread", "light")
    assert [row["samples"] for row in why["hot_stacks"]] == [4]
    tracerec("export", trace, "-o", "t.pftrace")
    exported = tracerec.json("report", "t.pftrace")
    assert (exported["samples"]["on_cpu"], exported["event_counts"]["cache-misses"]) == (6, 4)


def test_compare_lists_shares_on_request(tracerec, trace):
    new = two_events(tracerec.cwd / "new.data", heavy_period=1000)
    assert "add --profiles" in tracerec("compare", trace, new, status=2).stderr
    assert [(row["event"], row["name"], row["old"]["percent"], row["new"]["percent"])
            for row in tracerec.json("compare", trace, new, "--profiles")["shares"]] == [
        ("cycles", "[heavy]", 90, 50), ("cycles", "[light]", 10, 50),
        ("cache-misses", "[light]", 100, 100)]
    assert re.search(r"cycles +\[heavy\] +90.0% +50.0% +-40.0",
                     tracerec("compare", trace, new, "--profiles").stdout)


def test_a_group_s_members_get_the_leader_s_samples(tracerec, need):
    file = Counters(CYCLES, INSTRUCTIONS, leader=True)
    for pid, totals in (HEAVY, (900, 10)), (LIGHT, (1000, 40)), (LIGHT, (1200, 40)):
        file.hit(CYCLES, pid, 1, totals)
    path = file.write(tracerec.cwd / "perf.data")
    assert shares(tracerec.json("report", path)) == perf_shares(need("perf"), path) == {
        "cycles": {"heavy": (75, 1, 900), "light": (25, 2, 300)},
        "instructions": {"heavy": (25, 1, 10), "light": (75, 1, 30)}}


def test_a_pipe_names_its_events_in_records(tracerec):
    file = Counters(CYCLES)
    file.records.append(file.frame(78, file.pack("QQ", 2, 1) + padded("cpu_core/cycles/P")))
    file.hit(CYCLES, HEAVY, 5)
    (tracerec.cwd / "t").write_bytes(file.as_pipe())
    assert list(shares(tracerec.json("report", "t"))) == ["cpu_core/cycles/P"]


def test_simpleperf_is_named(tracerec, trace):
    data = bytearray(trace.read_bytes())
    struct.pack_into("<Q", data, 72 + 16, 1 << 129 - 128)  # its section of facts
    trace.write_bytes(data)
    report = tracerec.json("report", trace)
    assert (report["info"]["tracer"], report["loss"]["status"]) == ("simpleperf", "unknown")
    assert "but not the names of functions" in json.dumps(report["notes"])
    assert report["samples"]["on_cpu"] == 10
    trace.write_bytes(b"SIMPLEPERF\1\0" + bytes(100))
    assert "simpleperf report-sample" in tracerec("report", trace, status=4).stderr


@pytest.mark.parametrize("name", ["public/perf/armv7-six-events.data", "cases/perf-periods.data",
                                  "cases/perf-two-events.data"])
def test_shares_equal_perf_s(tracerec, need, shared, name):
    theirs = perf_shares(need("perf"), shared / name)
    assert all(theirs.values()) and shares(tracerec.json("report", shared / name)) == theirs


def test_perf_script_gives_the_same_shares(tracerec, need, shared):
    path = shared / "public/perf/armv7-six-events.data"
    with open(tracerec.cwd / "t", "w") as out:
        subprocess.run([need("perf"), "script", "-f", "-i", path], stdout=out, check=True)
    assert shares(tracerec.json("report", "t")) == shares(tracerec.json("report", path))


def test_the_page_has_a_flame_graph_for_each_event(tracerec, trace, need):
    script = f"""import {{ measuresOf, sumFunctions }} from './stacks.js';
        const stacks = {json.dumps(tracerec.json("report", trace)["stacks"])};
        console.log(JSON.stringify(measuresOf(stacks).map((measure) =>
          [measure.title, Object.fromEntries([...sumFunctions(stacks, measure)].map(
            ([name, shares]) => [name, shares.self]))])));"""
    for name in "stacks.js", "format.js":
        shutil.copy(ROOT / "src/export/html/page" / name, tracerec.cwd)
    (tracerec.cwd / "package.json").write_text('{"type": "module"}')
    shown = subprocess.run([need("node"), "--input-type=module", "-e", script], cwd=tracerec.cwd,
                           capture_output=True, check=True).stdout
    assert json.loads(shown) == [["cycles", {"[heavy]": 90, "[light]": 10}],
                                 ["cache-misses", {"[light]": 100}]]
