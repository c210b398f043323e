#!/usr/bin/python3
"""Stores what a release's program offers and writes, for tests/cli/api/test_releases.py.

CHECKOUT is that release, built. Its program records on today's qemu-arm64, and the result is
tests/data/releases/VERSION.tar.xz.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from releases.interface import interface, key_paths  # noqa: E402
from support.boards import hold_board, wait_until  # noqa: E402
from support.program import ROOT, Tracerec  # noqa: E402

# Stored files name their folders, so a test replaces this with its own.
HOME = Path("/tmp/tracerec-release")
SWITCHES = ["--events", "sched_switch,sched_wakeup"]
RECORDERS = {"tracefs": SWITCHES, "trace-cmd": SWITCHES, "lttng": SWITCHES, "perfetto": SWITCHES,
             "perf": ["--frequency", "199"]}
WORKLOAD = "for i in 1 2 3 4 5; do ls -R /sys/devices/system >/dev/null; sleep 0.02; done"
RECIPE = {"schema": "tracerec.recipe/1", "description": "Switches for a moment",
          "events": ["sched:sched_switch"], "duration": "200ms", "buffer_size": "256k"}
PLAN = {"schema": "tracerec.lab-plan/1", "name": "nightly", "boards": ["tag:nightly"],
        "budgets": ["no loss"], "keep": {"runs": 3},
        "jobs": [{"name": "sleeper", "events": ["sched_switch", "sched_wakeup"],
                  "workload": WORKLOAD, "budgets": ["count wakeup of sh at least 5"]}]}
# Each is run with --json, and its exit status and the keys of its answer are kept.
COMMANDS = [
    *(f"{command} recordings/{tool}" for tool in RECORDERS for command in ("verify", "report")),
    *(f"why recordings/{tool}" for tool in RECORDERS if tool != "perf"),
    "list recordings", "board list", "recipes", "--version",
    "compare recordings/tracefs recordings/tracefs", "compare runs/first runs/first",
    "sql recordings/tracefs select(1)", "export recordings/lttng -o lttng.pftrace",
    "report absent", "report recipe.json", "verify runs", "record --no-such-option",
    "record --board imx8 --recipe absent", "lab run recipe.json", "board remove absent",
]


def answers(tracerec):
    runs = {command: tracerec(*command.split(), "--json", status=None) for command in COMMANDS}
    return {command: {"status": done.returncode, "stdout": json.loads(done.stdout)}
            for command, done in runs.items() if done.stdout.startswith("{")}


def interrupt(old, board):
    """Kill a host in mid-recording, and keep the board's half of the job too."""
    with old.start("record", "-b", "imx8", *SWITCHES, "-d", "0", "-o", "interrupted") as host:
        assert any(line.startswith("record ") for line in host.stderr)
        board.sh(WORKLOAD)
        host.kill()
    wait_until(lambda: not board.run("grep -x restored /tmp/tracerec-job-*/notes").returncode,
               "the board to restore itself")
    (HOME / "board.tar").write_bytes(board.run("cd /tmp && tar -c tracerec-job-*").stdout)


def capture(checkout, board):
    old = Tracerec(HOME, checkout / "build" / "tracerec")
    old.env["XDG_STATE_HOME"] = str(HOME / "state")
    shutil.copy(board.key, HOME / "key")
    old("board", "add", "imx8", f"root@127.0.0.1:{board.port}", "--key", HOME / "key",
        "--ignore-host-key", "--tags", "arm64,nightly", "--description", "the one by the window")
    for addon in "lttng", "perfetto":
        board.provide(addon)
    # The kernel's symbols would be nine tenths of the archive.
    board.sh("head -n 2000 /proc/kallsyms >/run/few && mount --bind /run/few /proc/kallsyms")
    for tool, options in RECORDERS.items():
        old("record", "-b", "imx8", "--tool", tool, *options, "-o", f"recordings/{tool}", "--",
            "sh", "-c", WORKLOAD)
    for name, document in ("recipe.json", RECIPE), ("plan.json", PLAN):
        (HOME / name).write_text(json.dumps(document, indent=1))
    old("record", "-b", "imx8", "--recipe", "./recipe.json", "--dry-run")
    old("lab", "run", "plan.json", "-o", "runs", "--run", "first")
    interrupt(old, board)

    given = answers(old)
    (HOME / "answers.json").write_text(json.dumps({
        command: {"status": answer["status"], "keys": sorted(key_paths(answer["stdout"])),
                  "events": answer["stdout"].get("info", {}).get("events")}
        for command, answer in given.items()}, indent=1))
    (HOME / "interface.txt").write_text("\n".join(sorted(interface(old, checkout / "schemas"))))
    for name in "key", "lttng.pftrace":
        (HOME / name).unlink()
    return old("--version").stdout.split()[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, metavar="CHECKOUT")
    checkout = parser.parse_args().checkout.resolve()
    HOME.mkdir()
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        os.environ.pop("TRACEREC_TEST_KEEP", None)
        try:
            for board in hold_board("qemu-arm64", state):
                version = capture(checkout, board)
            archive = ROOT / "tests" / "data" / "releases" / f"{version}.tar.xz"
            archive.parent.mkdir(exist_ok=True)
            subprocess.run(["tar", "-cJf", archive, "-C", HOME, "."], check=True)
        finally:
            shutil.rmtree(HOME)


if __name__ == "__main__":
    main()
