"""`tracerec sql` and the SQLite export."""

import json
import re
import signal
import sqlite3

import pytest

from support.dat import BLOCKED, IN_IRQ, Dat
from support.loops import DELAY, MS, START, Loop
from support.program import ROOT
from support.waits import one_of_each

RECORDING = ROOT / "tests" / "data" / "dat" / "sched-irq.dat"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT "


@pytest.fixture
def scene(tmp_path):
    trace = Dat(cpus=2)
    trace.names = {7: "=1+1", 8: 'a|b,"c"\x1b'}
    trace.at(1000, 0).switch(0, 7).event("cpu_frequency", state=800000, cpu_id=0)
    trace.at(1000, 1).switch(0, 8)
    trace.at(1500, 0).event("sys_enter", id=63)
    trace.at(2000, 0).switch(7, 0, state=BLOCKED).stack("schedule", "vfs_read")
    trace.at(3000, 1).wakeup(7)
    trace.at(3400, 0).switch(0, 7)
    trace.at(3500, 0).event("sys_exit", id=63, ret=-11)
    trace.at(4000, 1, flags=IN_IRQ).event("irq_handler_entry", irq=5, name="eth0")
    trace.at(4250, 1, flags=IN_IRQ).event("irq_handler_exit", irq=5)
    trace.at(5000, 0).switch(7, 0)
    return trace.write(tmp_path / "t.dat")


@pytest.fixture
def rows(tracerec):
    return lambda path, query: tracerec.json("sql", path, query)["rows"]


@pytest.mark.parametrize("query, expected", [
    ("SELECT start_ns, dur_ns, end_state FROM slices WHERE tid = 7",
     [[1000, 1000, "blocked"], [3400, 1600, "sleeping"]]),
    ("SELECT state, dur_ns, w.tid FROM states s LEFT JOIN threads w ON w.id = waker_id "
     "WHERE s.tid = 7 AND dur_ns > 0 ORDER BY s.start_ns",
     [["running", 1000, None], ["blocked", 1000, 8], ["runnable", 400, 8],
      ["running", 1600, None]]),
    ("SELECT kind, id, name, dur_ns, ret FROM latencies",
     [["wakeup", 7, "=1+1", 400, None], ["syscall", 63, "read", 2000, -11],
      ["irq", 5, "eth0", 250, None]]),
    ("SELECT cpu, kind, value, dur_ns FROM power", [[0, "frequency", 800000, 4000]]),
    ("SELECT ts_ns, tid, kind, text FROM events WHERE fields ->> 'name' = 'eth0'",
     [[4000, 8, "irq_entry", "irq=5 name=eth0"]]),
    ("SELECT f.value FROM events e, json_each(e.stack) f", [["schedule"], ["vfs_read"]]),
    ("SELECT value FROM info WHERE key IN ('arch', 'end_ns', 'loss') ORDER BY key",
     [["aarch64"], [5000], ["none"]]),
    ("SELECT count(*) FROM SLICES WHERE tid = 7; -- two", [[2]]),
    ("SELECT x'00ff', 1.5, 1e999, NULL", [["00ff", 1.5, "Inf", None]]),
], ids=range(9))
def test_tables_hold_what_happened(rows, scene, query, expected):
    assert rows(scene, query) == expected


def test_the_tables_agree_with_the_report(tracerec, rows):
    report = json.loads(tracerec("report", RECORDING, "--format", "json").stdout)
    assert dict(rows(RECORDING, "SELECT event, count(*) FROM events GROUP BY 1")) \
        == report["event_counts"]
    ours = rows(RECORDING, "SELECT kind, id, count(*), sum(dur_ns), max(dur_ns) FROM latencies "
                           "GROUP BY kind, id, name")
    keys = "kind", "id", "count", "total_ns", "max_ns"
    assert sorted(ours) == sorted([row[key] for key in keys] for row in report["latencies"]) != []


@pytest.mark.parametrize("condition", [
    "{t} BETWEEN 103e9 AND 103000000000 + 9e7", "{t} > 106e9", "{t} = 101602272896", "{t} > 'x'",
    "{t} < 'x'", "{t} < 102e9 OR {t} > 106e9", "{t} IN (101602272896, 106756570384)", "{t} > -1",
    "{t} BETWEEN 102e9 AND 104e9 OR {t} BETWEEN 103e9 AND 105e9"])
def test_seeking_by_time_changes_no_result(rows, condition):
    def count(column):
        return rows(RECORDING, "SELECT count(*), sum(ts_ns % 1000 + seq) FROM events WHERE "
                    + condition.format(t=column))
    assert count("ts_ns") == count("+ts_ns")


def test_loss_is_in_the_tables_and_said_aloud(tracerec, tmp_path):
    trace = Dat()
    trace.at(1000).event("irq_handler_entry", irq=5)
    trace.lose(0, 12)
    trace.at(9000).event("irq_handler_exit", irq=5)
    result = tracerec("sql", trace.write(tmp_path / "t.dat"), "--format", "csv",
                      "SELECT *, (SELECT count(*) FROM latencies) AS paired FROM losses")
    assert result.stdout == "cause,cpu,events,start_ns,end_ns,paired\noverrun,0,12,1000,9000,0\n"
    assert "lost 12 events" in result.stderr


def test_names_stay_text(tracerec, scene):
    query = "SELECT -tid AS n, name, char(27) AS c FROM threads WHERE tid > 0"
    assert tracerec("sql", scene, query, "--format", "csv").stdout.splitlines() == [
        "n,name,c", r"-7,'=1+1,\x1b", r'-8,"a|b,""c""\x1b",\x1b']
    assert tracerec("sql", scene, query).stdout.splitlines() == [
        " n  name         c", r"-7  =1+1         \x1b", r'-8  a|b,"c"\x1b  \x1b']


@pytest.mark.parametrize("query, message", [
    ("ATTACH 'other.db' AS other", "only read"), ("VACUUM INTO 'other.db'", "only read"),
    ("DELETE FROM threads", "only read"), ("CREATE TEMP TABLE x(a)", "only read"),
    ("PRAGMA temp_store_directory = '.'", "only read"),
    ("UPDATE sqlite_master SET sql = ''", "may not be modified"),
    ("SELECT * FROM pragma_database_list", "only read"),
    ("SELECT load_extension('other.db')", "not authorized"),
    ("SELECT writefile('other.db', 'x')", "no such function"),
    ("SELECT 1; ATTACH 'other.db' AS other", "one statement"),
    ('SELECT "nosuch" FROM threads', "no such column"), ("SELEC 1", "syntax error"),
    (" -- ", "empty"), ("SELECT zeroblob(1e9) || 'x'", "limit of 16 MiB"),
    ("SELECT 1" + " " * 70000, "KiB"),
], ids=range(15))
def test_a_query_reaches_nothing_else(tracerec, scene, query, message):
    assert message in tracerec("sql", scene, query, status=2).stderr
    assert not (scene.parent / "other.db").exists()


def test_an_endless_query_can_be_limited_timed_out_and_cancelled(tracerec, scene):
    document = tracerec.json("sql", scene, ENDLESS + "i FROM n", "-n", 3)
    assert (document["rows"], document["truncated"]) == ([[1], [2], [3]], True)

    tracerec("sql", scene, ENDLESS + "max(i) FROM n", "--timeout", "200ms", status=4)

    with tracerec.start("sql", scene, ENDLESS + "i FROM n", "--json") as process:
        start = process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert json.loads(start + process.stdout.read())["error"]["code"] == "cancelled"
        assert process.wait() == 130


def test_the_manual_names_every_column_and_its_queries_run(tracerec):
    manual = (ROOT / "docs" / "sql.md").read_text()
    tables = tracerec.json("sql", RECORDING)["rows"]
    assert {"events", "slices", "sections", "counters", "cycles"} < dict(tables).keys()
    shared, *listed = manual.split("### Tables of one kind")[1].split("\n#")[0].split("\n| ")
    sections = {row.split("`")[1]: shared + row for row in listed if row.startswith("`")}
    for table, columns in tables:
        section = sections.get(table) or manual.split(f"### `{table}`")[1].split("\n#")[0]
        assert [name for name in columns.split(", ") if f"`{name}`" not in section] == []
    queries = re.findall(r"```sql\n(.*?)```", manual, re.S)
    assert queries and all(tracerec.json("sql", RECORDING, query)["rows"] for query in queries)


def test_the_export_holds_the_same_tables(tracerec, rows, scene):
    assert tracerec.json("export", scene, "-o", "file:out.db")["events"] == 12
    tracerec("export", scene, "--format", "sqlite", "-o", "-", status=2)
    database = sqlite3.connect(scene.parent / "file:out.db")
    for table, _ in tracerec.json("sql", scene)["rows"]:
        query = f"SELECT * FROM {table}"
        assert list(map(list, database.execute(query))) == rows(scene, query)


def test_a_failed_export_leaves_no_file(tracerec, scene):
    scene.write_bytes(scene.read_bytes()[:-4096] + b"\xff" * 4096)
    tracerec("export", scene, "--format", "sqlite", "-o", "out.db", status=4)
    assert not list(scene.parent.glob("*out.db*"))


def test_modules_have_tables_of_their_own(rows, tmp_path):
    loop = Loop()
    for cycle in range(1, 61):
        loop.sleep_until(START + cycle * 10 * MS)
        loop.at().marker("B|7|frame").marker(f"C|7|queue|{cycle}.5")
        loop.compute(MS)
        loop.at().marker("B|7|layout")
        loop.compute(2 * MS)
        loop.at().marker("E|7").marker("E|7")
    loop.at().marker("B|7|never ends")
    path = loop.write(tmp_path / "loop.dat")
    assert rows(path, "SELECT name, tid, depth, dur_ns, self_ns, count(*) FROM sections "
                      "GROUP BY 1, 2, 3, 4, 5") == [
        ["frame", 7, 0, 3 * MS, MS, 60], ["layout", 7, 1, 2 * MS, 2 * MS, 60]]
    assert rows(path, f"SELECT ts_ns, name, value, pid FROM counters "
                      f"WHERE ts_ns > {START + 600 * MS}") == [
        [START + 600 * MS + DELAY, "queue", 60.5, 7]]
    assert rows(path, "SELECT DISTINCT tid, dur_ns, period_ns, delay_ns, execution_ns, missed "
                      "FROM cycles") == [[7, 3 * MS + DELAY, 10 * MS, DELAY, 3 * MS, 0]]
    assert rows(one_of_each().write(tmp_path / "waits.dat"),
                "SELECT start_ns, dur_ns, tid, read_bytes, written_bytes, queue_ns, service_ns "
                "FROM block_requests") == [[1000, 8100, 7, None, 4096, 100, 8000]]


def test_percentiles(tracerec, rows, scene):
    values = "FROM (SELECT column1 AS x FROM (VALUES (40), (10), (NULL), (20), (30)))"
    assert rows(scene, "SELECT median(x), percentile(x, 0), percentile(x, 25), percentile(x, 100), "
                       "percentile_cont(x, 0.75), percentile_disc(x, 0.75), median(NULL) "
                + values) == [[25, 10, 17.5, 40, 32.5, 30, None]]
    for call, message in [("percentile(x, 101)", "from 0 to 100"),
                          ("percentile(x, x)", "for all rows"),
                          ("percentile_disc(x, 50)", "from 0 to 1 "),
                          ("median('a')", "only numbers")]:
        assert message in tracerec("sql", scene, f"SELECT {call} {values}", status=2).stderr


def test_conditions_and_joins_give_what_plain_tables_give(tracerec, rows):
    tracerec("export", RECORDING, "--format", "sqlite", "-o", "t.db")
    plain = sqlite3.connect(tracerec.cwd / "t.db")
    starts = plain.execute("SELECT start_ns FROM latencies ORDER BY 1").fetchall()
    a, b, c = (starts[n][0] for n in (255, 1024, 3000))
    conditions = [
        f"start_ns = {a}", f"start_ns > {a} AND start_ns < {b}", f"start_ns BETWEEN {a} AND {b}",
        f"start_ns >= {a}.5 AND start_ns <= {b}.5", f"start_ns <= '{a}'", "start_ns < -1",
        "start_ns > NULL", "start_ns < 1e30", f"start_ns IN ({a}, {b}, {c}, {a + 1})",
        f"start_ns = {a} OR start_ns BETWEEN {a} AND {b} OR start_ns BETWEEN {b - 10**7} AND {c}",
        f"start_ns IN (SELECT start_ns FROM slices WHERE start_ns < {b})"]
    of_kind = [
        "kind = 'irq'", "kind = 'IRQ' COLLATE NOCASE", "kind = 'cpu'", "kind = 'nothing'",
        "kind IN ('irq', 'wakeup')", "kind != 'irq'", "kind = 'irq' AND kind = 'wakeup'",
        f"kind = 'irq' OR start_ns BETWEEN {a} AND {b}",
        f"(kind = 'wakeup' AND start_ns BETWEEN {a} AND {c}) OR start_ns BETWEEN {a} AND {b}"]
    sources = [*(f"{table} s WHERE {text}" for table in ("latencies", "states")
                 for text in conditions),
               *(f"latencies s WHERE {text}" for text in of_kind),
               "latencies l JOIN slices s ON s.start_ns = l.start_ns + l.dur_ns AND s.tid = l.tid",
               "latencies l LEFT JOIN states s USING (start_ns, thread_id)",
               "slices l JOIN latencies s ON s.start_ns BETWEEN l.start_ns AND "
               f"l.start_ns + l.dur_ns WHERE l.start_ns < {a}"]
    for source in sources:
        query = f"SELECT count(*), sum(s.dur_ns) FROM {source}"
        assert rows(RECORDING, query) == [list(plain.execute(query).fetchone())], query


@pytest.mark.parametrize("join", [
    "slices a JOIN states b ON b.start_ns = a.start_ns AND b.thread_id = a.thread_id",
    "slices a LEFT JOIN slices b ON b.start_ns = a.start_ns + a.dur_ns",
    "latencies a JOIN slices b ON b.dur_ns = a.dur_ns AND b.cpu = a.cpu",
    "slices a JOIN states b ON b.start_ns BETWEEN a.start_ns AND a.start_ns + a.dur_ns"])
def test_a_join_does_not_scan_a_table_for_each_row(rows, join):
    """An inner loop must search an index of SQLite's, or have both ends of its time (plan 3)."""
    query = f"EXPLAIN QUERY PLAN SELECT count(b.cpu) FROM {join}"
    plan = [row[-1] for row in rows(RECORDING, query)]
    assert re.search("SEARCH . USING AUTOMATIC|VIRTUAL TABLE INDEX 3:", plan[-1]), plan
