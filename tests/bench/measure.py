"""What the benchmarks of reading share: the big trace, the cost of a command, and the verdict."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.program import PROGRAM, SHARED  # noqa: E402

BIG = SHARED / "samples/big/sched-irq.dat"

Cost = namedtuple("Cost", "wall cpu megabytes")


def cost(*command):
    # A child of this interpreter would start with the interpreter's own peak memory.
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    wall = time.perf_counter() - start
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(wall, user + system, kilobytes / 1024)


def costs(runs, *commands):
    """For each command, the least times and the most memory of so many runs, taken in turns."""
    rounds = [[cost(*command) for command in commands] for _ in range(runs)]
    return [Cost(min(c.wall for c in all), min(c.cpu for c in all), max(c.megabytes for c in all))
            for all in zip(*rounds)]


def cpu_seconds(pid):
    # What clock_getcpuclockid() gives on Linux.
    return time.clock_gettime(~pid << 3 | 2)


def ask(service, method, **params):
    """The result of one request to `serve --stdio`."""
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
          file=service.stdin, flush=True)
    reply = next(reply for reply in map(json.loads, service.stdout) if "id" in reply)
    assert "result" in reply, reply
    return reply["result"]


def count_events(trace):
    report = json.loads(subprocess.check_output([PROGRAM, "report", trace, "--json"]))
    return report["info"]["events"]


def show(title, spent):
    print(f"{title:36} {spent.wall:6.2f} s wall {spent.cpu:6.2f} s CPU {spent.megabytes:5.0f} MB")


def judge(text, met):
    print(f"  {'met' if met else 'MISSED':6} {text}")
    return met


def scratch():
    """A temporary folder, which is not in /tmp, since that is often in memory."""
    return tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp"))


def run(bench, default=BIG):
    """Calls bench(the script's argument, a temporary folder), and exits with 1 unless it holds."""
    with scratch() as folder:
        sys.exit(not bench(sys.argv[1] if sys.argv[1:] else default, Path(folder)))
