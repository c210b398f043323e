"""The events of a driver's trace_printk(): bprint, and bputs for a constant text."""

import json
import re
import subprocess

import pytest

from support.dat import Dat

CALLER = 0xc0000008


def printk_trace(calls, **layout):
    """Each call is a format and its arguments: text, or (value, size), with "long" for a size."""
    trace = Dat(**layout)
    trace.symbols["probe"] = CALLER - 8
    print_format = '"%ps: %s", (void *)REC->ip, REC->{}'.format
    trace.define("ftrace/bprint", "unsigned long ip; const char * fmt; u32 buf[]",
                 print_format("fmt"))
    trace.define("ftrace/bputs", "unsigned long ip; const char * str", print_format("str"))
    for i, (text, *arguments) in enumerate(calls):
        trace.printk[address := 0x1000 + 0x40 * i] = text
        packed = b""
        for argument in arguments:
            if isinstance(argument, str):
                packed += argument.encode() + b"\0"
            else:
                size = trace.long_size if argument[1] == "long" else argument[1]
                packed += bytes(-len(packed) % min(size, 4)) + trace.number(argument[0], size)
        packed += bytes(-len(packed) % 4)
        words = [int.from_bytes(packed[at:at + 4], "big" if trace.big_endian else "little")
                 for at in range(0, len(packed), 4)]
        values = {"fmt": address, "buf": words} if arguments else {"str": address}
        trace.at(1000 + i, tid=7).event("bprint" if arguments else "bputs", ip=CALLER, **values)
    return trace


def texts(tracerec, path):
    lines = tracerec("events", path, "--format", "jsonl").stdout.splitlines()
    return [json.loads(line)["text"] for line in lines]


PLAIN = [(r"constant text\n",), ("x",), (r"100% \"sure\"",),
         (r"value %d of %s\n", (-5, 4), "demo"),
         (r"%lu %llx %08x 50%%\n", (7, "long"), (2**40, 8), (255, 4)),
         (r"%ps %pS %p %pM\n", (CALLER, "long"), (CALLER, "long"), (0x1234, "long"),
          "02:00:00:00:00:01")]


def test_messages_are_trace_cmds(tracerec, need, tmp_path):
    path = printk_trace(PLAIN).write(tmp_path / "t.dat")
    theirs = subprocess.check_output([need("trace-cmd"), "report", path], text=True)
    assert texts(tracerec, path) == re.findall(r"probe: .*", theirs) != []


@pytest.mark.parametrize("layout", [{}, {"big_endian": True, "long_size": 4}])
def test_arguments_are_unpacked_as_the_kernel_packs_them(tracerec, tmp_path, layout):
    cases = {
        "constant": (r"constant\n",),
        "z 9 -1 3": ("%c %hu %hhd %zu", (ord("z"), 1), (9, 2), (-1, 1), (3, "long")),
        "ab    |-7|0x1f": ("%-6s|%lld|%#x", "ab", (-7, 8), (31, 4)),
        "    1|ab": ("%*d|%.*s", (5, 4), (1, 4), (2, 4), "abc"),
        "10.0.0.1:80 0x12": ("%pI4:%u %px", "10.0.0.1", (80, 4), (0x12, "long")),
        " " * 998 + "1": ("%*d", (2**30, 4), (1, 4))}
    path = printk_trace(cases.values(), **layout).write(tmp_path / "t.dat")
    assert texts(tracerec, path) == [f"probe: {text}" for text in cases]


@pytest.mark.parametrize("text", ["%d %d", "%s", "%lld", "%n", "%", "%f", "%d %pM"])
def test_a_format_that_does_not_fit_gives_the_fields(tracerec, tmp_path, text):
    path = printk_trace([(text, (0x61616161, 4)), ("%d", (1, 4))]).write(tmp_path / "t.dat")
    assert texts(tracerec, path) == [f"ip={CALLER} fmt=0x1000 buf=[1633771873]", "probe: 1"]


def test_reports_count_them_and_exports_have_the_message(tracerec, tmp_path):
    path = printk_trace(PLAIN).write(tmp_path / "t.dat")
    assert tracerec.json("report", path)["event_counts"] == {"bprint": 3, "bputs": 3}
    for name in "t.pftrace", "t.systrace", "t.sqlite":
        tracerec("export", path, "-o", name)
        assert b"probe: value -5 of demo" in (tracerec.cwd / name).read_bytes()


def test_a_real_drivers_messages_are_trace_cmds(tracerec, need, demo_driver):
    manifest = tracerec.json("record", *demo_driver.args, "-e", "module_load", "--markers", "--",
                             "sh", "-c", "echo 42 >/sys/module/demo/parameters/work")
    path = manifest["folder"] + "/trace.dat"
    theirs = subprocess.check_output([need("trace-cmd"), "report", path], text=True)
    assert texts(tracerec, path) == re.findall(r"demo_work: .*", theirs) == [
        "demo_work: demo value 42 of demo", "demo_work: demo constant text"]
