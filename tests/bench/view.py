#!/usr/bin/python3
"""view.py [--times N] [TRACE]: pans and zooms in `tracerec view`, on a trace made N times as long.

Chromium zooms in from the whole trace to microseconds at three places, and pans at each step, in a
window of 1920 by 1080. Its requests are then timed alone, from sending to the reply's last byte.
Each time is the least of three. Exits 1 if the slowest takes a hundredth of `report`, in wall time
or in the program's CPU time.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from reshape import Source

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.browser import SCRIPTS, serving  # noqa: E402
from support.program import SHARED, Tracerec  # noqa: E402


def timed(work, cpu_clock):
    """Wall seconds and CPU seconds."""
    wall, cpu = time.monotonic(), cpu_clock()
    work()
    return time.monotonic() - wall, cpu_clock() - cpu


def clock_of(pid):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return lambda: time.clock_gettime(clock.value)


def wander(address):
    """The requests that the page made for each view."""
    job = json.dumps({"scenario": "wander", "url": address, "theme": "light"})
    reply = json.loads(subprocess.run(["node", SCRIPTS / "report.cjs", "/usr/bin/chromium"],
                                      input=job, text=True, check=True,
                                      stdout=subprocess.PIPE).stdout)
    assert not reply["trouble"], reply["trouble"]
    return reply["result"]


def measure(original, times, folder):
    tracerec = Tracerec(folder)
    trace = Source(original).write_zstd(folder / "long.dat", times)
    # In a session of its own, a program would not share the benchmark's priority.
    beside = {"start_new_session": False}
    reports = [timed(lambda: tracerec("report", trace, "--json", **beside),
                     lambda: sum(os.times()[2:4])) for _ in range(3)]
    with serving(tracerec, trace, "--no-open", "--quiet", **beside) as viewer:
        def ask(bodies):
            for body in bodies:
                assert b'"result"' in viewer.request("POST", f"/rpc?{viewer.query}", body).body[:40]

        views, clock = wander(viewer.address), clock_of(viewer.process.pid)
        rounds = [[timed(lambda: ask(bodies), clock) for bodies in views] for _ in range(3)]

    met = True
    for kind, name in enumerate(["wall", "CPU"]):
        report = min(pair[kind] for pair in reports)
        seconds = [min(pair[kind] for pair in tries) for tries in zip(*rounds)]
        slowest = json.loads(views[seconds.index(max(seconds))][0])["params"]
        print(f"{name:4}: report {report:.3f} s; of {len(views)} views the median "
              f"{statistics.median(seconds) * 1000:.1f} ms, and the slowest "
              f"{max(seconds) * 1000:.1f} ms, {max(seconds) / report:.4f} of report: "
              f"{len(slowest['rows'])} rows over "
              f"{float(slowest['to']) - float(slowest['from']):.3f} s")
        met &= max(seconds) < report / 100
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", default=SHARED / "samples/big/sched-irq.dat")
    parser.add_argument("--times", type=int, default=10, metavar="N")
    args = parser.parse_args()
    # Not /tmp, which is often in memory.
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        return int(not measure(args.trace, args.times, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
