"""A terminal that is closed never costs a recording."""

import fcntl
import json
import os
import select
import signal
import subprocess
import termios

import pytest

from support import rpc
from support.boards import wait_until
from support.recording import count_events, recording

ENDLESS = "--events", "sched_switch", "--duration", "0", "-o", "kept"


class Window:
    """A program on a pseudo-terminal that can be closed. With leader=False it gets no SIGHUP."""

    def __init__(self, tracerec, *args, leader=True, **streams):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            if leader:
                fcntl.ioctl(2, termios.TIOCSCTTY, 0)

        self.fd, peer = os.openpty()
        self.seen = ""
        self.process = tracerec.start(
            *args, preexec_fn=prepare, **{"stdin": peer, "stdout": peer, "stderr": peer, **streams})
        os.close(peer)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.fd], [], [], 240)[0], f"no {text!r} in {self.seen!r}"
            self.seen += os.read(self.fd, 65536).decode(errors="replace")

    def type(self, text):
        os.write(self.fd, text.encode())

    def close(self):
        os.close(self.fd)

    def close_insistently(self):
        """A shell passes the hangup on too. Gives the exit status."""
        self.close()
        wait_until(lambda: self.process.send_signal(signal.SIGHUP) or
                   self.process.poll() is not None, "the end", timeout=300)
        return self.process.returncode


def assert_kept(tracerec, folder, status="stopped"):
    manifest = json.loads((tracerec.cwd / folder / "manifest.json").read_text())
    tracerec("verify", folder)
    assert manifest["status"] == status
    assert count_events({"folder": str(tracerec.cwd / folder)})["sched_switch"]


@pytest.mark.parametrize("before", ["nothing", "ctrl-c"])
def test_record_stops_and_keeps_its_trace(tracerec, armhf, before):
    state = armhf.state()
    with Window(tracerec, "record", "-b", armhf.name, "--verbose", *ENDLESS) as window:
        window.expect("record ...")
        if before == "ctrl-c":
            window.type("\x03")
            window.expect("stopping")
        assert window.close_insistently() == 0
    assert_kept(tracerec, "kept")
    armhf.wait_for_state(state)


def test_the_reader_of_a_pipe_goes_with_the_terminal(tracerec, armhf):
    with Window(tracerec, "record", "-b", armhf.name, *ENDLESS, stdout=subprocess.PIPE) as window:
        window.expect("record ...")
        window.process.stdout.close()
        window.close()
        assert window.process.wait(300) == 0
    assert_kept(tracerec, "kept")


def test_a_disowned_recording_runs_to_its_end(tracerec, armhf):
    with Window(tracerec, "record", "-b", armhf.name, "-e", "sched_switch", "-d", "1s", "-o",
                "kept", leader=False) as window:
        window.expect("setup ...")
        window.close()
        assert window.process.wait(300) == 0
    assert_kept(tracerec, "kept", "complete")


def test_serve_keeps_its_jobs_traces(tracerec, armhf):
    with Window(tracerec, "serve", "--stdio") as window:
        window.type(json.dumps(rpc.request(1, "record.plan", board=armhf.name, duration=0,
                                           events=["sched_switch"], output="kept")) + "\n")
        window.expect('"expires_in_ms"')
        plan = window.seen.rpartition('"plan":"')[2].partition('"')[0]
        window.type(json.dumps(rpc.request(2, "record.start", plan=plan)) + "\n")
        window.expect('"kind":"phase","text":"record"')
        assert window.close_insistently() == 0
    assert_kept(tracerec, "kept")


def test_mcp_keeps_the_trace_that_an_agent_waits_for(tracerec, armhf):
    with Window(tracerec, "mcp", "--allow-board", armhf.name, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE) as window:
        arguments = {"board": armhf.name, "events": ["sched_switch"], "duration": "0",
                     "wait": "50s", "output": "recordings/kept"}
        for message in (rpc.request(0, "initialize", protocolVersion="2025-11-25", capabilities={}),
                        rpc.request(1, "tools/call", name="record_start", arguments=arguments,
                                    _meta={"progressToken": 1})):
            print(json.dumps(message), file=window.process.stdin, flush=True)
        assert any('"message":"record"' in line for line in window.process.stdout)
        assert window.close_insistently() == 0
    assert_kept(tracerec, "recordings/kept")


def test_a_lab_run_goes_on_to_its_end(tracerec, armhf):
    (tracerec.cwd / "plan.json").write_text(json.dumps({
        "boards": [armhf.name], "repetitions": 2, "reports": "none",
        "jobs": [{"name": "job", "events": "sched_switch", "workload": "touch /tmp/hangup"}]}))
    with Window(tracerec, "lab", "run", "plan.json", "-o", "out") as window:
        wait_until(lambda: armhf.run("rm /tmp/hangup").returncode == 0, "the first recording")
        assert window.close_insistently() == 0
    armhf.sh("rm /tmp/hangup")
    folders = {path.parent.resolve() for path in tracerec.cwd.glob("out/**/manifest.json")}
    assert len(folders) == 2
    for folder in folders:
        assert_kept(tracerec, folder, "complete")


def test_recover_can_be_run_again(tracerec, armhf):
    state = armhf.state()
    with recording(tracerec, "-b", armhf.name, *ENDLESS):
        pass
    with Window(tracerec, "recover", "-b", armhf.name) as window:
        window.expect("copy ...")
        assert window.close_insistently() in (0, 130)
    tracerec("recover", "-b", armhf.name)
    assert_kept(tracerec, "kept", "recovered")
    armhf.wait_for_state(state)
