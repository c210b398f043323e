#!/usr/bin/python3
"""report.py [TRACE]: `report` and `events` against trace-cmd, with ten times the events,
and with many CPUs and threads.

TRACE is a zstd trace.dat; its copies need about 100 times its size in the temporary folder. Times
are the least of several runs, taken in turns. Exits 1 if a target is missed.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.program import PROGRAM, SHARED  # noqa: E402

Cost = namedtuple("Cost", "wall cpu megabytes")


def cost(command):
    # A child of this interpreter would start with the interpreter's own peak memory.
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    wall = time.perf_counter() - start
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(wall, user + system, kilobytes / 1024)


def costs(runs, *commands):
    rounds = [[cost(command) for command in commands] for _ in range(runs)]
    return [Cost(min(c.wall for c in all), min(c.cpu for c in all), max(c.megabytes for c in all))
            for all in zip(*rounds)]


def show(title, spent):
    print(f"{title:36} {spent.wall:6.2f} s wall {spent.cpu:6.2f} s CPU {spent.megabytes:5.0f} MB")


def judge(text, met):
    print(f"  {'met' if met else 'MISSED':6} {text}")
    return met


def count_events(trace):
    report = json.loads(subprocess.check_output([PROGRAM, "report", trace, "--json"]))
    return report["info"]["events"]


def bench_report(name, trace, tenfold, target):
    assert count_events(tenfold) == 10 * count_events(trace)
    peer, ours, ten = costs(7, ["trace-cmd", "report", "--profile", trace],
                            [PROGRAM, "report", trace], [PROGRAM, "report", tenfold])
    show(f"{name}: trace-cmd report --profile", peer)
    show(f"{name}: tracerec report", ours)
    show(f"{name}: ten times the events", ten)
    # Memory goes by threads, and each copy of the trace starts its threads anew.
    return all([
        judge(f"{peer.wall / ours.wall:.1f} times as fast; {target} is the target",
              peer.wall >= target * ours.wall),
        judge("under 64 MB", max(ours.megabytes, ten.megabytes) < 64),
        judge(f"ten times the events take {ten.wall / ours.wall:.1f} times as long; at most 11",
              ten.wall <= 11 * ours.wall),
        judge(f"and {ten.megabytes / ours.megabytes:.2f} times the memory; at most 1.25",
              ten.megabytes <= 1.25 * ours.megabytes)])


def bench_wide(trace, wide):
    usual, many = costs(7, [PROGRAM, "report", trace], [PROGRAM, "report", wide])
    show("64 CPUs and 50,000 threads", many)
    ratio = many.cpu / count_events(wide) / (usual.cpu / count_events(trace))
    return judge(f"{ratio:.1f} times the CPU time for each event; at most 5", ratio <= 5)


def main():
    trace = sys.argv[1] if len(sys.argv) > 1 else SHARED / "samples/big/sched-irq.dat"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, Path(__file__).with_name("reshape.py"), trace, folder],
                       check=True)
        assert count_events(folder / "plain.dat") == count_events(trace)
        met = bench_report("zstd", trace, folder / "zstd-10.dat", 4)
        met &= bench_report("plain", folder / "plain.dat", folder / "plain-10.dat", 5)
        subprocess.run([sys.executable, Path(__file__).with_name("wide.py"), folder / "wide.dat"],
                       check=True)
        met &= bench_wide(trace, folder / "wide.dat")

    peer, ours = costs(2, ["trace-cmd", "report", trace], [PROGRAM, "events", trace])
    show("trace-cmd report", peer)
    show("tracerec events", ours)
    met &= judge(f"{peer.wall / ours.wall:.1f} times as fast; 1 is the target",
                 ours.wall <= peer.wall)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
