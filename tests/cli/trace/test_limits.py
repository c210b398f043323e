"""Under a memory cap, input just within a limit works, and input beyond it is refused by name."""

import json
import os
import re
import resource
import socket
import struct
import threading
from pathlib import Path

import pytest

from support import perf_file, rpc
from support.dat import Dat
from support.program import PROGRAM

CAP = 384 << 20
MIB = 1 << 20
DONE, REFUSED, UNREACHABLE, DAMAGED = 0, 2, 3, 4
services = rpc.services


def is_sanitized():
    """A sanitizer reserves terabytes for its own use, so it can be given no cap."""
    return re.search(rb"__[at]san_init", PROGRAM.read_bytes())


@pytest.fixture
def capped(tracerec):
    """As tracerec."""
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        # Threads' stacks count in full, although they are hardly touched.
        resource.setrlimit(resource.RLIMIT_STACK, (2 * MIB, 2 * MIB))

    sanitized = is_sanitized()
    return lambda *args, **options: tracerec(*args, timeout=120, **options,
                                             preexec_fn=None if sanitized else cap)


@pytest.fixture
def nowhere():
    """A board that refuses the connection: a request that gets as far has been accepted."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


def plan(board, **keys):
    return {"boards": [board], "retries": 0, "jobs": [{"name": "a", "events": "sched"}], **keys}


class Input:
    """A kind of file: where it goes, a small valid one, and the command that reads it."""

    def __init__(self, kind, folder, board, capped):
        record = ["record", "--board", board]
        self.name, self.sample, self.command, self.accepted, self.refused = {
            "recipe": ("r.json", {"events": "sched"}, [*record, "--recipe", "r.json"],
                       UNREACHABLE, REFUSED),
            "inventory": ("config/tracerec/boards.json", {"boards": []}, ["board", "list"],
                          DONE, REFUSED),
            "plan": ("p.json", plan(board), ["lab", "run", "p.json", "--dry-run"],
                     UNREACHABLE, REFUSED),
            "baseline": ("base/run.json",
                         {"schema": "tracerec.lab-run/1", "plan": "p", "digest": "", "tasks": []},
                         ["lab", "run", "good.json", "--dry-run", "--baseline", "base"],
                         UNREACHABLE, DAMAGED),
            "manifest": ("rec/manifest.json", {"schema": "tracerec.recording/1"},
                         ["report", "rec"], DONE, DAMAGED),
            "config": ("c.cfg", None, [*record, "--config", "c.cfg"], UNREACHABLE, REFUSED),
        }[kind]
        self.path, self.capped = folder / self.name, capped
        self.text = json.dumps(self.sample) if self.sample else "buffers { size_kb: 64 }"
        for inner in "config/tracerec", "base/jobs/b/a", "rec":
            (folder / inner).mkdir(parents=True, exist_ok=True)
        (folder / "good.json").write_text(json.dumps(plan(board)))
        os.link(rpc.write_trace(folder / "rec/trace.dat"), folder / "base/jobs/b/a/1.dat")

    def run(self, content, status):
        if content is not None:
            self.path.write_text(content if isinstance(content, str) else json.dumps(content))
        return self.capped(*self.command, status=status)

    def accepts(self, content=None):
        return self.run(content, self.accepted)

    def refuses(self, content, complaint):
        said = self.run(content, self.refused).stderr
        assert self.name in said and complaint in said, said[:500]

    def with_value(self, text):
        return f'{self.text[:-1]}, "$schema": {text}}}'


@pytest.fixture
def file(tmp_path, nowhere, capped):
    return lambda kind: Input(kind, tmp_path, nowhere, capped)


JSON_FILES = ["recipe", "inventory", "plan", "baseline", "manifest"]


@pytest.mark.parametrize("kind, limit, words", [
    ("recipe", 4, "4.00"), ("inventory", 4, "4.00"), ("plan", 4, "4.00"), ("manifest", 4, "4.00"),
    ("baseline", 16, "16.0"), ("config", 1, "1.00")])
def test_size_of_a_file(file, kind, limit, words):
    given = file(kind)
    given.accepts(given.text.ljust(limit * MIB))
    for size in limit * MIB + 1, 1 << 40:
        os.truncate(given.path, size)
        given.refuses(None, f"larger than the limit of {words} MiB")


@pytest.mark.parametrize("kind", JSON_FILES)
def test_nesting(file, kind):
    given = file(kind)
    given.accepts(given.with_value("[" * 31 + "]" * 31))
    for depth in 32, MIB:
        given.refuses(given.with_value("[" * depth + "]" * depth), ":1: nested deeper than 32")


@pytest.mark.parametrize("kind", JSON_FILES)
def test_a_small_file_of_many_values(file, kind):
    given = file(kind)
    given.refuses(given.with_value(f"[{'{},' * MIB}]"), "limit of 100000 objects and lists")
    given.refuses(given.with_value(f"[{'1,' * MIB}]"), "limit of 500000 values")


def test_the_costliest_json_that_is_allowed(file):
    given = file("recipe")
    given.accepts(given.with_value("[%s]" % ('{"a":"","b":"","c":"","d":"","e":""},' * 99990)))


@pytest.mark.parametrize("kind", ["recipe", "inventory", "plan"])
def test_endless_input(file, kind):
    given = file(kind)
    given.path.symlink_to("/dev/zero")
    given.refuses(None, "larger than the limit of 4.00 MiB")


def test_a_pipe_is_read_but_cannot_hang(file, capped):
    given = file("recipe")
    os.mkfifo(given.path)
    given.refuses(None, "is a pipe that nothing wrote to within the limit of 2 s")

    writer = threading.Thread(target=given.path.write_text, args=[given.text.rjust(MIB)],
                              daemon=True)
    writer.start()
    given.accepts()
    assert "is empty" in capped("lab", "run", "/dev/stdin", input="", status=REFUSED).stderr


def test_lists_strings_and_filters_of_a_recipe(file):
    given = file("recipe")
    for make, limit, complaint in [
        (lambda n: {"events": ["sched"] * n}, 10000, "limit of 10000 items"),
        (lambda n: {"events": "sched", "description": "x" * n}, 65536, "limit of 64 KiB"),
        (lambda n: {"events": "sched", "filter": "sched_switch:" + "prev_pid == 1".rjust(n, "!")},
         1000, "limit of 1000 bytes"),
    ]:
        given.accepts(make(limit))
        given.refuses(make(limit + 1), complaint)


def test_boards_of_an_inventory(file, nowhere):
    boards = [{"name": f"b{i}", "address": nowhere, "tags": ["a"]} for i in range(10001)]
    given = file("inventory")
    assert "b9999 " in given.accepts({"boards": boards[:-1]}).stdout
    given.refuses({"boards": boards}, "limit of 10000 items")


def test_work_of_a_plan(file, nowhere):
    def sized(jobs, repetitions, budgets):
        return plan(nowhere, repetitions=repetitions,
                    jobs=[{"name": f"j{i}", "events": "sched"} for i in range(jobs)],
                    budgets=[f"max irq under {i + 1} us" for i in range(budgets)])

    given = file("plan")
    given.accepts(sized(10, 1000, 10))
    given.refuses(sized(11, 1000, 1), "limit of 10000 recordings")
    given.refuses(sized(10, 1000, 11), "limit of 100000 budgets")
    given.refuses(sized(10000, 1, 1000), "limit of 100000 budgets")


def test_shape_of_a_perfetto_config(file):
    given = file("config")
    for make, limit, huge, complaint in [
        (lambda n: "a {" * n + "}" * n, 32, 200000, "nested more than 32 deep"),
        (lambda n: f"{'a' * 200}: [{'1,' * n}]", 50000, 500000, "limit of 50000 values"),
        (lambda n: f"{'a' * n}: [{'1,' * 50000}]", 200, 500000, "at most 200 bytes"),
    ]:
        given.accepts(make(limit))
        given.refuses(make(limit + 1), complaint)
        given.refuses(make(huge), complaint)
    given.accepts("\x18\x01" * (MIB // 2))  # binary: duration_ms, each time


@pytest.mark.parametrize("kind, wrong, complaint", [
    ("plan", {"repetition": 3}, "'repetition'; did you mean repetitions"),
    ("plan", {"budgts": None}, "'budgts'; did you mean budgets"),
    ("plan", {"jobs": [{"name": "a", "event": "sched"}]}, "'event'; did you mean events"),
    ("plan", {"jobs": [{"name": "a", "conditions": [{"feild": "x"}]}]}, "'feild'"),
    ("plan", {"keep": {"run": 1}}, "'run'; did you mean runs"),
    ("plan", {"connect": {"usr": "a"}}, "'usr'; did you mean user"),
    ("plan", {"compare": {"treshold": 5}}, "'treshold'; did you mean threshold"),
    ("baseline", {"tasks": None, "taks": []}, "it has no 'tasks'"),
])
def test_a_misspelt_key_is_named(file, kind, wrong, complaint):
    given = file(kind)
    given.refuses({**given.sample, **wrong}, complaint)


def test_a_baseline_as_an_editor_saves_it(file):
    given = file("baseline")
    given.path.write_bytes(f"// release 1\r\n{given.text}\r\n".encode("utf-8-sig"))
    given.accepts()


def test_messages_to_the_service(capped):
    def message(depth=2, size=0):
        text = json.dumps(rpc.request(1, "board.list", tags="TAGS"))
        return text.replace('"TAGS"', "[" * (depth - 2) + '"a"' + "]" * (depth - 2)).ljust(size)

    def batch(count):
        return json.dumps([rpc.request(i, "board.list") for i in range(count)])

    def answer(line):
        """The service must still answer the next request."""
        last = json.dumps(rpc.request(-1, "board.list"))
        done = capped("serve", "--stdio", input=f"{line}\n{last}\n")
        own, following = sorted(done.stdout.splitlines(), key=lambda text: '"id":-1' in text)
        assert "result" in json.loads(following)
        return own

    assert "error" not in answer(message(size=MIB - 1))
    assert "limit of 1.00 MiB" in answer(message(size=MIB))
    assert "limit of 1.00 MiB" in answer(message(size=32 * MIB))
    assert "nested" not in answer(message(depth=31))  # its innermost value is one more level
    assert "limit of 32" in answer(message(depth=32))
    assert "limit of 32" in answer(message(depth=MIB // 4))
    assert "256" in json.loads(answer(batch(257)))["error"]["message"]
    assert len(json.loads(answer(batch(256)))) == 256
    assert "256" in answer(f"[{'{},' * (MIB // 3 - 2)}{{}}]")
    assert "limit of 1.00 MiB" in capped("serve", "--stdio",
                                         input="Content-Length: 99999999999\r\n\r\n{").stdout


def test_filters_and_queries(capped, tmp_path):
    trace = rpc.write_trace(tmp_path / "t.dat")
    for make, limit, complaint in [
        (lambda n: ["events", trace, "--filter", "CPU == 0".ljust(n)], 4096, "than 4096 bytes"),
        (lambda n: ["events", trace, "--filter", "(" * n + "CPU == 0" + ")" * n], 32, "32 levels"),
        (lambda n: ["sql", trace, "SELECT 1".ljust(n)], 65536, "limit of 64 KiB"),
        (lambda n: ["sql", trace, f"SELECT length(zeroblob({n}))"], 16 * MIB, "16 MiB"),
        (lambda n: ["sql", trace, "SELECT " + ",".join("1" * n)], 256, "256"),
    ]:
        assert capped(*make(limit)).stdout
        assert complaint in capped(*make(limit + 1), status=REFUSED).stderr


def patched(data, at, layout, value):
    return data[:at] + struct.pack(layout, value) + data[at + struct.calcsize(layout):]


def boastful_traces():
    """Small files whose headers claim far more, each with what must be said of it."""
    plain, packed = Dat(), Dat(version=7, compression="zlib")
    for trace in plain, packed:
        trace.at(1000).switch(0, 7)
    plain, packed, perf = bytes(plain), bytes(packed), perf_file.everything().as_file()
    section = packed.index(b"zlib\0\0") + 14 + 16
    chunk = packed.index(struct.pack("<I", 4096) + b"\x78\x9c")
    return {
        "page": (patched(plain, 14, "<I", 1 << 31), "4 MiB"),
        "header": (patched(plain, 30, "<Q", 1 << 33), "ends"),
        "cpus": (patched(plain, plain.index(b"options  ") - 4, "<I", 1 << 30), "4096"),
        "section": (patched(packed, section + 4, "<I", 3 << 30), "limit of 256 MiB"),
        "chunk": (patched(packed, chunk, "<I", 3 << 30), "64 MiB"),
        "perf": (patched(perf, 32, "<Q", 80 << 30), "ends"),
        "perfetto": (b"\x0a\x02\x40\x01" * 50 + b"\x0a\x80\x80\x80\x80\x0c" + bytes(99), "256 MiB"),
    }


@pytest.mark.parametrize("name", boastful_traces())
def test_a_header_that_claims_gigabytes(capped, tmp_path, name):
    content, complaint = boastful_traces()[name]
    (tmp_path / "boast").write_bytes(content)
    said = capped("report", "boast", status=DAMAGED).stderr
    assert "boast" in said and complaint in said, said


def test_false_sizes_do_not_add_up(capped, tmp_path):
    trace = Dat(cpus=8, version=7, compression="zlib")
    for cpu in range(8):
        trace.at(1000, cpu=cpu).switch(0, 7 + cpu)
    honest, false = (struct.pack("<I", size) + b"\x78\x9c" for size in (4096, 64 * MIB))
    (tmp_path / "t.dat").write_bytes(bytes(trace).replace(honest, false, 7))
    result = json.loads(capped("events", "t.dat", "--partial", "--json").stdout)
    assert "shorter than stated" in result["partial"]
    assert [event["cpu"] for event in result["events"]] == [7]


def test_a_trace_must_be_a_file(capped, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, said in ("pipe", "a pipe that nothing wrote to"), ("/dev/zero", "not a regular file"):
        assert f"{path} is {said}" in capped("report", path, status=REFUSED).stderr


def test_ctf_metadata(capped, tmp_path):
    (tmp_path / "ctf").mkdir()
    (tmp_path / "ctf/metadata").write_text("/* CTF 1.8 */".ljust(MIB))
    os.truncate(tmp_path / "ctf/metadata", 1 << 40)
    said = capped("report", "ctf", status=REFUSED).stderr
    assert "metadata is larger than the limit of 64.0 MiB" in said


@pytest.mark.parametrize("config, purpose", [("HostName localhost", "name lookup"),
                                             ("ProxyCommand cat", "tunnel")])
def test_a_connection_without_room_for_a_thread_is_busy(tracerec, nowhere, config, purpose):
    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_STACK, (CAP, CAP))  # the size of each thread's

    if is_sanitized():
        pytest.skip("needs a memory cap")
    (tracerec.cwd / "ssh_config").write_text(config + "\n")
    error = tracerec.json("board", "probe", nowhere, "--ssh-config", "ssh_config",
                          status=UNREACHABLE, preexec_fn=leave_no_room)["error"]
    assert error["code"] == "busy"
    assert f"cannot start another thread, for the {purpose}" in error["message"]


@rpc.under("plain")
def test_a_long_trace_is_served_in_little_memory(services, tmp_path):
    if is_sanitized():
        pytest.skip("needs a memory cap")
    # With "partial" nothing is read ahead, so only building the index could take much memory.
    whole = {"trace": rpc.write_trace(tmp_path / "long.dat", switches=300_000, period_ns=10**6),
             "partial": True}
    window = {**whole, "from": "200s", "to": "200.1s"}
    roomy = services.stdio()
    expected = {name: roomy.call(name, **window) for name in ("trace.why", "trace.timeline")}

    client = services.stdio()
    client.call("trace.info", **whole)
    status = Path(f"/proc/{services.process.pid}/status").read_text()
    cap = int(re.search(r"VmData:\s*(\d+)", status)[1]) * 1024 + 16 * MIB
    resource.prlimit(services.process.pid, resource.RLIMIT_DATA, (cap, cap))
    assert client.call("trace.why", **whole)["window"]["longest_of"] > 299_000
    assert {name: client.call(name, **window) for name in expected} == expected
