#!/usr/bin/python3
"""events.py [TRACE]: `events` against `trace-cmd report`, and a page of events against a full pass.

Times are CPU seconds. Exits 1 if a target is missed.
"""

import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from bench.why import cost, cpu_seconds  # noqa: E402
from support.program import PROGRAM, SHARED  # noqa: E402


def ask(service, method, repeats=1, **params):
    """The service's CPU seconds for one request, and the result."""
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    before = cpu_seconds(service.pid)
    for _ in range(repeats):
        print(request, file=service.stdin, flush=True)
        line = service.stdout.readline()
    return (cpu_seconds(service.pid) - before) / repeats, json.loads(line)["result"]


def main():
    trace = sys.argv[1] if len(sys.argv) > 1 else str(SHARED / "samples/big/sched-irq.dat")
    peer, _ = cost("trace-cmd", "report", trace)
    print(f"trace-cmd report        {peer:.2f} s")
    met = True
    for form in "text", "csv", "jsonl":
        ours, megabytes = cost(PROGRAM, "events", trace, "--format", form)
        print(f"events --format {form:7} {ours:.2f} s, {megabytes:.0f} MB: {ours / peer:.2f} of it")
        met &= ours <= peer or form != "text"

    with subprocess.Popen([PROGRAM, "serve", "--stdio"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as service:
        whole, result = ask(service, "trace.sql", 3, trace=trace,
                            query="SELECT value FROM info WHERE key GLOB '*_ns' ORDER BY value")
        print(f"a full pass             {whole:.2f} s")
        (start,), (end,) = result["rows"]
        for percent in 0, 50, 99:
            seconds, page = ask(service, "trace.events", 200, trace=trace,
                                **{"from": f"{start + (end - start) * percent // 100}ns"})
            assert len(page["events"]) == 100
            print(f"100 events at {percent:2}%       {seconds * 1000:.1f} ms: "
                  f"{seconds / whole:.3f} of a pass")
            met &= seconds < whole / 10
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
