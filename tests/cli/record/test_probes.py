"""`record --probe`: counts against a program's own, refusals, loss, and what is left behind."""

import functools
import hashlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.boards import COMPILERS, wait_until
from support.dat import Dat
from support.program import BUILD, ROOT
from support.recording import read_events, recording

TRACING = "/sys/kernel/tracing"
# It has the name of one of ours, which the kernel's table of missed hits cannot tell apart.
THEIRS = "p:theirs/vfs_read__entry vfs_write"


@functools.lru_cache(maxsize=None)
def programs(board_name):
    """A folder with tests/guest/probed.c, built in each way."""
    folder = BUILD / "guest" / f"probed-{board_name}"
    folder.mkdir(parents=True, exist_ok=True)
    compiler = COMPILERS.get(board_name, "aarch64-linux-gnu-gcc")
    arm = ["-marm"] if "arm-" in compiler else []
    for name, flags in {
            "libprobed.so": [*arm, "-shared", "-fPIC", "-DLIBRARY"],
            "static": [*arm, "-static"],
            "pie": [*arm, "-pie", "-fPIE", "-DWITH_LIBRARY", "-L.", "-lprobed"],
            "default": []}.items():
        subprocess.run([compiler, "-O2", "-pthread", "-Wl,--build-id", "-o", name,
                        ROOT / "tests/guest/probed.c", *flags], cwd=folder, check=True)
    subprocess.run([compiler.replace("gcc", "strip"), "-o", "stripped", "pie"], cwd=folder,
                   check=True)
    return folder


def install(board):
    folder = programs(board.name)
    names = "static", "pie", "default", "stripped", "libprobed.so"
    if board.sh("cat /opt/probed/stamp", check=False) != (stamp := hashlib.sha256(
            (folder / "static").read_bytes()).hexdigest()):
        archive = subprocess.run(["tar", "-cC", folder, *names], capture_output=True, check=True)
        board.inspect(f"mkdir -p /opt/probed && cd /opt/probed && tar -x && echo {stamp} >stamp && "
                      "mv libprobed.so /usr/lib && cp pie 'odd name#1'", input=archive.stdout)
    return folder


def record(tracerec, board, probes, command, *options):
    """The manifest, what the program printed, and the report's rows of kind "probe"."""
    manifest = tracerec.json("record", *board.args, *(f"--probe={probe}" for probe in probes),
                             "--program-only", *options, "--", "sh", "-c", command)
    assert manifest["program"]["exit_status"] == 0
    log = Path(manifest["folder"], "program.log").read_text()
    return manifest, [(name, int(n)) for name, n in map(str.split, log.splitlines())], rows(
        tracerec, manifest["folder"])


def rows(tracerec, trace, kind="probe"):
    return {row["name"]: row for row in tracerec.json("report", trace)["latencies"]
            if row["kind"] == kind}


def probes_on(board):
    return board.sh(f"cat {TRACING}/dynamic_events")


@pytest.fixture
def shared_board(any_board):
    """A board on which somebody else has a probe."""
    any_board.sh(f"echo '{THEIRS}' >>{TRACING}/kprobe_events")
    yield any_board
    left = probes_on(any_board)
    any_board.sh(f"echo -:theirs/vfs_read__entry >>{TRACING}/kprobe_events")
    assert left == THEIRS


def test_counts_equal_the_program_s_own(tracerec, shared_board):
    board = shared_board
    install(board)
    call = "__arm64_sys_getpriority" if board.name == "qemu-arm64" else "sys_getpriority"
    manifest, said, found = record(
        tracerec, board,
        [call, "vfs_read", "/opt/probed/static:decode(size:int, name:string) -> int",
         "/opt/probed/odd name#1:decode", "libprobed.so:in_library", "/opt/probed/static:nap",
         "/opt/probed/static:compare", "/opt/probed/static:choose", "/opt/probed/static:hand_on"],
        "cd /opt/probed; ./static calls; './odd name#1' calls; ./static sorts")
    static, pie = dict(said[:3]), dict(said[3:])
    assert found.pop("vfs_read")["count"] > 0
    assert {name: row["count"] for name, row in found.items()} == {
        call: static["getpriority"] + pie["getpriority"], "decode": static["decode"],
        "/opt/probed/odd name#1:decode": pie["decode"], "in_library": pie["in_library"],
        "nap": static["nap"], "compare": pie["compare"], "choose": pie["choose"],
        "hand_on": pie["choose"]}
    assert found["nap"]["min_ns"] >= 20_000_000
    assert manifest["loss"]["status"] == "none"
    assert [warning.split()[0] for warning in manifest["warnings"]] == ["hand_on"] * (
        board.name == "qemu-armhf")

    # By trace-cmd's reading, each thread's calls have their arguments and then their results.
    calls = {}
    for _, tid, _, name, text in read_events(manifest):
        if name in ("decode__entry", "decode__return"):
            calls.setdefault(tid, []).append(re.search(r"(size|ret)=.*?(?= sp=|$)", text)[0])
    expected = [text for i in range(static["decode"] // 3) for text in (
        f'size={i} name="picture"', f"ret={i + 7 if i % 3 else -i}")]
    assert list(calls.values()) == [expected] * 3


def test_a_stripped_program_needs_a_sysroot_of_its_own_build(tracerec, arm64, tmp_path):
    built = install(arm64)
    (tmp_path / "opt/probed").mkdir(parents=True)
    shutil.copy(built / "default", tmp_path / "opt/probed/stripped")
    probe = "/opt/probed/stripped:decode"
    said = tracerec("record", *arm64.args, "--probe", probe, "--sysroot", tmp_path, status=2).stderr
    assert "is stripped" in said and "is not the board's build" in said

    shutil.copy(built / "pie", tmp_path / "opt/probed/stripped")
    manifest, said, found = record(tracerec, arm64, [probe], "/opt/probed/stripped calls",
                                   "--sysroot", tmp_path, "--filter", "decode__return:ret != 0")
    assert manifest["probes"][0]["symbols"] == "sysroot"
    assert found["decode"]["count"] == dict(said)["decode"] - 3


def test_a_pushed_program_is_probed(tracerec, arm64):
    _, said, found = record(tracerec, arm64, ["default:decode"], "./default calls", "--push",
                            programs(arm64.name) / "default")
    assert found["decode"]["count"] == dict(said)["decode"] and probes_on(arm64) == ""


def test_missed_hits_are_loss(tracerec, arm64):
    install(arm64)
    # Fetching a value from memory calls the second function, and probes do not nest.
    manifest, _, found = record(
        tracerec, arm64, ["/opt/probed/pie:descend", "vfs_write(mode=+0(%x0))",
                          "copy_from_kernel_nofault"], "/opt/probed/pie deep")
    missed = {probe["name"]: probe["missed"] for probe in manifest["probes"]}
    assert found["descend"]["count"] == 64 and missed["descend"] == 100 - 64
    assert missed["vfs_write"] == 0 and missed["copy_from_kernel_nofault"] > 0
    loss = tracerec.json("report", manifest["folder"])["loss"]
    assert loss["status"] == "lost" and loss["events"] == sum(missed.values())


def test_loss_is_unknown_without_the_count_of_missed_hits(tracerec, arm64):
    arm64.sh(f"mount -o bind /dev/null {TRACING}/kprobe_profile")
    try:
        manifest = tracerec.json("record", *arm64.args, "--probe", "vfs_read", "-d", "0.1")
    finally:
        arm64.sh(f"umount {TRACING}/kprobe_profile")
    assert manifest["loss"]["status"] == "unknown"
    assert "missed is unknown" in manifest["warnings"][0]
    assert tracerec.json("report", manifest["folder"])["loss"]["status"] == "unknown"


def test_a_probe_stands_in_for_the_page_fault_event(tracerec, arm64):
    install(arm64)
    manifest, said, found = record(tracerec, arm64, [], "exec /opt/probed/static faults",
                                   "-e", "page_fault_user")
    addresses = [int(re.search(r"address=(\w+)", event[4])[1], 16)
                 for event in read_events(manifest) if event[3] == "handle_mm_fault__entry"]
    assert set(range(dict(said)["first"], dict(said)["end"], 4096)) <= set(addresses)
    assert sum(row["count"] for row in rows(tracerec, manifest["folder"], "page_fault").values()
               ) == found["handle_mm_fault"]["count"] == len(addresses)


@pytest.mark.board
@pytest.mark.parametrize("board, probe, complaint", [
    ("arm64", "vfs_raed", "did you mean vfs_read"),
    ("arm64", "do_mem_abort", "refuses a probe on do_mem_abort"),
    ("arm64", "vfs_read(a=%nowhere)", "Invalid register name"),
    ("arm64", "/opt/probed/pie:decoed", "did you mean decode"),
    ("arm64", "/opt/probed/static:memcpy", "only chooses one of several versions"),
    ("arm64", "/opt/probed/stamp:main", "not an ELF file"),
    ("arm64", "nothing:main", "no program, library or loaded module 'nothing'"),
    ("armhf", "/opt/probed/default:decode", "Thumb code"),
])
def test_what_cannot_be_probed_is_refused(tracerec, request, board, probe, complaint):
    board = request.getfixturevalue(board)
    install(board)
    said = tracerec("record", *board.args, "--probe=vfs_open", "--probe", probe, status=2).stderr
    assert complaint in said and probes_on(board) == ""


@pytest.mark.parametrize("probe, complaint", [
    ("", "is not FUNCTION"), ("vfs_read,vfs_write", "repeat --probe"), ("app:", "is not FUNCTION"),
    ("vfs_read+4", "is not FUNCTION"), ("vfs_read\n-:theirs/x", "is not FUNCTION"),
    ("vfs_read(a b)", "is not NAME"), ("vfs_read(a, a)", "is taken"), ("vfs_read(sp)", "is taken"),
    ("vfs_read -> float", "is no type"), (f"vfs_read({'_,' * 20}a)", "the limit is 12 arguments"),
])
def test_a_malformed_probe_is_refused_without_a_board(tracerec, probe, complaint):
    assert complaint in tracerec("record", "-b", "nowhere.invalid", f"--probe={probe}",
                                 status=2).stderr


@pytest.mark.parametrize("end", [
    "host", "job", pytest.param("folder", marks=pytest.mark.slow)])
def test_no_probe_outlives_a_recording(tracerec, arm64, end):
    install(arm64)
    before = arm64.state()
    arm64.sh(f"echo '{THEIRS}' >>{TRACING}/kprobe_events")
    try:
        with recording(tracerec, *arm64.args, "--probe", "vfs_read", "--probe",
                       "/opt/probed/pie:decode", "-d", "0") as process:
            session = re.search(r"tracerec_\w+_(\d+)/", probes_on(arm64))[1]
            if end != "host":
                arm64.sh(f"kill -9 {session} $(sed -n '1s/job //p' /tmp/tracerec-job-*/notes)"
                         + "; rm -r /tmp/tracerec-job-*" * (end == "folder"))
            process.kill()
        if end == "host":
            wait_until(lambda: probes_on(arm64) == THEIRS, "the probes to go")
            [manifest] = tracerec.json("recover", *arm64.args)["recordings"]
            assert manifest["probes"][0]["entries"] > 0 and manifest["loss"]["status"] == "none"
        else:
            assert probes_on(arm64).count("tracerec_") == 4
            wait_until(lambda: arm64.run(f"[ -d /proc/{session} ]").returncode, "the shell to end")
            cleaned = tracerec("board", "clean", arm64.name).stdout
            # The job's own list of what to undo is in an order that works.
            assert ("/events/tracerec_" in cleaned) == (end == "folder"), cleaned
        assert probes_on(arm64) == THEIRS and arm64.sh(f"ls {TRACING}/instances") == ""
    finally:
        arm64.sh(f"echo -:theirs/vfs_read__entry >>{TRACING}/kprobe_events")
    arm64.wait_for_state(before)


def probed_trace(**options):
    trace = Dat(**options)
    trace.define("tracerec_1/f__entry", "unsigned long __probe_ip; u64 sp")
    trace.define("tracerec_1/f__return", "unsigned long __probe_func; u64 sp")
    return trace


@pytest.mark.parametrize("arch, popped", [("aarch64", 0), ("x86_64", 8)])
def test_a_return_is_paired_with_the_entry_of_its_own_frame(tracerec, tmp_path, arch, popped):
    trace = probed_trace(arch=arch)
    for ts, name, sp in [(1000, "entry", 900), (1100, "entry", 800), (1200, "entry", 700),
                         (1400, "return", 800), (2000, "return", 900), (2500, "return", 1000)]:
        trace.at(ts, tid=7).event(f"f__{name}", sp=sp + popped * (name == "return"))
    row = rows(tracerec, trace.write(tmp_path / "trace.dat"))["f"]
    assert (row["count"], row["min_ns"], row["max_ns"]) == (2, 300, 1000)


def test_no_call_is_paired_across_a_gap(tracerec, tmp_path):
    trace = probed_trace()
    trace.at(1000, tid=7).event("f__entry", sp=900)
    trace.lose(count=2)
    trace.at(9000, tid=7).event("f__return", sp=900)
    assert rows(tracerec, trace.write(tmp_path / "trace.dat")) == {}
