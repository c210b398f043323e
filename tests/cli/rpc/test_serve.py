"""tracerec serve without a board: the protocol, traces, and clients that misbehave."""

import json
import os
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import rpc
from support.program import ROOT
from support.rpc import request, write_trace

services, silent_board = rpc.services, rpc.silent_board
JOBS = request(1, "record.jobs")
NO_JOBS = {"jsonrpc": "2.0", "id": 1, "result": {"schema": "tracerec.jobs/1", "jobs": []}}


def framed(message, header=b"Content-Length: %d\r\n\r\n"):
    body = json.dumps(message, indent=1, ensure_ascii=False).encode()
    return header % len(body) + body


def read_framed(client):
    length = int(client.reader.readline().removeprefix(b"Content-Length: "))
    assert client.reader.readline() == b"\r\n"
    return json.loads(client.reader.read(length))


def test_the_shipped_description_and_reference_are_current():
    subprocess.run([ROOT / "scripts" / "update-rpc-docs", "--check"], check=True)


def test_a_pipeline_gets_its_replies_and_nothing_else(tracerec):
    text = "\ufeff" + json.dumps(JOBS) + "\r\n\r\n" + json.dumps(request(2, "rpc.discover"))
    replies = map(json.loads, tracerec("serve", "--stdio", input=text).stdout.splitlines())
    jobs, description = sorted(replies, key=lambda reply: reply["id"])
    assert jobs == NO_JOBS
    assert description["result"] == rpc.openrpc()


def test_bad_messages_get_the_standard_errors(services):
    client = services.stdio()
    for message, id, code in [
        (b"{not json\n", None, -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "record.jobs"} trailing\n', None, -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "\xff"}\n', None, -32700),
        (b'{"jsonrpc": "2.0", "id": 1,\0 "method": "record.jobs"}\n', None, -32700),
        (b"[" * 100_000 + b"\n", None, -32700),
        (b"null\n", None, -32600),
        (b"42\n", None, -32600),
        ([], None, -32600),
        ([JOBS] * 257, None, -32600),
        (b'{"jsonrpc": "2.0", "id": 1e999, "method": "record.jobs"}\n', None, -32600),
        ({**JOBS, "id": {}}, None, -32600),
        ({**JOBS, "id": True}, None, -32600),
        ({**JOBS, "jsonrpc": "1.0"}, 1, -32600),
        ({**JOBS, "method": 5}, 1, -32600),
        ({**JOBS, "method": "record.jobs\0"}, 1, -32600),
        ({**JOBS, "params": "text"}, 1, -32600),
        ({"jsonrpc": "2.0", "method": 1}, None, -32600),
        (request("a\nb", "record.job"), "a\nb", -32601),
        (request(1, "serve", stdio=True), 1, -32601),
        (request(1.5, "record.status"), 1.5, -32602),
        (request(None, "record.status", job=["x"]), None, -32602),
        (request(1, "record.status", job="x", jbo=1), 1, -32602),
        (request(1, "trace.events", trace="x", limit="many"), 1, -32602),
        (request(1, "trace.events", trace="x", format="csv"), 1, -32602),
        ({**JOBS, "params": [1, 2]}, 1, -32602),
    ]:
        reply = client.exchange(message)
        assert (reply["id"], reply["error"]["code"]) == (id, code), str(message)[:80]
    assert client.exchange(JOBS) == NO_JOBS


def test_our_errors_have_a_stable_code_and_a_remedy(services):
    client = services.stdio()
    error = client.refusal("record.start", plan="0123")
    assert (error["number"], error["code"]) == (202, "not_found")
    assert error["remedy"] == "make a new plan"
    assert "did you mean record.jobs" in client.refusal("record.jbos")["message"]


def test_seconds_may_have_an_exponent(services, tmp_path):
    client, trace = services.stdio(), str(write_trace(tmp_path / "t.dat"))
    assert (client.call("trace.diagnose", trace=trace, over=5e-05)
            == client.call("trace.diagnose", trace=trace, over="50us"))


def test_batches_and_notifications(services):
    client = services.stdio()
    notification = {"jsonrpc": "2.0", "method": "no.such"}
    client.write(notification)
    client.write([notification, {"jsonrpc": "2.0", "method": "record.jobs"}])
    client.write({"jsonrpc": "2.0", "id": 9, "result": "nobody asked"})
    by_position = {**request(3, "record.status"), "params": ["x"]}
    replies = client.exchange([JOBS, notification, 7, request(2, "no.such"), by_position])
    codes = {reply["id"]: reply.get("error", {}).get("code") for reply in replies}
    assert (len(replies), codes) == (4, {1: None, None: -32600, 2: -32601, 3: 202})
    client.socket.shutdown(socket.SHUT_WR)
    assert client.read() is None


def test_content_length_framing(services):
    client = services.listen()
    for byte in framed({**JOBS, "id": "\u00e9\\\u20ac\U0001f600"}):
        client.write(bytes([byte]))
    assert read_framed(client) == {**NO_JOBS, "id": "\u00e9\\\u20ac\U0001f600"}
    client.write(framed(JOBS, b"content-type: application/json\ncontent-length:%d\n\n") * 2)
    assert [read_framed(client), read_framed(client)] == [NO_JOBS, NO_JOBS]

    for header in [b"Content-Length: -1\r\n\r\n", b"Content-Type: text\r\n\r\n",
                   b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n"]:
        other = services.connect()
        other.write(header)
        assert read_framed(other)["error"]["code"] == -32700
        assert other.read() is None
    assert client.exchange(JOBS) == NO_JOBS


def test_a_huge_message_is_refused_before_it_ends(services):
    client = services.listen()
    assert "limit of 1.00 MiB" in client.exchange(b" " * 1_100_000)["error"]["message"]
    client.write(b"x" * 20_000_000 + b"\n")
    assert client.exchange(JOBS) == NO_JOBS

    client.write(b"Content-Length: 3000000\r\n\r\n")
    assert read_framed(client)["error"]["code"] == -32600
    client.write(b"\n" * 3_000_000)
    assert client.exchange(JOBS) == NO_JOBS


def test_a_silent_board_blocks_nothing_and_can_be_cancelled(services, silent_board):
    address, server = silent_board
    client = services.listen()
    slow = client.send("board.probe", board=address, ssh_config="none", connect_timeout="1h")
    with server.accept()[0]:
        assert client.call("record.jobs")["jobs"] == []
        client.notify("$/cancelRequest", id=slow)
        assert client.error(slow)["number"] == -32800


def test_the_requests_of_a_client_that_vanishes_are_cancelled(services, silent_board):
    address, server = silent_board
    client = services.listen()
    client.send("board.probe", board=address, ssh_config="none", connect_timeout="1h")
    with server.accept()[0] as connection:
        client.write(b'{"jsonrpc": "2.0", "id": 2, "meth')
        client.close()
        connection.settimeout(rpc.PATIENCE)
        while connection.recv(4096):
            pass
    assert services.connect().exchange(JOBS) == NO_JOBS


def test_a_client_that_stops_reading_is_dropped(services):
    other = services.listen("--client-timeout", "500ms")
    deaf = services.connect()
    with pytest.raises(ConnectionError):
        for _ in range(1_000_000):
            deaf.write(request(1, "rpc.discover"))
    assert other.exchange(JOBS) == NO_JOBS


def test_a_long_queue_of_requests_is_answered_in_full(services):
    client = services.stdio()
    with ThreadPoolExecutor() as pool:
        pool.submit(client.write, b"".join(
            json.dumps({**JOBS, "id": id}).encode() + b"\n" for id in range(1500)))
        replies = [client.read() for _ in range(1500)]
    assert sorted(reply["id"] for reply in replies if "result" in reply) == list(range(1500))


def test_the_socket_is_private_and_has_one_owner(services, tracerec):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(services.path))
    client = services.listen()
    assert stat.S_IMODE(services.path.stat().st_mode) == 0o600
    assert "another service" in tracerec("serve", "--socket", services.path, status=3).stderr
    assert client.exchange(JOBS) == NO_JOBS

    services.process.terminate()
    assert client.read() is None
    assert services.process.wait(rpc.PATIENCE) == 0
    assert not services.path.exists()

    services.path.write_text("precious")
    tracerec("serve", "--socket", services.path, status=2)
    assert services.path.read_text() == "precious"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_is_turned_away_even_with_permission(services):
    services.listen()
    services.path.parent.chmod(0o755)
    services.path.chmod(0o666)
    script = ("import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
              "print(s.recv(1))")
    stranger = subprocess.run(["/usr/bin/python3", "-c", script, services.path], user=65534,
                              cwd="/", capture_output=True, text=True, timeout=rpc.PATIENCE)
    assert stranger.stdout == "b''\n", stranger.stderr


def test_many_clients_share_traces_and_get_what_the_command_line_gives(services, tracerec,
                                                                       tmp_path):
    traces = [write_trace(tmp_path / f"{n}.dat", 20 + n) for n in range(6)]
    reports = {trace: tracerec.json("report", trace) for trace in traces}
    clients = [services.listen()] + [services.connect() for _ in range(3)]

    def work(client):
        for trace in traces:
            ids = [client.send(method, trace=trace)
                   for method in ("trace.info", "trace.timeline", "trace.why", "trace.events")]
            info, _, _, page = map(client.result, ids)
            assert info["info"]["events"] == len(page["events"]) == reports[trace]["info"]["events"]

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(work, clients))


def test_pages_cover_a_trace_once_and_a_changed_file_is_read_again(services, tmp_path):
    client = services.stdio()
    for switches in (150, 70):
        trace, times, cursor = write_trace(tmp_path / "t.dat", switches), [], {}
        while cursor is not None:
            page = client.call("trace.events", trace=trace, limit=64, **cursor)
            times += [event["ts_ns"] for event in page["events"]]
            cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
        assert times == sorted(set(times)) and len(times) == 2 * switches
