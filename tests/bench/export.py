#!/usr/bin/python3
"""export.py [TRACE]: `export` against `trace-cmd report --profile`, and its memory.

Times are the least of seven runs, taken in turns; the export includes writing its file to the
temporary folder and syncing it. Exits 1 if a target is missed.
"""

from measure import PROGRAM, SHARED, costs, count_events, judge, run, show


def bench(trace, folder):
    small, out = SHARED / "samples/sched-irq-v7-zstd.dat", folder / "out.pftrace"
    peer, few, ours = costs(7, ["trace-cmd", "report", "--profile", trace],
                            [PROGRAM, "export", small, "-o", out],
                            [PROGRAM, "export", trace, "-o", out])
    show("trace-cmd report --profile", peer)
    show("tracerec export", ours)
    show(f"1/{count_events(trace) // count_events(small)} of the events", few)
    return all([
        judge(f"{peer.wall / ours.wall:.2f} times as fast, and {peer.cpu / ours.cpu:.2f} by CPU",
              ours.wall < peer.wall),
        judge(f"{ours.megabytes / few.megabytes:.2f} times the small trace's memory",
              ours.megabytes < 1.5 * few.megabytes)])


if __name__ == "__main__":
    run(bench)
