"""--board labgrid:TAG=VALUE, with a real coordinator and exporters that offer an emulated board."""

import json
import socket
from pathlib import Path

import pytest

from support.boards import wait_until
from support.labgrid import Pool

BOARD = "labgrid:board=virt"
# Long enough for labgrid-client to print it in pieces, and with both kinds of quote.
PASSWORD = "it's a \"long\" \\ pass phrase, None of which may be lost on the way: True to the end"


@pytest.fixture(scope="module")
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="module")
def pool(arm64, tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("labgrid")) as pool:
        pool.start()
        pool.add_place("virt-1", ["board=virt", "site=here"],
                       {"address": "127.0.0.1", "port": arm64.port, "username": "root"})
        yield pool


@pytest.fixture
def user(tracerec, pool, arm64, closed_port):
    """tracerec, set up for the pool. Any host name leads to the board, which can so be a proxy."""
    (tracerec.cwd / "ssh_config").write_text(
        f"Host * !127.0.0.1\n HostName 127.0.0.1\n Port {arm64.port}\n User root\n"
        f"Host *\n IdentityFile {arm64.key}\n"
        f" UserKnownHostsFile {tracerec.cwd}/known_hosts\n")
    key = " ".join(arm64.known_hosts.read_text().split()[1:3])
    (tracerec.cwd / "known_hosts").write_text(
        "".join(f"[127.0.0.1]:{port} {key}\n" for port in (arm64.port, closed_port)))
    tracerec.env = {k: v for k, v in tracerec.env.items() if not k.startswith("LG_")} | pool.env
    return tracerec


def shell(board, *command):
    return "board", "shell", board, "--ssh-config", "ssh_config", "--", *command


def record(*options):
    return "record", "--board", BOARD, "--ssh-config", "ssh_config", "--events", "sched", *options


def read_until(process, text):
    seen = ""
    while text not in seen:
        seen += process.stderr.readline() or pytest.fail(f"no '{text}' in: {seen}")


def assert_nothing_is_held(pool, user):
    assert pool.held() == []
    assert list(Path(user.env["XDG_STATE_HOME"]).glob("tracerec/labgrid/*")) == []


def test_two_shards_share_one_board_without_overlap_and_merge(user, pool, arm64):
    arm64.sh("rm -f /tmp/turns")
    # A turn lasts until the other shard is in the queue, so the two do compete.
    workload = ("echo in >>/tmp/turns; until [ -e /tmp/turns-go ]; do sleep 0.1; done; "
                "echo out >>/tmp/turns")
    (user.cwd / "plan.json").write_text(json.dumps({
        "boards": [BOARD], "repetitions": 3, "reports": "none", "retries": 0,
        "connect": {"ssh_config": "ssh_config"}, "budgets": ["no loss"],
        "jobs": [{"name": "job", "events": "sched_process_exec", "workload": workload}]}))
    shards = [user.start("lab", "run", "plan.json", "-o", f"host{k}", "--shard", f"{k}/2")
              for k in (1, 2)]
    try:
        wait_until(lambda: "state: waiting" in pool.client("reservations")
                   and arm64.run("test -s /tmp/turns").returncode == 0, "a queue")
    finally:
        arm64.sh("touch /tmp/turns-go")
        said = [shard.communicate(timeout=600) for shard in shards]
    assert [shard.returncode for shard in shards] == [0, 0], said
    assert arm64.sh("cat /tmp/turns; rm /tmp/turns*").split() == ["in", "out"] * 3

    whole = user.json("lab", "merge", "host1/latest", "host2/latest", "-o", "whole")
    assert [(job["repetition"], job["status"]) for job in whole["jobs"]] == [
        (1, "pass"), (2, "pass"), (3, "pass")]
    started = {path.parent.name: json.loads(path.read_text())["started"]
               for path in user.cwd.glob("whole/latest/jobs/*/job/*/manifest.json")}
    assert started["2"] < started["3"], "the first shard kept the place between its recordings"
    assert_nothing_is_held(pool, user)


def test_no_lock_remains_after_a_cancel_while_recording_or_waiting(user, pool, arm64):
    before = arm64.state()
    with user.start(*record("--duration", "10m")) as holder:
        try:
            wait_until(lambda: arm64.sh("ls /sys/kernel/tracing/instances"), "the recording")
            with user.start(*record()) as waiter:
                read_until(waiter, "waiting for a free place")
                waiter.terminate()
                assert waiter.wait(120) == 130
            late = user(*record("--reserve-timeout", "0.2s"), status=3)
            assert "came free in time" in late.stderr
            lock, reservation = pool.held()
            assert "virt-1" in lock and lock.split()[0] in reservation
        finally:
            holder.terminate()
        assert holder.wait(120) == 130
    assert_nothing_is_held(pool, user)
    arm64.wait_for_state(before)


def test_the_next_run_frees_the_lock_of_a_killed_one_and_no_other(user, pool):
    with user.start(*shell(BOARD, "cat"), stdin=-1) as victim:
        try:
            read_until(victim, "locked the labgrid place virt-1")
        finally:
            victim.kill()
    assert "virt-1" in pool.client("who")
    elsewhere = {"LG_PLACE": "other", "LG_TOKEN": "OTHER", "LG_ENV": "absent.yaml"}
    again = user(*shell(BOARD + ",site=here", "uname", "-m"), env=elsewhere)
    assert again.stdout == "aarch64\n" and "freed what an earlier run" in again.stderr
    assert_nothing_is_held(pool, user)

    pool.client("-p", "virt-1", "acquire")
    try:
        user(*record("--reserve-timeout", "0.2s"), status=3)
        assert [line.split()[:3] for line in pool.held()] == [["owner", "bench", "virt-1"]]
    finally:
        pool.client("-p", "virt-1", "release", "--kick")


def test_a_place_is_reached_through_its_proxy_with_its_password(user, pool, arm64, closed_port):
    """The place's address is the board's own loopback. On this host that port is closed."""
    arm64.add_user("labuser", password=PASSWORD)
    arm64.sh("rm -r /home/labuser/.ssh")
    pool.add_place("hidden", ["board=hidden"], {
        "address": "127.0.0.1", "port": closed_port, "username": "labuser", "password": PASSWORD},
        "--isolated")
    with arm64.background(f"exec dropbear -F -r /etc/dropbear/host_key -P /tmp/hidden.pid "
                          f"-p 127.0.0.1:{closed_port}"):
        arm64.wait_for_listener(closed_port)
        assert user(*shell("labgrid:name=hidden", "id", "-un")).stdout == "labuser\n"
    arm64.sh("rm /tmp/hidden.pid")
    user(*shell("labgrid:name=hidden", "true"), status=3)
    assert_nothing_is_held(pool, user)


def test_what_cannot_be_reserved_is_refused_by_name(user, pool, closed_port):
    assert "did you mean board=virt" in user(*shell("labgrid:board=vitr", "true"), status=2).stderr
    for name in "labgrid:", "labgrid:virt", "labgrid:--prio=9", "labgrid:board=a=b":
        assert "is not labgrid:TAG=VALUE" in user(*shell(name, "true"), status=2).stderr
    absent = user(*shell(BOARD, "true"), env={"PATH": "/absent"}, status=2)
    assert "no labgrid-client" in absent.stderr

    pool.client("-p", "bare", "create")
    assert "no usable NetworkService" in user(*shell("labgrid:name=bare", "true"), status=2).stderr
    assert_nothing_is_held(pool, user)

    dead = {"LG_COORDINATOR": f"127.0.0.1:{closed_port}", "XDG_STATE_HOME": str(user.cwd)}
    assert "set LG_COORDINATOR" in user(*shell(BOARD, "true"), env=dead, status=3).stderr
    assert list(user.cwd.glob("tracerec/labgrid/*")) == []
