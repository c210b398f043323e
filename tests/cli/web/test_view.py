"""tracerec view: whom its server answers, what it serves, and how it ends."""

import json
import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.browser import serving
from support.dat import PREEMPTED, Dat
from support.program import validate

T0 = 10**9
INFO = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "trace.info", "params": {"trace": "main"}})
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture
def trace(tmp_path):
    made = Dat()
    made.at(T0).switch(0, 7)
    made.at(T0 + 1000).switch(7, 0)
    return made.write(tmp_path / "t.dat")


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_only_the_token_from_a_local_page_gets_anything(view, trace):
    viewer = view(trace)
    own, token = f"127.0.0.1:{viewer.port}", viewer.query
    wrong = token[:-1] + ("1" if token.endswith("0") else "0")

    def answers(query, **headers):
        return [(response.status, len(response.body) > 0) for response in (
            viewer.request("GET", f"/?{query}", headers=headers),
            viewer.request("POST", f"/rpc?{query}", INFO, headers))]

    # The last three are what a browser sends through `ssh -L` from another port.
    for headers in [{}, {"Origin": f"http://{own}"}, {"Host": "localhost:9"}, {"Host": "[::1]:9"},
                    {"Host": "localhost:8123", "Origin": "http://localhost:8123"}]:
        assert answers(token, **headers) == [(200, True)] * 2, headers
    for query in ["", "token", "token=", wrong, token[:-1], token + "0", token + "%00"]:
        assert answers(query) == [(403, False)] * 2, query
    for host in ["", "example.invalid", f"example.invalid:{viewer.port}",
                 "127.0.0.1.example.invalid", "localhost.example.invalid:80",
                 "localhost:80@example.invalid"]:
        assert answers(token, Host=host) == [(403, False)] * 2, host
        assert answers(token, Host=host, Origin=f"http://{host}") == [(403, False)] * 2, host
    for origin in ["", "null", "http://example.invalid", "http://127.0.0.1:1", f"https://{own}",
                   f"http://{own}.example.invalid"]:
        assert answers(token, Origin=origin) == [(403, False)] * 2, origin
    assert token != view(trace).query

    listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                 if line.split()[1].endswith(f":{viewer.port:04X}") and line.split()[3] == "0A"]
    assert listeners == [f"0100007F:{viewer.port:04X}"]


def test_a_trace_from_the_standard_input_or_a_pipe(tracerec, view, trace, tmp_path):
    with trace.open() as file, serving(tracerec, "-", "--no-open", stdin=file) as viewer:
        assert viewer.call("trace.info")["info"]["events"] == 2
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cp", trace, tmp_path / "pipe"]):
        assert view(tmp_path / "pipe").call("trace.info")["info"]["events"] == 2


def test_it_serves_only_its_traces_and_changes_nothing(view, trace, tmp_path):
    viewer = view(trace)
    before = set(tmp_path.iterdir())
    assert viewer.call("trace.info")["info"]["events"] == 2
    for name in [str(trace), "t.dat", "baseline", "main/../t.dat"]:
        assert viewer.call("trace.info", trace=name)["data"]["code"] == "forbidden"
    assert "code" in viewer.call("trace.info", TRACE="t.dat")
    for method in ["trace.export", "trace.compare", "recording.read", "board.list", "record.plan"]:
        assert viewer.call(method, output="made")["code"] == -32601
    for query in ["ATTACH 'made' AS other", "VACUUM INTO 'made'"]:
        assert "code" in viewer.call("trace.sql", query=query)
    for path in ["/t.dat", "/../t.dat", "/rpc"]:
        response = viewer.request("GET", f"{path}?{viewer.query}")
        assert (response.status, response.body) == (404, b"")
    assert set(tmp_path.iterdir()) == before


def test_bad_messages_get_errors(view, trace):
    viewer = view(trace)
    for body, code in [("", -32700), ("{", -32700), (b"\xff", -32700), ("[]", -32600),
                       (f"[{INFO}]", -32600), ("[" * 1000, -32700),
                       ('{"jsonrpc":"2.0","id":1,"method":"trace.info","params":[1]}', -32602)]:
        reply = json.loads(viewer.request("POST", f"/rpc?{viewer.query}", body).body)
        assert reply["error"]["code"] == code, body
    assert viewer.request("POST", f"/rpc?{viewer.query}", None,
                          {"Content-Length": str(2**20 + 1)}).status == 413
    for row in ["", "cpu/cpu/0", "state/thread/99/0", "nope/cpu/0/0", "cpu/cpu/-1/0"]:
        assert "has no row" in viewer.call("trace.timeline", rows=[row])["message"]
    for row in ["cpu/cpu/4000000000/0", "state/cpu/0/0", "event/named/9/9", "cpu/trace/0/0"]:
        assert viewer.call("trace.timeline", rows=[row])["rows"] == [{"id": row}]
        assert viewer.call("trace.slice", row=row, at=1)["slice"] is None


def test_what_cannot_be_served_is_refused_before_any_address(tracerec, view, trace):
    for args in [["absent.dat"], [trace, "--baseline", "absent.dat"]]:
        failed = tracerec("view", *args, "--no-open", status=None)
        assert failed.returncode and not failed.stdout and "absent.dat" in failed.stderr
    port = view(trace).port
    failed = tracerec("view", trace, "--port", port, "--no-open", status=None)
    assert failed.returncode and f"cannot listen on port {port}" in failed.stderr


def test_a_board_is_set_against_one_board_of_the_baseline(tracerec, view, trace):
    tracerec("merge", trace, trace, "--name", "a", "--name", "b", "--offset", "0", "-o", "both")
    viewer = view("both", "--board", "b", "--baseline", "both")
    for name in "main", "baseline":
        assert viewer.call("trace.info", trace=name)["info"]["events"] == 2
    for shown, baseline, remedy in [("both", trace, "--board"), (trace, "both", "one board")]:
        assert remedy in tracerec("view", shown, "--baseline", baseline, status=2).stderr


def test_the_browser_gets_an_address_that_works_once(tracerec, trace, tmp_path):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" >{opened}.part && mv {opened}.part {opened}\n')
    opener.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DISPLAY": ":77"}
    with serving(tracerec, trace, "--no-open", env=env) as viewer:
        assert "info" in viewer.call("trace.info")
    assert not opened.exists()
    with serving(tracerec, trace, env=env) as viewer:
        until(opened.exists)
        query = opened.read_text().strip().split("?")[1]
        assert query != viewer.query
        assert viewer.request("POST", f"/rpc?{query}", INFO).status == 403
        assert viewer.request("GET", f"/?{query}").getheader("Location") == f"/?{viewer.query}"
        assert viewer.request("GET", f"/?{query}").status == 403


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_query_ends_with_its_client_or_with_the_server(view, trace, ending, repetition):
    viewer = view(trace)
    tasks = Path(f"/proc/{viewer.process.pid}/task")
    idle = len(list(tasks.iterdir()))
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "trace.sql",
                       "params": {"trace": "main", "query": ENDLESS}})

    def cpu_ticks():
        return int((tasks.parent / "stat").read_text().split()[13])

    def ask():
        link, before = socket.create_connection(("127.0.0.1", viewer.port)), cpu_ticks()
        link.sendall(f"POST /rpc?{viewer.query} HTTP/1.1\r\nHost: localhost\r\n"
                     f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        until(lambda: cpu_ticks() > before + 3)
        return link

    with ask():
        assert "info" in viewer.call("trace.info")
    until(lambda: len(list(tasks.iterdir())) == idle)
    with ask():
        viewer.process.send_signal(ending)
        assert viewer.process.wait(120) == 0


def test_rows_are_exact_at_any_zoom(view, tmp_path):
    chance, made, runs, values, marks, now, running = random.Random(2), Dat(), [], [], [], T0, 0
    for _ in range(12_000):
        following = chance.choice([tid for tid in (0, 7, 8) if tid != running])
        made.at(now).switch(running, following, PREEMPTED)
        if following and chance.random() < 0.3:
            values.append((now, chance.randrange(-10**6, 10**6)))
            marks.append(now)
            made.at(now).marker(f"C|7|depth|{values[-1][1]}").marker(f"note {len(marks)}")
        running, start, now = following, now, now + int(10 ** chance.uniform(1, 4))
        runs.append((start, now, running))
    made.at(now).switch(running, 10)
    viewer = view(made.write(tmp_path / "t.dat"))
    overview = validate(viewer.call("trace.overview"), "overview")
    rows = ["cpu/cpu/0/0", "user_event/trace/0/0",
            next(track["id"] for track in overview["tracks"] if track["kind"] == "counter")]

    for width in [1, 3, 10, 100, 1000] * 3:
        start = chance.randrange(T0, now)
        end = start + max(1, (now - start) // chance.choice([1, 1, 10, 1000]))
        cpu, notes, counter = viewer.call("trace.timeline", rows=rows, width=width,
                                          **{"from": f"{start}ns", "to": f"{end}ns"})["rows"]
        assert len(cpu["slices"]) <= 5 * width
        assert sum(cpu["slices"][4::5]) == sum(
            max(0, min(to, end) - max(since, start)) for since, to, tid in runs if tid)
        assert sum(notes["marks"][2::3]) == sum(start <= at <= end for at in marks)
        held = [value for at, value in values if at < start][-1:] + [
            value for at, value in values if start <= at <= end]
        drawn = counter["values"][1::2]
        assert (min(drawn), max(drawn), drawn[-1]) == (min(held), max(held), held[-1])

    busy = [run for run in runs if run[2]]
    for place in chance.sample(range(1, len(busy) - 1), 5):
        for step in -1, 0, 1:
            found = validate(viewer.call("trace.slice", row=rows[0], at=f"{busy[place][0] + 5}ns",
                                         step=step), "slice")["slice"]
            assert (found["from_ns"], found["to_ns"],
                    overview["threads"][found["other"]]["tid"]) == busy[place + step]

    found = validate(viewer.call("trace.search", text="NOTE 1", limit=3,
                                 **{"from": f"{marks[11]}ns"}), "search")
    assert found["count"] == sum(str(number + 1).startswith("1") for number in range(len(marks)))
    assert (found["earlier"], [hit["name"] for hit in found["hits"]]) == (
        3, ["note 12", "note 13", "note 14"])
    validate(viewer.call("trace.timeline", rows=rows, width=5), "timeline")
