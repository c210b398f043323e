"""Block requests, reclaim, page faults, fences, lock contention and function graphs."""

import os

import pytest

from support.ctf import LttngTrace
from support.dat import BLOCKED, IN_IRQ, IN_SOFTIRQ
from support.perfetto import ERRORS, query
from support.protobuf import message as m
from support.waits import DISK, block, fence, leave, new_trace, one_of_each


@pytest.fixture
def write(tmp_path):
    return lambda trace: trace.write(tmp_path / "t.dat")


@pytest.fixture
def report(tracerec, write):
    return lambda trace, *args: tracerec.json("report", write(trace), *args)


def rows(report, kind, *keys):
    return sorted(tuple(row[key] for key in keys)
                  for row in report["latencies"] if row["kind"] == kind)


def only(report, kind):
    row, = (row for row in report["latencies"] if row["kind"] == kind)
    return row


def values(row):
    return {name: (value["count"], value["total"]) for name, value in row["values"].items()}


def test_a_request_starts_with_its_earliest_part_and_belongs_to_its_submitter(report):
    trace = new_trace()
    block(trace, 1000, "bio_queue", 16)
    block(trace, 1100, "rq_insert", 16)
    block(trace, 1200, "bio_queue", 8, tid=8)  # merged in front
    block(trace, 1300, "bio_queue", 24, tid=8)  # and behind
    block(trace, 2000, "rq_issue", 8, 24, tid=9)
    block(trace, 7000, "rq_complete", 8, 24, tid=0)
    block(trace, 8000, "rq_issue", 16, rwbs="RA")  # nothing is left over for it
    block(trace, 11000, "rq_complete", 16, rwbs="RA", tid=0, error=-5)
    row = only(report(trace), "block_io")
    assert [row[key] for key in ("name", "count", "min_ns", "max_ns", "max_tid", "errors")] == [
        "179:8", 2, 3000, 6000, 7, 1]
    assert values(row) == {"read_bytes": (1, 4096), "written_bytes": (1, 12288),
                           "queue_ns": (1, 1000), "service_ns": (2, 8000)}
    assert row["values"]["written_bytes"]["per_second"] == 12288 * 10**9 // 10000


def test_a_split_submission_gives_each_request_its_start(report):
    trace = new_trace()
    block(trace, 1000, "bio_queue", 0, 512)
    for ts, sector in (2000, 0), (5000, 256):
        block(trace, ts, "rq_issue", sector, 256, tid=9)
        block(trace, ts + 2000, "rq_complete", sector, 256, tid=0)
    assert rows(report(trace), "block_io", "min_ns", "max_ns", "max_tid") == [(3000, 6000, 7)]


def test_requeued_and_partly_completed_requests_count_once(report):
    trace = new_trace()
    block(trace, 1000, "rq_insert", 0, 16)
    block(trace, 2000, "rq_issue", 0, 16)
    block(trace, 3000, "rq_complete", 0, 8)
    block(trace, 3100, "rq_requeue", 8)
    block(trace, 3200, "rq_insert", 8)
    block(trace, 4000, "rq_issue", 8)
    block(trace, 4500, "rq_complete", 8)
    block(trace, 9000, "rq_issue", 8)
    block(trace, 9100, "rq_complete", 8)
    assert values(only(report(trace), "block_io")) == {
        "written_bytes": (2, 12288), "queue_ns": (1, 3000), "service_ns": (2, 600)}


@pytest.mark.parametrize("submissions", [True, False])
def test_a_retry_without_its_requeue_makes_no_later_request_long(report, submissions):
    trace = new_trace()
    for start, tries in (1000, 2), (900_000, 1):
        if submissions:
            block(trace, start, "bio_queue", 0)
        for _ in range(tries):
            block(trace, start, "rq_issue", 0)
        block(trace, start + 500, "rq_complete", 0)
    assert rows(report(trace), "block_io", "count", "max_ns") == [(2, 500)]


def test_requests_for_one_sector_are_divided_among_their_processes(report):
    trace = new_trace()
    for ts, tid in (1000, 7), (1500, 8):
        block(trace, ts, "bio_queue", 0, rwbs="R", tid=tid)
    for ts in 2000, 2100:
        block(trace, ts, "rq_issue", 0, rwbs="R", tid=9)
    for ts in 3000, 9000:
        block(trace, ts, "rq_complete", 0, rwbs="R", tid=0)
    assert [(process["name"], process["count"], process["total_ns"], values(process)["read_bytes"])
            for process in only(report(trace), "block_io")["processes"]] == [
        ("task8", 1, 7500, (1, 4096)), ("task7", 1, 2000, (1, 4096))]
    assert rows(report(trace, "--pid", 7), "block_io", "count", "max_ns") == [(1, 2000)]


@pytest.mark.parametrize("end_sector", [0, 2**64 - 1])
def test_a_flush_is_one_request_of_the_thread_that_asked(report, end_sector):
    trace = new_trace()
    block(trace, 1000, "bio_queue", 0, 0, "FWS")
    block(trace, 2000, "rq_issue", 0, 0, "FF", tid=9)
    block(trace, 2500, "rq_issue", 0, 0, "N", tid=9)  # a driver's own command
    block(trace, 2600, "rq_complete", 0, 0, "N", tid=0)
    block(trace, 6000, "rq_complete", end_sector, 0, "FF", tid=0)
    block(trace, 6001, "rq_complete", 0, 0, "WS", tid=0)
    row = only(report(trace), "block_io")
    assert (row["count"], row["max_ns"], row["max_tid"]) == (1, 5000, 7)
    assert values(row) == {"queue_ns": (1, 1000), "service_ns": (1, 4000)}


def test_reclaim_and_compaction_are_their_threads(report):
    trace = new_trace()
    trace.at(1000, tid=7).event("mm_vmscan_direct_reclaim_begin")
    trace.at(1500, tid=8).event("mm_vmscan_memcg_reclaim_begin")
    trace.at(4000, tid=7).event("mm_vmscan_direct_reclaim_end", nr_reclaimed=32)
    trace.at(4100, tid=8).event("mm_vmscan_memcg_reclaim_end", nr_reclaimed=0)
    trace.at(5000, tid=7).event("mm_compaction_begin")
    trace.at(5400, tid=7).event("mm_compaction_end")
    assert [(row["name"], row["id"], values(row)) for row in report(trace)["latencies"]] == [
        ("task7", 7, {"reclaim_ns": (1, 3000), "compaction_ns": (1, 400), "freed_pages": (1, 32)}),
        ("task8", 8, {"reclaim_ns": (1, 2600), "freed_pages": (1, 0)})]


def test_page_faults_are_timed_by_a_graph_or_probes_and_else_only_counted(report):
    trace = new_trace()
    trace.at(1000, tid=7).enter("handle_mm_fault").enter("do_swap_page", 1)
    trace.at(3000, tid=7).leave("do_swap_page", 1).leave("handle_mm_fault")
    trace.at(4000, tid=8).event("handle_mm_fault")
    trace.at(4700, tid=8).event("handle_mm_fault__return")
    trace.at(5000, tid=9).event("page_fault_user").event("page_fault_user")
    result = report(trace)
    assert rows(result, "page_fault", "name", "count", "max_ns") == [
        ("task7", 1, 2000), ("task8", 1, 700)]
    assert [(row["kind"], row["name"], row["id"], row["count"]) for row in result["counts"]] == [
        ("fault_entry", "task9", 9, 2)]


def test_fences_are_timed_for_their_waiters_and_until_their_signal(report):
    trace = new_trace()
    fence(trace, 1000, "init", 1)
    fence(trace, 1100, "emit", 1, tid=9)
    fence(trace, 1200, "init", 2)
    fence(trace, 2000, "wait_start", 1, tid=8)
    fence(trace, 3000, "destroy", 2)
    fence(trace, 9000, "signaled", 1, tid=0, timeline="signaled")
    fence(trace, 9400, "wait_end", 1, tid=8, timeline="signaled")
    fence(trace, 9500, "signaled", 2)
    result = report(trace)
    keys = "name", "count", "max_ns", "max_tid"
    assert rows(result, "fence", *keys) == [("gpu/ring0", 1, 7400, 8)]
    assert rows(result, "fence_signal", *keys) == [("gpu/ring0", 1, 8000, 7)]


def test_vertical_blanks_are_timed_only_while_none_is_left_out(report):
    trace = new_trace()
    for ts, seq in (1000, 2**32 - 1), (17000, 0), (34000, 1), (500000, 30), (516500, 31):
        trace.at(ts).event("drm_vblank_event", crtc=1, seq=seq)
    assert rows(report(trace), "vblank", "name", "count", "min_ns", "max_ns") == [
        ("crtc1", 3, 16000, 17000)]


def test_contention_goes_by_kind_and_call_site_and_an_inner_wait_hides_no_outer(report):
    trace = new_trace()
    trace.at(1000).switch(0, 7).event("contention_begin", lock_addr=0xa0, flags=33)
    trace.at(1100).event("contention_begin", lock_addr=0xa0, flags=32)
    trace.at(1200).event("contention_begin", lock_addr=0xa8, flags=1).stack(
        "queued_spin_lock_slowpath", "_raw_spin_lock", "try_to_wake_up", "__mutex_lock", "main")
    trace.at(1400).event("contention_end", lock_addr=0xa8)
    trace.at(1500, flags=IN_IRQ).stack("_raw_spin_lock", "some_handler")
    trace.at(2000).switch(7, 0, BLOCKED)
    trace.at(2000, tid=7).stack("__schedule", "schedule", "__mutex_lock.constprop.0",
                                "__mutex_lock_slowpath", "mutex_lock", "pipe_write", "vfs_write")
    trace.at(10_001_000).switch(0, 7).event("contention_end", lock_addr=0xa0)
    trace.at(10_002_000).event("contention_begin", lock_addr=0xb0, flags=2)
    trace.at(10_002_050).event("contention_end", lock_addr=0xb0)
    result = report(trace)
    assert rows(result, "contention", "name", "max_ns") == [
        ("mutex in pipe_write", 10**7), ("rwsem (read)", 50), ("spinlock in try_to_wake_up", 200)]
    assert rows(result, "lock_wait", "max_ns") == [(50,), (200,), (10**7,)]


def test_the_function_tracer_gives_counts(report):
    trace = new_trace()
    for ts, function in enumerate(["vfs_read", "vfs_write", "vfs_read"]):
        trace.at(10**9 + ts * 10**9, tid=7 + ts).event("function", ip=trace.symbol(function) + 4)
    assert [(row["name"], row["count"], row["per_second"]) for row in report(trace)["counts"]] == [
        ("vfs_read", 2, 1), ("vfs_write", 1, 0.5)]
    assert [row["name"] for row in report(trace, "--pid", 8)["counts"]] == ["vfs_write"]


def test_a_graph_of_exits_has_their_own_times(report):
    trace = new_trace()
    leave(trace, 10_000_000, 11_000_000, "vfs_read")
    leave(trace, 20_000_000, 25_000_000, "vfs_read")
    result = report(trace)
    assert rows(result, "function", "name", "count", "min_ns", "max_ns") == [
        ("vfs_read", 2, 1_000_000, 5_000_000)]
    assert any("only exits" in note for note in result["notes"])


def nested_exits(behind=0):
    trace = new_trace()
    for start, end, *call in [(2, 3, "handle_mm_fault", 2), (1, 4, "ext4_read", 1),
                              (5, 7, "ext4_read", 1), (0, 10, "vfs_read", 0)]:
        leave(trace, 10**9 + start * 10**6, 10**9 + end * 10**6, *call, lag=end * 100,
              behind=behind)
    return trace


def whole_graph():
    trace = new_trace()
    for time, function, depth, start in [
            (0, "vfs_read", 0, None), (1, "ext4_read", 1, None), (2, "handle_mm_fault", 2, None),
            (3, "handle_mm_fault", 2, 2), (4, "ext4_read", 1, 1), (5, "ext4_read", 1, None),
            (7, "ext4_read", 1, 5), (10, "vfs_read", 0, 0)]:
        if start is None:
            trace.at(10**9 + time * 10**6, tid=7).enter(function, depth)
        else:
            leave(trace, 10**9 + start * 10**6, 10**9 + time * 10**6, function, depth)
    return trace


@pytest.mark.parametrize("trace", [whole_graph(), nested_exits(), nested_exits(behind=5 * 10**8)],
                         ids=["whole", "exits", "exits on another clock"])
def test_a_graph_has_self_times_and_folds(tracerec, report, write, trace):
    result = report(trace)
    assert rows(result, "function", "name", "total_ns", "self_ns") == [
        ("ext4_read", 5 * 10**6, 4 * 10**6), ("handle_mm_fault", 10**6, 10**6),
        ("vfs_read", 10**7, 5 * 10**6)]
    assert rows(result, "page_fault", "id", "max_ns") == [(7, 10**6)]
    assert tracerec("report", write(trace), "--format", "folded").stdout.splitlines() == [
        "task7;vfs_read 5000000", "task7;vfs_read;ext4_read 4000000",
        "task7;vfs_read;ext4_read;handle_mm_fault 1000000"]


def test_events_indents_a_graph(tracerec, write):
    path = write(whole_graph())
    lines = tracerec("events", path, "--graph", "-n", 5).stdout.splitlines()
    assert [line.split(": ", 1)[1] for line in lines] == [
        "               | vfs_read() {",
        "               |   ext4_read() {",
        "               |     handle_mm_fault() {",
        "   1000.000 us |     } /* handle_mm_fault */",
        "   3000.000 us |   } /* ext4_read */"]
    assert "only for text" in tracerec("events", path, "--graph", "--json", status=2).stdout


KINDS = {"block_io", "reclaim", "page_fault", "fence", "fence_signal", "vblank", "contention",
         "lock_wait", "workqueue", "function"}


def test_no_span_crosses_a_gap(report):
    assert {row["kind"] for row in report(one_of_each())["latencies"]} == KINDS
    assert report(one_of_each(lose=True))["latencies"] == []


@pytest.mark.parametrize("form", ["text", "markdown", "csv"])
def test_every_format_of_a_report_shows_them(tracerec, write, form):
    text = tracerec("report", write(one_of_each()), "--format", form).stdout.replace("\\", "")
    words = ["179:8", "gpu/ring0", "crtc0", "mutex", "vmstat_update", "vfs_write"]
    words += [*KINDS, "written_bytes"] if form == "csv" else ["Written", "Service", "Page faults"]
    assert [word for word in words if word not in text] == []


def test_perfetto_shows_them(tracerec, write, tmp_path):
    trace = one_of_each()
    for ts, event, sector in [(10000, "bio_queue", 8), (10100, "rq_issue", 16),
                              (10200, "rq_complete", 16), (10300, "rq_issue", 8),
                              (10900, "rq_complete", 8)]:
        block(trace, ts, event, sector)
    tracerec("export", write(trace), "-o", tmp_path / "t.pftrace")
    errors, slices, args = query(
        tmp_path / "t.pftrace", ERRORS, "select category, name, dur from slice",
        """select extract_arg(arg_set_id, 'debug.queue_ns'), extract_arg(arg_set_id, 'debug.tid')
           from slice where category = 'block_io' order by ts""")
    assert errors == []
    assert set(slices) >= {
        ("block_io", "179:8", 8100), ("block_io", "179:8", 900), ("block_io", "179:8", 100),
        ("fence", "wait for gpu/ring0", 8000), ("fence_signal", "gpu/ring0", 8000),
        ("reclaim", "direct reclaim", 8000), ("page_fault", "page fault", 8000),
        ("contention", "mutex", 8000), ("vblank", "crtc0", 8000),
        ("workqueue", "vmstat_update", 8000), (None, "vfs_read", 8000), (None, "vfs_write", 0)}
    assert args == [(100, 7), (300, 7), (None, 7)]
    assert rows(tracerec.json("report", tmp_path / "t.pftrace"), "block_io", "name", "count") == [
        ("179:8", 3)]


def test_lttng_has_its_own_flags_and_names_its_disks(tracerec, tmp_path):
    def request(ns, name, sectors, rwbs):
        return ns, name, {"tid": 7, "dev": DISK, "sector": 0, "nr_sector": sectors, "rwbs": rwbs}

    trace = LttngTrace(context={"tid": 0}).packet(0, [
        (10, "lttng_statedump_block_device", {"tid": 9, "dev": DISK, "diskname": "mmcblk1"}),
        request(100, "block_rq_issue", 8, 4), request(110, "block_rq_issue", 16, 33),
        request(200, "block_rq_complete", 16, 33), request(210, "block_rq_complete", 8, 4),
        request(300, "block_rq_issue", 0, 1280), request(350, "block_rq_complete", 0, 1280),
        (400, "mm_vmscan_direct_reclaim_begin", {"tid": 7, "order": 0}),
        (460, "mm_vmscan_direct_reclaim_end", {"tid": 7, "nr_reclaimed": 3}),
        (500, "x86_exceptions_page_fault_user", {"tid": 7, "address": 0})])
    result = tracerec.json("report", trace.write(tmp_path / "ctf"))
    row = only(result, "block_io")
    assert (row["name"], values(row)) == ("mmcblk1", {
        "read_bytes": (1, 4096), "written_bytes": (1, 8192), "service_ns": (3, 250)})
    assert rows(result, "reclaim", "id", "max_ns") == [(7, 60)]
    assert [row["count"] for row in result["counts"]] == [1]


def test_perfettos_own_events_are_read(tracerec, tmp_path):
    request = m(f1=os.makedev(259, 300), f2=0, f3=8, f5="R")
    fence_fields = m(f1=3, f2="gpu", f3=1, f4="ring0")
    events = [("f46", m(f1=0)), ("f47", m(f1=5)), ("f99", m(f5=1)), ("f103", m(f5=1)),
              ("f414", fence_fields), ("f417", fence_fields), ("f416", fence_fields),
              ("f418", fence_fields), ("f409", m(f1=0, f3=1)), ("f409", m(f1=0, f3=2)),
              ("f438", m(f1=205, f2=0, f3=0xf00, f5=210)), ("f45", request), ("f125", request)]
    path = tmp_path / "t.pftrace"
    path.write_bytes(m(f1=[m(f10=2, f1=m(f1=0, f2=[
        m(f1=110 + 10 * i, f2=7, **{number: body}) for i, (number, body) in enumerate(events)]))]))
    result = tracerec.json("report", path)
    assert {row["kind"]: row["total_ns"] for row in result["latencies"]} == {
        "reclaim": 20, "fence": 20, "fence_signal": 20, "vblank": 10, "function": 5, "block_io": 10}
    assert only(result, "block_io")["name"] == "259:300"


def test_a_work_item_goes_on_after_one_from_a_softirq(report):
    trace = new_trace()
    for ts, flags, edge, work in (1000, 0, "start", 1), (2000, IN_SOFTIRQ, "start", 2), (
            2500, IN_SOFTIRQ, "end", 2), (9000, 0, "end", 1):
        trace.at(ts, tid=7, flags=flags).event(f"workqueue_execute_{edge}", work=work,
                                               function=trace.symbol(f"work{work}"))
    assert rows(report(trace), "workqueue", "name", "max_ns") == [("work1", 8000), ("work2", 500)]


def test_without_switches_a_threads_cpu_time_is_not_called_zero(report):
    trace = new_trace()
    trace.at(1000, tid=7).event("mm_vmscan_direct_reclaim_begin")
    trace.at(9000, tid=7).event("mm_vmscan_direct_reclaim_end")
    result = report(trace)
    assert result["threads"] == [] and [row["max_ns"] for row in result["latencies"]] == [8000]
