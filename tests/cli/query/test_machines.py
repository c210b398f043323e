"""Every command on a trace of two boards whose thread ids and CPU numbers collide."""

import csv
import io
import sqlite3

import pytest
from support import machines, perfetto
from support.dat import PREEMPTED, SLEEPING, Dat
from support.machines import AHEAD, HOG, MS, ROUNDS, SLOW, START, US, scene

THREADS = {("front", 7, "client"), ("front", 9, "logger"),
           ("back", 7, "server"), ("back", 9, "hog")}


@pytest.fixture
def both(tracerec):
    return machines.write(tracerec.cwd / "both", *scene())


@pytest.fixture
def lossy(tracerec):
    front, back = scene()
    back.lose(count=12)
    back.at(AHEAD + START + 2000 * MS).switch(0, 7)
    return machines.write(tracerec.cwd / "lossy", front, back)


def figures(rows):
    """Without the board, and the times that depend on whose clock they are on."""
    return [{key: value for key, value in row.items()
             if key not in ("board", "max_at_ns", "first_ns", "last_ns")} for row in rows]


def test_each_board_has_the_figures_of_its_own_file(tracerec, both):
    report = tracerec.json("report", both)
    assert {(row["board"], row["tid"], row["name"]) for row in report["threads"]} >= THREADS
    assert [board["name"] for board in report["boards"]] == ["front", "back"]
    assert report["clock_error_ns"] == 100 * US
    for board in "front", "back":
        alone = tracerec.json("report", f"{both}/{board}.dat")
        narrowed = tracerec.json("report", both, "--board", board)
        for section in "latencies", "threads", "cpus", "processes":
            own = [row for row in report[section] if row["board"] == board]
            assert own and figures(own) == figures(alone[section]) == figures(narrowed[section])
            assert [{**row, "board": board} for row in narrowed[section]] == own


def test_the_worst_wakeup_is_of_any_board_and_on_the_first_one_s_clock(tracerec, both):
    worst = next(row for row in tracerec.json("report", both)["latencies"]
                 if row["kind"] == "wakeup")
    assert (worst["board"], worst["name"], worst["max_ns"]) == ("back", "server", HOG)
    assert worst["max_at_ns"] == machines.start_of(SLOW[0]) + machines.FLIGHT + HOG


def test_the_text_has_each_board_under_its_heading(tracerec, both):
    head, front, back = tracerec("report", both).stdout.split("==== Board ")
    assert "agree within 100 us" in " ".join(head.split())
    assert front.startswith("front") and "logger" in front and "hog" not in front
    assert back.startswith("back") and "hog" in back and "logger" not in back
    assert f"tracerec why {both}/parts.json --board back" in back


def test_a_timing_record_has_each_board_s_rows_and_files(tracerec, both):
    rows = list(csv.DictReader(io.StringIO(tracerec("report", both, "--format", "csv").stdout)))
    assert {(row["board"], int(row["id"]), row["name"]) for row in rows
            if row["section"] == "thread"} >= THREADS
    text = tracerec("report", both, "--format", "markdown").stdout
    assert "## Board back" in text and "back: back.dat" in text and "front: front.dat" in text


def test_a_selection_may_fit_threads_of_different_boards(tracerec, both):
    report = tracerec.json("report", both, "--name", "client", "--name", "hog")
    assert {(row["board"], row["name"]) for row in report["threads"]} == {
        ("front", "client"), ("back", "hog")}
    assert "no board has" in tracerec("report", both, "--name", "nobody", status=2).stderr


def test_a_board_that_a_selection_misses_is_named(tracerec, lossy):
    report = tracerec.json("report", lossy, "--from", "2.5")
    assert [board["name"] for board in report["boards"]] == ["back"]
    assert report["notes"][0].startswith("front is left out")


@pytest.mark.parametrize("command", [["report"], ["events"], ["sql", "select 1"]])
def test_loss_is_given_for_each_board(tracerec, lossy, command):
    loss = tracerec.json(command[0], lossy, *command[1:])["loss"]
    assert (loss["status"], loss["events"]) == ("lost", 12)
    assert loss["boards"] == {"front": "none", "back": "lost"}
    [detail] = loss["details"]
    assert (detail["board"], detail["to_ns"]) == ("back", START + 2000 * MS)
    assert tracerec.json(command[0], lossy, *command[1:], "--board", "front")["loss"][
        "status"] == "none"


def test_events_are_merged_in_time_and_named_by_their_own_board(tracerec, both):
    listing = tracerec.json("events", both, "-e", "net_dev_queue", "--pid", "7")
    assert [(event["board"], event["thread"]) for event in listing["events"]] == [
        ("front", "client"), ("back", "server")] * ROUNDS
    assert listing["clock_error_ns"] == 100 * US and "either order" in listing["warnings"][0]
    [line] = tracerec("events", both, "--name", "hog", "-n", "1").stdout.splitlines()
    assert line.startswith("back: ")
    rows = csv.DictReader(io.StringIO(tracerec("events", both, "--format", "csv").stdout))
    assert {(row["board"], int(row["tid"]), row["thread"]) for row in rows} >= THREADS


def test_pages_of_events_join_up(tracerec, both):
    events, cursor = [], []
    while cursor != ["--cursor", None]:
        page = tracerec.json("events", both, "-n", "53", *cursor)
        events += page["events"]
        cursor = ["--cursor", page["next_cursor"]]
    assert events == tracerec.json("events", both)["events"]


def test_tables_have_a_board_and_thread_ids_of_the_whole_trace(tracerec, both):
    def rows(query):
        return [tuple(row) for row in tracerec.json("sql", both, query)["rows"]]

    joined = ("select distinct s.board, s.tid, t.name from slices s"
              " join threads t on t.id = thread_id where s.tid")
    assert set(rows(joined)) == THREADS
    assert rows("select board, count(*) from events where event = 'print' group by 1") == [
        ("front", 2 * ROUNDS)]
    assert rows("select name, loss, error_ns from boards") == [
        ("front", "none", 50 * US), ("back", "none", 50 * US)]
    tracerec("export", both, "-o", "both.db")
    assert set(sqlite3.connect(tracerec.cwd / "both.db").execute(joined)) == THREADS


def test_a_comparison_keeps_namesakes_of_two_boards_apart(tracerec, both):
    for name, delay in ("old", 100 * US), ("new", 3 * MS):
        traces = Dat(), Dat()
        for trace, start, wait in zip(traces, (START, START + AHEAD), (100 * US, delay)):
            for now in range(start, start + 400 * MS, 10 * MS):
                trace.at(now).waking(7).wakeup(7)
                trace.at(now + wait).switch(0, 7)
                trace.at(now + 5 * MS).switch(7, 0)
        machines.write(tracerec.cwd / name, *traces)
    paths = "old/parts.json", "new/parts.json"
    rows = tracerec.json("compare", *paths, status=5)["rows"]
    assert {row["board"]: row["verdict"] for row in rows} == {"front": "unchanged",
                                                              "back": "regression"}
    assert not tracerec.json("compare", *paths, "--board", "front")["regressed"]
    assert "one each" in tracerec("compare", "old/back.dat", "new/back.dat", "--board", "back",
                                  status=2).stderr


@pytest.mark.parametrize("command", [["report"], ["events"], ["sql"], ["why"], ["diagnose"],
                                     ["export", "-o", "out"]])
def test_an_unknown_board_is_refused_with_the_known_ones(tracerec, both, command):
    failure = tracerec(*command, both, "--board", "bakc", status=2)
    assert "no board 'bakc'" in failure.stderr and "front, back" in failure.stderr
    assert "leave out --board" in tracerec(*command, f"{both}/back.dat", "--board", "bakc",
                                           status=2).stderr


def test_systrace_takes_one_board(tracerec, both):
    assert "--board: front, back" in tracerec("export", both, "-o", "t.txt", status=2).stderr
    tracerec("export", both, "--board", "back", "-o", "t.txt")
    text = (tracerec.cwd / "t.txt").read_text()
    assert "hog" in text and "logger" not in text


def test_perfetto_shows_each_board_as_a_machine(tracerec, lossy):
    tracerec("export", lossy, "--compress", "-o", "t.pftrace")
    errors, runs, slices = perfetto.query(
        tracerec.cwd / "t.pftrace", perfetto.ERRORS,
        "select t.machine_id is not null, t.tid, t.name, min(ts) from sched"
        " join thread t using(utid) where t.tid > 0 group by utid",
        "select name, count(*) from slice where category = 'board' or name = 'request' group by 1")
    assert errors == []
    assert {(("front", "back")[remote], tid, name) for remote, tid, name, _ in runs} == THREADS
    assert {name: ts for _, _, name, ts in runs}["server"] == START - 3 * MS
    assert [(name.split(".")[0], count) for name, count in slices] == [
        ("back is machine 1", 1), ("front is machine 0", 1), ("request", ROUNDS)]


@pytest.mark.parametrize("command", [["events"], ["sql", "select 1"], ["export", "-o", "out"]])
def test_a_gap_that_the_statistics_count_leaves_the_sum_exact(tracerec, command):
    front, back = scene()
    back.lose(count=None, overrun=12)
    back.at(AHEAD + START + 2000 * MS).switch(0, 7)
    both = machines.write(tracerec.cwd / "both", front, back)
    for path in both, f"{both}/back.dat":
        loss = tracerec.json(command[0], path, *command[1:])["loss"]
        assert (loss["events"], loss["lower_bound"]) == (12, False)


def test_a_perfetto_trace_of_two_kernels_is_not_read_as_one_s(tracerec, both):
    tracerec("export", both, "-o", "both.pftrace")
    assert "several machines" in tracerec("report", "both.pftrace", status=4).stderr
    tracerec("export", both, "--board", "back", "-o", "back.pftrace")
    names = {row["name"] for row in tracerec.json("report", "back.pftrace")["threads"]}
    assert "hog" in names and "logger" not in names


def blocking(function, *lengths_ns):
    """A thread that sleeps so long in that function, or is preempted there for a length of 0."""
    trace, now = Dat(), START + AHEAD * (function == "fsync")
    for ns in lengths_ns:
        trace.at(now).switch(7, 8, state=SLEEPING if ns else PREEMPTED)
        trace.at(now + 10, tid=7).stack(function)
        if ns:
            trace.at(now + ns).waking(7)
        trace.at(now + ns + 500).switch(8, 7)
        now += MS
    return trace


def test_blocking_stacks_of_all_boards_go_by_time(tracerec):
    both = machines.write(tracerec.cwd / "both", blocking("spin", 0, 0, 0),
                          blocking("fsync", 90 * US))
    assert [(row["board"], row["blocked_ns"])
            for row in tracerec.json("report", both)["stacks"]] == [("back", 90 * US), ("front", 0)]
    assert tracerec("report", both, "--format", "folded").stdout == "back;task7;fsync 90\n"
