"""Plans and jobs on the emulated boards, through our own client and vscode-jsonrpc."""

import base64
import hashlib
import json
import socket
from pathlib import Path

from support import rpc
from support.boards import wait_until

services = rpc.services


def start(client, board, **request):
    """A job that has begun to record, and goes on until it is ended."""
    plan = client.call("record.plan", board=board.name, events=["sched_switch"], duration=0,
                       tool="tracefs", **request)
    job = client.call("record.start", plan=plan["plan"])["job"]
    client.await_news("record.notice", job=job, kind="phase", text="record")
    return plan, job


def download(client, folder, name):
    data, last = b"", False
    while not last:
        chunk = client.call("recording.read", dir=folder, file=name, offset=len(data),
                            length=10_000)
        part, last = base64.b64decode(chunk["base64"]), chunk["last"]
        assert hashlib.sha256(part).hexdigest() == chunk["sha256"]
        data += part
    assert hashlib.sha256(data).hexdigest() == chunk["file_sha256"]
    return data


def test_vscode_jsonrpc_records_and_analyses(tracerec, arm64):
    before = arm64.state()
    with rpc.node("jsonrpc.mjs", tracerec.program, arm64.name, cwd=tracerec.cwd,
                  env=tracerec.env) as client:
        transcript = [json.loads(line) for line in client.stdout]
    assert client.returncode == 0

    for entry in transcript:
        if "notification" in entry:
            rpc.check_notification(entry["notification"], entry["params"])
        else:
            rpc.check_call(entry["method"], entry["params"], entry.get("result"))
    assert {"record.stop", "trace.timeline"} <= {entry.get("method") for entry in transcript}
    arm64.wait_for_state(before)


@rpc.under("asan", "tsan")
def test_a_job_outlives_its_client_and_runs_its_plan_once(services, armhf, tmp_path):
    before = armhf.state()
    first = services.listen()
    plan, job = start(first, armhf, output="kept")
    first.close()

    client = services.connect()
    assert [entry["state"] for entry in client.call("record.jobs")["jobs"]] == ["running"]
    assert client.call("record.wait", job=job, timeout="10ms")["phase"] == "record"
    assert "has been used" in client.refusal("record.start", plan=plan["plan"])["message"]
    client.call("record.stop", job=job)
    ended = client.await_news("record.ended", job=job)
    assert ended == client.call("record.wait", job=job)
    assert (ended["state"], ended["recording"]["status"]) == ("done", "stopped")
    assert ended["recording"]["commands"] == plan["commands"]
    armhf.wait_for_state(before)

    folder = Path(plan["output"])
    assert folder == tmp_path / "kept"
    for name in ("trace.dat", "manifest.json", "SHA256SUMS"):
        assert download(client, "kept", name) == (folder / name).read_bytes()
    (tmp_path / "secret").write_text("secret")
    assert client.refusal("recording.read", dir="kept", file="../secret")["number"] == 202
    with open(folder / "trace.dat", "r+b") as trace:
        trace.write(b"x")
    assert client.refusal("recording.read", dir="kept", file="trace.dat",
                          length=8 << 20)["code"] == "checksum"


@rpc.under("asan")
def test_bad_altered_and_stale_plans_trace_nothing(services, armhf, tmp_path):
    before = armhf.state()
    client = services.stdio("--plan-lifetime", "1ms")
    error = client.refusal("record.plan", board=armhf.name, events=["sched_swithc"])
    assert error["code"] == "refused" and "sched_switch" in error["message"]

    plan = client.call("record.plan", board=armhf.name, events=["sched"])["plan"]
    assert client.refusal("record.start", plan=plan, events=["irq"])["number"] == -32602
    assert client.refusal("record.start", plan=plan[:-1] + "x")["code"] == "not_found"
    armhf.wait_for_state(before)
    assert "stale" in client.refusal("record.start", plan=plan)["message"]
    assert client.call("record.jobs")["jobs"] == []
    assert not (tmp_path / "recordings").exists()


@rpc.under("tsan")
def test_jobs_on_two_boards_run_at_once_and_cancel_keeps_nothing(services, arm64, armhf, tmp_path):
    before = arm64.state(), armhf.state()
    client = services.stdio()
    _, doomed = start(client, arm64, output="doomed")
    start(client, armhf, output="kept")
    assert [job["state"] for job in client.call("record.jobs")["jobs"]] == ["running"] * 2

    client.call("record.cancel", job=doomed)
    assert client.call("record.wait", job=doomed)["state"] == "cancelled"
    client.socket.shutdown(socket.SHUT_WR)
    assert client.await_news("record.ended", board=armhf.name)["state"] == "done"
    assert services.process.wait(rpc.PATIENCE) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    arm64.wait_for_state(before[0])
    armhf.wait_for_state(before[1])


@rpc.under("asan", "tsan")
def test_sigterm_cancels_jobs_and_cleans_the_board(services, armhf, tmp_path):
    before = armhf.state()
    client = services.listen()
    _, job = start(client, armhf, output="doomed")
    services.process.terminate()
    assert client.await_news("record.ended", job=job)["state"] == "cancelled"
    assert services.process.wait(rpc.PATIENCE) == 0
    assert not list(tmp_path.iterdir())
    armhf.wait_for_state(before)


@rpc.under("asan")
def test_loss_is_announced_and_can_fail_the_job(services, armhf):
    client = services.stdio()
    with armhf.background("while :; do cat /proc/uptime; done"):
        plan = client.call("record.plan", board=armhf.name, events=["raw_syscalls", "sched"],
                           buffer_size="8k", duration=0, fail_on_loss=True, tool="tracefs")
        job = client.call("record.start", plan=plan["plan"])["job"]
        lost = client.await_news("record.notice", job=job, kind="loss")["events"]
    client.call("record.stop", job=job)
    ended = client.call("record.wait", job=job)
    assert (ended["state"], ended["error"]["code"]) == ("failed", "gate")
    assert ended["recording"]["loss"]["events"] >= lost > 0


@rpc.under("plain")
def test_a_burst_of_requests_does_not_swamp_the_ssh_server(services, armhf):
    client = services.stdio()
    for id in [client.send("board.shell", board=armhf.name, command=["true"]) for _ in range(16)]:
        assert client.result(id)["exit_status"] == 0


@rpc.under("asan")
def test_a_connection_stays_warm_and_a_dead_one_is_replaced(services, armhf):
    def logins():
        return set(armhf.sh("pidof dropbear").split())

    others = logins()
    client = services.stdio()
    client.call("board.probe", board=armhf.name)
    [ours] = logins() - others
    client.call("board.probe", board=armhf.name)
    assert logins() - others == {ours}

    armhf.sh(f"kill -9 {ours}")
    wait_until(lambda: ours not in logins(), "the login to end")
    client.call("board.probe", board=armhf.name)
    assert len(logins() - others) == 1
