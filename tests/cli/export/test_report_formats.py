"""A report as text, Markdown, CSV and folded stacks."""

import csv
import hashlib
import io
import json
import re
import shlex
import unicodedata

import pytest

from support.dat import PREEMPTED, Dat
from support.scheduling import REAL, straddling, two_threads

HOSTILE = {11: "=1+1", 12: 'a|b,"c"', 13: b"\x1b[2J\x07\n\xff\xc2\x9b", 14: "<b>*x*[a](b)",
           15: "界界界界界", 16: " @SUM(A1);x"}


def test_figures_with_loss_are_marked_in_every_format(tracerec, tmp_path):
    path = straddling(0).write(tmp_path / "t.dat")
    for form in "text", "markdown":
        text = tracerec("report", path, "--format", form).stdout
        assert "40 events were lost" in text and "System calls (incomplete)" in text
        assert "CPU 0: 40, overrun, from 0.000002000 to 0.000009000" in text
    table = list(csv.DictReader(io.StringIO(tracerec("report", path, "--format", "csv").stdout)))
    assert {row["loss"] for row in table} == {"lost"}


def test_an_empty_section_says_what_to_record(tracerec, tmp_path):
    text = tracerec("report", two_threads().write(tmp_path / "t.dat")).stdout
    missing = text.split("No data")[1]
    assert "--events irq" in missing and "--events raw_syscalls" in missing
    assert "--events sched" not in missing


def next_commands(tracerec, *args):
    lines = tracerec("report", *args).stdout.split("\nNext ")[1].splitlines()
    return [shlex.split(line)[1:] for line in lines]


def test_the_next_commands_keep_to_what_was_selected(tracerec):
    narrowing = "--name", "cyclictest", "--cpu", "1", "--from", "102", "--to", "103"
    worst = max((row for row in tracerec.json("report", REAL, *narrowing)["latencies"]
                 if row["kind"] == "wakeup"), key=lambda row: row["max_ns"])
    why, html = next_commands(tracerec, REAL, *narrowing)
    assert tracerec.json(*why)["states"]["waiting_for_cpu_ns"] == worst["max_ns"]
    assert html[2:] == "--from 102.000000000 --to 103.000000000 -o report.html".split()


def test_a_truncated_trace_needs_partial_and_is_marked(tracerec, tmp_path):
    trace = Dat()
    for i in range(1, 400):
        trace.at(1000 * i).switch(7 + i % 2, 8 - i % 2)
    path = trace.write(tmp_path / "t.dat")
    path.write_bytes(path.read_bytes()[:-5000])
    assert tracerec("report", path, "-o", "out.md", status=4).stdout == ""
    assert not (tmp_path / "out.md").exists()
    result = tracerec.json("report", path, "--partial")
    assert result["incomplete"] and result["info"]["partial"] and result["loss"]["status"] != "none"
    assert 0 < result["info"]["events"] < 399
    for command in next_commands(tracerec, path, "--partial"):
        tracerec(*command)


def test_blocking_stacks_go_by_time_and_fold(tracerec, tmp_path):
    trace, now = Dat(), 1000
    trace.names[7] = "a;b"
    for function, ns in ("poll", 2000), ("poll", 3000), ("fsync", 90000):
        trace.at(now).switch(7, 0)
        trace.at(now + 10, tid=7).stack("__schedule", function, "main")
        trace.at(now + ns).waking(7).stack("try_to_wake_up", "tick")
        trace.at(now := now + ns + 500).switch(0, 7)
    path = trace.write(tmp_path / "t.dat")
    assert [(s["frames"][1], s["samples"], s["blocked_ns"])
            for s in tracerec.json("report", path)["stacks"] if s["kind"] == "off_cpu"] == [
        ("fsync", 1, 90000), ("poll", 2, 5000)]
    assert tracerec("report", path, "--format", "folded").stdout == (
        "a:b;main;fsync;__schedule 90\na:b;main;poll;__schedule 5\n")
    assert tracerec("report", path, "--format", "folded", "--stacks", "event").stdout == (
        "<idle>;tick;try_to_wake_up 3\n")
    assert "fsync < main" in tracerec("report", path).stdout


def test_the_tracers_own_frames_are_left_out_of_a_stack(tracerec, tmp_path):
    trace = Dat()
    trace.at(1000).switch(0, 7)
    trace.at(2000).switch(7, 0)
    trace.at(2001, tid=7).stack("stacktrace_trigger", "event_triggers_post_call", "__schedule",
                                "pipe_read", "vfs_read")
    page = tracerec("report", trace.write(tmp_path / "t.dat")).stdout
    assert "pipe_read < vfs_read" in [line.strip() for line in page.splitlines()]


@pytest.fixture
def hostile(tmp_path):
    trace = Dat()
    trace.names.update(HOSTILE)
    for tid, name in HOSTILE.items():
        trace.at(tid * 1000).switch(tid, 0)
        trace.at(tid * 1000 + 100).event("irq_handler_entry", irq=tid, name=name).wakeup(tid)
        trace.at(tid * 1000 + 200).event("irq_handler_exit", irq=tid).switch(0, tid)
        trace.at(tid * 1000 + 300).switch(tid, 0).stack("f")
    return trace.write(tmp_path / "=\x1b[1m.dat")


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "json", "folded"])
def test_control_bytes_never_get_out(tracerec, hostile, form):
    text = tracerec("report", hostile, "--format", form, text=False).stdout.decode()
    assert not {c for c in text if unicodedata.category(c) == "Cc"} - {"\n"}


def test_names_stay_text_in_csv(tracerec, hostile):
    table = list(csv.reader(io.StringIO(tracerec("report", hostile, "--format", "csv").stdout)))
    assert len({len(row) for row in table}) == 1
    names = {int(row[2]): row[3] for row in table if row[:2] == ["latency", "wakeup"]}
    assert (names[11], names[12], names[16]) == ("'=1+1", 'a|b,"c"', "' @SUM(A1);x")
    assert not [cell for row in table for cell in row if cell.lstrip()[:1] in tuple("=+@")]


def test_text_stays_text_where_cells_end_at_semicolons(tracerec):
    trace = Dat()
    trace.at(1000, tid=7).marker("a;=1+1;b")
    text = tracerec("events", trace.write(tracerec.cwd / "t.dat"), "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(text), delimiter=";"))[1][1] == "'=1+1"


def test_names_stay_text_in_markdown(tracerec, hostile):
    text = tracerec("report", hostile, "--format", "markdown").stdout
    table = text.split("\n## Wakeup")[1].split("\n\n")[1].splitlines()
    assert len(table) == 2 + len(HOSTILE)
    assert len({line.replace("\\\\", "").replace("\\|", "").count("|") for line in table}) == 1
    assert '| a\\|b,"c" |' in text and "| \\<b\\>\\*x\\*\\[a\\](b) |" in text


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_text_fits_the_terminal(tracerec, hostile, columns):
    for path in REAL, hostile, *map(REAL.with_name, ["function-graph.dat", "sched-stacks.dat"]):
        text = tracerec("report", path, env={"COLUMNS": str(columns), "LC_ALL": "C.UTF-8"}).stdout
        for line in text.split("\nNext ")[0].splitlines():
            assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= columns, line
        assert "█" in text or columns < 80


def test_text_has_the_worst_first_and_is_ascii_unless_the_locale_allows(tracerec):
    wakeups = [row for row in tracerec.json("report", REAL)["latencies"] if row["kind"] == "wakeup"]
    for sort in "max", "total":
        text = tracerec("report", REAL, "--top", "3", "--sort", sort, env={"LC_ALL": "C"}).stdout
        shown = text.split("Wakeup latency")[1].splitlines()[2:6]
        wakeups.sort(key=lambda row: -row[f"{sort}_ns"])
        assert [int(line.split()[1]) for line in shown[:3]] == [row["id"] for row in wakeups[:3]]
        assert shown[3] == f"  and {len(wakeups) - 3} more" and text.isascii()


def test_text_gives_priorities_as_chrt_and_nice_do(tracerec, tmp_path):
    trace = Dat()
    trace.prios.update({1: -1, 2: 19, 3: 100, 4: 120, 5: 125})
    for tid in range(6):
        trace.at(1000 * (tid + 1)).switch(tid, (tid + 1) % 6)
    path = trace.write(tmp_path / "t.dat")

    table = tracerec("report", path).stdout.split("Threads:")[1]
    assert re.findall(r"task\d +\d +(.+?)  ", table) == [
        "deadline", "rt 80", "nice -20", "normal", "nice 5"]
    assert [row["prio"] for row in tracerec.json("report", path)["threads"]] == [
        -1, 19, 100, 120, 125]


def test_the_top_of_very_many_threads_is_that_of_all(tracerec, tmp_path):
    trace, now = Dat(), 1000
    waits = [(tid, 1000 + tid * 7919 % 2503) for tid in range(100, 2600)] + [(50, 5)] * 3
    for tid, ns in waits:
        trace.at(now).switch(7, tid)
        trace.at(now + 5000 - ns).switch(tid, 7)
        trace.at(now + 6000).wakeup(tid)
        trace.at(now + 6000 + ns).switch(7, tid, state=PREEMPTED)
        trace.at(now + 6001 + ns).switch(tid, 7, state=PREEMPTED)
        now += 10000
    path = trace.write(tmp_path / "t.dat")

    def table(title, *args):
        text = tracerec("report", path, "--format", "markdown", *args).stdout
        return text.split(title)[1].split("\n## ")[0].splitlines()
    for title, sort, shown in [("Wakeup", "max", 30), ("Wakeup", "count", 1),
                               ("Threads:", "max", 30)]:
        top, whole = table(title, "--sort", sort), table(title, "--sort", sort, "--top", "0")
        assert top[:4 + shown] == whole[:4 + shown]
        assert top[-1] == f"- and {len(whole) - 4 - 30:,} more"


def test_the_timing_record_says_where_it_comes_from(tracerec, tmp_path):
    (tmp_path / "rec").mkdir()
    path = two_threads().write(tmp_path / "rec/trace.dat")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    (tmp_path / "rec/manifest.json").write_text(json.dumps({
        "schema": "tracerec.recording/1", "status": "complete", "tool": "tracefs",
        "board": {"name": "bench-3"}, "request": {"events": ["sched"]},
        "commands": ["echo 1 >tracing_on"], "files": [{"path": "trace.dat", "sha256": digest}],
        "loss": {"status": "none", "events": 0, "details": []}}))
    for name in "record.MD", "record.csv":
        tracerec("report", "rec", "-o", name)
        text = (tmp_path / name).read_text()
        assert all(fact in text for fact in ["bench-3", "echo 1 >tracing_on", digest, "sched"])
        assert "not as it was recorded" not in text

    Dat().write(path)
    assert "not as it was recorded" in tracerec("report", "rec", "--format", "markdown").stdout
