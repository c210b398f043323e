"""tracerec mcp: the protocol, the limits set on agents, and consent."""

import json
import os
import socket
import subprocess
import time

import jsonschema
import pytest

from support import rpc
from support.program import validate
from support.rpc import META, request, write_trace

services = rpc.services
ELICITS = {"elicitation": {"form": {}}}
ACCEPT = {"consent": {"action": "accept", "content": {}}}


def initialize(agent, version="2025-11-25", capabilities=None):
    return agent.exchange(request(0, "initialize", protocolVersion=version,
                                  capabilities=capabilities or {}))["result"]


def test_both_eras_of_the_protocol(services):
    agent = services.mcp()
    found = agent.reply(agent.ask("server/discover"))["result"]
    assert {"2026-07-28", "2025-11-25"} <= set(found["supportedVersions"])
    assert (found["resultType"], found["cacheScope"]) == ("complete", "private")
    error = agent.reply(agent.ask("tools/list", _meta={META + "protocolVersion": "2099"}))["error"]
    assert (error["code"], error["data"]["supported"]) == (-32022, found["supportedVersions"])
    assert agent.reply(agent.ask("ping"))["error"]["code"] == -32601
    assert agent.reply(agent.ask("tools/call", name="board_add"))["error"]["code"] == -32602

    assert initialize(agent, "2025-06-18")["protocolVersion"] == "2025-06-18"
    assert initialize(agent, "1999")["protocolVersion"] == "2025-11-25"
    agent.notify("notifications/initialized")
    assert agent.exchange(request(1, "ping"))["result"] == {}


def test_only_the_recording_tools_change_anything(services):
    tools = services.mcp().tools
    assert len(tools) <= 18
    assert {name for name, tool in tools.items() if not tool["annotations"]["readOnlyHint"]} == {
        "diagnose", "record_start", "record_stop"}
    for tool in tools.values():
        for schema in tool["inputSchema"], tool["outputSchema"]:
            jsonschema.Draft202012Validator.check_schema(schema)
            assert schema["type"] == "object" and ".schema.json" not in json.dumps(schema)
        assert not {"key", "jump", "program", "sudo"} & set(tool["inputSchema"]["properties"])


@rpc.under("plain")
def test_the_list_of_tools_is_short(services):
    tools = services.mcp("--allow-run").tools
    assert "program" in tools["record_start"]["inputSchema"]["properties"]
    assert len(json.dumps(list(tools.values()), separators=(",", ":"))) < 25_000


@rpc.under("plain")
def test_what_the_schemas_leave_out_is_still_refused(services):
    agent = services.mcp()
    assert "did you mean limit" in agent.failure("trace_info", trace="t", limt=1)
    assert "1000" in agent.failure("trace_info", trace="t", limit=5000)


def test_every_parameter_has_one_type(services):
    def types(schema):
        assert not {"anyOf", "oneOf", "allOf", "$ref"} & set(schema)
        yield schema.get("type")
        items = [schema["items"]] if "items" in schema else []
        for inner in [*schema.get("properties", {}).values(), *items]:
            yield from types(inner)

    tools = services.mcp().tools
    found = [kind for tool in tools.values() for kind in types(tool["inputSchema"])]
    assert [kind for kind in found if not isinstance(kind, str)] == []
    start = tools["record_start"]["inputSchema"]["properties"]
    assert start["duration"]["type"] == "string"
    assert start["conditions"]["items"]["properties"]["value"]["type"] == "string"


@rpc.under("plain")
def test_numbers_may_come_as_strings_or_not(services, armhf):
    agent = services.mcp()
    agent.capabilities = ELICITS
    conditions = [{"event": "sched_switch", "field": field, "op": op, "value": value}
                  for field, op, value in [("prev_prio", "<", "100"), ("next_prio", ">", 5),
                                           ("prev_comm", "~", "42"), ("next_comm", "!=", "sh")]]
    asked = agent.attempt("record_start", {"board": armhf.name, "events": ["sched_switch"],
                                           "duration": 1.5, "conditions": conditions})
    question = asked["inputRequests"]["consent"]["params"]["message"]
    assert "\nDuration: 1.5" in question
    for part in "prev_prio<100", "next_prio>5", 'prev_comm~"42"', 'next_comm!="sh"':
        assert part in question.replace(" ", "")


def test_reading_stays_under_the_allowed_folders(services, tmp_path):
    inside = write_trace(tmp_path / "traces" / "in.dat", 2)
    outside = write_trace(tmp_path / "traces-private" / "out.dat", 2)
    traces = tmp_path / "traces"
    (traces / "friendly").symlink_to(inside)
    (traces / "link.dat").symlink_to(outside)
    (traces / "door").symlink_to(tmp_path / "traces-private")
    (traces / "recording").mkdir()
    (traces / "recording" / "trace.dat").symlink_to(outside)
    (traces / "relay").mkdir()
    (traces / "relay" / "ctf").symlink_to(traces / "recording")
    (traces / "loop").symlink_to("loop")
    os.mkfifo(traces / "pipe")

    agent = services.mcp("--allow-read", "traces")
    for path in inside, "traces/friendly", "traces/recording/../in.dat":
        assert len(agent.use("trace_events", trace=path)["events"]) == 4
    assert agent.failure("trace_events", trace="traces/absent").startswith("not_found")
    for path in [outside, "absent", "", "traces/../traces-private/out.dat", "traces/link.dat",
                 "traces/door/out.dat", "traces/door/../traces-private/out.dat", "traces/recording",
                 "traces/relay", "traces/absent/../link.dat", "traces/loop", "traces/pipe"]:
        assert agent.failure("trace_events", trace=path).startswith("forbidden"), path


def test_no_tool_is_a_way_round_the_folders(services, tmp_path):
    inside = write_trace(tmp_path / "recordings" / "in.dat", 2)
    outside = write_trace(tmp_path / "out.dat", 2)
    agent = services.mcp()
    readers = [name for name, tool in agent.tools.items()
               if tool["inputSchema"].get("required") == ["trace"]]
    assert len(readers) > 3
    for name in readers:
        assert agent.failure(name, trace=outside).startswith("forbidden")
    assert agent.failure("trace_compare", old=inside, new=outside).startswith("forbidden")
    for query in "attach 'new.db' as new", "vacuum into 'new.db'", "select readfile('out.dat')":
        agent.failure("trace_sql", trace=inside, query=query)
    assert not (tmp_path / "new.db").exists()

    assert agent.use("recording_list")["recordings"] == []
    (tmp_path / "recordings" / "manifest.json").symlink_to(outside)
    assert agent.failure("recording_list").startswith("forbidden")


def test_a_request_beyond_the_limits_is_refused_before_any_connection(services, tmp_path):
    recordings = tmp_path / "recordings"
    recordings.mkdir()
    (recordings / "dangling").symlink_to(tmp_path / "new")
    (recordings / "runs.json").write_text('{"events": ["sched"], "program": ["true"]}')
    (recordings / "reads.json").write_text('{"frequency": 99, "sysroot": "../private"}')
    (recordings / "config.json").write_text('{"config": "runs.json"}')
    (tmp_path / "outside.JSON").write_text('{"events": ["sched"]}')
    (tmp_path / "read-only").mkdir()

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"root@127.0.0.1:{server.getsockname()[1]}"
        services.tracerec("board", "add", "lab1", address, "--ssh-config", "none")
        agent = services.mcp("--allow-read", "read-only")
        assert "--allow-board" in agent.failure("record_start", board="lab1", events=["sched"])

        agent.capabilities = ELICITS
        assert "neither in the inventory" in agent.failure("board_probe", board=address)
        assert "owner" in agent.failure("board_probe", board="lab1", ignore_host_key=True)
        for arguments, remedy in [
            ({"board": address}, "board add"),
            ({"Jump": address}, "board add"),
            ({"program": ["true"]}, "--allow-run"),
            ({"recipe": "recordings/runs.json"}, "--allow-run"),
            ({"recipe": "recordings/config.json"}, "--allow-run"),
            ({"config": "recordings/runs.json"}, "--allow-run"),
            ({"recipe": "recordings/reads.json"}, "--allow-read"),
            ({"recipe": "outside.JSON"}, "--allow-read"),
            ({"output": "read-only/new"}, "--allow-write"),
            ({"output": "recordings/../new"}, "--allow-write"),
            ({"output": "recordings/dangling"}, "--allow-write"),
        ]:
            text = agent.failure("record_start", **{"board": "lab1", **arguments})
            assert text.startswith("forbidden") and remedy in text, (arguments, text)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_results_are_short_and_pages_skip_nothing(services, tmp_path):
    trace = write_trace(tmp_path / "recordings" / "t.dat")
    agent = services.mcp()
    assert len(agent.use("trace_events", trace=trace)["events"]) == 20

    times, cursor = [], {}
    while cursor is not None:
        page = agent.use("trace_events", trace=trace, limit=10_000, **cursor)
        assert len(json.dumps(page, separators=",:")) <= 20_000
        times += [event["ts_ns"] for event in page["events"]]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert len(set(times)) == len(times) == 600

    boards = [{"name": f"board{n}", "address": f"board{n}.invalid"} for n in range(1000)]
    services.tracerec.config.mkdir(parents=True)
    (services.tracerec.config / "boards.json").write_text(json.dumps({"boards": boards}))
    listed = agent.use("board_list")
    assert listed["shortened"] == {"/boards": {"total": 1003, "shown": len(listed["boards"])}}
    assert len(json.dumps(listed, separators=",:")) <= 20_000


@rpc.under("asan", "tsan")
def test_consent_covers_one_plan_once(services, armhf, tmp_path):
    before = armhf.state()
    agent = services.mcp()
    agent.capabilities = ELICITS
    arguments = {"board": armhf.name, "events": ["sched_switch"], "duration": "100ms",
                 "wait": "50s"}

    def retry(state, answers, **changes):
        return agent.attempt("record_start", {**arguments, **changes}, requestState=state,
                             inputResponses=answers)["content"][0]["text"]

    assert agent.attempt("record_start", arguments,
                         inputResponses=ACCEPT)["resultType"] == "input_required"
    declined, state = (agent.attempt("record_start", arguments)["requestState"] for _ in "12")
    assert "did not agree" in retry(declined, {"consent": {"action": "decline"}})
    assert "no plan" in retry(declined, ACCEPT)
    assert "not those" in retry(state, ACCEPT, events=["irq"])
    assert "not those" in retry(state[:24] + declined[24:], ACCEPT)
    assert not (tmp_path / "recordings").exists()
    armhf.wait_for_state(before)

    job = json.loads(retry(state, ACCEPT))["job"]
    assert "has been used" in retry(state, ACCEPT)
    assert agent.use("record_stop", job=job, wait="50s")["state"] == "done"
    assert len(list((tmp_path / "recordings").iterdir())) == 1


@rpc.under("asan", "tsan")
def test_a_cancelled_or_abandoned_question_traces_nothing(services, armhf, tmp_path):
    agent = services.mcp()
    initialize(agent, capabilities={"elicitation": {}})
    call = {"name": "record_start", "arguments": {"board": armhf.name, "events": ["sched"]}}
    question = agent.exchange(request(1, "tools/call", **call))
    agent.notify("notifications/cancelled", requestId=1)
    agent.write({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}})
    assert agent.exchange(request(2, "tools/call", **call))["method"] == "elicitation/create"
    agent.close()
    assert services.process.wait(rpc.PATIENCE) == 0
    assert not list(tmp_path.iterdir())


def agree(agent, board, pause=0, **arguments):
    """Ask for a recording as request 1, in a session, and accept; gives the question."""
    initialize(agent, capabilities={"elicitation": {}})
    agent.write(request(1, "tools/call", name="record_start", _meta={"progressToken": 1},
                        arguments={"board": board.name, "events": ["sched_switch"], **arguments}))
    while (question := agent.read())["method"] != "elicitation/create":
        pass
    time.sleep(pause)
    agent.write({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}})
    return question["params"]["message"]


@rpc.under("plain")
def test_the_time_that_the_user_takes_counts_towards_the_wait(services, armhf):
    agent = services.mcp()
    assert "\nDuration: 100 ms\n" in agree(agent, armhf, pause=4, duration="100ms", wait=4)
    assert agent.reply(1)["result"]["structuredContent"]["state"] == "running"


@rpc.under("plain")
@pytest.mark.parametrize("ending, kept", [("exit", ["trace"]), ("cancel", [])])
def test_only_a_cancel_discards_an_agreed_recording(services, armhf, tmp_path, ending, kept):
    before = armhf.state()
    agent = services.mcp()
    assert "\nDuration: no limit" in agree(agent, armhf, duration=0, wait=50,
                                           output="recordings/trace")
    agent.await_news("notifications/progress", message="record")
    if ending == "cancel":
        agent.notify("notifications/cancelled", requestId=1)
        armhf.wait_for_state(before)
    agent.close()
    assert services.process.wait(rpc.PATIENCE) == 0
    assert [path.name for path in tmp_path.glob("recordings/*")] == kept
    armhf.wait_for_state(before)


@rpc.under("plain")
def test_a_slip_in_the_inventory_is_named_and_not_taken_for_an_unknown_board(services):
    services.tracerec.config.mkdir(parents=True)
    (services.tracerec.config / "boards.json").write_text(
        '{"boards": [{"name": "lab1", "adress": "127.0.0.1"}]}')
    agent = services.mcp()
    for text in (agent.failure("board_probe", board="lab1"),
                 agent.failure("record_start", board="lab1", events=["sched"]),
                 services.tracerec("mcp", "--allow-board", "lab1", status=2).stderr):
        assert "boards.json:1: unknown key 'adress'" in text


@rpc.under("asan")
def test_the_owner_can_allow_a_board_and_programs(services, armhf):
    agent = services.mcp("--allow-board", armhf.name, "--allow-run")
    assert "--allow-board" in agent.failure("record_start", board="qemu-arm64", events=["sched"])
    status = agent.use("record_start", board=armhf.name, events=["sched_switch"],
                       program=["touch", "/tmp/agent-was-here"])
    while status["state"] == "running":
        status = agent.use("record_status", job=status["job"])
    armhf.sh("rm /tmp/agent-was-here")


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_the_official_client_records_and_analyses(tracerec, arm64, version):
    before = arm64.state()
    with rpc.node("mcp.mjs", version, tracerec.program, "mcp", "-C", tracerec.cwd,
                  stdin=subprocess.PIPE, env=tracerec.env) as client:
        opening = json.loads(client.stdout.readline())
        tools = {tool["name"]: tool for tool in opening["tools"]}
        assert opening["version"] == version

        def attempt(name, answer=None, **arguments):
            jsonschema.validate(arguments, tools[name]["inputSchema"])
            print(json.dumps({"name": name, "arguments": arguments, "answer": answer}),
                  file=client.stdin, flush=True)
            return json.loads(client.stdout.readline())

        def use(name, **arguments):
            result = attempt(name, **arguments)
            assert not result["isError"] and not result["questions"], result
            document = result["structuredContent"]
            return validate(document, document["schema"].removeprefix("tracerec.").split("/")[0])

        use("board_probe", board=arm64.name)
        wish = {"board": arm64.name, "recipe": "sched-irq", "duration": "0", "wait": "1s"}
        declined = attempt("record_start", "decline", **wish)
        assert declined["isError"] and "nothing was traced" in declined["content"][0]["text"]
        assert not (tracerec.cwd / "recordings").exists()
        arm64.wait_for_state(before)

        started = attempt("record_start", "accept", **wish)
        job = started["structuredContent"]["job"]
        assert started["progress"]
        while not use("record_status", job=job, wait="200ms")["progress"]:
            pass
        status = use("record_stop", job=job)
        while status["state"] == "running":
            status = use("record_status", job=job)

        trace = status["recording"]["folder"]
        manifest = json.loads((tracerec.cwd / trace / "manifest.json").read_text())
        [question] = started["questions"]
        shown = question.split("will run on the board:\n")[1].splitlines()
        assert shown == ["  " + command for command in manifest["commands"]]
        assert f"Board: {arm64.name}\nAddress: root@{arm64.host}:{arm64.port}\n" in question

        assert use("trace_events", trace=trace, events=["sched_switch"])["events"]
        for name, tool in tools.items():
            if tool["inputSchema"].get("required") == ["trace"]:
                use(name, trace=trace)
    assert client.returncode == 0
    arm64.wait_for_state(before)
