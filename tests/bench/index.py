#!/usr/bin/python3
"""index.py [--times N] [TRACE]: questions about a trace made N times as long, in 256 MB of data.

N is 10 unless given. Times are wall seconds, the least of a few runs, or of one run beyond ten
times; only up to there do the ratios have targets. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from measure import BIG, PROGRAM, ask, scratch
from reshape import Source

DATA_BYTES = 256 * 10**6
SECOND = 10**9
STEP = SECOND // 10


def start(*args, **options):
    return subprocess.Popen(
        [PROGRAM, *map(str, args), "--quiet"], stdout=subprocess.PIPE, **options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (DATA_BYTES, DATA_BYTES)))


def run(*args):
    """Wall seconds, CPU seconds and the output."""
    began = time.monotonic()
    with start(*args) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, args
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, output


def find_densest_second(trace):
    """Its start and its number of events, to a tenth of a second."""
    query = f"SELECT ts_ns / {STEP}, count(*) FROM events GROUP BY 1"
    counts = dict(json.loads(run("sql", trace, query, "--json")[2])["rows"])
    events, step = max((sum(counts.get(step + i, 0) for i in range(SECOND // STEP)), step)
                       for step in counts)
    return step * STEP, events


def serve(trace, second):
    """Prints what each call costs in one service, which has to build the index."""
    window = {"from": f"{second}ns", "to": f"{second + SECOND}ns"}
    calls = [("trace.why", {}), ("trace.why", {}), ("trace.timeline", {"width": 1920}),
             ("trace.timeline", {"width": 1920, **window}),
             ("trace.sql", {"query": "SELECT * FROM slices LIMIT 1"})]
    with start("serve", "--stdio", stdin=subprocess.PIPE, text=True) as service:
        for method, params in calls:
            began = time.monotonic()
            ask(service, method, trace=str(trace), **params)
            print(f"serve: {method:15} {' '.join(params):18} {time.monotonic() - began:7.3f} s")
    assert service.returncode == 0


def bench(original, times, folder):
    os.environ.update(XDG_CACHE_HOME=str(folder), TRACEREC_INDEX_CACHE_SIZE="100G")
    second, crowd = find_densest_second(original)
    source = Source(original)
    trace = source.write_zstd(folder / "long.dat", times)
    second += source.period * (times // 2)
    has_targets = times <= 10

    def forget():
        for path in folder.glob("tracerec/index/*"):
            path.unlink()

    def best(name, *args, before=lambda: None):
        wall, cpu, output = min(before() or run(*args) for _ in range(3 if has_targets else 1))
        print(f"{name:34} {wall:7.3f} s, {cpu:7.3f} s of CPU", end="")
        return wall, output

    report, output = best("report", "report", trace, "--json")
    events = json.loads(output)["info"]["events"]
    print(f": {events} events, {crowd} in the densest second")
    first, _ = best("the first why", "why", trace, before=forget)
    size = sum(path.stat().st_size for path in folder.glob("tracerec/index/*"))
    print(f": {first / report:.2f} times report; {size / events:.1f} bytes for each event")
    met = first <= 4 * report

    within = f"BETWEEN {second} AND {second + SECOND}"
    for name, *args in [
            ("why", "why", trace),
            ("a page of the densest second", "report", trace, "--format", "html",
             "--from", f"{second}ns", "--to", f"{second + SECOND}ns"),
            ("SELECT * FROM slices LIMIT 1", "sql", trace, "SELECT * FROM slices LIMIT 1"),
            ("CPU time by thread in that second", "sql", trace,
             f"SELECT thread, sum(dur_ns) FROM slices WHERE start_ns {within} GROUP BY thread_id"),
            ("latencies in that second", "sql", trace,
             f"SELECT kind, max(dur_ns) FROM latencies WHERE start_ns {within} GROUP BY kind"),
            ("events in that second", "sql", trace,
             f"SELECT event, count(*) FROM events WHERE ts_ns {within} GROUP BY 1")]:
        later, _ = best(name, *args)
        print(f": {later / first:.3f} of the first why")
        met &= later < first / 10
    print(f"a page of the whole trace {run('report', trace, '--format', 'html')[0]:16.3f} s")
    forget()
    serve(trace, second)
    return met or not has_targets


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", default=BIG)
    parser.add_argument("--times", type=int, default=10, metavar="N")
    args = parser.parse_args()
    with scratch() as folder:
        return int(not bench(args.trace, args.times, Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
