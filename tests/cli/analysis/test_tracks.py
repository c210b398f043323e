"""A module's kind reaches every output, though none of them names it."""

import base64
import json
import re
import socket
import zlib

import pytest

from support import rpc
from support.dat import BLOCKED, Dat
from support.loops import MS, START, THREAD, Loop
from support.perfetto import ERRORS, query
from support.program import ROOT
from support.waits import work_items

services = rpc.services


@pytest.fixture
def work(tmp_path):
    return work_items().write(tmp_path / "work.dat")


@pytest.fixture
def judge(tracerec):
    """judge(trace, *budgets) gives their checks, from a run that finds its recording made."""
    def run(trace, *budgets):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = unused.getsockname()[1]
            (tracerec.cwd / "plan.json").write_text(json.dumps({
                "boards": [f"127.0.0.1:{port}"], "retries": 0, "reports": "none",
                "jobs": [{"name": "job", "events": "sched", "budgets": budgets}]}))
            command = "lab", "run", "plan.json", "-o", "out", "--run", "a"
            tracerec(*command, status=3)
            folder = tracerec.cwd / f"out/a/jobs/127.0.0.1_{port}/job/1"
            folder.mkdir(parents=True)
            trace.write(folder / "trace.dat")
            return tracerec.json(*command, status=None)["jobs"][0]["checks"][1:]
    return run


def verdicts(checks):
    return [(check["reason"], check.get("value")) for check in checks]


def test_only_its_module_names_the_kind():
    """What records, reads or exports the kernel's events knows their names, and not the kind."""
    assert [str(path.relative_to(ROOT)) for path in (ROOT / "src").glob("**/*")
            if path.suffix in {".c", ".h", ".js", ".sql", ".html"}
            and path.relative_to(ROOT / "src").parts[0] not in {"trace", "record"}
            and path != ROOT / "src/export/perfetto/ftrace.c"
            and re.search(r"(?i)workqueue|work item",
                          re.sub(r"(?s)/\*.*?\*/", "", path.read_text()))] == [
        "src/analysis/modules/workqueue.c"]


def test_the_report_has_it(tracerec, work):
    [row] = [row for row in tracerec.json("report", work)["latencies"]
             if row["kind"] == "workqueue"]
    assert (row["name"], row["count"], row["max_ns"]) == ("flush_disk", 40, 6 * MS)
    assert re.search(r"Work items\n.*\n +flush_disk +40 ", tracerec("report", work).stdout)


def test_a_budget_judges_it(judge):
    assert verdicts(judge(work_items(), "p50 workqueue of flush_disk under 3 ms",
                          "no workqueue over 2 ms")) == [(None, 2 * MS), ("limit", 1)]


def test_compare_judges_it_only_when_asked(tracerec, work, tmp_path):
    slower = work_items(ms=10).write(tmp_path / "slower.dat")
    rows = tracerec.json("compare", work, slower, "--kind", "workqueue", status=5)["rows"]
    assert ("flush_disk", "p50", "regression") in [
        (row["name"], row["statistic"], row["verdict"]) for row in rows]
    assert "with --kind" in tracerec("compare", work, slower, status=2).stderr


def test_sql_has_it(tracerec, work):
    assert tracerec("sql", work, "--format", "csv", "SELECT name, count(*), max(dur_ns) FROM "
                    "latencies WHERE kind = 'workqueue'").stdout.split()[1:] == [
        f"flush_disk,40,{6 * MS}"]


def test_the_page_has_it(tracerec, work):
    page = tracerec("report", work, "--format", "html").stdout
    packed = max(re.findall(r"[\w+/=]+", page), key=len)
    data = json.loads(zlib.decompress(base64.b64decode(packed)))
    assert [(row["kind"], row["name"]) for row in data.pop("report")["latencies"]] == [
        ("workqueue", "flush_disk")]
    assert '"flush_disk"' in json.dumps(data) and '"work items"' in json.dumps(data)


def test_the_perfetto_export_has_it(tracerec, work):
    tracerec("export", work, "-o", "out.pftrace")
    errors, slices = query(tracerec.cwd / "out.pftrace", ERRORS, """
        select distinct dur from slice where name = 'flush_disk' order by dur""")
    assert (errors, slices) == ([], [(2 * MS,), (6 * MS,)])


@rpc.under("plain")
def test_a_service_and_an_agent_get_it(services, work):
    for result in (services.stdio().call("trace.hotspots", trace=str(work), kind="workqueue"),
                   services.mcp("--allow-read", work.parent).use(
                       "trace_hotspots", trace=str(work), kind="workqueue")):
        assert [(row["name"], row["count"]) for row in result["latencies"]] == [("flush_disk", 40)]


def test_every_kind_can_have_a_budget_that_says_what_to_record(tracerec, judge):
    schema = json.loads((ROOT / "schemas/openrpc.json").read_text())
    [kinds] = [param["schema"]["enum"] for method in schema["methods"] for param in method["params"]
               if (method["name"], param["name"]) == ("trace.hotspots", "kind")]
    assert {"section", "timer_wakeup", "cycle", "preempted", "block_io", "workqueue", "reclaim",
            "page_fault", "fence"} <= set(kinds)
    checks = dict(zip(kinds, judge(work_items(), *(f"max {kind} under 1s" for kind in kinds))))
    assert checks.pop("workqueue")["status"] == "pass"
    assert {check["reason"] for check in checks.values()} == {"no_data"}
    assert "(--events raw_syscalls)" in checks["syscall"]["message"]


def test_budgets_for_frames_and_deadlines_explain_their_worst_case(judge):
    loop = Loop()
    loop.trace.names.update({THREAD: "control", 9: "hog"})
    for cycle in range(1, 61):
        loop.sleep_until(START + cycle * 10 * MS)
        loop.at().marker(f"B|{THREAD}|frame")
        loop.be_preempted({20: 12 * MS, 40: 15 * MS}.get(cycle, MS))
        loop.compute(MS)
        loop.at().marker(f"E|{THREAD}")
    checks = judge(loop, "no missed deadlines of control", "max cycle of control under 10 ms",
                   "p99 section of frame under 16 ms", "count missed deadlines at most 2",
                   "count section of frame over 13 ms under 2", "no missed deadlines of hog")

    assert verdicts(checks) == [("limit", 2), ("limit", 16_050_000), ("limit", 16 * MS), (None, 2),
                                (None, 1), ("no_data", None)]
    assert [(check["why"]["culprit"]["name"], check["why"]["window"]["duration_ns"])
            for check in checks[:3]] == [("hog", 16_050_000), ("hog", 16_050_000), ("hog", 16 * MS)]


def test_real_time_leaves_out_a_normal_thread_of_the_same_name(judge):
    trace = Dat()
    trace.names.update({7: "cyclictest", 8: "cyclictest"})
    trace.prios[8] = 19
    for tid, delay in (7, 9 * MS), (8, MS):
        trace.at(tid * START).switch(0, tid).switch(tid, 0).wakeup(tid)
        trace.at(tid * START + delay).switch(0, tid).switch(tid, 0)
    assert verdicts(judge(trace, "max wakeup of cyclictest under 2 ms",
                          "max wakeup of real-time cyclictest under 2 ms")) == [
        ("limit", 9 * MS), (None, MS)]


def test_a_cycle_that_never_ends_misses_its_deadline(judge):
    loop = Loop()
    for cycle in range(1, 61):
        loop.sleep_until(START + cycle * 10 * MS)
        loop.compute(MS)
    loop.compute(500 * MS)
    loop.at().marker("still at it")
    assert verdicts(judge(loop, "no missed deadlines")) == [("limit", 1)]


def test_a_lock_wait_inside_another_keeps_both(tracerec, tmp_path):
    """A mutex takes its own spin lock while its waiter still counts as contending."""
    trace = Dat()
    trace.define("lock/contention_begin", "void * lock_addr; unsigned int flags")
    trace.define("lock/contention_end", "void * lock_addr; int ret")
    trace.at(1000).switch(0, 7)
    trace.at(2000).event("contention_begin", lock_addr=0xaaa0)
    trace.at(3000).switch(7, 0, BLOCKED)
    trace.at(10 * MS).wakeup(7).switch(0, 7)
    trace.at(10 * MS + 1500).event("contention_begin", lock_addr=0xaaa8)
    trace.at(10 * MS + 1700).event("contention_end", lock_addr=0xaaa8)
    trace.at(10 * MS + 2000).event("contention_end", lock_addr=0xaaa0)

    report = tracerec.json("report", trace.write(tmp_path / "t.dat"))
    assert [(row["id"], row["count"], row["max_ns"]) for row in report["latencies"]
            if row["kind"] == "lock_wait"] == [(0xaaa0, 1, 10 * MS), (0xaaa8, 1, 200)]
