#!/usr/bin/python3
"""Fails every step of each scenario in turn: each message to the board, and each write, rename and
sync of the host.

It prints a line for each case and a table at the end, and exits with 1 if a case failed.
"""

import argparse
import collections
import contextlib
import functools
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import typing
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from faults.scenarios import SCENARIOS  # noqa: E402
from support.boards import hold_board  # noqa: E402
from support.program import BUILD, ROOT  # noqa: E402

LINK_FAULTS = "cut-before", "cut-after", "kill"
FILE_FAULTS = "fail-once", "fail-always", "crash"
OUTCOMES = "complete", "recovered", "none", "FAILED", "missed"
# Of a step that is repeated, such as a reading of the clock.
MOST_ROUNDS = 8
# Copying all symbols would take most of the time of perf's and trace-cmd's cases. These are still
# several pieces.
THIN_SYMBOLS = """grep -q ' /proc/kallsyms ' /proc/mounts || {
    awk 'NR % 10 == 1 || / (_[se]?text|vfs_read)$/' /proc/kallsyms >/few-symbols &&
    mount -o bind /few-symbols /proc/kallsyms; }"""
NUMBER, TEMPORARY = "[0-9a-f]+", "[A-Z0-9]{6}"


@functools.lru_cache(maxsize=None)
def preloaded():
    library = BUILD / f"steps-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-D_GNU_SOURCE", Path(__file__).with_name("steps.c"), "-o", library, "-lssh"],
                   check=True)
    return library


class Step(typing.NamedTuple):
    """So many of the steps that are like a pattern. Threads and timing shuffle the others."""

    like: str = "^"
    number: int = 0

    def __str__(self):
        text = self.like.replace(NUMBER, "N").replace(TEMPORARY, "XXXXXX").strip("^$*")
        return f"{' '.join(text.split())} #{self.number}"

    def count_later(self, lines):
        """The steps of a run that came after this one; None if the run never got there."""
        found = [at for at, line in enumerate(lines) if re.match(self.like, line)]
        return len(lines) - 1 - found[self.number - 1] if len(found) >= self.number else None


def pattern_of(line):
    """Without what differs from run to run: ids, numbers and the names of temporary files."""
    text = re.split(r"</dev/null|tr_answer", line.rstrip())[0]
    varying = r"((?<=[-.])[A-Z0-9]{6}(?=$| \(deleted))|([0-9a-f]{6,}|\b\d+\b)|[^\w /#;:'-]"
    like = re.sub(varying, lambda found: TEMPORARY if found[1] else NUMBER if found[2] else ".",
                  text)
    return f"^{like}" if line.startswith("message") else f"^{like} *$"


def steps_of(lines):
    return [Step(like, sum(bool(re.match(like, line)) for line in lines[:at + 1]))
            for at, like in enumerate(map(pattern_of, lines))]


def distinct(steps):
    """Without the steps whose failure takes the same way as that of another."""
    alike = collections.Counter(step.like for step in steps)
    calls = [str(step).split()[0] for step in steps]

    def is_covered(at, step):
        rounds = alike[step.like]
        spread = {1 + (rounds - 1) * n // (MOST_ROUNDS - 1) for n in range(MOST_ROUNDS)}
        # A temporary file fails as a whole, in its rename at the latest. A deleted one has none.
        return (re.search(r"(tracerec-|events/N.)XXXXXX(?! .deleted)", str(step))
                or calls[max(at - 1, 0):at + 2] == ["sync"] * 3
                or rounds > MOST_ROUNDS and step.number not in spread)

    return [step for at, step in enumerate(steps) if not is_covered(at, step)]


def environment(fault, step, log):
    """What makes a command meet the fault. Only the files beside and below the log count."""
    log.touch()
    return {"LD_PRELOAD": str(preloaded()), "SWEEP_FAULT": fault, "SWEEP_LIKE": step.like,
            "SWEEP_AT": str(step.number), "SWEEP_LOG": str(log), "SWEEP_FOLDER": str(log.parent),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


class Sweep:
    def __init__(self, get_board, thin_symbols=False):
        self.get_board, self.thin_symbols = get_board, thin_symbols
        self.ended_there = {}  # the outcome of a failure that no other step followed
        self.forget()

    def forget(self):
        self.addons, self.states = set(), {}

    def run(self, name, fault, step):
        """The outcome, and the log's lines. Raises if the case fails."""
        kind = SCENARIOS[name]
        boards = [self.get_board(name) for name in kind.board_names]
        for addon in set(kind.addons) - self.addons:
            boards[0].provide(addon)
            self.addons, self.states = {*self.addons, addon}, {}
        for board in boards:
            if board not in self.states:
                if self.thin_symbols and board is boards[0]:
                    board.sh(THIN_SYMBOLS)
                self.states[board] = board.state()
        before = [self.states[board] for board in boards]
        with tempfile.TemporaryDirectory(prefix="sweep-") as folder:
            log = Path(folder) / "steps"
            case = kind(boards, folder)
            try:
                case.prepare()
                done = case.strike(environment(fault, step, log))
                assert step.number or done.returncode == 0, "it fails without a fault"
                return case.judge(done, fault, before), log.read_text().splitlines()
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                for board, state in zip(boards, before):
                    if board.state() != state:
                        board.reboot()
                        self.forget()
                raise AssertionError(f"{error}\n{case.said}") from error

    def play(self, name, fault, step):
        """The outcome. Raises if the case fails."""
        if fault.startswith("fail") and (name, step) in self.ended_there:
            return self.ended_there[name, step]
        outcome, lines = self.run(name, fault, step)
        later = step.count_later(lines)
        if fault.startswith("fail") and later == 0:
            self.ended_there[name, step] = outcome
        return "missed" if later is None else outcome

    def cases(self, name, every=False):
        """(fault, step) for the steps that a run without a fault takes."""
        lines = self.run(name, "none", Step())[1]
        found = [(faults, steps_of([line for line in lines if line.startswith("message") == link]))
                 for faults, link in ((LINK_FAULTS, True), (FILE_FAULTS, False))]
        # A kill leaves the same behind until a file gets its name.
        return [(fault, step) for faults, steps in found
                for step in (steps if every else distinct(steps)) for fault in faults
                if every or fault != "crash" or str(step).startswith("rename")]


def print_table(results):
    """results has the outcome of each (scenario, case)."""
    print("\n| Scenario | Cases |", " | ".join(OUTCOMES), "|\n|" + " --- |" * (len(OUTCOMES) + 2))
    for name in [*dict.fromkeys(name for name, _ in results), None]:
        counts = collections.Counter(
            outcome for (of, _), outcome in results.items() if name in (of, None))
        print(f"| {name or 'all'} | {counts.total()} |",
              " | ".join(str(counts[outcome]) for outcome in OUTCOMES), "|")


def read_logs(paths):
    text = "".join(path.read_text() for path in paths)
    return {(name, case): outcome
            for name, case, outcome in re.findall(r"^(\S+) (.* #\d+): (\w+) in \d+s", text, re.M)}


def choose(sweep, name, options, results):
    """The cases to run, with their titles."""
    cases = {f"{fault} {step}": (fault, step) for fault, step in sweep.cases(name, options.every)}
    print(f"{name} has {len(cases)} cases", flush=True)
    shard, shards = map(int, options.shard.split("/"))
    titles = [title for title, (_, step) in cases.items()
              if re.search(options.only, title) and results.get((name, title), "FAILED") == "FAILED"
              and zlib.crc32(str(step).encode()) % shards == shard - 1]
    if options.count is not None:
        titles = random.Random(options.seed).sample(titles, min(options.count, len(titles)))
    return {title: cases[title] for title in titles}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--every", action="store_true", help="also the steps that repeat others")
    parser.add_argument("--only", default="", help="a regular expression for 'FAULT STEP'")
    parser.add_argument("--count", type=int, help="so many cases of each scenario, by chance")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shard", default="1/1", help="K/N: a share, for N runs at once")
    parser.add_argument("--after", type=Path, nargs="+", default=[], metavar="LOG",
                        help="leave out what has passed in the output of earlier runs")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no scenario {unknown.pop()}")

    results = read_logs(options.after)
    with tempfile.TemporaryDirectory() as state, contextlib.ExitStack() as stack:
        if os.environ.get("TRACEREC_TEST_KEEP") == "1":
            state = str(ROOT / "build" / "state" / "main")
        os.environ["XDG_STATE_HOME"] = state
        held = contextlib.contextmanager(hold_board)
        sweep = Sweep(functools.cache(lambda name: stack.enter_context(held(name, state))),
                      thin_symbols=os.environ.get("TRACEREC_TEST_KEEP") != "1")
        for name in options.scenarios or SCENARIOS:
            for title, case in choose(sweep, name, options, results).items():
                start, detail = time.monotonic(), ""
                try:
                    outcome = sweep.play(name, *case)
                except AssertionError as error:
                    outcome, detail = "FAILED", f": {error}".replace("\n", "\n    ")
                results[name, title] = outcome
                print(f"{name} {title}: {outcome} in {time.monotonic() - start:.0f}s{detail}",
                      flush=True)
    print_table(results)
    return int("FAILED" in results.values())


if __name__ == "__main__":
    sys.exit(main())
