#!/usr/bin/python3
"""record.py [overhead|link|disturbance|without_lzop]: tracefs against the board's own trace-cmd.

overhead: wall time of 1 s of sched-irq, against ssh + trace-cmd + sha256sum + copy.
link: the bytes and round trips of the same, as the first recording after a boot.
disturbance: what a recording costs the board, at equal events and with no loss.
without_lzop: the same on a board with Yocto's BusyBox.
Exits 1 if a target is missed.
"""

import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from bench.slow_link import SlowLink  # noqa: E402
from boards.machine import booted  # noqa: E402
from support.boards import hold_board  # noqa: E402
from support.program import ROOT, Tracerec  # noqa: E402

RUNS = 15
RECIPE = json.loads((ROOT / "recipes" / "sched-irq.json").read_text())
ONE_SECOND = ["--recipe", "sched-irq", "--duration", "1s"]
ROUND_TRIP_S = 0.2
# It does a fixed amount of work, and says how long that took on the board's own clock.
WORKLOAD = "perf bench sched pipe -l 20000"
# Program, buffer size in KiB, and runs. Held to one CPU, the workload makes the same events every
# time; left free, it makes up to half as many again when its two processes drift apart.
SCENES = [("sleep 10", 16384, 3), (WORKLOAD, 16384, 9), (f"taskset 2 {WORKLOAD}", 16384, 9)]


def ssh(board, command):
    return subprocess.run([*board.ssh, board.name, command], capture_output=True, check=True).stdout


def by_hand(board, tracerec):
    events = " ".join(f"-e {name}" for name in RECIPE["events"] + RECIPE["optional_events"])
    ssh(board, f"trace-cmd record {events} -o /tmp/by-hand.dat sleep 1")
    digest = ssh(board, "sha256sum /tmp/by-hand.dat").split()[0].decode()
    assert hashlib.sha256(ssh(board, "cat /tmp/by-hand.dat")).hexdigest() == digest


def ours(board, tracerec):
    tracerec("record", *board.args, *ONE_SECOND)


def seconds_beyond(way, board, tracerec):
    start = time.monotonic()
    way(board, tracerec)
    return time.monotonic() - start - 1


def overhead(board, tracerec):
    """Each way gets a boot of its own, and runs twice: the emulator is quicker the second time."""
    runs = {by_hand: [], ours: []}
    for _ in range(RUNS):
        for way, seconds in runs.items():
            board.reboot()
            seconds.append([seconds_beyond(way, board, tracerec) for _ in range(2)])
    ratios = []
    for turn, title in enumerate(["freshly booted (target: at most 0.33)", "the next recording"]):
        beyond = {way: [pair[turn] for pair in pairs] for way, pairs in runs.items()}
        ratios.append(statistics.median(beyond[ours]) / statistics.median(beyond[by_hand]))
        print(f"{title}: ratio {ratios[-1]:.2f}")
        for way, seconds in beyond.items():
            print(f"  {way.__name__:8} {statistics.median(seconds):.2f} s beyond the second "
                  f"({min(seconds):.2f} to {max(seconds):.2f})")
    return ratios[0] <= 1 / 3


def over_a_slow_link(board, tracerec):
    """Bytes from the board, and the round trips and seconds after the login."""
    board.reboot()
    slow = SlowLink(board.port, ROUND_TRIP_S)
    with tracerec.start("--verbose", "record", "--board", f"root@127.0.0.1:{slow.port}", "--key",
                        board.key, "--accept-host-key", *ONE_SECOND) as process:
        assert any(line.rstrip().endswith(": accepted") for line in process.stderr)
        at_login, start = slow.round_trips, time.monotonic()
        process.stderr.read()
    assert process.returncode == 0
    return slow.from_board, slow.round_trips - at_login, time.monotonic() - start


def link(board, tracerec):
    sent, trips, seconds = zip(*(over_a_slow_link(board, tracerec) for _ in range(3)))
    print(f"sent        {max(sent) / 1e3:.0f} kB at most (target: under 1000)")
    print(f"round trips {', '.join(map(str, trips))} after the login (target: at most 10)")
    print(f"time        {statistics.median(seconds):.1f} s after the login, at "
          f"{ROUND_TRIP_S * 1000:.0f} ms a round trip")
    return max(sent) < 1e6 and max(trips) <= 10


def counters(board):
    """Seconds that the board's CPUs have run, and its wakeups, since it booted."""
    rows = [line.split() for line in board.sh("cat /proc/schedstat").splitlines()
            if line.startswith("cpu")]
    return sum(int(row[7]) for row in rows) / 1e9, sum(int(row[5]) for row in rows)


def untraced(board, tracerec, program, buffer_kb):
    return ssh(board, program).decode(), None


def trace_cmd(board, tracerec, program, buffer_kb):
    """The whole job, as with ours: the trace ends up on the host, verified."""
    said, _, data = ssh(board, f"trace-cmd record -b {buffer_kb} -e sched -o /tmp/t.dat {program} "
                               "2>&1; sha256sum /tmp/t.dat; cat /tmp/t.dat; rm /tmp/t.dat"
                        ).partition(b"  /tmp/t.dat\n")
    assert hashlib.sha256(data).hexdigest() == said[-64:].decode()
    assert b"events lost" not in said
    trace = board.ssh_config.with_name("trace.dat")
    trace.write_bytes(data)
    return said.decode(), trace


def tracefs(board, tracerec, program, buffer_kb):
    manifest = tracerec.json("record", *board.args, "--events", "sched", "--buffer-size",
                             f"{buffer_kb}k", "--fail-on-loss", "--", *program.split())
    log = Path(manifest["folder"]) / "program.log"
    return log.read_text() if log.exists() else "", manifest["folder"]


def cost(way, board, tracerec, program, buffer_kb):
    """CPU seconds, wakeups, the workload's own seconds, and events."""
    cpu, wakeups = counters(board)
    said, trace = way(board, tracerec, program, buffer_kb)
    cpu_after, wakeups_after = counters(board)
    took = re.search(r"Total time: ([\d.]+)", said)
    assert took or "perf bench" not in program, said
    events = tracerec.json("report", trace)["info"]["events"] if trace else 0
    return cpu_after - cpu, wakeups_after - wakeups, float(took[1]) if took else 0, events


def disturbance(board, tracerec):
    board.sh("echo 1 >/proc/sys/kernel/sched_schedstats")
    met = True
    for program, buffer_kb, runs in SCENES:
        rows = {untraced: [], trace_cmd: [], tracefs: []}
        for _ in range(runs):
            for way, row in rows.items():
                row.append(cost(way, board, tracerec, program, buffer_kb))
        medians = {way: [statistics.median(column) for column in zip(*row)]
                   for way, row in rows.items()}
        print(f"{program}, {buffer_kb} KiB for each CPU")
        for way, (cpu, wakeups, took, events) in medians.items():
            times = [run[2] for run in rows[way]]
            print(f"  {way.__name__:10} {cpu:6.2f} s of CPU  {wakeups:8.0f} wakeups  "
                  f"{events:8.0f} events"
                  + (f"  workload {took:.2f} s ({min(times):.2f} to {max(times):.2f})"
                     if took else ""), flush=True)
        # Idle, the events are mostly the recorders' own, which trace-cmd filters out.
        if "perf bench" in program:
            met &= abs(medians[tracefs][3] / medians[trace_cmd][3] - 1) < 0.1
        met &= all(a < b for a, b in zip(medians[tracefs][:3], medians[trace_cmd]) if b)
    return met


def without_lzop(board, tracerec):
    with booted("yocto") as yocto:
        assert yocto.run("type lzop").returncode
        yocto.inspect('ln -s "$(command -v taskset)" /usr/bin/taskset')  # for the last scene
        return disturbance(yocto, tracerec)


def main():
    chosen = [part for part in (overhead, link, disturbance, without_lzop)
              if not sys.argv[1:] or part.__name__ in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        os.environ.pop("TRACEREC_TEST_KEEP", None)
        for board in hold_board("qemu-arm64", folder):
            results = [part(board, Tracerec(folder)) for part in chosen]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
