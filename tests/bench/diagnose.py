#!/usr/bin/python3
"""Scores `tracerec diagnose` on the planted scenes of tests/guest/planted.

Each FOLDER is one run of the suite. The recordings in it are scored again; with --board, those that
it lacks are made by `diagnose --board`. Bring an emulated board up first, or it boots for each.

Exits 1 if under 95% of the cases are right, over 1% are wrong, or a healthy run has a case that the
program did not measure as slow.
"""

import argparse
import collections
import contextlib
import fnmatch
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from boards import images, machine  # noqa: E402
from support import planted  # noqa: E402
from support.program import PROGRAM  # noqa: E402

VERDICTS = "right", "wrong", "unknown", "missed"
# The test boards that are made from qemu-arm64's image have its slow disk, but do not load it.
ADD_DISK = ("cd /lib/modules/*/boot && insmod configfs.ko && "
            "insmod null_blk.ko irqmode=2 completion_nsec=20000000 hw_queue_depth=2")


def tracerec(command, *args):
    words = [*command.split(), "--json", *map(str, args)]
    done = subprocess.run([PROGRAM, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return json.loads(done.stdout)


def diagnose_board(options, scene, folder):
    program = planted.build(options.board)
    with contextlib.ExitStack() as stack:
        if scene.startswith("network"):
            if not options.board.startswith("qemu-"):
                return None
            ports = tracerec("board up", options.board)["ports"]
            stack.enter_context(planted.slow_host(
                next(port["host"] for port in ports if port["guest"] == planted.HOST_PORT)))
        return tracerec("diagnose", "--board", options.board, *options.options, "-o", folder,
                        "--push", program, "--", program, scene)


def describe(case):
    culprit = case.get("culprit") or {}
    return f"{case['cause']} {culprit.get('name', '')} ({culprit.get('id', '-')})"


class Score:
    def __init__(self):
        self.causes = collections.defaultdict(collections.Counter)
        self.counts = collections.Counter()

    def add(self, folder, diagnosis):
        truth = planted.read_truth(folder)
        if not truth:
            print(f"{folder.name:22} did not run: {(folder / 'program.log').read_text().strip()}")
            return
        verdicts, others = planted.judge(truth, diagnosis)
        meant = sum("cause" in case for case in truth["rounds"])
        self.counts.update(runs=1, not_slow=meant - len(verdicts))
        if meant:
            self.counts["others"] += len(others)
        else:
            self.counts.update(healthy=1, findings=bool(diagnosis["findings"]),
                               alarms=not all(planted.was_slow(truth, case) for case in others))
        print(f"{folder.name:22}", *[verdict for verdict, _, _ in verdicts] or
              ["not slow" if meant else "FINDING" if diagnosis["findings"] else "no finding"])
        for verdict, found, case in verdicts:
            self.causes[case["cause"]][verdict] += 1
            if verdict != "right":
                print(f"    {case['from_ns'] / 1e9:.6f} to {case['to_ns'] / 1e9:.6f}: "
                      f"{describe(case)}, but {describe(found) if found else 'no case'}")
        for case in others:
            print(f"    {case['from_ns'] / 1e9:.6f}, not planted: {case['subject']['kind']} "
                  f"{case['subject']['name']}, {planted.length(case) / 1e6:.0f} ms, "
                  f"{describe(case)}{', and the program saw it' * planted.was_slow(truth, case)}")

    def report(self):
        total = sum(self.causes.values(), collections.Counter())
        print("\n| Cause | Cases | Right | Wrong | Unknown | Missed |\n|" + " --- |" * 6)
        for cause, row in [*sorted(self.causes.items()), ("all", total)]:
            print(f"| {cause} | {row.total()} |", " | ".join(str(row[v]) for v in VERDICTS), "|")
        print("\nOf {healthy} healthy runs {findings} had a finding, {alarms} of them with a case "
              "that the program did not measure as slow.\nThe other runs, of {runs} in all, had "
              "{others} cases that were not planted.\n{not_slow} planted cases did not turn out "
              "slow, and are left out.".format_map(self.counts))
        return (total["right"] >= 0.95 * total.total() and total["wrong"] <= 0.01 * total.total()
                and not self.counts["alarms"])


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--board", help="an emulated board, or one of tests/boards such as yocto")
    parser.add_argument("--options", type=shlex.split, default=[],
                        help="more options for diagnose --board")
    parser.add_argument("--only", action="append", metavar="GLOB", help="choose scenes by name")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)

    scenes = re.findall(r'^\t\{ "(.+?)"', (planted.SOURCES / "scenes.c").read_text(), re.M)
    scenes = [scene for scene in scenes
              if any(fnmatch.fnmatch(scene, glob) for glob in options.only or ["*"])]
    score = Score()
    with contextlib.ExitStack() as stack:
        if options.board in images.NAMES:
            board = stack.enter_context(machine.booted(options.board))
            board.inspect(ADD_DISK, check=False)
            board.inspect("rm -f /usr/bin/perf")  # as in a stock image
            options.options += board.args[2:]
        for folder in (run / scene for run in options.folders for scene in scenes):
            if folder.is_dir():
                score.add(folder, tracerec("diagnose", folder))
            elif options.board and (diagnosis := diagnose_board(options, folder.name, folder)):
                score.add(folder, diagnosis)
    return 0 if score.report() else 1


if __name__ == "__main__":
    sys.exit(main())
