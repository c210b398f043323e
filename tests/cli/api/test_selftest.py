"""`tracerec board selftest`, on sound boards and on boards that have been broken for it."""

import contextlib
import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from support import rpc
from support.password_login import password_login
from support.program import validate
from support.recording import visible

services = rpc.services
TRACEFS = ["events", "duration", "filter", "program", "pid", "functions", "graph", "stacks",
           "markers", "draining", "spike", "wakeup_spike", "stop", "probe"]
OTHERS = ["trace_cmd", "lttng_kernel", "lttng_user", "perfetto", "perf_samples", "perf_off_cpu"]


@pytest.fixture
def user(tracerec, tmp_path_factory):
    """tracerec with a temporary folder of its own. It must leave that empty, and no journal."""
    folder = tmp_path_factory.mktemp("tmp")
    tracerec.env["TMPDIR"] = str(folder)
    jobs = Path(tracerec.env["XDG_STATE_HOME"], "tracerec/jobs")
    before = set(jobs.glob("*"))
    yield tracerec
    assert list(folder.iterdir()) == [] and set(jobs.glob("*")) == before


@contextlib.contextmanager
def replaced(board, program, script):
    """Puts shell text in the place of a program, which it can still run as `real`."""
    path = board.sh(f"which {program}")
    board.sh(f"mkdir /run/real && cp -L {path} /run/real/ && mv {path} /run/real/original")
    try:
        board.sh(f"cat >{path} && chmod 755 {path}",
                 input=f'#!/bin/sh\nreal() {{ /run/real/{program} "$@"; }}\n{script}\n')
        yield
    finally:
        board.sh(f"mv /run/real/original {path} && rm -r /run/real")


def statuses(result):
    return {check["name"]: check["status"] for check in result["checks"]}


def interrupt_after(user, board, check):
    """Gives the lines up to a check's, and the error that Ctrl-C then causes."""
    with user.start("board", "selftest", board.name, "-o", "report.txt") as process:
        try:
            lines = ""
            while not re.search(f"^{check} ", lines, re.M):
                lines += process.stdout.readline() or pytest.fail(lines + process.stderr.read())
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=300)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    return lines, errors


def test_a_busybox_board_has_every_feature_and_no_other_recorder(user, armhf):
    before = armhf.state()
    done = user("board", "selftest", armhf.name, timeout=1800)
    assert re.findall(r"^(\w+) +works$", done.stdout, re.M) == TRACEFS
    assert re.findall(r"^(\w+) +not available: .+\n +remedy: ", done.stdout, re.M) == [
        "timerlat", *OTHERS]
    assert armhf.state() == before

    [name] = visible(user.cwd)
    text = (user.cwd / name).read_text()
    head, results, probe, log = re.split(r"^== \w+\n", text, flags=re.M)
    assert done.stdout.endswith(f"{name}\n") and done.stdout.startswith(results)
    assert head.startswith(user("--version").stdout.strip())
    assert validate(json.loads(probe), "probe")["board"]["arch"] == "armv7l"
    assert "login with the key: accepted" in log and "check draining: works" in log


def test_every_recorder_works_on_the_board_that_has_them(user, arm64):
    arm64.provide("lttng")
    arm64.provide("perfetto")
    result = user.json("board", "selftest", arm64.name, "-o", "report.txt", timeout=1800)
    assert statuses(result) == {**dict.fromkeys(TRACEFS + OTHERS, "works"),
                                "timerlat": "unavailable"}
    assert result["file"] == str(user.cwd / "report.txt") and visible(user.cwd) == ["report.txt"]
    assert user.json("board", "clean", arm64.name, "--dry-run")["items"] == []


def test_a_failure_does_not_stop_the_rest_and_a_busy_board_is_none(user, armhf):
    """This dd does too little for the workload, which only reading the trace can show."""
    lazy = 'case $* in *if=/dev/zero*) exit 0 ;; esac; real "$@"'
    switches = "/sys/kernel/tracing/events/sched/sched_switch/enable"
    armhf.sh(f"echo 1 >{switches}")
    try:
        with replaced(armhf, "dd", lazy):
            result = user.json("board", "selftest", armhf.name, status=4, timeout=1800)
        assert armhf.sh(f"cat {switches}") == "1"
    finally:
        armhf.sh(f"echo 0 >{switches}; echo >/sys/kernel/tracing/trace")
    checks = {check["name"]: check for check in result["checks"]}
    assert [name for name in checks if checks[name]["status"] == "failed"] == ["functions", "probe"]
    assert "calls of vfs_read" in checks["functions"]["error"]["message"]
    assert (checks["graph"]["status"], checks["graph"]["error"]["code"]) == ("unavailable", "busy")
    assert (checks["stop"]["status"], result["failed"]) == ("works", 2)


@pytest.mark.parametrize("program, script", [
    ("sha256sum", 'real "$@" | sed "s/^[0-9]/a/; t; s/^./0/"'),
    ("dd", 'case $* in *trace_pipe_raw*) real "$@" >/dev/null ;; *) real "$@" ;; esac')],
    ids=["sha256sum", "dd"])
def test_a_program_that_lies_fails_and_ctrl_c_leaves_nothing(user, armhf, program, script):
    before = armhf.state()
    with replaced(armhf, program, script):
        lines, errors = interrupt_after(user, armhf, "events")
    assert re.match(r"events +failed: ", lines) and "recover" not in lines
    assert armhf.state() == before and visible(user.cwd) == ["report.txt"]
    text = (user.cwd / "report.txt").read_text()
    assert "report.txt" in errors and lines in text and re.search(r"^stop +not run$", text, re.M)


def test_what_stays_on_the_board_fails_the_check(user, armhf):
    idle = 'case $* in *-rf*/tracerec-job-????????????) ;; *) real "$@" ;; esac'
    with replaced(armhf, "rm", idle):
        lines, _ = interrupt_after(user, armhf, "events")
    user("board", "clean", armhf.name)
    assert re.match(r"events +failed: left on the board: /tmp/tracerec-job-", lines)


@rpc.under("plain")
def test_a_service_has_it_and_keeps_secrets_out_of_the_file(services, armhf, tmp_path):
    """The account cannot trace, and the board's name for itself is the password."""
    password, hostname = 'Zq9"7w', armhf.sh("hostname")
    services.tracerec.env["TRACEREC_PASSWORD"] = password
    armhf.sh(f"hostname '{password}'")
    try:
        with password_login(armhf, password) as port:
            result = services.stdio().call("board.selftest", board=f"vera@127.0.0.1:{port}",
                                           accept_host_key=True, ssh_config="none")
    finally:
        armhf.sh(f"hostname '{hostname}'")
    assert set(statuses(result).values()) == {"unavailable"}
    text = Path(result["file"]).read_text()
    assert "login with a password: accepted" in text and '"hostname": "[secret]"' in text
    assert "Zq9" not in text


def test_a_board_out_of_reach_gives_a_file_and_a_mistake_does_not(user):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        command = "board", "selftest", f"127.0.0.1:{holder.getsockname()[1]}", "-o"
        assert "report.txt" in user(*command, "report.txt", status=3).stderr
        text = (user.cwd / "report.txt").read_text()
        assert "Connection refused" in text

        os.symlink("nowhere", user.cwd / "link")
        for taken in "report.txt", "link", ".":
            assert "exists already" in user(*command, taken, status=2).stderr
        assert "cannot write" in user(*command, "absent/report.txt", status=1).stderr
    user("board", "selftest", "root:hunter2@127.0.0.1", status=2)
    assert (user.cwd / "report.txt").read_text() == text
    assert visible(user.cwd) == ["link", "report.txt"]
