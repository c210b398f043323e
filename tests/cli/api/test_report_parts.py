"""The parts of a report that the service gives."""

import json

import pytest

from support.program import validate
from support.scheduling import REAL, two_threads


def test_the_service_gives_the_same_figures_in_bounded_parts(tracerec):
    calls = [("info", "trace-info", {}), ("hotspots", "hotspots", {"kind": "wakeup"}),
             ("hotspots", "hotspots", {"cpu": [1]}), ("cpu_usage", "cpu-usage", {}),
             ("syscalls", "hotspots", {}), ("stacks", "stacks", {}),
             ("timing_record", "timing-record", {}),
             ("timing_record", "timing-record", {"format": "csv"})]
    with tracerec.start("serve", "--stdio", stdin=-1) as service:
        print(json.dumps([{"jsonrpc": "2.0", "id": i, "method": f"trace.{method}",
                           "params": {"trace": str(REAL), "limit": 2, **params}}
                          for i, (method, _, params) in enumerate(calls)]),
              file=service.stdin, flush=True)
        replies = sorted(json.loads(service.stdout.readline()), key=lambda reply: reply["id"])
    info, wakeups, on_cpu, usage, syscalls, stacks, markdown, table = (
        validate(reply["result"], schema) for reply, (_, schema, _) in zip(replies, calls))

    whole = tracerec.json("report", REAL)
    expected = [row for row in whole["latencies"] if row["kind"] == "wakeup"]
    assert info["info"] == whole["info"] and len(info["event_counts"]) == 2
    assert wakeups["latencies"] == expected[:2]
    assert wakeups["omitted"]["wakeup"] == len(expected) - 2
    assert {row["max_cpu"] for row in on_cpu["latencies"]} == {1}
    assert usage["threads"] == whole["threads"][:2]
    assert [part["missing"][0]["section"] for part in (syscalls, stacks)] == ["syscall", "stacks"]
    assert markdown["text"].startswith("# Timing record")
    assert table["text"].count("latency,wakeup") == 2 and table["omitted"]["rows"] > 0


@pytest.mark.parametrize("part, params, event", [
    ("hotspots", {"kind": "fence"}, "dma_fence"), ("periodic", {}, "timer")])
def test_an_empty_part_says_what_to_record(tracerec, part, params, event):
    call = {"jsonrpc": "2.0", "id": 1, "method": f"trace.{part}",
            "params": {"trace": str(two_threads().write(tracerec.cwd / "t.dat")), **params}}
    reply = json.loads(tracerec("serve", "--stdio", input=json.dumps(call) + "\n").stdout)
    [row] = validate(reply["result"], part)["missing"]
    assert not row["recorded"] and event in row["record_with"]
