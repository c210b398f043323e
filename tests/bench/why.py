#!/usr/bin/python3
"""why.py [TRACE]: `why` against `trace-cmd report --profile`, and timeline views against opening.

Times are CPU seconds, the least of five runs, each of which builds the index anew.
Exits 1 if a target is missed.
"""

import subprocess

from measure import PROGRAM, ask, costs, cpu_seconds, judge, run, show


def view(service, repeats, **params):
    """The service's CPU seconds for one request, and the result."""
    before = cpu_seconds(service.pid)
    for _ in range(repeats):
        result = ask(service, "trace.timeline", **params)
    return (cpu_seconds(service.pid) - before) / repeats, result


def bench(trace, folder):
    peer, worst, busiest = costs(5, ["trace-cmd", "report", "--profile", trace],
                                 [PROGRAM, "why", trace], [PROGRAM, "why", trace, "--thread", "*"])
    show("trace-cmd report --profile", peer)
    met = True
    for title, ours in ("why", worst), ("why --thread '*'", busiest):
        show(title, ours)
        met &= judge(f"{ours.cpu / peer.cpu:.2f} of its CPU time; under 1", ours.cpu < peer.cpu)

    with subprocess.Popen([PROGRAM, "serve", "--stdio"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as service:
        opening, whole = view(service, 1, trace=str(trace), width=1)
        print(f"opening the timeline: {opening:.2f} s")
        length = whole["end_ns"] - whole["start_ns"]
        for zoom in 1, 10, 100, 1000, 10**4, 10**6:
            start = whole["start_ns"] + (length - length // zoom) // 2
            seconds, _ = view(service, 50, trace=str(trace), width=1920,
                              **{"from": f"{start}ns", "to": f"{start + length // zoom}ns"})
            met &= judge(f"1920 pixels at {zoom:>7}x: {seconds * 1000:.1f} ms, "
                         f"{seconds / opening:.3f} of opening; under 0.1", seconds < opening / 10)
    return met


if __name__ == "__main__":
    run(bench)
