"""Interrupted recordings that need no board, in the state folder "state"."""

import json

from support.dat import Dat


def interrupt(tracerec, board, number, fetched, **manifest):
    """Leave what a killed host leaves; with fetched, all of the trace had arrived."""
    name = f"{number:012x}"
    staging = tracerec.cwd / f".tracerec-{name}"
    (staging / "work").mkdir(parents=True)
    if fetched:
        trace = Dat()
        trace.at(10**9).marker("hello")
        trace.write(staging / "trace.dat")
        for file in "log", "tgids":
            (staging / "work" / file).touch()
    jobs = tracerec.cwd / "state/tracerec/jobs"
    jobs.mkdir(parents=True, exist_ok=True)
    (jobs / f"{name}.json").write_text(json.dumps({
        "schema": "tracerec.journal/1", "id": name, "scratch": "/tmp", "boot_id": "",
        "staging": str(staging), "whole": fetched, "fetched": fetched,
        "manifest": {"schema": "tracerec.recording/1", "id": name, "tool": "trace-cmd",
                     "started": str(number), "folder": str(tracerec.cwd / f"out{number}"),
                     "board": {"name": board}, "warnings": [], **manifest}}))


def interrupt_boards(tracerec, boards, whole):
    """The same for one recording on several boards. Their folders in `whole` are a, b, ..."""
    traces = [{"machine": name, "path": name} for name in "abcd"[:len(boards)]]
    for number, (board, trace) in enumerate(zip(boards, traces), 1):
        interrupt(tracerec, board, number, fetched=True, folder=str(whole / trace["path"]),
                  part_of={"id": "f" * 12, "traces": traces},
                  clock_readings={"clock": "local", "host_boot_id": "1", "host_wall_offset_ns": 0,
                                  "readings": [{"sent_ns": 5, "board_ns": 10**9,
                                                "received_ns": 6}]})
