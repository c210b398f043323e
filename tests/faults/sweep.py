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
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from faults.scenarios import SCENARIOS  # noqa: E402
from support.boards import hold_board  # noqa: E402
from support.program import BUILD  # noqa: E402

LINK_FAULTS = "cut-before", "cut-after", "kill"
FILE_FAULTS = "fail-once", "fail-always"
OUTCOMES = "complete", "recovered", "none", "FAILED", "missed"


@functools.lru_cache(maxsize=None)
def preloaded():
    library = BUILD / f"steps-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror",
                    "-D_GNU_SOURCE", Path(__file__).with_name("steps.c"), "-o", library, "-lssh"],
                   check=True)
    return library


class Sweep:
    def __init__(self, get_board):
        self.get_board = get_board
        self.forget()

    def forget(self):
        self.addons, self.states = set(), {}

    def play(self, name, fault, step):
        """The outcome, and the steps that were counted. Raises if the case fails."""
        kind = SCENARIOS[name]
        boards = [self.get_board(name) for name in kind.board_names]
        for addon in set(kind.addons) - self.addons:
            boards[0].provide(addon)
            self.addons, self.states = {*self.addons, addon}, {}
        self.states = {board: self.states.get(board) or board.state() for board in boards}
        before = [*self.states.values()]
        with tempfile.TemporaryDirectory(prefix="sweep-") as folder:
            log = Path(folder) / "steps"
            log.touch()
            case = kind(boards, folder)
            try:
                case.prepare()
                done = case.strike({"LD_PRELOAD": str(preloaded()), "SWEEP_FAULT": fault,
                                    "SWEEP_AT": str(step), "SWEEP_LOG": str(log),
                                    "SWEEP_FOLDER": folder})
                assert step or done.returncode == 0, "it fails without a fault"
                outcome = case.judge(done, fault, before)
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                for board, state in zip(boards, before):
                    if board.state() != state:
                        board.reboot()
                        self.forget()
                struck = log.read_text().splitlines()[step - 1:step]
                raise AssertionError(f"{error}\nat {''.join(struck)}\n{case.said}") from error
            steps = log.read_text().splitlines()
        return outcome if len(steps) >= step else "missed", steps

    def cases(self, name):
        """(fault, step) for each step that a run without a fault takes."""
        groups = [LINK_FAULTS, FILE_FAULTS] if SCENARIOS[name].board_names else [FILE_FAULTS]
        return [(fault, step) for faults in groups
                for step in range(1, len(self.play(name, faults[0], 0)[1]) + 1) for fault in faults]


def print_table(results):
    print("\n| Scenario | Cases |", " | ".join(OUTCOMES), "|\n|" + " --- |" * (len(OUTCOMES) + 2))
    for name in [*dict.fromkeys(name for name, _ in results), None]:
        counts = collections.Counter(outcome for of, outcome in results if name in (of, None))
        print(f"| {name or 'all'} | {counts.total()} |",
              " | ".join(str(counts[outcome]) for outcome in OUTCOMES), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--only", default="", help="a regular expression for 'FAULT STEP'")
    parser.add_argument("--count", type=int, help="so many cases of each scenario, by chance")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no scenario {unknown.pop()}")

    results = []
    with tempfile.TemporaryDirectory() as state, contextlib.ExitStack() as stack:
        os.environ["XDG_STATE_HOME"] = state
        os.environ.pop("TRACEREC_TEST_KEEP", None)
        held = contextlib.contextmanager(hold_board)
        sweep = Sweep(functools.cache(lambda name: stack.enter_context(held(name, state))))
        for name in options.scenarios or SCENARIOS:
            cases = [case for case in sweep.cases(name) if re.search(options.only, "%s %d" % case)]
            if options.count:
                cases = random.Random(options.seed).sample(cases, min(options.count, len(cases)))
            for fault, step in cases:
                start, detail = time.monotonic(), ""
                try:
                    outcome = sweep.play(name, fault, step)[0]
                except AssertionError as error:
                    outcome, detail = "FAILED", f": {error}".replace("\n", "\n    ")
                results.append((name, outcome))
                print(name, fault, step, f"{time.monotonic() - start:.0f}s {outcome}{detail}",
                      flush=True)
    print_table(results)
    return int(any(outcome == "FAILED" for _, outcome in results))


if __name__ == "__main__":
    sys.exit(main())
