#!/usr/bin/python3
"""report.py [TRACE]: `report` against trace-cmd, with ten times the events, and with many threads.

TRACE is a zstd trace.dat; its copies need about 100 times its size in the temporary folder. Times
are the least of several runs, taken in turns. Exits 1 if a target is missed.
"""

import subprocess
import sys
from pathlib import Path

from measure import PROGRAM, costs, count_events, judge, run, show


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


def bench(trace, folder):
    here = Path(__file__).parent
    subprocess.run([sys.executable, here / "reshape.py", trace, folder], check=True)
    subprocess.run([sys.executable, here / "wide.py", folder / "wide.dat"], check=True)
    assert count_events(folder / "plain.dat") == count_events(trace)
    return all([bench_report("zstd", trace, folder / "zstd-10.dat", 4),
                bench_report("plain", folder / "plain.dat", folder / "plain-10.dat", 5),
                bench_wide(trace, folder / "wide.dat")])


if __name__ == "__main__":
    run(bench)
