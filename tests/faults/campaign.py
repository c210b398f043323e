#!/usr/bin/python3
"""Strikes recordings with faults, in each phase and for each recorder, and judges the outcome.

It prints a line for each case and a table at the end, and exits with 1 if a case failed.
"""

import argparse
import collections
import contextlib
import itertools
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from boards.machine import booted  # noqa: E402
from faults.faults import FAULTS, SCRATCH, NothingToHit  # noqa: E402
from faults.proxy import Proxy  # noqa: E402
from support.boards import hold_board  # noqa: E402
from support.program import Tracerec  # noqa: E402

PHASES = ["connect", "check", "setup", "record", "stop", "copy", "clean"]
TOOLS = {
    "tracefs": ["-e", "sched_switch,sched_wakeup", "--buffer-size", "1M"],
    "trace-cmd": ["-e", "sched_switch,sched_wakeup"],
    "lttng": ["-e", "sched_switch,sched_wakeup"],
    "perfetto": ["-e", "sched_switch,sched_wakeup"],
    "perf": ["--frequency", "199"],
}
ADDONS = {"lttng", "perfetto"}
# Busy enough that tracefs drains while it records, and that a copy takes several pieces.
WORKLOAD = "hackbench --pipe --fds 2 --loops 1000000000".split()
# For each board, the recorders that it lacks and the faults that cannot be made there.
BOARDS = {
    "qemu-arm64": (),
    "yocto": ("perfetto", "others-use-perfetto"),
    "buildroot": ("perfetto", "others-use-perfetto", "others-use-ftrace"),
    "toybox": ("lttng", "others-use-lttng", "no-sha256sum"),
}


@contextlib.contextmanager
def busy_host(processes):
    with contextlib.ExitStack() as stack:
        for _ in range(processes):
            spinner = stack.enter_context(subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "sh", "-c", "while :; do :; done"]))
            stack.callback(spinner.kill)
        yield


@contextlib.contextmanager
def small_disk(folder):
    """A real 32 MiB file system on folder. Gives the process whose namespace has it."""
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c",
                           'mount -t tmpfs -o size=32m disk "$0" && echo && read -r _', folder],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "cannot mount a tmpfs in a user namespace"
        yield holder.pid


class Case:
    """One recording, struck by one fault."""

    def __init__(self, lab, tool, phase, name, delay, folder):
        self.lab, self.board, self.tool, self.phase, self.delay = lab, lab.board, tool, phase, delay
        self.fault = FAULTS[name]
        self.deadline = 20 * lab.link_timeout + self.fault.grace
        self.tracerec = Tracerec(folder)
        self.state = Path(folder) / "state"
        self.out = Path(folder) / "disk" / "out"
        self.disk = self.out.parent
        self.disk.mkdir()
        self.prefix, self.said, self.before, self.hit = [], "", None, True
        self.last = None  # the board's state, when last seen
        self.entered = {}  # when each phase began

    def command(self, *args):
        login = [f"root@127.0.0.1:{self.proxy.port}", "--key", self.board.key, "--accept-host-key",
                 "--scratch", SCRATCH, "--connect-timeout", str(self.lab.link_timeout)]
        words = itertools.chain(*(login if arg == "BOARD" else [arg] for arg in args))
        return subprocess.Popen(
            [*self.prefix, self.tracerec.program, *map(str, words)], errors="replace",
            env={**self.tracerec.env, "XDG_STATE_HOME": str(self.state)}, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)

    def run(self, *args):
        with self.command(*args) as process:
            out, err = process.communicate(timeout=self.deadline)
        return process.returncode, out + err

    def after_reboot(self):
        self.lab.forget()
        self.before = self.lab.prepare(None)

    def listen(self, reached):
        for line in self.process.stderr:
            self.said += line
            if re.fullmatch(r"\w+ \.\.\.\n", line):
                self.entered[line.split()[0]] = time.monotonic()
            if self.phase in self.entered:
                reached.set()
        reached.set()

    def strike(self, undo):
        """Holds the host program still meanwhile, so that the fault falls in the right phase."""
        time.sleep(self.delay)
        if self.process.poll() is not None:
            raise NothingToHit
        self.process.send_signal(signal.SIGSTOP)
        self.phase = [*self.entered][-1]
        try:
            undo.enter_context(self.fault.inject(self))
        finally:
            self.process.send_signal(signal.SIGCONT)

    def record(self, undo):
        if not self.fault.phased:
            undo.enter_context(self.fault.inject(self))
        self.entered["connect"] = time.monotonic()
        self.process = self.command(
            "record", "-b", "BOARD", "--tool", self.tool, *TOOLS[self.tool], "-o", self.out,
            "--link-timeout", self.lab.link_timeout, "-d", "1s", "--", *WORKLOAD,
            "--groups", self.lab.groups)
        reached = self.proxy.connected if self.phase == "connect" else threading.Event()
        listener = threading.Thread(target=self.listen, args=[reached])
        listener.start()
        try:
            if self.fault.phased:
                assert reached.wait(self.deadline), "it never reached the phase"
                self.strike(undo)
        except NothingToHit:
            self.hit = False
        finally:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(self.deadline)
            late = self.process.poll() is None
            self.process.kill()
            listener.join()
            self.process.communicate()
        assert not late, "it missed its deadline"

    def check_recording(self, status):
        manifest = json.loads((self.disk / "out" / "manifest.json").read_text())
        assert self.run("verify", self.out)[0] == 0, "the recording does not verify"
        assert manifest["status"] == status, f"its status is {manifest['status']}"
        # One that is cut off as it begins may hold nothing yet.
        assert manifest["events"] > 0 or "stop" not in self.entered, "it is empty"

    def restored(self):
        """Without the kept data, and the idle login shell that ends only with its connection."""
        self.last = state = self.board.state()
        if state == self.before:
            return state
        logins = self.board.inspect("""for server in $(pidof dropbear); do
            grep -ls "^PPid:.$server$" /proc/[0-9]*/status; done""", check=False)
        spared = [f"process {pid} sh" for pid in re.findall(r"\d+", logins)]
        return [line for line in state if "/tracerec-job-" not in line and line not in spared]

    def judge(self):
        status = self.process.returncode
        published = (self.disk / "out").exists()
        assert status in self.fault.statuses, f"exit {status}"
        error = re.split(r"^tracerec: (?!warning)", self.said, flags=re.M)[-1]
        assert status <= 0 or re.search(self.fault.cause, error), "the cause is not named"
        assert published == (status == 0) or status == -9, f"exit {status}, published: {published}"
        if published:
            self.check_recording("complete")

        # With no help from the host, and before a stalled link is ever closed.
        deadline = time.monotonic() + self.deadline / 2
        while self.fault.phased and (now := self.restored()) != self.before:
            assert time.monotonic() < deadline, f"the board differs: {set(now) ^ set(self.before)}"
            time.sleep(0.5)
        self.proxy.cut()

        outcome = "complete" if published else "none"
        journals = list(self.state.glob("tracerec/jobs/*.json"))
        if journals:
            code, said = self.run("recover", "-b", "BOARD")
            self.said += said
            if not published and (self.disk / "out").exists():
                self.check_recording("recovered")
                outcome = "recovered"
            assert code == (4 if outcome == "none" else 0), f"recover exits with {code}"
        began = "\nrecord " in self.said
        assert outcome != "none" or not (began and self.fault.keeps_data), "the data is lost"
        if "board clean" in self.said:
            self.said += self.run("board", "clean", "BOARD")[1]
        assert self.board.inspect(f"ls -A {SCRATCH}") == "", "files are left in the scratch folder"
        left = [name for name in os.listdir(self.disk)
                if ".unreadable-" not in name or name not in self.said]
        assert left in ([], ["out"]), "files are left on the host"
        if self.last != self.before or journals:
            self.board.wait_for_state(self.before, self.deadline / 2)
        return outcome

    def play(self, name):
        self.before = self.lab.prepare(self.tool)
        with contextlib.ExitStack() as world:
            self.proxy = world.enter_context(contextlib.closing(Proxy(self.board.port)))
            if name == "host-disk-full":
                holder = world.enter_context(small_disk(self.disk))
                self.prefix = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", str(holder)]
                self.disk = Path(f"/proc/{holder}/root{self.disk}")
            with contextlib.ExitStack() as undo:
                self.record(undo)
            outcome = self.judge()
            return outcome if self.hit else "missed"

    def lengths(self):
        times = [*self.entered.values()]
        return {phase: end - start for phase, start, end in zip(self.entered, times, times[1:])}


class Lab:
    """The board, made ready for each case."""

    def __init__(self, board, link_timeout, groups=1):
        self.board, self.link_timeout, self.groups = board, link_timeout, groups
        self.lengths = {}
        self.forget()

    def forget(self):
        self.ready = set()
        self.state = None

    def prepare(self, tool):
        if not self.ready:
            self.board.inspect(f"mkdir -p {SCRATCH}; grep -q ' {SCRATCH} ' /proc/mounts || "
                               f"mount -t tmpfs -o size=200m scratch {SCRATCH}")
        if tool in ADDONS - self.ready:
            self.board.provide(tool)
        if tool not in self.ready:
            self.state = self.board.state()
        self.ready.add(tool)
        return self.state

    def rehearse(self, tool):
        """Learns how long each phase takes, from a recording with a harmless fault."""
        self.play(tool, "all", "chatty-login")
        self.lengths[tool] = self.case.lengths()

    def play(self, tool, phase, name, share=0.0):
        """Strikes when a share of the phase has passed, and raises if the case fails.

        Returns "complete", "recovered", "none" or "missed".
        """
        if share and tool not in self.lengths:
            self.rehearse(tool)
        delay = share and share * self.lengths[tool].get(phase, 0)
        with tempfile.TemporaryDirectory(prefix="fault-") as folder:
            self.case = case = Case(self, tool, phase, name, delay, folder)
            try:
                return case.play(name)
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                self.board.reboot()
                self.forget()
                raise AssertionError(f"{error}\n{case.said}") from error


def all_cases(seed, board):
    """(recorder, phase, fault, share of the phase), shuffled."""
    chance = random.Random(seed)
    cases = [(tool, phase, name, chance.uniform(0, 0.8))
             for tool in TOOLS for name, fault in FAULTS.items()
             for phase in (PHASES if fault.phased else ["all"])
             if not (name.startswith("recorder-") and phase == "connect")]
    chance.shuffle(cases)
    return [case for case in cases if set(case).isdisjoint(BOARDS[board])]


def print_table(results):
    columns = ["complete", "recovered", "none", "FAILED", "missed"]
    print("\n| Fault | " + " | ".join(columns) + " |\n|" + " --- |" * (len(columns) + 1))
    for name in [*FAULTS, None]:
        counts = collections.Counter(outcome for fault, outcome in results if name in (fault, None))
        print(f"| {name or 'all'} | " + " | ".join(str(counts[c]) for c in columns) + " |")


def read_logs(paths):
    """(fault, outcome) of each case in the output of earlier runs; of repeats, the last."""
    text = "".join(path.read_text() for path in paths)
    lines = re.findall(r"^(\S+ \w+ (\S+)) \d+s (?:\(fell in \w+\) )?(\w+)", text, re.M)
    return list({case: (fault, outcome) for case, fault, outcome in lines}.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, help="the first so many of the shuffled cases")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many")
    parser.add_argument("--only", default="", help="a regular expression for 'TOOL PHASE FAULT'")
    parser.add_argument("--shard", default="1/1", help="K/N: every Nth case, for N runs at once")
    parser.add_argument("--link-timeout", type=int, default=4, help="seconds; more on a busy host")
    parser.add_argument("--board", choices=BOARDS, default="qemu-arm64")
    parser.add_argument("--load", type=int, default=0, metavar="N",
                        help="N busy processes on the host, and N more groups of hackbench")
    parser.add_argument("--table", type=Path, nargs="+", metavar="LOG",
                        help="only print one table for the output of several runs")
    options = parser.parse_args()
    if options.table:
        return print_table(read_logs(options.table))
    shard, shards = map(int, options.shard.split("/"))
    cases = [case for case in all_cases(options.seed, options.board)[options.skip:options.count]
             if re.search(options.only, " ".join(case[:3]))][shard - 1::shards]

    results = []
    with tempfile.TemporaryDirectory() as state, contextlib.ExitStack() as stack:
        os.environ["XDG_STATE_HOME"] = state
        os.environ.pop("TRACEREC_TEST_KEEP", None)
        board = stack.enter_context(
            contextlib.contextmanager(hold_board)(options.board, state)
            if options.board == "qemu-arm64" else booted(options.board))
        stack.enter_context(busy_host(options.load))
        lab = Lab(board, options.link_timeout, groups=1 + options.load)
        for case in cases:
            start, detail = time.monotonic(), ""
            try:
                outcome = lab.play(*case)
            except AssertionError as error:
                outcome, detail = "FAILED", f": {error}".replace("\n", "\n    ")
            results.append((case[2], outcome))
            fell = "" if lab.case.phase == case[1] else f" (fell in {lab.case.phase})"
            print(*case[:3], f"{time.monotonic() - start:.0f}s{fell} {outcome}{detail}",
                  flush=True)
    print_table(results)
    return int(any(outcome == "FAILED" for _, outcome in results))


if __name__ == "__main__":
    sys.exit(main())
