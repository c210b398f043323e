#!/usr/bin/python3
"""service.py [TRACE | --repeat]: the service under load, and the cost of browsing an open trace.

"Opening" is the first timeline request, which builds the index: none is cached. Costs are the
service's CPU time. The load runs beside a recording on each emulated board. Instead, with
--repeat, one service makes 200 short recordings in a row, which must leave it and the board as they
were. Exits 1 if a target is missed.
"""

import contextlib
import os
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import cpu_seconds, run
from support.boards import hold_board
from support.rpc import Client, Services

CLIENTS, CALLS, ROUNDS, REPEATS = 32, 10_000, 10, 10
RECORDINGS, WARM_UP = 200, 20
# The service remembers each job's manifest, up to 256 of them.
KILOBYTES_A_JOB = 10
BOARDS = "qemu-arm64", "qemu-armhf"


def call(client: Client, method: str, **params: object) -> dict:
    """Unlike Client.call, spends no time on schemas."""
    reply = client.reply(client.send(method, **params))
    assert "result" in reply, reply
    return reply["result"]


def megabytes(pid: int) -> float:
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def browse(client: Client, pid: int, trace: str) -> tuple[bool, int, int]:
    def cost(repeats: int, method: str, **params: object) -> tuple[float, dict]:
        before = cpu_seconds(pid)
        for _ in range(repeats):
            result = call(client, method, trace=trace, **params)
        return (cpu_seconds(pid) - before) / repeats, result

    opening, whole = cost(1, "trace.timeline", width=1)
    start, length = whole["start_ns"], whole["end_ns"] - whole["start_ns"]
    print(f"opening: {opening * 1000:.0f} ms")
    windows = [cost(REPEATS, "trace.timeline", width=1920, **{
        "from": f"{first}ns", "to": f"{first + length // zoom}ns"})[0]
        for zoom in (10**power for power in range(7))
        for first in {start + (length - length // zoom) * part // 2 for part in range(3)}]
    pages = [cost(REPEATS, "trace.events", limit=100, **{"from": f"{at}ns"})[0]
             for at in range(start, start + length, length // 20)]
    for name, costs in ("a window of 1920 pixels", windows), ("a page of 100 events", pages):
        print(f"{name}: median {statistics.median(costs) * 1000:.1f} ms, "
              f"worst {max(costs) * 1000:.1f} ms, {max(costs) / opening:.3f} of opening")
    return max(windows + pages) < opening / 10, start, length


def load(services: Services, owner: Client, trace: str, start: int, length: int) -> bool:
    jobs = []
    for board in BOARDS:
        plan = call(owner, "record.plan", board=board, events=["sched"], duration=0)["plan"]
        jobs.append(call(owner, "record.start", plan=plan)["job"])
        owner.await_news("record.notice", job=jobs[-1], kind="phase", text="record")
    clients = [services.connect() for _ in range(CLIENTS)]

    def one(client: Client, number: int) -> float:
        at = start + length * (number * 7919 % 1000) // 1000
        window = {"trace": trace, "from": f"{at}ns", "to": f"{at + length // 1000}ns"}
        method, params = [("record.status", {"job": jobs[number % 2]}),
                          ("trace.timeline", {**window, "width": 200}),
                          ("trace.events", {**window, "limit": 20}),
                          ("trace.hotspots", {"trace": trace}),
                          ("board.list", {})][number % 5]
        before = time.monotonic()
        assert call(client, method, **params).get("state", "running") == "running"
        return time.monotonic() - before

    waits, sizes, began = [], [], time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, CALLS, CALLS // ROUNDS):
            numbers = range(first, first + CALLS // ROUNDS)
            for part in pool.map(lambda n: [one(clients[n], i) for i in numbers[n::CLIENTS]],
                                 range(CLIENTS)):
                waits += part
            sizes.append(megabytes(services.process.pid))
    print(f"{len(waits)} calls by {CLIENTS} clients, no error, in {time.monotonic() - began:.1f} s;"
          f" median wait {statistics.median(waits) * 1000:.0f} ms")
    print(f"megabytes after each {CALLS // ROUNDS} calls:", *(f"{size:.0f}" for size in sizes))

    for job in jobs:
        call(owner, "record.stop", job=job)
        ended = call(owner, "record.wait", job=job)
        assert ended["state"] == "done", ended
        print(f"recording on {ended['board']}: loss {ended['recording']['loss']['status']}")
    return max(sizes[ROUNDS // 2:]) < 1.1 * max(sizes[:ROUNDS // 2])


def descriptors(pid: int) -> int:
    """The fewest in a moment, since a request's own is closed just after its reply."""
    counts = []
    for _ in range(5):
        counts.append(len(os.listdir(f"/proc/{pid}/fd")))
        time.sleep(0.02)
    return min(counts)


def repeat(folder: str) -> bool:
    with contextlib.ExitStack() as stack:
        board = stack.enter_context(contextlib.contextmanager(hold_board)(BOARDS[0], folder))
        before = board.state()
        services = Services(folder, "plain", stack)
        client, pid = services.listen(), services.process.pid
        sizes, counts, began = [], [], time.monotonic()
        for number in range(1, RECORDINGS + 1):
            plan = call(client, "record.plan", board=board.name, events=["sched_switch"],
                        duration="50ms", buffer_size="256k")["plan"]
            ended = call(client, "record.wait", job=call(client, "record.start", plan=plan)["job"])
            assert ended["state"] == "done", ended
            if number % WARM_UP == 0:
                sizes.append(megabytes(pid))
                counts.append(descriptors(pid))
        print(f"{RECORDINGS} recordings in a row, no error, in {time.monotonic() - began:.0f} s")
        print(f"megabytes after each {WARM_UP}:", *(f"{size:.1f}" for size in sizes))
        print(f"descriptors after each {WARM_UP}:", *counts)
        board.wait_for_state(before)
        print(f"the board's state is as before, in all {len(before)} facts")
    growth = (sizes[-1] - sizes[0]) * 1024 / (RECORDINGS - WARM_UP)
    print(f"growth: {growth:.1f} KiB a recording")
    return growth < KILOBYTES_A_JOB and len(set(counts)) == 1


def browse_and_load(folder: str, trace: str) -> bool:
    with contextlib.ExitStack() as stack:
        services = Services(folder, "plain", stack)
        client = services.listen()
        quick, start, length = browse(client, services.process.pid, trace)
        return load(services, client, trace, start, length) and quick


def bench(argument: str, folder: Path) -> bool:
    os.environ["XDG_STATE_HOME"] = str(folder)
    if argument == "--repeat":
        return repeat(str(folder))
    return browse_and_load(str(folder), os.path.abspath(argument))


if __name__ == "__main__":
    run(bench)
