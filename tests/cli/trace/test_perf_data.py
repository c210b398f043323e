"""Reading perf.data: made-up files for exact cases, and real ones against perf itself."""

import json
import random
import re
import shutil
import subprocess

import pytest

from support.perf_file import KERNEL, USER, PerfFile, everything


@pytest.fixture
def store(tmp_path):
    def write(content):
        (tmp_path / "perf.data").write_bytes(content)
        return tmp_path / "perf.data"
    return write


def events(tracerec, path, *args, **options):
    lines = tracerec("events", path, "--format", "jsonl", *args, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def report(tracerec, path, *args):
    return json.loads(tracerec("report", path, "--format", "json", *args).stdout)


def places(event):
    return [(frame.get("module"), int(frame["address"], 16)) for frame in event["stack"]]


@pytest.mark.parametrize("order, form, compress", [
    ("<", "as_file", False), ("<", "as_pipe", False), (">", "as_file", False),
    (">", "as_pipe", False), ("<", "as_file", True), ("<", "as_pipe", True)])
def test_every_form_reads_alike(tracerec, store, need, order, form, compress):
    need("zstd")
    path = store(getattr(everything(order), form)(compress))
    assert [(e["ts_ns"], e["thread"], places(e))
            for e in events(tracerec, path, "-e", "cpu-clock") if "stack" in e] == [
        (100, "parent", [("/bin/parent", 0x210)]),
        (200, "child", [("/bin/parent", 0x210)]),
        (300, "child", [("/bin/child", 0x10), (None, 0x1800)])]

    result = report(tracerec, path)
    assert result["event_counts"] == {"cpu-clock": 3, "sched_switch": 2}
    assert [s["blocked_ns"] for s in result["stacks"] if s["kind"] == "off_cpu"] == [300]
    assert result["loss"]["events"] == 7
    assert {"cause": "lost", "cpu": 0, "events": 5, "from_ns": 700, "to_ns": 900} in (
        result["loss"]["details"])


def test_a_constant_string_of_the_kernel_is_printed(tracerec, store):
    file = PerfFile()
    file.format = file.format.replace(b"pid_t next_pid", b"const char * next_pid").replace(
        b'"%d", REC->prev_pid', b'"%s", REC->next_pid')
    file.printk = b'0x1234 : "Rescheduling interrupts"\n'
    file.switch(100, 10, 1, 0x1234)
    file.header_page = b"\tfield: local_t commit;\toffset:8;\tsize:4;\tsigned:1;\n"
    assert events(tracerec, store(file.as_file()))[0]["text"] == "Rescheduling interrupts"


def test_a_long_is_as_wide_as_the_kernel_says_not_as_perf_does(tracerec, store):
    file = PerfFile()
    file.format = file.format.replace(
        b"\nprint fmt", b"\tfield:long rest[];\toffset:12;\tsize:8;\tsigned:1;\n\nprint fmt")
    file.header_page = b"\tfield: local_t commit;\toffset:8;\tsize:4;\tsigned:1;\n"
    file.switch(100, 10, 1, 11)
    assert events(tracerec, store(file.as_file()))[0]["fields"]["rest"] == "[1,11]"


def test_no_wait_is_timed_across_a_gap_however_many_there_are(tracerec, store):
    file = PerfFile()
    file.switch(10, 0, 0, 10)
    file.lost(20, 0, 1)
    file.records[-1] *= 2**20
    file.switch(100, 10, 1, 0)
    file.lost(200, 0, 1)
    file.switch(300, 0, 0, 10)
    result = report(tracerec, store(file.as_file()))
    assert result["loss"]["events"] == 2**20 + 1
    assert [s["blocked_ns"] for s in result["stacks"] if s["kind"] == "off_cpu"] == [0]


def test_a_tracepoint_that_cannot_be_printed_shows_its_fields(tracerec, store):
    path = store(everything().as_file().replace(b"REC->prev_pid", b"REC->(((((((("))
    assert events(tracerec, path, "-e", "sched_switch")[0]["text"] == (
        "prev_pid=10 prev_state=1 next_pid=0")


def test_records_far_out_of_order_are_sorted(tracerec, store):
    times = random.Random(1).sample(range(1, 10**6), 5000)
    file = PerfFile()
    for time in times:
        file.sample(time, 10, USER, 1)
    assert [event["ts_ns"] for event in events(tracerec, store(file.as_file()))] == sorted(times)


def test_no_wait_is_measured_across_a_gap_or_for_preemption(tracerec, store):
    file = PerfFile()
    file.switch(100, 10, 1, 0)
    file.lost(200, 0, 1)
    file.switch(300, 0, 0, 10)
    file.switch(400, 10, 0, 11, KERNEL, 2)
    file.switch(500, 11, 2, 10)
    file.switch(550, 10, 0, 11, KERNEL, 2)
    result = report(tracerec, store(file.as_file()))
    assert {(s["tid"], s["samples"], s["blocked_ns"] or 0) for s in result["stacks"]} == {
        (10, 1, 0), (11, 1, 50)}
    assert result["loss"]["lower_bound"]


@pytest.mark.parametrize("cpus, by_frequency, blocked_ns, cpu_ns, note", [
    (1, False, 800, 50, ""), (2, False, 0, 0, "1 of 2 CPUs"), (1, True, 0, 0, "only some")])
def test_no_wait_is_measured_where_a_return_can_go_unseen(tracerec, store, cpus, by_frequency,
                                                          blocked_ns, cpu_ns, note):
    file = PerfFile(by_frequency=by_frequency)
    file.online_cpus(cpus)
    file.switch(100, 10, 1, 0)
    file.switch(900, 0, 0, 10)
    file.switch(950, 10, 0, 0)
    result = report(tracerec, store(file.as_pipe()))
    assert [(s["samples"], s["blocked_ns"] or 0) for s in result["stacks"]] == [(1, blocked_ns)]
    assert sum(thread["cpu_ns"] or 0 for thread in result["threads"]) == cpu_ns
    assert note in " ".join(result["notes"])


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_a_cut_file_is_refused_and_its_start_can_be_read(tracerec, store, form):
    file = everything()
    content = getattr(file, form)()
    path = store(content[:content.index(file.records[-2]) + 20])
    assert "is truncated" in tracerec("report", path, status=4).stderr
    assert report(tracerec, path, "--partial")["event_counts"]["cpu-clock"] == 2


def test_the_file_of_a_killed_perf_is_not_taken_for_whole(tracerec, store):
    file = everything()
    content = bytearray(file.as_file())
    content[48:56] = bytes(8)
    path = store(content[:content.index(file.records[-1])])
    assert "perf was killed" in tracerec("report", path, status=4).stderr


def test_a_stack_longer_than_its_record_is_damage(tracerec, store):
    file = everything()
    file.records[2] = file.records[2][:-24] + file.pack("3Q", 2**61, 0, 0)
    assert "does not fit" in tracerec("report", store(file.as_file()), status=4).stderr


@pytest.mark.parametrize("anchor, name", [(0xFFFF0000, "do_work"), (0xFFFE0000, None)])
def test_kernel_names_come_only_from_the_same_boot(tracerec, store, tmp_path, anchor, name):
    file = PerfFile()
    file.mmap(0, -1, anchor, 0x100000, anchor, "[kernel.kallsyms]_text")
    file.sample(100, 10, KERNEL, 0xFFFF0104, 0xFFFF0200)
    (tmp_path / "kallsyms").write_text("ffff0000 T _text\nffff0100 t do_work\nffff0200 t next\n")
    [event] = events(tracerec, store(file.as_file()))
    assert [frame.get("symbol") for frame in event["stack"]] == [name, name]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-no-pie"), ("gcc", "-shared"), ("arm-linux-gnueabihf-gcc", "-mthumb"),
    ("aarch64-linux-gnu-gcc", "-mbig-endian")])
def test_names_come_from_a_sysroot_and_never_from_the_host(tracerec, store, tmp_path, need,
                                                           compiler, flags):
    """The program is stripped, and its symbols are where Yocto keeps them."""
    program = tmp_path / "program"
    subprocess.run([need(compiler), flags, "-nostdlib", "-Wl,--build-id,-e0", "-xc", "-", "-o",
                    program], check=True, text=True,
                   input='__attribute__((used)) static void f(void) __asm__("_ZN2ui4drawEv");'
                         "static void f(void) {}")
    listing = subprocess.check_output(["readelf", "-SW", program], text=True)
    offset = int(re.search(r"\.text +\w+ +\w+ (\w+)", listing)[1], 16)
    file = PerfFile()
    file.mmap(0, 10, 0x7000000, 0x100000, 0, str(program))
    file.sample(100, 10, USER, 0x7000000 + offset)
    path = store(file.as_file())

    def name(**env):
        return events(tracerec, path, env=env)[0]["stack"][0].get("symbol")

    root = tmp_path / "root"
    copy = root / program.relative_to("/")
    (copy.parent / ".debug").mkdir(parents=True)
    copy.symlink_to(program)
    assert name() is None and name(TRACEREC_SYSROOT=str(root)) is None

    copy.unlink()
    subprocess.run([compiler.replace("gcc", "strip"), program, "-o", copy], check=True)
    assert name(TRACEREC_SYSROOT=str(root)) is None
    shutil.copy(program, copy.parent / ".debug")
    assert name(TRACEREC_SYSROOT=str(root)) == "ui::draw()"

    whole = program.read_bytes()
    for size in 0, 20, 100, len(whole) // 2, len(whole) - 1:
        copy.write_bytes(whole[:size])
        assert name(TRACEREC_SYSROOT=str(root)) is None, size


@pytest.mark.parametrize("name, count, lost", [
    ("perf.data", 2045, 0), ("perf-pipe.data", 2504, 0), ("perf-lost.data", 4742, 2161)])
def test_samples_have_the_counts_that_perf_gave(tracerec, shared, name, count, lost):
    result = report(tracerec, shared / "samples" / name)
    assert (result["info"]["events"], result["loss"]["events"]) == (count, lost)
