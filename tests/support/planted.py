"""The scenes of tests/guest/planted: building them, and judging a diagnosis against their truth."""

import contextlib
import json
import socket
import statistics
import threading
from pathlib import Path

from support.boards import cross_compile

SOURCES = Path(__file__).parents[1] / "guest" / "planted"
UNSUPPORTED = 77
HOST_PORT = 2201
HOST_DELAY_S = 0.2


def build(board_name):
    return cross_compile(board_name, SOURCES, "-fno-omit-frame-pointer")


@contextlib.contextmanager
def slow_host(port):
    """Be the far end of a network scene, through the board's forwarded port."""
    done = threading.Event()

    def answer():
        # QEMU accepts at once, and hangs up if the scene is not listening yet.
        while not done.wait(0.2):
            with contextlib.suppress(OSError), \
                    socket.create_connection(("127.0.0.1", port)) as link:
                while message := link.recv(8):
                    done.wait(HOST_DELAY_S)
                    link.sendall(message)

    threading.Thread(target=answer, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def read_truth(folder):
    """What the scene printed, or None if it could not run."""
    lines = (Path(folder) / "program.log").read_text().splitlines()
    return next((json.loads(line) for line in lines if line.startswith('{"scene"')), None)


def length(span):
    return span["to_ns"] - span["from_ns"]


def overlap(one, other):
    return min(one["to_ns"], other["to_ns"]) - max(one["from_ns"], other["from_ns"])


def usual_ns(truth):
    return statistics.median(map(length, truth["rounds"]))


def slow_cases(truth):
    """The planted cases that the program measured as slow: by at least half of the delay."""
    return [case for case in truth["rounds"]
            if "cause" in case and length(case) > usual_ns(truth) + truth["delay_ns"] / 2]


def was_slow(truth, case):
    """Whether a round at that time took 10 ms longer than usual, as when the host pauses QEMU."""
    return any(overlap(case, one) > 0 and length(one) > usual_ns(truth) + 10e6
               for one in truth["rounds"])


def is_culprit(found, planted):
    """A thread goes by its id, a disk by its name. The network and a timer have no culprit."""
    if planted["cause"] in ("network", "late_timer"):
        return True
    if planted["culprit"]["id"]:
        return found.get("id") == planted["culprit"]["id"]
    return planted["culprit"]["name"] in found.get("name", "")


def judge_case(planted, cases):
    """right, wrong, unknown or missed, and the case that was found for it."""
    found = [case for case in cases if overlap(case, planted) > length(planted) / 2]
    named = [case for case in found if case["cause"] != "unknown"]
    for case in named:
        if case["cause"] != planted["cause"] or not is_culprit(case.get("culprit") or {}, planted):
            return "wrong", case
    return ("right", named[0]) if named else ("unknown", found[0]) if found else ("missed", None)


def judge(truth, diagnosis):
    """A (verdict, found, planted) for each slow case, and the found cases that nobody planted."""
    cases = [{**case, "subject": finding["subject"]}
             for finding in diagnosis["findings"] for case in finding["cases"]]
    # Another thread's case at the same time, such as a server's late wakeup, has its own cause.
    of_loop = [case for case in cases if case["subject"]["kind"] == "section"
               or case["subject"]["name"] == truth["thread"]]
    verdicts = [(*judge_case(planted, of_loop), planted) for planted in slow_cases(truth)]
    planted = [case for case in truth["rounds"] if "cause" in case]
    return verdicts, [case for case in cases if all(overlap(case, one) <= 0 for one in planted)]
