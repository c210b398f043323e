"""Kernel waits on the real board, with the kernel's own counters as the judge."""

import shlex

import pytest

from support.program import ROOT

# Two readers of the same sectors, direct writes, and buffered ones that are merged and split.
DISK_WORK = """
for reader in 1 2; do dd if=/dev/nullb0 of=/dev/null bs=8k count=6 iflag=direct & done
dd if=/dev/zero of=/dev/nullb0 bs=300k count=2 oflag=direct
wait
dd if=/dev/zero of=/dev/nullb0 bs=4k count=300 conv=fsync
echo 1 >/proc/sys/vm/stat_refresh
"""
EVENTS = ("block_bio_queue,block_rq_insert,block_rq_issue,block_rq_requeue,block_rq_complete,"
          "workqueue_execute_start,workqueue_execute_end")
SYSTEM_EVENTS = ",".join(f"{name.split('_')[0]}:{name}" for name in EVENTS.split(","))
# The page cache of a cgroup with 4 MiB has to be reclaimed again and again.
MEMORY_WORK = """
mkdir /tmp/cgroup && mount -t cgroup2 none /tmp/cgroup && cd /tmp/cgroup || exit
echo +memory >cgroup.subtree_control; mkdir small; echo 4M >small/memory.max
sh -c 'echo $$ >small/cgroup.procs; exec dd if=/dev/nullb0 of=/dev/null bs=64k count=96'
grep '^pgsteal ' small/memory.stat >/tmp/stolen
rmdir small; echo -memory >cgroup.subtree_control; cd /; umount /tmp/cgroup; rmdir /tmp/cgroup
echo 1 >/proc/sys/vm/compact_memory
"""


def record(tracerec, board, *args):
    tracerec("record", *board.args, "-o", "out", "--fail-on-loss", *args)
    return tracerec.json("report", "out")


def rows(report, kind):
    return {row["name"]: row for row in report["latencies"] if row["kind"] == kind}


def diskstats(board):
    """Reads, bytes read, writes and bytes written."""
    fields = list(map(int, board.sh("grep ' nullb0 ' /proc/diskstats").split()[3:]))
    return fields[0], fields[2] * 512, fields[4], fields[6] * 512


def record_with_perf(tracerec, board):
    """The recorder of that name takes only samples, so this runs perf itself."""
    board.sh(f"perf record -q -a -B -N --synth=task -o /tmp/perf.data -e {SYSTEM_EVENTS} "
             f"-- sh -c {shlex.quote(DISK_WORK)}")
    data = board.run("cat /tmp/perf.data; rm /tmp/perf.data").stdout
    (tracerec.cwd / "perf.data").write_bytes(data)
    return tracerec.json("report", "perf.data")


@pytest.mark.parametrize("tool", ["tracefs", "perf", "perfetto", "lttng"])
def test_block_requests_equal_diskstats_and_work_items_are_timed(tracerec, arm64, tool):
    if tool in ("perfetto", "lttng"):
        arm64.provide(tool)
    before = diskstats(arm64)
    report = record_with_perf(tracerec, arm64) if tool == "perf" else record(
        tracerec, arm64, "--tool", tool, "-e", EVENTS, "--", "sh", "-c", DISK_WORK)
    counted = [now - then for now, then in zip(diskstats(arm64), before)]

    disk = rows(report, "block_io")[
        arm64.sh("cat /sys/block/nullb0/dev") if tool == "perf" else "nullb0"]
    values = disk["values"]
    assert [values[name][key] for name in ("read_bytes", "written_bytes")
            for key in ("count", "total")] == counted
    assert (counted[1], counted[3]) == (96 * 1024, 1800 * 1024)
    assert disk["count"] == values["queue_ns"]["count"] == counted[0] + counted[2]
    assert values["service_ns"]["mean"] >= 20_000_000
    assert sorted(process["values"]["read_bytes"]["total"] for process in disk["processes"]
                  if "read_bytes" in process["values"]) == [48 * 1024] * 2

    work = rows(report, "workqueue")
    # These two files have no kernel symbols.
    assert work if tool in ("lttng", "perf") else work["refresh_vm_stats"]["count"] == 2


def test_reclaim_frees_the_pages_that_the_kernel_counts(tracerec, arm64):
    report = record(tracerec, arm64, "-e", "mm_vmscan_memcg_reclaim_*,mm_compaction_begin",
                    "-e", "mm_compaction_end", "--", "sh", "-c", MEMORY_WORK)
    stolen = int(arm64.sh("cat /tmp/stolen; rm /tmp/stolen").split()[1])
    stalls = rows(report, "reclaim")
    assert stalls["dd"]["values"]["freed_pages"]["total"] == stolen > 0
    assert stalls["sh"]["values"]["compaction_ns"]["count"] > 0


def test_page_faults_and_a_contended_mutex_are_found(tracerec, arm64):
    program = arm64.compile(ROOT / "tests/guest/kernel-waits.c", "kernel-waits")
    report = record(tracerec, arm64, "-e", "lock,sched_switch", "--stacks", "contention_begin",
                    "--tracer", "function_graph", "--functions", "handle_mm_fault",
                    "--", "taskset", "1", program, 500)
    assert 500 <= rows(report, "page_fault")["faulter"]["count"] < 520
    assert rows(report, "contention")["mutex in fdget_pos"]["total_ns"] > 20_000_000


@pytest.mark.parametrize("recipe, work, kinds", [
    ("storage", DISK_WORK, {"block_io", "syscall", "workqueue", "wakeup"}),
    ("memory", MEMORY_WORK, {"reclaim", "wakeup"}),
    ("realtime", "cyclictest -q -p 80 -i 20000 -l 50", {"timer_wakeup", "cycle", "irq"})],
    ids=["storage", "memory", "realtime"])
def test_a_recipe_records_what_it_promises(tracerec, arm64, recipe, work, kinds):
    report = record(tracerec, arm64, "--recipe", recipe, "--", "sh", "-c", work)
    assert {row["kind"] for row in report["latencies"]} >= kinds
