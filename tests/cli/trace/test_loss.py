# SPDX-License-Identifier: MIT
"""Loss at the edges of its accounting. The common cases are with each format's tests."""
import json

import pytest

from support import machines
from support.dat import Dat
from support.perf_file import KERNEL, PerfFile

WAKEUP = "sched_wakeup: comm=audio pid=7 prio=49 target_cpu=000"


def text_with_gaps(tracerec, counts):
    """Writes "t", where CPUs 0 and 1 in turn lose that many events; "" is some."""
    def event(n):
        return f"  <idle>-0  [{n % 2:03}] d..2. {n + 10}.000000: {WAKEUP}\n"

    (tracerec.cwd / "t").write_text(event(-2) + event(-1) + "".join(
        f"CPU:{n % 2} [LOST {count} EVENTS]\n".replace("  ", " ") + event(n)
        for n, count in enumerate(counts)))


def test_gaps_beyond_those_that_are_listed_are_still_counted(tracerec):
    text_with_gaps(tracerec, [3, 5] * 2500 + [""])
    loss = tracerec.json("report", "t")["loss"]
    assert len(loss["details"]) < 4100 and (loss["events"], loss["lower_bound"]) == (20_000, True)
    assert [sum(row["events"] or 0 for row in loss["details"] if row["cpu"] == cpu)
            for cpu in (0, 1)] == [7500, 12_500]


def test_a_total_that_is_too_large_does_not_wrap(tracerec):
    text_with_gaps(tracerec, [2**62] * 4)
    assert tracerec.json("report", "t")["loss"]["events"] == 2**63 - 1


def test_a_listing_that_starts_inside_a_gap_shows_it(tracerec):
    text_with_gaps(tracerec, [3])
    assert "3 EVENTS DROPPED" in tracerec("events", "t", "--from", "9.5").stdout


def test_a_log_with_more_holes_than_are_listed_gives_a_lower_bound(tracerec):
    (tracerec.cwd / "t").write_text("".join(f"6,{2 * n},{n},-;tick\n" for n in range(1, 1100)))
    loss = tracerec.json("report", "t")["loss"]
    assert (loss["events"], loss["lower_bound"]) == (1000, True)


@pytest.mark.parametrize("hotplug, status, lost", [
    ({"unsampled": [], "uncertain": []}, "none", []),
    ({"unsampled": [1], "uncertain": []}, "lost", [("cpu_hotplug", 1)]),
    ({"unsampled": [], "uncertain": [1]}, "unknown", []),
    ({"schema": "other"}, "unknown", []),
])
def test_a_cpu_that_perf_did_not_sample(tracerec, hotplug, status, lost):
    file = PerfFile()
    for cpu in 1, 0:
        file.sample(2000 - 1000 * cpu, 7, KERNEL, 0x1000, cpu=cpu)
    (tracerec.cwd / "perf.data").write_bytes(file.as_file())
    (tracerec.cwd / "hotplug.json").write_text(
        json.dumps({"schema": "tracerec.hotplug/1", **hotplug}))
    loss = tracerec.json("report", "perf.data")["loss"]
    assert (loss["status"], [(row["cause"], row["cpu"]) for row in loss["details"]]) == (
        status, lost)


def test_an_unsampled_cpu_stays_a_loss_in_a_merge_of_merges(tracerec):
    file = PerfFile()
    for cpu in 1, 0:
        file.sample(2000 - 1000 * cpu, 7, KERNEL, 0x1000, cpu=cpu)
    (tracerec.cwd / "perf.data").write_bytes(file.as_file())
    (tracerec.cwd / "hotplug.json").write_text(
        json.dumps({"schema": "tracerec.hotplug/1", "unsampled": [1], "uncertain": []}))
    for name in "a", "b":
        trace = Dat(clock="perf")
        for ns in 500, 3000:
            trace.at(ns).wakeup(7)
        trace.write(tracerec.cwd / f"{name}.dat")
    tracerec("merge", "a.dat", "perf.data", "-o", "inner")
    tracerec("merge", "b.dat", "inner", "-o", "outer")
    for merged in "inner", "outer":
        report = tracerec.json("report", merged)
        [row] = report["loss"]["details"]
        assert row["cause"].endswith("cpu_hotplug") and row["cpu"] == 1


def test_each_board_has_its_own_loss(tracerec):
    front, back = machines.scene()
    back.lose(count=6)
    back.at(back.ring(0).now + 1000).wakeup(7)
    loss = tracerec.json("report", machines.write(tracerec.cwd / "t", front, back))["loss"]
    assert loss["boards"] == {"front": "none", "back": "lost"}
    assert [(row["board"], row["events"]) for row in loss["details"]] == [("back", 6)]


def test_the_traces_count_is_a_lower_bound_if_the_manifests_is(tracerec):
    trace = Dat()
    trace.lose(count=9)
    trace.at(10**9).wakeup(7)
    trace.write(tracerec.cwd / "trace.dat")
    (tracerec.cwd / "manifest.json").write_text(json.dumps({"loss": {
        "status": "lost", "events": None, "lower_bound": True,
        "details": [{"cause": "interrupted", "cpu": None, "events": None}]}}))
    loss = tracerec.json("report", ".")["loss"]
    assert (loss["events"], loss["lower_bound"]) == (9, True)
    assert [row["events"] for row in loss["details"] if row["cause"] == "interrupted"] == [None]
