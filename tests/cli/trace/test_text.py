# SPDX-License-Identifier: MIT
"""Traces as text. The samples are also the fuzzer's seeds."""
import gzip
import re
import subprocess
import zlib
from pathlib import Path

import pytest
from support.dat import Dat
from support.needs import need_program

SAMPLES = Path(__file__).parents[2] / "fuzz" / "corpus" / "text"
SLEEP = ("sched_switch: prev_comm=audio prev_pid=7 prev_prio=49 prev_state=S ==> "
         "next_comm=swapper/0 next_pid=0 next_prio=120")
WAKEUP = "sched_wakeup: comm=audio pid=7 prio=49 target_cpu=000"
SWITCH = ("sched_switch: prev_comm=swapper/0 prev_pid=0 prev_prio=120 prev_state=R ==> "
          "next_comm=audio next_pid=7 next_prio=49")


def report_of(tracerec, text):
    (tracerec.cwd / "t").write_bytes(text if isinstance(text, bytes) else text.encode())
    return tracerec.json("report", "t")


def longest(report):
    return {(row["kind"], row["name"]): row["max_ns"] for row in report["latencies"]}


def line(seconds, body, cpu=0):
    return f"  <idle>-0  [{cpu:03}] d..2. {seconds:.6f}: {body}\n"


def test_each_kind_of_event_is_analysed(tracerec):
    report = tracerec.json("report", SAMPLES / "tracefs")
    assert {kind: ns for (kind, _), ns in longest(report).items()} == {
        "wakeup": 250_000, "irq": 40_000, "timer": 20_000, "section": 300_000, "syscall": 190_000,
        "contention": 5000, "lock_wait": 5000, "block_io": 90_000, "workqueue": 60_000,
        "softirq": 20_000}
    assert {("timer", "hrtimer_wakeup"), ("section", "draw: a=1"), ("syscall", "read"),
            ("workqueue", "flush_to_ldisc"), ("contention", "mutex")} <= set(longest(report))
    [thread] = [row for row in report["threads"] if row["tid"] == 7]
    assert (thread["name"], thread["pid"]) == ("my [io]-2", 5)
    assert (report["info"]["events"], report["loss"]["status"]) == (23, "none")
    assert any("times to 1 us" in note for note in report["notes"])
    assert "io_schedule;__schedule" in tracerec(
        "report", SAMPLES / "tracefs", "--format", "folded", "--stacks", "off-cpu").stdout
    [call] = tracerec.json("events", SAMPLES / "tracefs", "-e", "sys_enter_read")["events"]
    assert call["fields"] == {"fd": 3, "buf": 0x7ffd5e1c, "count": 16}


@pytest.mark.parametrize("heading", [
    "<idle>-0 [000] 10.00{:04}:", "<idle>-0 [000] dNh4 10.00{:04}:", "<idle>-0 [000] 1000{:04}000:",
    "<idle>-0 (-----) [000] dNLh1.2 10.00{:04}000:", "<idle>-0   0dNh4. {}us+:",
    "<idle>-0 [000]1000{:04}000:", "<idle>-0\t[000]\tdNh4\t10.00{:04}:\t",
    "<idle>-0   0dNh4. 10.00{:04}:", "swapper 0/0 [000] 10.00{:04}: 1 sched:"])
def test_headings(tracerec, heading):
    glue = "" if heading.endswith("sched:") else " "
    text = "\n".join(heading.format(us) + glue + body
                     for us, body in [(1000, SLEEP), (2000, WAKEUP), (2250, SWITCH)])
    report = report_of(tracerec, text)
    assert longest(report) == {("wakeup", "audio"): 250_000}
    assert report["loss"]["status"] == "unknown"


def test_the_option_fields_prints_each_number_twice(tracerec):
    def twice(body):
        body = body.replace("=S ==>", "=1").replace("=R ==>", "=0")
        return re.sub(r"=(\d+)", lambda match: f"={int(match[1]):#x} ({int(match[1])})", body)

    report = report_of(tracerec, line(1, twice(SLEEP)) + line(2, twice(WAKEUP))
                       + line(2.00025, twice(SWITCH)))
    assert longest(report) == {("wakeup", "audio"): 250_000}


def test_perf_script_with_a_frame_after_the_short_forms(tracerec):
    frame = " ffffffff81000000 __schedule+0x1 ([kernel.kallsyms])\n"
    report = report_of(tracerec, frame.join([
        "audio 7 [000] 1.000000: sched:sched_switch: audio:7 [49] S ==> swapper/0:0 [120]",
        "swapper 0 [000] 2.000000: sched:sched_wakeup: audio:7 [49] CPU:000",
        "swapper 0 [000] 2.000250: sched:sched_switch: swapper/0:0 [120] R ==> audio:7 [49]", ""]))
    assert longest(report) == {("wakeup", "audio"): 250_000}


def test_an_export_keeps_which_events_were_in_interrupts(tracerec):
    flags = ["..h.", "..s.", "...."]
    (tracerec.cwd / "t").write_text("".join(line(1, WAKEUP).replace("d..2.", f) for f in flags))
    text = tracerec("export", "t", "--format", "systrace", "-o", "-").stdout
    assert re.findall(r"\[000\] (\S+)", text) == flags


def test_lttng_s_system_calls_read_back_from_an_export(tracerec, shared):
    def calls(trace):
        return {row["name"]: (row["count"], row["max_ns"])
                for row in tracerec.json("report", trace, "--top", 0)["latencies"]
                if row["kind"] == "syscall"}

    for name in "kernel-wget", "le32-kernel-ltsi":
        tracerec("export", shared / "public/ctf" / name, "-o", "t.systrace")
        assert calls("t.systrace") == calls(shared / "public/ctf" / name) != {}


@pytest.mark.parametrize("save", [
    lambda text: text.encode("utf-8-sig"), lambda text: text.encode("utf-16"),
    lambda text: text.replace("\n", "\r\n"), lambda text: "\n\n" + text.replace("\n", "\n\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: "Monday's glitch\n" * 400 + "root@board:~# cat trace\n" + text])
def test_text_as_people_save_it(tracerec, save):
    text = (SAMPLES / "tracefs").read_text()
    assert report_of(tracerec, save(text)) == report_of(tracerec, text)


@pytest.mark.parametrize("name", ["atrace-z", "console", "page", "perf-script", "trace-cmd"])
def test_other_forms(tracerec, name):
    assert longest(tracerec.json("report", SAMPLES / name))["wakeup", "audio"] == 250_000


@pytest.mark.parametrize("name", ["graph", "graph-with-times"])
def test_a_function_graph_keeps_its_durations(tracerec, name):
    report = tracerec.json("report", SAMPLES / name)
    assert {("function", "vfs_read"): 402_500, ("function", "schedule"): 400_125,
            ("function", "rw_verify_area"): 250,
            ("function", "kfree"): 3000}.items() <= longest(report).items()
    assert any("has no times" in note for note in report["notes"]) == (name == "graph")
    assert not any("could not be read" in note or "only exits" in note for note in report["notes"])


def test_perf_script_has_stacks(tracerec):
    folded = tracerec("report", SAMPLES / "perf-script", "--format", "folded").stdout
    assert "Mixer::run(int, char*);clear_page" in folded and ";main " in folded


def test_lines_that_cannot_be_used_are_named(tracerec):
    report = report_of(tracerec, "# entries-in-buffer/entries-written: 2/2\n" + line(1, WAKEUP)
                       + "what\033is this\n" + line(2, "x: " + "y" * 200_000)
                       + line(3, "sched_switch: prev_comm=a"))
    notes = "\n".join(report["notes"])
    assert "2 lines could not be read; the first is line 3: what\\x1bis this" in notes
    assert "sched_switch lacks what its analysis needs on 1 of its lines" in notes
    assert report["loss"]["status"] == "unknown"


@pytest.mark.parametrize("mark", ["CPU:0 [LOST 5 EVENTS]", "CPU:0 [5 EVENTS DROPPED]"])
def test_nothing_is_measured_across_lost_events(tracerec, mark):
    report = report_of(tracerec, line(0, SLEEP) + line(1, WAKEUP) + mark + "\n" + line(2, SWITCH))
    [gap] = report["loss"]["details"]
    assert (gap["events"], gap["from_ns"], gap["to_ns"]) == (5, 10**9, 2 * 10**9)
    assert not longest(report)


def test_the_header_counts_overruns(tracerec):
    report = report_of(tracerec, "# entries-in-buffer/entries-written: 3/91   #P:2\n"
                       + line(0, SLEEP, cpu=1) + line(1, WAKEUP, cpu=1) + line(2, SWITCH))
    assert report["loss"]["events"] == 88 and not longest(report)


def test_disorder_has_a_limit(tracerec):
    (tracerec.cwd / "t").write_text(line(2, "a: b=1") * 100_001 + line(1, "a: b=1"))
    assert "back in time at line 100002" in tracerec("report", "t", status=4).stderr
    assert tracerec.json("report", "t", "--partial")["info"]["events"] == 100_001


@pytest.mark.parametrize("options", [[], ["-R"], ["-N"], ["-l"], ["-t"], ["--ts-diff"], "export"])
def test_a_recording_and_its_text_agree(tracerec, options):
    trace = Dat(cpus=2)
    for i in range(1, 50):
        start, cpu, tid = i * 1_000_000 + 137 * i, i % 2, 7 + i % 2
        trace.at(start, cpu).wakeup(tid, cpu)
        trace.at(start + 3011 * i, cpu).switch(0, tid)
        trace.at(start + 200_000, cpu).marker(f"B|{tid}|draw")
        trace.at(start + 300_000 + 777 * i, cpu).marker(f"E|{tid}")
        trace.at(start + 500_000, cpu).switch(tid, 0)
    path = trace.write(tracerec.cwd / "t.dat")
    if options == "export":
        tracerec("export", path, "--format", "systrace", "-o", "t.txt")
    else:
        with open(tracerec.cwd / "t.txt", "w") as out:
            subprocess.run([need_program("trace-cmd"), "report", *options, "-i", path], stdout=out,
                           check=True)
    binary, text = tracerec.json("report", path), tracerec.json("report", "t.txt")
    assert text["info"]["events"] == binary["info"]["events"] == 5 * 49
    assert [(row["kind"], row["name"], row["count"]) for row in text["latencies"]] == [
        (row["kind"], row["name"], row["count"]) for row in binary["latencies"]]
    assert longest(text) == pytest.approx(longest(binary), abs=1000)


@pytest.mark.parametrize("name", ["chrome-with-ftrace", "page-with-json", "page-of-viewer"])
def test_json_and_the_kernel_s_text_in_one_file(tracerec, name):
    """The JSON's clock is 3 s behind. systrace's own block, on the host's clock, is left out."""
    report = tracerec.json("report", SAMPLES / name)
    assert longest(report) == {("wakeup", "audio"): 250_000, ("section", "mix"): 500_000}
    assert (report["info"]["path"], report["info"]["events"]) == (str(SAMPLES / name), 5)
    sections = tracerec.json("sql", SAMPLES / name, "SELECT start_ns, thread FROM sections")
    assert sections["rows"] == [[10_002_300_000, "audio"]]
    packed = report_of(tracerec, gzip.compress((SAMPLES / name).read_bytes()))
    assert longest(packed) == longest(report)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r\r\n"])
def test_compressed_atrace(tracerec, line_end):
    """An old adb changes line ends even in binary output."""
    marks = "".join(line(3 + i / 1000, f"tracing_mark_write: C|1|n|{i**5 % 99991}")
                    for i in range(20_000))
    text = line(0, SLEEP) + line(1, WAKEUP) + line(1.00025, SWITCH) + marks
    data = (b"TRACE:\n" + zlib.compress(text.encode())).replace(b"\n", line_end)
    assert report_of(tracerec, data) == report_of(tracerec, text)

    (tracerec.cwd / "t").write_bytes(data[:-5000])
    assert "t ends inside its compressed data" in tracerec("report", "t", status=4).stderr
    assert longest(tracerec.json("report", "t", "--partial")) == {("wakeup", "audio"): 250_000}
    assert "more than the limit" in tracerec("report", "t", status=4,
                                             env={"TRACEREC_UNPACK_SIZE": "100K"}).stderr


@pytest.mark.parametrize("symbol", ["tracing_mark_write+0x8c/0x200", "tracing_mark_write.llvm.12",
                                    "tracing_mark_write$8b3f", "0xffffffc0001a2b3c", "0"])
def test_a_marker_under_any_form_of_its_function(tracerec, symbol):
    text = "".join(f"a-7 [000] 1.00{i}000: {symbol}: {mark}\n"
                   for i, mark in enumerate(["B|7|draw", "E|7"]))
    assert longest(report_of(tracerec, text)) == {("section", "draw"): 1_000_000}


@pytest.mark.parametrize("prefix", ["<0>", "[Mon Jan  1 12:00:00 2024] ", "<0>[   12.000000] "])
def test_prefixes_of_a_console(tracerec, prefix):
    report = report_of(tracerec, "".join(prefix + text + "\n" for text in [
        "Dumping ftrace buffer:", "   audio-7       0d..1.  270us : <stack trace>",
        " => spi_done"]))
    assert [(row["name"], row["frames"]) for row in report["stacks"]] == [("audio", ["spi_done"])]


def test_a_latency_tracer_s_header_is_passed_on(tracerec):
    assert ("the latency tracer kept its worst case, of 259 us, task audio-7, started at spi_pump, "
            "ended at spi_done") in tracerec.json("report", SAMPLES / "irqsoff")["notes"]


def test_a_buffer_that_starts_late_is_loss_without_the_header(tracerec):
    report = report_of(tracerec, line(0, SLEEP, cpu=1) + line(1, WAKEUP, cpu=1)
                       + "##### CPU 0 buffer started ####\n" + line(2, SWITCH))
    assert report["loss"]["status"] == "lost" and not longest(report)


def test_text_with_no_readable_event_is_refused(tracerec):
    (tracerec.cwd / "t").write_text("# tracer: nop\n7 0 123456 301\n")
    assert "the first is line 2: 7 0 123456 301" in tracerec("report", "t", status=4).stderr


@pytest.mark.parametrize("heading, event, period", [
    ("a b 7 1.{}: 5 cycles:u:", "cycles:u", 5), ("a b\t7 [001] 1.{}: 5 cpu-clock:", "cpu-clock", 5),
    ("a b 7 1.{}:", "sample", 1), ("a b 7/7 [001] 1.{}:     5", "sample", 5),
    ("a b 7 cycles:", "cycles", 1), ("a b 7 [001] 5 cycles:", "cycles", 5),
    ("a b 7/7 5 cycles:", "cycles", 5)])
def test_perf_script_with_other_fields(tracerec, heading, event, period):
    stack = "\n\t  4005d0 inner+0x10 (/bin/a)\n  a.c:18\n\t  400700 main (/bin/a)\n  a.c:30\n\n"
    report = report_of(tracerec, "# arch : armv7l\n" + "".join(
        heading.format(i) + stack for i in (100001, 100002)))
    assert [(row["name"], row["tid"], row["event"], row["period"], row["frames"])
            for row in report["stacks"]] == [("a b", 7, event, 2 * period, ["main", "inner"])]
    assert report["info"]["arch"] == "armv7l"
    assert not any("could not be read" in note for note in report["notes"])


def test_a_raw_graph_is_timed_by_its_exits(tracerec):
    report = report_of(tracerec, "".join(f"a-7 [000] 1.00000{n}: funcgraph_{x}\n" for n, x in [
        (0, "entry: func=outer depth=0"), (0, "entry: func=inner depth=1"),
        (0, "exit: func=inner depth=1 overrun=0 calltime=1000000200 rettime=1000000262"),
        (1, "exit: func=outer depth=0 overrun=0 calltime=1000000100 rettime=1000001400")]))
    assert {row["name"]: (row["max_ns"], row["self_ns"]) for row in report["latencies"]} == {
        "inner": (62, 62), "outer": (1300, 1238)}
    assert len(report["notes"]) == 1


@pytest.mark.parametrize("result, errors", [("0xfffffff5", 1), ("0xfffffffffffffff5", 1),
                                            ("0xffff0000", 0)])
def test_a_failed_call_in_either_word_size(tracerec, result, errors):
    report = report_of(tracerec, "  cat-7 [000] .... 1.000000: sys_read(fd: 3)\n"
                                 f"  cat-7 [000] .... 1.000100: sys_read -> {result}\n")
    assert [row["errors"] for row in report["latencies"]] == [errors]
