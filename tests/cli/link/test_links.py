"""Recording through a program on the host instead of SSH: adb, and a local shell."""

import os
import shlex
import socket
import subprocess

import pytest

from support.boards import wait_until
from support.terminal import Terminal

ADBD_PORT = 5555


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def adb_server(need, tmp_path_factory):
    """The environment of an adb server of our own, which looks for no other devices."""
    port = free_port()
    env = {"ANDROID_ADB_SERVER_PORT": str(port), "HOME": str(tmp_path_factory.mktemp("adb")),
           "ADB_MDNS": "0", "ADB_EMU": "0", "ADB_USB": "0", "ADB_LOCAL_TRANSPORT_MAX_PORT": "1"}
    with subprocess.Popen([need("adb"), "server", "nodaemon"], env={**os.environ, **env},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_until(lambda: listens(port), "the adb server")
        yield env
        server.kill()


@pytest.fixture(scope="module")
def adbd(arm64):
    arm64.provide("adbd")
    with arm64.background("exec adbd"):
        arm64.wait_for_listener(ADBD_PORT)
        yield f"adb:127.0.0.1:{arm64.ports[ADBD_PORT]}"


@pytest.fixture
def adb(tracerec, adb_server, adbd):
    tracerec.env.update(adb_server)
    return adbd


@pytest.fixture
def local(tracerec, arm64, tmp_path):
    """Makes the guest the local machine: the sh that tracerec starts is the guest's."""
    shell = tmp_path / "bin" / "sh"
    shell.parent.mkdir()
    shell.write_text(f'#!/bin/sh\nexec {shlex.join(arm64.ssh)} {arm64.name} "$2"\n')
    shell.chmod(0o755)
    # Should that ever fail, there is no tracefs to be found on this machine.
    tracerec.env.update(PATH=f"{shell.parent}:{os.environ['PATH']}", TRACEREC_TRACEFS="/absent")
    assert tracerec("board", "shell", "local", "--", "hostname").stdout == f"{arm64.name}\n"
    return "local"


@pytest.fixture(params=["adb", "local"])
def board(request):
    return request.getfixturevalue(request.param)


def test_adb_carries_bytes_and_the_exit_status(tracerec, adb):
    data = os.urandom(300_000)
    done = tracerec("board", "shell", adb, "--", "cat; echo e >&2; exit 7", input=data, text=False,
                    status=7)
    assert (done.stdout, done.stderr) == (data, b"e\n")
    with Terminal(tracerec, "board", "shell", adb, "-t", "--", "test -t 0 && exit 9") as terminal:
        assert terminal.status() == 9


def test_an_absent_device_is_unreachable(tracerec, adb_server):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        for serial, cause in (("none-such", "not found"),
                              (f"127.0.0.1:{bound.getsockname()[1]}", "Connection refused")):
            done = tracerec("board", "shell", f"adb:{serial}", env=adb_server, status=3)
            assert cause in done.stderr


def test_a_recording_arrives_whole(tracerec, arm64, board):
    before = arm64.state()
    manifest = tracerec.json("record", "--board", board, "--events", "sched", "--markers", "-o",
                             "out", "--", "sh", "-c",
                             "for i in $(seq 200); do echo m$i >/sys/kernel/tracing/trace_marker; "
                             "done; exit 4")
    assert manifest["board"]["arch"] == "aarch64" and manifest["program"]["exit_status"] == 4
    assert manifest["loss"]["status"] == "none"
    tracerec("verify", "out")
    lines = tracerec("events", "out", "-e", "print").stdout.splitlines()
    assert [line.split()[-1] for line in lines] == [f"m{i}" for i in range(1, 201)]
    arm64.wait_for_state(before)


@pytest.mark.parametrize("tool", ["perf", *(pytest.param(tool, marks=pytest.mark.slow)
                                            for tool in ("trace-cmd", "perfetto", "lttng"))])
def test_other_recorders_work_through_adb(tracerec, arm64, adb, tool):
    if tool in ("perfetto", "lttng"):
        arm64.provide(tool)
    before = arm64.state()
    manifest = tracerec.json("record", "--board", adb, "--tool", tool, "--duration", "0.3s",
                             *(() if tool == "perf" else ("--events", "sched")))
    assert manifest["tool"] == tool and manifest["events"] > 0
    arm64.wait_for_state(before)


def test_a_killed_host_leaves_the_board_as_it_was(tracerec, arm64, board):
    before = arm64.state()
    process = tracerec.start("record", "--board", board, "--events", "sched", "--duration", "0",
                             "--on-lost-link", "discard")
    wait_until(lambda: arm64.sh("grep -ls recording /tmp/tracerec-job-*/notes", check=False),
               "the recording")
    process.kill()
    process.communicate()
    arm64.wait_for_state(before)
