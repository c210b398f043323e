#!/usr/bin/python3
"""why.py [TRACE]: `why` against `trace-cmd report --profile`, and timeline views against opening.

Times are CPU seconds, the least of five runs, each of which builds the index anew.
Exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.program import PROGRAM, SHARED  # noqa: E402

RUNS = 5


def cost(*command):
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def view(service, repeats, **params):
    """The service's CPU seconds for one request, the result and its size."""
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "trace.timeline", "params": params})
    before = cpu_seconds(service.pid)
    for _ in range(repeats):
        print(request, file=service.stdin, flush=True)
        line = next(line for line in service.stdout if '"result"' in line or '"error"' in line)
    return (cpu_seconds(service.pid) - before) / repeats, json.loads(line)["result"], len(line)


def main():
    trace = sys.argv[1] if len(sys.argv) > 1 else str(SHARED / "samples/big/sched-irq.dat")
    peer, _ = min(cost("trace-cmd", "report", "--profile", trace) for _ in range(RUNS))
    print(f"trace-cmd report --profile  {peer:.2f} s")
    met = True
    for args in [], ["--thread", "*"]:
        ours, megabytes = min(cost(PROGRAM, "why", trace, *args) for _ in range(RUNS))
        print(f"why {' '.join(args):23} {ours:.2f} s, {megabytes:.0f} MB: {ours / peer:.2f} of it")
        met &= ours < peer

    with subprocess.Popen([PROGRAM, "serve", "--stdio"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as service:
        opening, whole, _ = view(service, 1, trace=trace, width=1)
        print(f"opening the timeline        {opening:.2f} s")
        length = whole["end_ns"] - whole["start_ns"]
        for zoom in 1, 10, 100, 1000, 10**4, 10**6:
            start = whole["start_ns"] + (length - length // zoom) // 2
            seconds, _, size = view(service, 50, trace=trace, width=1920,
                                    **{"from": f"{start}ns", "to": f"{start + length // zoom}ns"})
            print(f"1920 pixels at {zoom:>7}x     {seconds * 1000:.1f} ms, {size / 1000:.0f} kB: "
                  f"{seconds / opening:.3f} of opening")
            met &= seconds < opening / 10
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
