#!/usr/bin/python3
"""live.py [latency|browser|cost]: record --live on qemu-arm64.

latency: from sending the board a marker's text to reading its line, with a quiet recording and with
  sched-irq. Exits 1 if one takes a second.
browser: the same until `view --board` shows it in Chromium, in the bar and on the timeline;
  from the recording's start, and again while the page is at its fullest.
cost: the share of the board's CPUs that is busy, beside a recording that is not live.
"""

import contextlib
import json
import os
import queue
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.boards import hold_board  # noqa: E402
from support.browser import SCRIPTS, serving  # noqa: E402
from support.needs import need_node  # noqa: E402
from support.program import Tracerec  # noqa: E402

MARKERS = 20
GROWN_EVENTS = 150_000  # the page lets the older half go at 200,000
SECONDS = 5
QUIET = ["--markers"]
BUSY = ["--recipe", "sched-irq"]
WRITER = "exec 3>/sys/kernel/tracing/trace_marker; echo; while read -r t; do echo $t >&3; done"


@contextlib.contextmanager
def recording(board, tracerec, options):
    """Gives a queue of the times at which lines with "poke" were read."""
    pokes = queue.Queue()
    with tracerec.start("record", *board.args, "--duration", "0", *options) as process:
        reader = threading.Thread(target=lambda: [pokes.put(time.monotonic())
                                                  for line in process.stdout if "poke" in line])
        reader.start()
        try:
            next(line for line in process.stderr if line.startswith("record "))
            time.sleep(1)
            yield pokes
        finally:
            process.send_signal(signal.SIGINT)
            reader.join()


def judge(title, seconds):
    print(f"{title:32} median {statistics.median(seconds):.2f} s "
          f"({min(seconds):.2f} to {max(seconds):.2f})", flush=True)
    return max(seconds) < 1


def latency(board, tracerec):
    met = True
    for options in QUIET, [*BUSY, "--markers"]:
        with (recording(board, tracerec, [*options, "--live"]) as pokes,
              subprocess.Popen([*board.ssh, board.name, WRITER], stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE, bufsize=0) as writer):
            writer.stdout.readline()
            seconds = []
            for _ in range(MARKERS):
                time.sleep(random.uniform(0, 0.25))
                start = time.monotonic()
                writer.stdin.write(b"poke\n")
                seconds.append(pokes.get(timeout=60) - start)
        met &= judge(" ".join(options), seconds)
    return met


def browser(board, tracerec):
    met = True
    for events in 0, GROWN_EVENTS:
        with serving(tracerec, *board.args, "--no-open") as viewer:
            given = {"command": [*board.ssh, board.name, WRITER], "count": MARKERS,
                     "events": events}
            order = json.dumps({"scenario": "liveLatency", "url": viewer.address, "given": given})
            reply = json.loads(subprocess.run(
                [need_node(), SCRIPTS / "report.cjs", shutil.which("chromium")],
                input=order + "\n", text=True, stdout=subprocess.PIPE, check=True).stdout)
        assert not reply["trouble"], reply["trouble"]
        for place, seconds in reply["result"].items():
            met &= judge(f"{place}, from {events} events", seconds)
    return met


def busy_percent(board):
    """From the idle time, which the kernel measures and does not sample."""
    start, idle_start, end, idle_end = map(
        float, board.sh(f"cat /proc/uptime; sleep {SECONDS}; cat /proc/uptime").split())
    return 100 * (1 - (idle_end - idle_start) / (end - start) / int(board.sh("nproc")))


def cost(board, tracerec):
    print(f"{'no recording':60} {busy_percent(board):5.1f}% busy", flush=True)
    for options in (BUSY, [*BUSY, "--live"], [*QUIET, "--live"],
                    [*BUSY, "--until", "section of frame > 30ms"]):
        with recording(board, tracerec, options):
            print(f"{' '.join(options):60} {busy_percent(board):5.1f}% busy", flush=True)
    return True


def main():
    chosen = [part for part in (latency, browser, cost)
              if not sys.argv[1:] or part.__name__ in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        os.environ.pop("TRACEREC_TEST_KEEP", None)
        for board in hold_board("qemu-arm64", folder):
            results = [part(board, Tracerec(folder)) for part in chosen]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
