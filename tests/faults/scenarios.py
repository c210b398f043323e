"""What the sweep strikes. Each scenario prepares, runs one command under a fault, and judges."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

from support.journals import interrupt_boards
from support.program import ROOT, Tracerec

# A starved host needs more.
DEADLINE_S = int(os.environ.get("TRACEREC_TEST_DEADLINE_S", "150"))
SWITCHES = ["--events", "sched_switch,sched_wakeup"]
BRIEFLY = ["--duration", "300ms", "--link-timeout", "20s"]
# What a failure must name: the full disk, or the link.
CAUSES = {"fail": r"[Nn]o\s+space\s+left",
          "cut": r"link|connection|closed|reset|cannot connect|start SSH"}
# Far cheaper than asking for the board's state again and again.
AWAIT_JOBS = """for notes in /tmp/tracerec-job-*/notes; do
    read -r _ job <$notes; n=0
    while [ -d /proc/${job:-none}/fd ] && [ -e /proc/$job/fd/5 ] && [ $((n += 1)) -lt 100 ]; do
        sleep 0.2
    done
done"""


class Scenario:
    """One case. All that the host writes is in its folder."""

    board_names = ("qemu-arm64",)
    addons = ()

    def __init__(self, boards, folder):
        self.boards, self.folder = boards, Path(folder)
        self.tracerec = Tracerec(folder)
        self.tracerec.env.update(
            XDG_STATE_HOME=str(self.folder / "state"), XDG_CACHE_HOME=str(self.folder / "cache"),
            TMPDIR=str(self.folder / "tmp"))
        (self.folder / "tmp").mkdir()
        self.out = self.folder / "disk" / "out"
        self.out.parent.mkdir()
        self.said = ""
        for board in boards:
            self.run("board", "add", self.name_of(board), f"root@127.0.0.1:{board.port}", "--key",
                     board.key, "--ignore-host-key", "--tags", "swept", status=0)

    @staticmethod
    def name_of(board):
        return board.name.removeprefix("qemu-")

    def run(self, *args, status=None, env=None):
        try:
            done = self.tracerec(*args, status=status, env=env, timeout=DEADLINE_S)
        except subprocess.TimeoutExpired as late:
            raise AssertionError(f"{args[0]} did not end in time: {late.stderr}") from None
        self.said += f"$ {' '.join(map(str, args[:2]))}: {done.returncode}\n{done.stderr}"
        return done

    def prepare(self):
        pass

    def check_exit(self, done, fault):
        kind = fault.split("-")[0].replace("crash", "kill")
        if done.returncode and not (kind == "kill" and done.returncode == -signal.SIGKILL):
            assert done.returncode in (1, 3, 4), f"exit {done.returncode}"
            assert kind == "kill" or re.search(CAUSES[kind], done.stderr + done.stdout), (
                "the cause is not named")

    def await_boards(self, before, may_keep_data=False):
        """Returns whether a board keeps any."""
        deadline, keeps = time.monotonic() + DEADLINE_S / 2, False
        for board, state in zip(self.boards, before):
            while True:
                board.sh(AWAIT_JOBS, check=False)
                differences = set(board.state()) ^ set(state)
                data = {line for line in differences if may_keep_data and "/tracerec-job-" in line}
                if differences == data:
                    break
                assert time.monotonic() < deadline, f"the board differs: {differences - data}"
                time.sleep(1)
            keeps |= bool(data)
        return keeps

    def finish(self, before):
        """The board must restore itself unasked. Then a user does what the messages say."""
        keeps, said = self.await_boards(before, may_keep_data=True), self.said
        for board in self.boards:
            if list(self.folder.glob("state/tracerec/jobs/*.json")):
                assert self.run("recover", "-b", self.name_of(board)).returncode in (0, 4)
            if "board clean" in self.said:
                self.run("board", "clean", self.name_of(board), status=0)
        if keeps or self.said != said:
            self.await_boards(before)
        assert not list(self.folder.glob("state/tracerec/jobs/*.json")), "a journal is left"
        left = {*os.listdir(self.out.parent), *os.listdir(self.folder / "tmp")} - {"out"}
        assert not left, f"left on the host: {left}"

    def outcome(self):
        if not any(self.out.glob("*")):
            return "none"
        self.run("verify", self.out, status=0)
        status = json.loads((self.out / "manifest.json").read_text())["status"]
        return "recovered" if status == "recovered" else "complete"


class Record(Scenario):
    options = SWITCHES

    def strike(self, env):
        return self.run("record", "-b", "arm64", *self.options, *BRIEFLY, "-o", self.out, env=env)

    def judge(self, done, fault, before):
        self.check_exit(done, fault)
        assert done.returncode or self.out.exists(), "exit 0 without a recording"
        began = re.search(r"^record \.\.\.", done.stderr, re.M)
        self.finish(before)
        outcome = self.outcome()
        assert outcome != "none" or not began, "the data is lost"
        return outcome


def recording(*options, addons=()):
    return type("Recording", (Record,), {"options": options, "addons": addons})


class TwoBoards(Record):
    board_names = "qemu-arm64", "qemu-armhf"
    options = "-b", "armhf", *SWITCHES

    def outcome(self):
        outcome = super().outcome()
        traces = json.loads((self.out / "manifest.json").read_text())["traces"] if (
            outcome != "none") else []
        # The first board starts last, so it may fail with nothing recorded while the other records.
        excused = "record ..." not in self.said or re.search(r"in the phase 'setup'", self.said)
        assert excused or not any("failure" in trace for trace in traces), f"it has {traces}"
        return outcome

    def strike(self, env):
        done = super().strike(env)
        self.said += done.stdout
        return done


class Detach(Record):
    def strike(self, env):
        """The process that stays behind meets the fault, and `stop` reports it."""
        started = self.run("record", "-b", "arm64", *SWITCHES, "--detach", "-o", self.out, env=env)
        if started.returncode:
            return started
        self.run("mark", started.stdout.strip(), "here")
        stopped = self.run("stop", started.stdout.strip())
        stopped.stderr = f"record ...\n{stopped.stderr}"
        return stopped


class Recover(Record):
    def prepare(self):
        with self.tracerec.start("record", "-b", "arm64", *SWITCHES, "-d", "0", "-o",
                                 self.out) as host:
            assert any(line.startswith("record ") for line in host.stderr)
            self.interrupt(host)

    def interrupt(self, host):
        host.kill()
        self.boards[0].sh("until grep -qx restored /tmp/tracerec-job-*/notes; do sleep 0.1; done")

    def strike(self, env):
        done = self.run("recover", "-b", "arm64", env=env)
        done.stderr = f"record ...\n{done.stderr}"
        return done


class Clean(Recover):
    """The job was killed with its host, so its instance still traces."""

    def interrupt(self, host):
        host.send_signal(signal.SIGSTOP)
        self.boards[0].sh("""job=$(sed -n 's/^job //p' /tmp/tracerec-job-*/notes)
            kill -KILL $(sed -n 's/^PPid:.//p' /proc/$job/status) $job""")
        host.kill()

    def strike(self, env):
        return self.run("board", "clean", "arm64", env=env)

    def judge(self, done, fault, before):
        self.check_exit(done, fault)
        if done.returncode:
            self.run("board", "clean", "arm64", status=0)
        self.finish(before)
        return self.outcome()


class Join(Scenario):
    """The second of two boards is recovered, with all of its data on the host."""

    board_names = ()

    def prepare(self):
        # Nothing listens on it.
        self.port = socket.socket()
        self.port.bind(("127.0.0.1", 0))
        self.names = [f"{user}@127.0.0.1:{self.port.getsockname()[1]}" for user in "ab"]
        interrupt_boards(self.tracerec, self.names, self.out)
        self.run("recover", "-b", self.names[0], status=0)

    def strike(self, env):
        return self.run("recover", "-b", self.names[1], env=env)

    def judge(self, done, fault, before):
        with self.port:
            self.check_exit(done, fault)
            if done.returncode:
                self.run("recover", "-b", self.names[1], status=0)
        self.finish(before)
        assert json.loads((self.out / "manifest.json").read_text())["events"] == 2, "one is missing"
        return self.outcome()


class Index(Scenario):
    board_names = ()
    why = "why", ROOT / "tests" / "data" / "dat" / "sched-irq.dat", "--json"

    def prepare(self):
        self.expected = self.run(*self.why, status=0).stdout
        self.tracerec.env["TRACEREC_INDEX_CACHE_SIZE"] = "100M"

    def strike(self, env):
        return self.run(*self.why, env=env)

    def judge(self, done, fault, before):
        self.check_exit(done, fault)
        assert done.returncode or done.stdout == self.expected, "the answer differs"
        assert self.run(*self.why, status=0).stdout == self.expected, "the next answer differs"
        assert len(list(self.folder.glob("cache/tracerec/index/*"))) == 1, "the cache is not tidy"
        return "none" if done.returncode else "complete"


class LabRun(Scenario):
    def prepare(self):
        (self.folder / "plan.json").write_text(json.dumps({
            "boards": ["arm64"], "retry_delay": "100ms", "budgets": ["no loss"],
            "jobs": [{"name": "idle", "events": ["sched_switch"], "duration": "300ms"}]}))
        self.command = "lab", "run", "plan.json", "-o", self.out, "--run", "night"

    def strike(self, env):
        return self.run(*self.command, env=env)

    def judge(self, done, fault, before):
        self.check_exit(done, fault)
        self.await_boards(before, may_keep_data=True)
        if done.returncode:
            self.run(*self.command, status=0)
        run = self.out / "night"
        self.run("verify", run / "jobs" / "arm64" / "idle" / "1", status=0)
        assert json.loads((run / "summary.json").read_text())["status"] == "pass"
        for name in "index.html", "junit.xml", "summary.md":
            assert (run / name).stat().st_size, f"{name} is empty"
        self.await_boards(before)
        return "recovered" if done.returncode else "complete"


SCENARIOS = {
    "tracefs": Record,
    "trace-cmd": recording("--tool", "trace-cmd", *SWITCHES),
    "lttng": recording("--tool", "lttng", *SWITCHES, addons=["lttng"]),
    "perfetto": recording("--tool", "perfetto", *SWITCHES, addons=["perfetto"]),
    "perf": recording("--frequency", "199"),
    "together": recording(*SWITCHES, "--frequency", "199", "--kernel-log"),
    "probes": recording("--probe", "vfs_read"),
    "detach": Detach,
    "two-boards": TwoBoards,
    "recover": Recover,
    "join": Join,
    "clean": Clean,
    "index": Index,
    "lab": LabRun,
}
