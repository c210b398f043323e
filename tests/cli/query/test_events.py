"""`tracerec events`: choosing, paging and printing."""

import csv
import io
import json
import shutil

import pytest

from support.dat import BLOCKED, Dat
from support.program import ROOT, validate

DATA = ROOT / "tests" / "data"


@pytest.fixture
def scene(tmp_path):
    trace = Dat(cpus=2)
    trace.names = {7: "worker", 8: "kworker/1:0"}
    trace.prios = {7: -1}
    trace.at(1000, 0).switch(0, 7)
    trace.at(2000, 0).wakeup(8, target_cpu=1)
    trace.at(3000, 1).switch(0, 8)
    trace.at(4000, 1).event("irq_handler_entry", irq=5, name="eth0")
    trace.at(5000, 0).switch(7, 0, state=BLOCKED)
    trace.at(6000, 1).marker("frame done")
    return trace.write(tmp_path / "t.dat")


def chosen(tracerec, path, *options):
    return [event["ts_ns"] // 1000 for event in tracerec.json("events", path, *options)["events"]]


@pytest.mark.parametrize("options, expected", [
    ("-e sched_switch", [1, 3, 5]), ("-e irq,print", [4, 6]), ("-e sched:*wake*", [2]),
    ("--cpu 1", [3, 4, 6]), ("--pid 8", [2, 3, 4, 6]), ("--name work*", [2, 5]),
    ("--from 0.000002 --to 4us", [2, 3, 4]), ("-n 2", [1, 2]), ("--cpu 0 --pid 8", [2]),
    ("--from 1", []), ("--cpu 0-1", [1, 2, 3, 4, 5, 6]), ("--cpu 1-1,3-9", [3, 4, 6]),
])
def test_options_choose_events(tracerec, scene, options, expected):
    assert chosen(tracerec, scene, *options.split()) == expected


@pytest.mark.parametrize("expression, expected", [
    ("next_pid == 7", [1]), ("next_pid != 7", [3, 5]), ("!(next_pid == 7)", [2, 3, 4, 5, 6]),
    ("next_prio < 0", [1]), ("next_prio>=-1&&next_prio<=0x77", [1]), ("prev_state & 2", [5]),
    ('next_comm ~ "kworker*"', [3]), ("name == eth0", [4]), ("buf == 'frame done'", [6]),
    ("irq == 5 || cpu == 0 && common_pid == 0", [1, 4]),
    ("(irq == 5 || cpu == 0) && irq > 4.5", [4]),
    ("prev_state == D", [5]), ("prev_state != D", [1, 3]), ("prev_state ~ '[DI]'", [5]),
    ("COMM == worker", [2, 5]), ("comm == worker", [5]),
])
def test_filter_expressions(tracerec, scene, expression, expected):
    assert chosen(tracerec, scene, "--filter", expression) == expected


@pytest.mark.parametrize("options, message", [
    (["--filter", "next_pid =="], "a number, a word or text in matching quotes at its end"),
    (["--filter", "next_pid = 7"], "at column 10"),
    (["--filter", "(irq == 5"], "needs ')'"),
    (["--filter", "irq == 5 irq"], "needs && or ||"),
    (["--filter", "irq < five"], "needs a number, not 'five'"),
    (["--filter", "(" * 99], "deeper than 32"),
    (["--filter", "a==1||" * 999], "longer than 4096"),
    (["--filter", "next_pdi == 7"], "did you mean next_pid"),
    (["--filter", "irq != eth0"], "'irq' is a number, so it is never 'eth0'"),
    (["--filter", "prev_state == Q"], "never 'Q'"),
    (["--filter", "next_comm > 3"], "'next_comm' is text"),
    (["-e", "sched_swich"], "did you mean sched_switch"),
    (["--from", "2", "--to", "1"], "later than"),
    (["--cursor", "x"], "not a cursor"),
])
def test_mistakes_are_refused(tracerec, scene, options, message):
    result = tracerec("events", scene, *options, status=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("trace, tid_field", [("lttng", "next_tid"), ("perfetto", "next_pid")])
def test_filters_and_pages_work_on_other_formats(tracerec, tmp_path, trace, tid_field):
    path = DATA / "perfetto" / "sched.pftrace"
    if trace == "lttng":
        path = tmp_path / "ctf"
        shutil.unpack_archive(DATA / "ctf" / "lttng-discarded.tar.xz", path)

    def events(*options):
        return json.loads(tracerec("events", path, "-e", "sched_switch", "--json", *options).stdout)
    expected = [event for event in events()["events"] if event["fields"][tid_field] > 100]
    options = ["--filter", f"{tid_field} > 100"]
    first = events(*options, "-n", 50)
    rest = events(*options, "--cursor", first["next_cursor"])
    assert first["events"] + rest["events"] == expected
    asleep = events("--filter", "prev_state == 1")["events"]
    assert [event for event in events("--filter", "prev_state == S")["events"]
            if "prev_state" in event["fields"]] == asleep != []


@pytest.mark.parametrize("options, cause", [
    ("--from 1", "start at 0.000001000"), ("--to 5ns", "start at 0.000001000"),
    ("--cpu 7", "those CPUs"), ("--cpu 0 -e print", "event names"), ("--pid 99", "those threads"),
    ("--name wroker", "of that name"), ("--filter irq==6", "the filter"),
])
def test_an_empty_listing_says_which_condition_left_nothing(tracerec, scene, options, cause):
    result = tracerec("events", scene, *options.split())
    assert cause in result.stderr and not result.stdout


def test_one_wrong_name_among_right_ones_is_a_warning(tracerec, scene):
    result = tracerec("events", scene, "-e", "print,nosuch")
    assert "frame done" in result.stdout and "no event 'nosuch'" in result.stderr


def test_pages_join_up_even_within_one_timestamp(tracerec, tmp_path):
    trace = Dat(cpus=3, page_size=256)
    for number in range(3000):
        trace.at(number // 700, number % 3).wakeup(number + 1)
    options = ["events", trace.write(tmp_path / "t.dat"), "--filter", "pid & 1", "--json"]
    whole = json.loads(tracerec(*options).stdout)["events"]
    joined, resume = [], []
    while resume != ["--cursor", None]:
        page = json.loads(tracerec(*options, "-n", 250, *resume).stdout)
        joined += page["events"]
        resume = ["--cursor", page["next_cursor"]]
        assert len(page["events"]) == 250
    assert joined == whole and len(whole) == 1500


def test_hostile_names_stay_text(tracerec, tmp_path):
    trace = Dat()
    trace.names = {1: "=1+1", 2: 'a|b,"c"', 3: b"\x1b[2J\xff\xc2\x9b", 4: "a\nb", 5: "né"}
    for tid in trace.names:
        trace.at(tid).switch(tid, 0)
    path = trace.write(tmp_path / "t.dat")
    out = {form: tracerec("events", path, "--format", form, text=False).stdout.decode()
           for form in ("text", "csv", "jsonl")}

    for text in out.values():
        assert all(line.isprintable() for line in text.split("\n"))
    assert out["text"].count("\n") == 5
    assert ([row["thread"] for row in csv.DictReader(io.StringIO(out["csv"]))][:2]
            == ["'=1+1", 'a|b,"c"'])
    assert ([validate(json.loads(line), "event")["thread"] for line in out["jsonl"].splitlines()]
            == ["=1+1", 'a|b,"c"', "\x1b[2J\\xff\x9b", "a\nb", "né"])


def test_a_closed_pipe_ends_it_quietly(tracerec):
    with tracerec.start("events", DATA / "dat" / "sched-irq.dat") as process:
        assert "irq_handler_entry" in process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_a_full_disk_is_an_error(tracerec, scene):
    with open("/dev/full", "w") as full:
        assert "No space left" in tracerec("events", scene, stdout=full, status=1).stderr


def test_json_stays_one_document_when_damage_comes_late(tracerec, tmp_path):
    trace = Dat()
    for number in range(1000):
        trace.at(number).wakeup(1)
    data = bytes(trace)
    (tmp_path / "t.dat").write_bytes(data[:-4096] + b"\xff" * 4096)
    document = tracerec.json("events", "t.dat", status=4)
    assert document["error"]["code"] == "damaged" and len(document["events"]) > 800


@pytest.mark.parametrize("cpus", ["3-1", "0-4096", "1-", "0-1-2", "a-b"])
def test_a_bad_range_of_cpus_is_refused(tracerec, scene, cpus):
    refusal = tracerec("events", scene, "--cpu", cpus, status=2).stderr
    assert f"'{cpus}' is not a rising range between 0 and 4095, such as 0-3" in refusal


def test_a_name_that_the_kernel_cut_short_can_be_typed_in_full(tracerec, tmp_path):
    trace = Dat()
    trace.names = {7: "systemd-journal", 8: "systemd"}
    trace.at(1000, tid=7).marker("a")
    trace.at(2000, tid=8).marker("b")
    assert chosen(tracerec, trace.write(tmp_path / "t.dat"), "--name", "systemd-journald") == [1]


@pytest.mark.parametrize("start, shown", [("3us", True), ("5001ns", False)])
def test_a_listing_that_starts_inside_a_gap_shows_it(tracerec, tmp_path, start, shown):
    trace = Dat(cpus=2, stats=False)
    trace.at(1000).marker("before")
    trace.at(4000, cpu=1).marker("inside")
    trace.lose(count=9)
    trace.at(5000).marker("after")
    trace.at(6000).marker("later")
    path = trace.write(tmp_path / "t.dat")
    lines = tracerec("events", path, "--from", start).stdout.splitlines()
    assert [line.split()[-1].removeprefix("buf=") for line in lines] == (
        ["DROPPED]", "inside", "after", "later"] if shown else ["later"])
    loss = tracerec.json("events", path, "--from", start)["loss"]
    assert (loss["status"], loss["events"]) == (("lost", 9) if shown else ("unknown", None))
