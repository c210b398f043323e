"""What the tracefs and trace-cmd recorders record, on the real boards."""

import contextlib
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from faults.proxy import Proxy
from support.program import ROOT, validate
from support.recording import (count_events, marks_of, outcome, read_events, record_graph_of_dd,
                               recording, trace_cmd_report)

pytestmark = pytest.mark.board

MARKS = ROOT / "tests" / "support" / "marks.c"
EACH_RECORDER = [("arm64", "tracefs"), ("arm64", "trace-cmd"), ("armhf", "tracefs")]


@pytest.fixture(params=EACH_RECORDER, ids="-".join)
def record(request, tracerec):
    """record(ARGS) with each recorder of each board, which must be left as it was found."""
    board = request.getfixturevalue(request.param[0])
    before = board.state()

    def run(*args, **options):
        return tracerec.json("record", "-b", board.name, "--tool", request.param[1], *args,
                             **options)

    run.board, run.tool = board, request.param[1]
    yield run
    board.wait_for_state(before)


def test_a_recording_is_whole_and_trace_cmd_reads_it(record, tracerec):
    record.board.compile(MARKS, "marks")
    manifest = record("--events", "sched", "--markers", "-o", "out", "--",
                      "sh", "-c", "marks 200 0 /sys/kernel/tracing/trace_marker; echo hi; exit 7")
    folder = tracerec.cwd / "out"

    assert manifest == json.loads((folder / "manifest.json").read_text())
    assert (manifest["status"], manifest["tool"]) == ("complete", record.tool)
    assert manifest["loss"]["status"] == "none" and manifest["event_bytes"] > 200 * 160
    assert manifest["program"] == {"exit_status": 7, "terminated": False}
    assert (folder / "program.log").read_text() == "hi\n"
    assert marks_of(manifest) == list(range(200))
    assert sum(count_events(manifest).values()) == manifest["events"]
    assert "Event: sched_switch" in trace_cmd_report(manifest, "--profile")
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=folder, check=True)
    assert tracerec.json("verify", folder)["ok"]


@pytest.mark.parametrize("tool", ["tracefs", "trace-cmd"])
def test_through_openssh(tracerec, arm64, tool):
    manifest = tracerec.json("record", "-b", "qemu-arm64-openssh", "--ssh-config", arm64.ssh_config,
                             "--tool", tool, "--recipe", "sched-irq", "-d", "0.2s")
    assert manifest["board"]["address"].endswith(str(arm64.ports[23]))
    assert count_events(manifest)["sched_switch"] > 0
    assert "Event: sched_switch" in trace_cmd_report(manifest, "--profile")


def test_ten_buffers_of_markers_all_arrive(tracerec, any_board):
    """The writer pauses while its buffer is half full, so that a slow host cannot fail this."""
    any_board.compile(MARKS, "marks")
    script = """for round in $(seq 31); do
        while [ $(sed -n 's/^bytes: //p' ${TRACEREC_MARKER%/*}/per_cpu/cpu0/stats) -gt 70000 ]
        do sleep 0.05; done; marks 230 0; done"""
    manifest = tracerec.json("record", "-b", any_board.name, "-e", "sched_process_exit",
                             "--buffer-size", "128k", "--", "taskset", "1", "sh", "-c", script)
    assert manifest["settings"]["buffer"] == "instance"
    assert manifest["event_bytes"] > 10 * 128 * 1024
    assert marks_of(manifest) == list(range(230)) * 31
    assert manifest["loss"]["status"] == "none"


def test_small_files_arrive_whole_although_one_holds_their_separator(tracerec, arm64):
    with recording(tracerec, "--verbose", *arm64.args, "-e", "module:module_load", "-d",
                   "0") as process:
        arm64.sh("cd /sys/kernel/tracing/instances/tracerec-* && "
                 "cat /proc/sys/kernel/random/boot_id >trace_marker")
        process.send_signal(signal.SIGINT)
        out, said = process.communicate(timeout=300)
    manifest = json.loads(out)
    assert "says: small" in said and "damaged" not in said
    assert [manifest["boot_id"] in event[4] for event in read_events(manifest)] == [True]


def test_only_the_named_systems_are_listed_unless_a_name_is_wrong(tracerec, arm64):
    def plan(events, **options):
        return tracerec("--verbose", "record", "-b", arm64.name, "-e", events, "-d", "1",
                        "--dry-run", "--json", **options)

    done = plan("sched:*,irq:softirq_raise")
    listed = arm64.sh("grep ^sched: /sys/kernel/tracing/available_events").split()
    assert json.loads(done.stdout)["settings"]["events"] == sorted([*listed, "irq:softirq_raise"])
    assert int(re.search(r"answer 0, status 0, (\d+) bytes", done.stderr)[1]) < 20_000
    assert "sched:sched_switch" in json.loads(plan("shed:sched_switch,irq:*", status=2).stdout)[
        "error"]["message"]


def test_a_board_without_head_records(tracerec, armhf):
    head = armhf.sh("command -v head")
    armhf.sh(f"mv {head} {head}.away")
    try:
        done = tracerec("--verbose", "record", "-b", armhf.name, "-e", "sched", "-d", "0.1",
                        "--json")
    finally:
        armhf.sh(f"mv {head}.away {head}")
    assert "==> " not in done.stderr and count_events(json.loads(done.stdout))["sched_switch"]


@pytest.mark.parametrize("lzop", ["works", "fails"])
def test_pages_are_packed_for_the_copy_if_the_board_can(tracerec, any_board, lzop):
    any_board.compile(MARKS, "marks")
    # Its output cannot be created, as on a full disk.
    spoil = 'for job in /tmp/tracerec-job-*; do ln -s /no/where $job/out/work/100001.0.lzo; done'
    with contextlib.closing(Proxy(any_board.port)) as proxy:
        manifest = tracerec.json(
            "record", "-b", f"root@127.0.0.1:{proxy.port}", "--key", any_board.key,
            "--accept-host-key", "-e", "module_load", "--buffer-size", "8M", "--", "taskset", "1",
            "sh", "-c", f"marks 8000 0; {spoil if lzop == 'fails' else ''}")
    assert marks_of(manifest) == list(range(8000)) and manifest["loss"]["status"] == "none"
    assert (proxy.from_board < manifest["event_bytes"] / 2) == (lzop == "works")


@pytest.mark.parametrize("overwrite, cause", [("--overwrite", "overrun"),
                                              ("--no-overwrite", "dropped")])
def test_loss_is_the_kernels_count_and_fails_the_gate(tracerec, any_board, overwrite, cause):
    any_board.compile(MARKS, "marks")
    manifest = tracerec.json(
        "record", "-b", any_board.name, "-e", "kmem:mm_page_pcpu_drain", "--filter",
        "mm_page_pcpu_drain:order > 99", "--buffer-size", "16k", overwrite, "--fail-on-loss",
        "--", "taskset", "2", "marks", "5000", "0", status=5)
    lost = manifest["loss"]["events"]
    assert lost > 0 and lost + len(marks_of(manifest)) == 5000
    assert [(d["cause"], d["cpu"], d["events"]) for d in manifest["loss"]["details"]] == [
        (cause, 1, lost)]
    assert re.search(rf"^{cause}( events)?: {lost}$", trace_cmd_report(manifest, "--stat"), re.M)


@pytest.mark.parametrize("tool", ["tracefs", "trace-cmd"])
def test_manifest_and_report_agree_on_dropped_events(tracerec, arm64, tool):
    def totals(loss):
        return (loss["events"], loss["lower_bound"], {d["cause"] for d in loss["details"]},
                sorted((d["cpu"], d["events"]) for d in loss["details"] if d["events"]))

    manifest = tracerec.json(
        "record", "-b", arm64.name, "--tool", tool, "-e", "raw_syscalls", "--buffer-size", "16k",
        "--no-overwrite", "-o", "out", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1",
        "count=100000")
    assert totals(manifest["loss"])[1:3] == (False, {"dropped"})
    for path in "out", "out/trace.dat":
        assert totals(tracerec.json("report", path)["loss"]) == totals(manifest["loss"])


def test_every_gap_of_a_discarding_buffer_is_marked(tracerec, arm64):
    arm64.compile(MARKS, "marks")
    manifest = tracerec.json(
        "record", "-b", arm64.name, "-e", "module_load", "--buffer-size", "32k", "--no-overwrite",
        "--", "taskset", "1", "sh", "-c", """for round in 1 2 3; do marks 1000 0
        until grep -q '^bytes: .\\{1,4\\}$' ${TRACEREC_MARKER%/*}/per_cpu/cpu0/stats
        do sleep 0.1; done; done""")
    lines = [line for line in trace_cmd_report(manifest).splitlines()
             if "mark " in line or "DROPPED" in line]
    numbers = [int(m[1]) if (m := re.search(r"mark (\d+)", line)) else None for line in lines]
    assert manifest["loss"]["events"] > 0 and None in numbers
    assert [(a, b) for a, b in zip(numbers, numbers[1:])
            if None not in (a, b) and b != (a + 1) % 1000] == []


def test_trace_cmd_loss_is_reported(tracerec, arm64):
    arm64.compile(MARKS, "marks")
    readers = "$(pidof trace-cmd)"
    manifest = tracerec.json(
        "record", "-b", arm64.name, "--tool", "trace-cmd", "-e", "module_load", "--buffer-size",
        "16k", "--fail-on-loss", "--", "sh", "-c", f"kill -STOP {readers}; "
        f"marks 2000 0 /sys/kernel/tracing/trace_marker; kill -CONT {readers}", status=5)
    assert manifest["loss"]["events"] + len(marks_of(manifest)) == 2000


def test_filters_stacks_cpus_and_clock(record):
    manifest = record(
        "-e", "sched/sched_process_e*", "--filter", 'sched_process_exit:comm == "true"',
        "--stacks", "sched_process_exit", "--cpus", "1", "--clock", "MONO", "--", "sh", "-c",
        "taskset 1 /bin/true; taskset 2 /bin/true; taskset 2 /bin/false")
    exits = [event for event in read_events(manifest) if event[3] == "sched_process_exit"]
    assert [(event[2], event[4].split()[0]) for event in exits] == [(1, "comm=true")]
    assert {event[2] for event in read_events(manifest)} == {1}
    assert count_events(manifest)["kernel_stack"] == 1
    assert "only some CPUs" in manifest["warnings"][0]
    assert re.search(r"^=> [a-z_]\w+ \(", trace_cmd_report(manifest), re.M)
    assert record.board.tracerec.json("report", manifest["folder"])["info"]["clock"] == "mono"


def test_function_graph_of_one_program(record):
    manifest = record_graph_of_dd(record)
    shared = record.tool == "trace-cmd" or record.board.name == "qemu-armhf"
    assert manifest["settings"]["buffer"] == ("top-level" if shared else "instance")


@pytest.mark.slow
def test_functions_of_a_process_with_its_children(record):
    loop = "while :; do cat /proc/version; sleep 0.1; done"
    with record.board.background(f"({loop}) & wait") as pid, \
            record.board.background("while :; do head /proc/version; sleep 0.1; done"):
        manifest = record("--functions", "version_proc_sh*", "-e", "sched_process_exec",
                          "--pid", pid, "--", "sleep", "1.5")
    events = read_events(manifest)
    programs = {re.search(r"filename=\S*/(\w+)", e[4])[1] for e in events if "exec" in e[3]}
    assert programs == {"cat", "sleep"}
    called = [event for event in events if event[3] == "function"]
    assert called and all("version_proc_show" in event[4] for event in called)
    assert "head" not in {event[0] for event in called}


def test_symbols_come_only_when_needed(tracerec, armhf):
    plain = tracerec.json("record", "-b", armhf.name, "-e", "sched_switch", "-d", "0.1")
    assert plain["files"][-1]["path"] == "trace.dat" and plain["files"][-1]["bytes"] < 500_000
    assert plain["reason"] and plain["tool"] == "tracefs"


def test_timers_are_named_without_a_search_of_the_symbols(tracerec, arm64):
    done = tracerec("record", "-b", arm64.name, "-e", "hrtimer_start,hrtimer_expire_entry", "-o",
                    "out", "--", "sleep", "0.1")
    assert "looking up" not in done.stderr
    report = trace_cmd_report({"folder": str(tracerec.cwd / "out")}, "-N")
    ours = tracerec("events", "out").stdout
    names = set(re.findall(r"function=(\w+)", report))
    assert "hrtimer_wakeup" in names and names == set(re.findall(r"function=(\w+)", ours))
    known = arm64.sh(f"grep -owE '{'|'.join(names)}' /proc/kallsyms").split()
    assert set(known) == names


def test_the_dry_run_shows_what_then_runs(record):
    request = ("--recipe", "irq", "--filter", "softirq_entry:vec != 9", "-d", "100ms")
    plan = record(*request, "--dry-run")
    assert plan["board"]["name"] == record.board.name
    assert any("vec != 9" in command for command in plan["commands"])
    assert not re.search(r"\btr_|TR_", "\n".join(plan["script"]))
    assert record(*request)["commands"] == plan["commands"]


def test_users_text_stays_text(tracerec, armhf):
    words = ["a b", "$(touch /tmp/x)", "`id`", "it's", '"', "line\nbreak", "-n", "", "\\", "*"]
    manifest = tracerec.json("record", "-b", armhf.name, "-e", "sched_switch", "--filter",
                             'sched_switch:prev_comm != "$(reboot)\'"', "--",
                             "printf", "[%s]", *words)
    assert (Path(manifest["folder"]) / "program.log").read_text() == "".join(
        f"[{word}]" for word in words)


def test_every_shipped_ftrace_recipe_fits_both_boards(tracerec, any_board):
    for name in ("sched irq sched-irq syscalls block-io power function-graph realtime memory "
                 "storage page-faults").split():
        validate(json.loads((ROOT / "recipes" / f"{name}.json").read_text()), "recipe")
        plan = tracerec.json("record", "-b", any_board.name, "-r", name, "-n")
        assert plan["settings"]["events"] or plan["settings"]["tracer"]


def test_own_recipe_with_conditions_and_flags_over_it(tracerec, armhf):
    (tracerec.config / "recipes").mkdir(parents=True)
    (tracerec.config / "recipes" / "Mine.JSON").write_bytes(b"""\xef\xbb\xbf// exits\r
        {"Events": "sched_process_exit", "optional-events": ["gpu_nothing"], "duration": "1 h",\r
         "conditions": [{"event": "sched_process_exit", "field": "comm", "op": "~",
                         "value": "fal*"},],}""")
    manifest = tracerec.json("record", "-b", armhf.name, "-r", "mine", "-d", "1 min", "--",
                             "sh", "-c", "/bin/true; /bin/false")
    assert manifest["request"]["duration"] == "1 min"
    assert manifest["settings"]["skipped_events"] == ["gpu_nothing"]
    assert [event[4].split()[0] for event in read_events(manifest)] == ["comm=false"]


@pytest.mark.slow
def test_two_recordings_coexist_or_the_second_is_told_who_holds_the_board(tracerec, armhf):
    before = armhf.state()
    with recording(tracerec, "-b", armhf.name, "--graph-roots", "do_mkdirat", "-d", "0") as first:
        beside = tracerec.json("record", "-b", armhf.name, "-e", "sched", "-d", "0.1")
        refused = tracerec("record", "-b", armhf.name, "-r", "function-graph", status=3)
        assert tracerec.json("board", "clean", armhf.name)["items"][0]["state"] == "running"
        first.send_signal(signal.SIGINT)
        assert outcome(first)["status"] == "stopped"
    assert beside["events"] > 0
    assert f"(process {first.pid})" in refused.stderr
    armhf.wait_for_state(before)


def test_the_summary_names_the_folder_the_data_and_the_loss(tracerec, armhf):
    armhf.compile(MARKS, "marks")
    out = tracerec("record", "-b", armhf.name, "-e", "sched", "--buffer-size", "8k", "-o", "my out",
                   "--", "taskset", "1", "marks", "3000", "0").stdout
    for pattern in (r"my out \(complete\)", r"KiB of events", r"CPU 0: \d+ overrun",
                    r"tracerec report 'my out'"):
        assert re.search(pattern, out)


@pytest.mark.parametrize("way", ["sudo", "group", "none"])
def test_accounts_other_than_root(tracerec, arm64, way):
    arm64.add_user("tracer", groups=["tracing"] if way == "group" else [], sudo=way == "sudo")
    login = (f"tracer@{arm64.host}:{arm64.port}", "--key", arm64.key, "--accept-host-key")
    # Only part of what `chmod -R g+rwX` would open, since that takes long.
    opened = ("cd /sys/kernel/tracing; set -- * options/* events/sched/sched_switch/filter "
              "events/sched/sched_switch/enable")
    if way == "group":
        arm64.sh(f"{opened}; mount -o remount,gid=$(grep ^tracing: /etc/group | cut -d: -f3) .; "
                 'chmod g+rx .; chmod g+w "$@"')
    try:
        before = arm64.state()
        assert tracerec.json("board", "probe", *login)["access"] == way
        done = tracerec("record", "-b", *login, "-e", "sched_switch", "-d", "0.1", "--filter",
                        "sched_switch:prev_pid >= 0", "--tool", "tracefs", "--push", MARKS, "--",
                        "cat", MARKS, status=None)
        arm64.wait_for_state(before)
    finally:
        arm64.sh(f'{opened}; chmod g-w "$@"; chmod g-rx .; mount -o remount,gid=0 .')
    assert done.returncode == (3 if way == "none" else 0), done.stderr
    assert way != "none" or re.search("'tracer' may not write.*sudo.*NOPASSWD", done.stderr, re.S)


@pytest.mark.parametrize("name, tool", [("armhf", "tracefs"), ("arm64", "trace-cmd")])
def test_what_others_left_at_the_top_level_hides_nothing_and_stays(tracerec, request, name, tool):
    board = request.getfixturevalue(name)
    mask = board.sh("cd /sys/kernel/tracing; cat tracing_cpumask; echo 1 >set_event_pid; "
                    "echo 1 >tracing_cpumask; echo 0 >options/markers; "
                    "echo 'prev_pid == 1' >events/sched/sched_switch/filter")
    try:
        with board.left_as_found():
            events = read_events(tracerec.json(
                "record", *board.args, "--tool", tool, "-e", "sched_switch", "--markers", "--",
                "sh", "-c", "echo hello >/sys/kernel/tracing/trace_marker; taskset 2 sleep 0.1"))
        assert any(event[2] == 1 and "sleep" in event[4] for event in events)
        assert any("hello" in event[4] for event in events)
    finally:
        board.sh(f"cd /sys/kernel/tracing; : >set_event_pid; echo {mask} >tracing_cpumask; "
                 "echo 1 >options/markers; echo 0 >events/sched/sched_switch/filter")
