#!/usr/bin/python3
"""view.py [--times N] [TRACE]: pans and zooms in `tracerec view`, on a trace made N times as long.

Chromium zooms in from the whole trace to microseconds at three places, and pans at each step, in a
window of 1920 by 1080. Its requests are then timed alone, from sending to the reply's last byte.
Times are wall time, the least of three. Exits 1 if the slowest takes a hundredth of `report`.
"""

import argparse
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


def timed(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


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
    report = min(timed(lambda: tracerec("report", trace, "--json", **beside)) for _ in range(3))
    with serving(tracerec, trace, "--no-open", "--quiet", **beside) as viewer:
        def ask(bodies):
            for body in bodies:
                assert b'"result"' in viewer.request("POST", f"/rpc?{viewer.query}", body).body[:40]

        views = wander(viewer.address)
        rounds = [[timed(lambda: ask(bodies)) for bodies in views] for _ in range(3)]
    seconds = list(map(min, *rounds))
    slowest = json.loads(views[seconds.index(max(seconds))][0])["params"]
    print(f"report {report:.3f} s; {len(views)} views")
    for name, value in ("median", statistics.median(seconds)), ("slowest", max(seconds)):
        print(f"{name:8} {value * 1000:6.1f} ms, {value / report:.4f} of report")
    print(f"the slowest has {len(slowest['rows'])} rows of {slowest['width']} pixels over "
          f"{float(slowest['to']) - float(slowest['from']):.3f} s")
    return max(seconds) < report / 100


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
