"""The trace.dat reader, seen through `tracerec events`."""

import json
import random
import re
import subprocess

import pytest

from support.dat import FORMATS, SWITCH_PRINT, Dat
from support.dat_scenes import (PRINT_FORMATS, add_printing, one_of_everything, random_trace,
                                time_shift)
from support.program import ROOT
from support.recording import FLAGS

DATA = ROOT / "tests" / "data" / "dat"
LAYOUTS = {"v6": {}, "v7": {"version": 7}, "zstd": {"version": 7, "compression": "zstd"}}
LINE = re.compile(r"(?:\w+: )? *(.*)-(\d+) +\[(\d+)\]" + FLAGS
                  + r" *(\d+)\.?(\d{9}): (\w+): *(.*)")


def parse(text):
    """(thread, (tid, cpu, time, event, text)) for each event, and the other lines."""
    events, others = [], []
    for line in text.replace(r"\x0a", "\n").splitlines():
        if match := LINE.fullmatch(line):
            thread, tid, cpu, seconds, ns, name, rest = match.groups()
            events.append((thread, (int(tid), int(cpu), int(seconds + ns), name, rest)))
        elif "EVENTS DROPPED" in line:
            others.append(line.strip())
    return events, sorted(others)


@pytest.fixture
def trace_cmd(need):
    def report(path, *options):
        return subprocess.run([need("trace-cmd"), "report", "-t", *options, path], check=True,
                              capture_output=True, text=True, errors="backslashreplace").stdout
    return report


@pytest.fixture
def agrees(tracerec, trace_cmd):
    """Every event, its text and every loss mark must be trace-cmd's. Returns the events."""
    def compare(path):
        ours, our_marks = parse(tracerec("events", "-t", path).stdout)
        theirs, their_marks = parse(trace_cmd(path, "-N"))
        assert (len(ours), our_marks) == (len(theirs), their_marks)
        for (thread, event), (their_thread, their_event) in zip(ours, theirs):
            # We also name threads from scheduler events, and print whole stacks.
            assert their_thread in (thread, "<...>")
            compared = 4 if event[3].endswith("_stack") else 5
            assert event[:compared] == their_event[:compared]
        return [event for _, event in ours]
    return compare


def listed(tracerec, path, *options):
    lines = tracerec("events", path, "--format", "jsonl", *options).stdout.splitlines()
    return [(e["ts_ns"], e["cpu"], e["event"], e["fields"]) for e in map(json.loads, lines)]


def loss_of(tracerec, path, *options):
    return tracerec.json("events", path, "--filter", "CPU < 0", *options)["loss"]


def details(loss):
    return [(d["cause"], d["cpu"], d["events"], d["from_ns"], d["to_ns"]) for d in loss["details"]]


@pytest.mark.parametrize("name", ["sched-irq", "sched-stacks", "function-graph"])
def test_recordings_read_as_in_trace_cmd(agrees, name):
    assert len(agrees(DATA / f"{name}.dat")) > 1000


@pytest.mark.parametrize("name, count", [
    ("samples/sched-irq-v6", None), ("samples/sched-irq-v7-none", None), ("samples/overrun", 50217),
    ("public/dat/arm32-exynos-thermal", 525), ("public/dat/arm64-sched-bprint", 757),
    ("public/dat/x86_64-v7-stacks", 41400)])
def test_other_kernels_read_as_in_trace_cmd(agrees, shared, name, count):
    events = agrees(shared / f"{name}.dat")
    assert len(events) == count if count else events


def test_fresh_recordings_read_as_in_trace_cmd(tracerec, any_board, agrees):
    tracerec("record", "--board", any_board.name, "--events", "sched,irq,timer,raw_syscalls",
             "-o", "fresh", "--", "ls", "-lR", "/etc")
    assert len(agrees(tracerec.cwd / "fresh" / "trace.dat")) > 100


@pytest.mark.slow
def test_every_event_that_fires_prints_as_in_trace_cmd(tracerec, tmp_path, arm64, trace_cmd):
    path = tmp_path / "all.dat"
    path.write_bytes(arm64.run(
        "cd /tmp && trace-cmd record -B all -b 8192 -e all -o all.dat ls -lR /etc >&2 "
        "&& cat all.dat; rm all.dat", timeout=900).stdout)
    ours, theirs = parse(tracerec("events", "-t", path).stdout), parse(trace_cmd(path, "-N"))
    assert len(ours[0]) == len(theirs[0]) > 1000
    assert {a[3]: (a[4], b[4]) for (_, a), (_, b) in zip(ours[0], theirs[0])
            if a != b and "FAILED TO PARSE" not in b[4]} == {}


def test_stacks_are_whole(tracerec, trace_cmd):
    def frames(text):
        return [line for line in text.splitlines() if line.startswith("=> ")]
    path = DATA / "sched-stacks.dat"
    assert frames(tracerec("events", path).stdout) == frames(trace_cmd(path)) != []


@pytest.mark.parametrize("seed", range(24))
def test_any_layout_gives_back_what_was_written(tracerec, tmp_path, agrees, seed):
    trace, expected = random_trace(seed)
    path = trace.write(tmp_path / "t.dat")
    assert listed(tracerec, path) == expected

    start = random.Random(seed).choice(expected)[0]
    assert (listed(tracerec, path, "--from", f"{start}ns", "-n", 50)
            == [event for event in expected if event[0] >= start][:50])

    # This holds the builder to the format too. Debian's trace-cmd is built without zlib, and
    # cannot map pages smaller than the host's.
    if trace.compression != "zlib" and trace.page_size >= 4096:
        agrees(path)


def test_a_long_compressed_trace_is_inflated_ahead_in_the_right_order(tracerec, tmp_path):
    trace, expected = random_trace(0, 12000, version=7, compression="zstd", cpus=3, page_size=512)
    assert listed(tracerec, trace.write(tmp_path / "t.dat")) == expected


def test_a_long_plain_trace_is_decoded_ahead_in_the_right_order(tracerec, tmp_path):
    trace, expected = random_trace(0, 70000, version=6, compression="none", cpus=3, page_size=4096)
    path = trace.write(tmp_path / "t.dat")
    assert listed(tracerec, path) == expected
    # The limit ends the pass while the second thread still has events to give.
    assert listed(tracerec, path, "-n", 20000) == expected[:20000]


def test_damage_that_is_met_ahead_comes_after_the_events_before_it(tracerec, tmp_path):
    trace = Dat()
    for number in range(30000):
        trace.at(10**9 + number).wakeup(number + 1)
    data = bytearray(bytes(trace))
    page = len(data) - 5 * 4096
    data[page + 8:page + 10] = b"\xff\xff"
    (tmp_path / "t.dat").write_bytes(data)

    result = tracerec("events", "t.dat", status=4)
    assert f"damaged at byte {page}:" in result.stderr and "--partial" in result.stderr
    before = [int(pid) for pid in re.findall(r" pid=(\d+)", result.stdout)]
    intact = [event[3]["pid"] for event in listed(tracerec, "t.dat", "--partial")]
    assert before == intact[:len(before)] == list(range(1, len(before) + 1))
    assert intact[len(before)] > len(before) + 1 and intact[-1] == 30000


@pytest.mark.parametrize("layout", LAYOUTS)
def test_instances_merge_with_the_top_buffer(tracerec, tmp_path, agrees, layout):
    trace = Dat(cpus=2, **LAYOUTS[layout])
    trace.at(10**9, 1).marker("top")
    trace.at(10**9 + 1, 0, buffer="mine").marker("inside")
    trace.at(10**9 + 2, 1).marker("top")
    trace.ring(1, "mine").stats["commit overrun"] = 4
    path = trace.write(tmp_path / "t.dat")
    result = tracerec.json("events", path)
    assert [event.get("buffer") for event in result["events"]] == [None, "mine", None]
    assert details(result["loss"]) == [("commit_overrun", 1, 4, None, None)]
    agrees(path)


@pytest.mark.parametrize("options, times", [
    (lambda t: [(1, b"0x3e8\0")], [2001000000, 4001000000]),
    (lambda t: [(7, b"-500\0"), (99, b"from the future")], [1999999500, 3999999500]),
    (lambda t: [(14, t.number(3, 4) + t.number(1, 4) + bytes(8))], [3000000000, 6000000000]),
    (lambda t: [time_shift(t, [(0, 70, 1, 0)], False)], [2000000070, 4000000070]),
    (lambda t: [time_shift(t, [(10**9, 100, 1, 0), (3 * 10**9, 300, 1, 0), (5 * 10**9, 900, 1, 0)],
                           True)], [2000000200, 4000000600]),
    (lambda t: [time_shift(t, [(10**9, 1, 3, 1), (5 * 10**9, 9, 3, 1)], False)],
     [3000000001, 6000000001]),
], ids=["date", "offset", "tsc", "one shift", "interpolated shifts", "scaled shifts"])
def test_time_options_apply(tmp_path, agrees, options, times):
    trace = Dat(version=7)
    trace.options = options(trace)
    trace.at(2 * 10**9).marker("a")
    trace.at(4 * 10**9).marker("b")
    assert [event[2] for event in agrees(trace.write(tmp_path / "t.dat"))] == times


def test_a_clock_in_ticks_is_pointed_out(tracerec, tmp_path):
    path = Dat(clock="counter").write(tmp_path / "t.dat")
    assert "does not count nanoseconds" in tracerec("events", path).stderr


def test_print_formats_print_as_in_trace_cmd(tmp_path, agrees):
    events = agrees(add_printing(Dat()).write(tmp_path / "t.dat"))
    assert len(events) == len(PRINT_FORMATS) and events[2][4] == "A|B"


@pytest.mark.parametrize("print_format, n", [
    ('"%d", 1 / REC->n', 0), ('"%d", REC->a % 0', 1), ('"%*d", REC->n, 1', 2**30),
    ('"%s", __print_hex(REC->bytes, REC->n)', 2**30), ('"%u", REC->words[REC->n]', 2**30),
    ('"%d", (REC->a +', 1), ('"%s", __get_str(nosuch)', 1), ('"%d", ' + "(" * 9999, 1),
    ('"%d", "a"[1]', 1), ('"%s", __print_hex(__get_str(s), 2)', 1), ('"%d", 1 / (u8)REC->n', 256)],
    ids=range(11))
def test_a_print_format_that_would_crash_gives_the_fields(tracerec, tmp_path, print_format, n):
    path = add_printing(Dat(), [print_format], n=n).write(tmp_path / "t.dat")
    assert f"a=-5 n={n} bytes=[1,2,3,4,5,6] words=[7,8,9]" in tracerec("events", path).stdout


def test_an_empty_cpu_mask_is_not_given_to_libtraceevent(tracerec, tmp_path):
    trace = add_printing(Dat(), ['"%s", __get_cpumask(list)'], list=[])
    assert "list=[]" in tracerec("events", trace.write(tmp_path / "t.dat")).stdout


def sql(tracerec, path, query):
    return tracerec.json("sql", path, query)["rows"]


@pytest.mark.parametrize("print_format, kernel, states", [
    (SWITCH_PRINT, "4.9.0-vendor", {0x80: "idle", 0x100: "preempted", 0x40: "parked"}),
    ('"%s", __print_flags(REC->prev_state, "|", { 1, "S"} , { 2, "D" }, { 64, "x" }, '
     '{ 128, "K" }, { 1024, "N" })', "6.1.0",
     {130: "blocked", 1026: "idle", 2048: "preempted", 64: "dead"}),
    (None, "4.4.0", {130: "blocked", 1026: "idle", 2048: "preempted"}),
    (None, "5.10.0", {0x80: "idle", 0x100: "preempted", 1: "sleeping"}),
], ids=["new bits", "old bits", "old version", "new version"])
def test_states_follow_the_format_or_version(tracerec, tmp_path, print_format, kernel, states):
    trace = Dat(kernel=kernel)
    trace.define("sched/sched_switch", FORMATS["sched/sched_switch"], print_format)
    for tid, state in enumerate(states, 1):
        trace.at(tid * 10).switch(0, tid)
        trace.at(tid * 10 + 5).switch(tid, 0, state=state)
    assert sql(tracerec, trace.write(tmp_path / "t.dat"),
               "SELECT end_state FROM slices WHERE tid") == [[name] for name in states.values()]


@pytest.mark.parametrize("arch, number", [
    ("aarch64", 56), ("riscv64", 56), ("armv7l", 322), ("x86_64", 257), ("i686", 295)])
def test_system_calls_are_named_for_the_architecture(tracerec, tmp_path, arch, number):
    trace = Dat(arch=arch)
    trace.at(10).switch(0, 7).event("sys_enter", id=number)
    trace.at(20).event("sys_exit", id=number)
    assert sql(tracerec, trace.write(tmp_path / "t"), "SELECT name FROM latencies") == [["openat"]]


def test_threads_join_their_process(tracerec, tmp_path):
    trace = Dat()
    trace.at(10).switch(0, 8).event("task_newtask", pid=9, comm="t", clone_flags=0x10000)
    trace.at(20).event("task_newtask", pid=20, comm="p")
    trace.write(tmp_path / "trace.dat")
    (tmp_path / "manifest.json").write_text("{}")
    (tmp_path / "tgids").write_text("7 7\n8 7\n")
    assert sql(tracerec, tmp_path, "SELECT tid, pid FROM threads WHERE tid ORDER BY 1") \
        == [[7, 7], [8, 7], [9, 7], [20, 20]]


def test_an_event_in_two_buffers_is_paired_once(tracerec, tmp_path):
    trace = Dat()
    for copy, buffer in enumerate(["", "other"]):
        trace.at(100 + copy, buffer=buffer).event("irq_handler_entry", irq=5)
        trace.at(200 + copy, buffer=buffer).event("irq_handler_exit", irq=5)
    result = tracerec.json("sql", trace.write(tmp_path / "t.dat"), "SELECT dur_ns FROM latencies")
    assert result["rows"] == [[100]] and "several buffers" in result["warnings"][0]


def test_a_format_without_a_needed_field_is_pointed_out(tracerec, tmp_path):
    trace = Dat()
    trace.define("sched/sched_switch", "int from; int to")
    trace.at(5).event("sched_switch", to=3)
    result = tracerec("events", trace.write(tmp_path / "t.dat"))
    assert "from=0 to=3" in result.stdout and "no usable field 'prev_pid'" in result.stderr


def test_no_statistics_means_unknown_loss(tracerec, tmp_path):
    for stats, status, events in (True, "none", 0), (False, "unknown", None):
        trace = Dat(stats=stats)
        trace.at(5).marker("a")
        loss = loss_of(tracerec, trace.write(tmp_path / "t.dat"))
        assert (loss["status"], loss["events"]) == (status, events)


def test_each_gap_has_its_cpu_and_time_and_statistics_give_the_total(tracerec, tmp_path):
    trace = Dat(cpus=2)
    trace.at(100, 0).marker("a")
    trace.lose(0, 12)
    trace.lose(1, None, overrun=30)
    trace.at(300, 1).marker("b")
    trace.at(500, 0).marker("c")
    loss = loss_of(tracerec, trace.write(tmp_path / "t.dat"))
    assert (loss["events"], loss["lower_bound"]) == (42, False)
    assert details(loss) == [("overrun", 0, 12, 100, 500), ("overrun", 1, None, 100, 300),
                             ("overrun", 1, 30, None, None)]

    trace.stats = False
    loss = loss_of(tracerec, trace.write(tmp_path / "t.dat"))
    assert (loss["events"], loss["lower_bound"]) == (12, True)


def test_loss_on_a_page_that_starts_with_a_time_extend_is_not_hidden(tracerec, tmp_path):
    """trace-cmd misses this one."""
    trace = Dat(stats=False)
    trace.page_lead = 2**28
    trace.lose(0, 9)
    trace.at(10**9).marker("a")
    assert "CPU:0 [9 EVENTS DROPPED]" in tracerec("events", trace.write(tmp_path / "t")).stdout


@pytest.mark.parametrize("stats, expected", [
    ({"dropped events": 7}, [("dropped", 0, 7, 100, 900)]),
    ({"entries": 3}, [("unread", 0, 3, 100, 900)]),
    ({"entries": 3, "oldest event ts": "0.000005"}, [("unread", 0, 3, 100, 900)]),
    ({"entries": 2, "read events": 0}, []),
    ({"entries": 1, "read events": 1}, []),
], ids=["buffer full", "found by counting", "found by time",
        "read after the statistics", "partly so"])
def test_events_missing_at_the_end(tracerec, tmp_path, stats, expected):
    trace = Dat(cpus=2)
    trace.at(100, 0).marker("a").marker("b")
    trace.at(900, 1).marker("c")
    trace.ring(0).stats.update(stats)
    assert details(loss_of(tracerec, trace.write(tmp_path / "t.dat"))) == expected


def test_the_marks_of_a_buffer_that_never_overwrote_are_dropped_events(tracerec, tmp_path):
    trace = Dat()
    trace.at(100).marker("a")
    trace.lose(0)
    trace.at(900).marker("b")
    trace.ring(0).stats.update({"overrun": 0, "dropped events": 7})
    loss = loss_of(tracerec, trace.write(tmp_path / "t.dat"))
    assert (loss["events"], loss["lower_bound"]) == (7, False)
    assert details(loss) == [("dropped", 0, None, 100, 900), ("dropped", 0, None, 900, 900),
                             ("dropped", 0, 7, None, None)]


def test_a_recording_with_no_pages_but_unread_entries_has_loss(tracerec, tmp_path):
    trace = Dat()
    trace.ring(0).stats["entries"] = 40
    assert loss_of(tracerec, trace.write(tmp_path / "t.dat"))["events"] == 40


def test_the_total_of_a_real_overrun_comes_from_the_statistics(tracerec, shared):
    loss = loss_of(tracerec, shared / "samples" / "overrun.dat")
    assert (loss["events"], loss["lower_bound"]) == (26516, False)


def test_a_manifest_supplies_the_loss_that_the_file_does_not_know(tracerec, tmp_path):
    Dat(stats=False).write(tmp_path / "trace.dat")
    loss = {"status": "lost", "events": 5, "details": [{"cause": "overrun", "cpu": 0, "events": 5}]}
    (tmp_path / "manifest.json").write_text(json.dumps({"loss": loss}))
    assert details(loss_of(tracerec, tmp_path)) == [("overrun", 0, 5, None, None)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_truncated_file_is_refused_or_marked_partial(tracerec, tmp_path, layout):
    trace, expected = random_trace(1, **{"version": 6, "compression": "none", "cpus": 3,
                                         "page_size": 1024, **LAYOUTS[layout]})
    whole, path, best = bytes(trace), tmp_path / "t.dat", 0
    # Version 7 ends with the names of its sections, which nothing needs.
    for size in [*range(3, len(whole) - 30, len(whole) // 12), len(whole) - 30]:
        path.write_bytes(whole[:size])
        assert f"truncated: it ends at byte {size}" in tracerec("events", path, status=4).stderr
        result = tracerec("events", path, "--partial", "--json", status=None)
        if result.returncode != 4:
            document = json.loads(result.stdout)
            events = [(e["ts_ns"], e["cpu"], e["event"], e["fields"]) for e in document["events"]]
            assert "truncated" in document["partial"] and document["loss"]["status"] != "none"
            for cpu in range(3):
                own = [event for event in events if event[1] == cpu]
                assert own == [event for event in expected if event[1] == cpu][:len(own)]
            best = len(events)
    assert best >= len(expected) - 20


def test_a_real_file_without_its_index_can_be_read_whole(tracerec, tmp_path):
    (tmp_path / "t.dat").write_bytes((DATA / "sched-irq.dat").read_bytes()[:-300])
    assert "--partial" in tracerec("events", "t.dat", status=4).stderr
    ours = tracerec("events", "t.dat", "--partial", "--format", "csv").stdout.splitlines()
    whole = tracerec("events", DATA / "sched-irq.dat", "--format", "csv").stdout.splitlines()
    assert len(ours) > 0.9 * len(whole) and set(ours) <= set(whole)


@pytest.mark.parametrize("at, value, cause", [
    (8, b"\xff\xff", "a page claims to hold 65535 bytes"),
    (5, b"\x01", "a page is later than the one after it"),
    (3, b"\x00", "time goes backwards"),
    (16, b"\0\0\0\0\xff\xff", "an event runs past the end of its page"),
    (20, b"\x77\x77", "an event has the id 30583"),
])
def test_a_damaged_page_is_located_and_can_be_passed_over(tracerec, tmp_path, at, value, cause):
    trace = Dat()
    for number in range(1000):
        trace.at(10**9 + number).wakeup(number + 1)
    data = bytearray(bytes(trace))
    page = len(data) - 5 * 4096
    data[page + at:page + at + len(value)] = value
    (tmp_path / "t.dat").write_bytes(data)

    result = tracerec("events", "t.dat", status=4)
    place = int(re.search(r"damaged at byte (\d+): in CPU 0's events, " + cause, result.stderr)[1])
    assert page <= place <= page + 20 and "pid=1 " in result.stdout

    document = tracerec.json("events", "t.dat", "--partial")
    assert cause in document["partial"] and document["loss"]["details"][0]["cause"] == "damaged"
    assert 890 < len(document["events"]) < 1000 and document["events"][-1]["fields"]["pid"] == 1000


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_damage_never_crashes(tracerec, tmp_path, layout):
    whole, rng, statuses = bytes(one_of_everything(**LAYOUTS[layout])), random.Random(7), set()
    for attempt in range(40):
        data = bytearray(whole)
        for _ in range(3):
            data[rng.randrange(10, len(data))] = rng.randrange(256)
        (tmp_path / "t.dat").write_bytes(data)
        options = ["--partial"] * (attempt % 2)
        statuses.add(tracerec("events", "t.dat", *options, status=None).returncode)
    assert {4} <= statuses <= {0, 4}


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"), (b"hello, world\n", "is not a trace"),
    (b"\x17\x08\x44tracing8\0" + bytes(99), "version '8'"),
    (b"\x17\x08\x44tracing7\0\0\x08\0\x10\0\0lz4\0\0" + bytes(99), "compressed with 'lz4'"),
], ids=["empty", "text", "version", "compression"])
def test_what_cannot_be_read_is_named(tracerec, tmp_path, content, message):
    (tmp_path / "t.dat").write_bytes(content)
    assert message in tracerec("events", "t.dat", status=4).stderr


@pytest.mark.parametrize("good, bad, complaint", [
    (b"flyrecord\0", b"latency  \0", "a latency tracer's text"),
    (b"flyrecord\0", b"something\0", "the table of CPUs is missing"),
    (b"tracing6\0\0", b"tracing6\0\2", "unknown byte order"),
])
def test_a_header_that_cannot_be_used_is_refused(tracerec, tmp_path, good, bad, complaint):
    trace = Dat()
    trace.at(10**9).wakeup(7)
    (tmp_path / "t.dat").write_bytes(bytes(trace).replace(good, bad))
    assert complaint in tracerec("report", "t.dat", status=4).stderr


@pytest.mark.parametrize("version", [6, 7])
def test_a_file_cut_anywhere_in_its_header_is_refused(tracerec, tmp_path, version):
    trace = Dat(version=version)
    trace.at(10**9).wakeup(7)
    whole = bytes(trace)
    end = len(whole[:whole.rindex(b"\0" * 64, 0, len(whole) - 4096)].rstrip(b"\0"))
    for size in *range(11, 40, 4), *range(end - 240, end, 12):
        (tmp_path / "t.dat").write_bytes(whole[:size])
        assert "truncated" in tracerec("report", "t.dat", status=4).stderr
