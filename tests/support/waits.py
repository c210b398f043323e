"""Traces of waits in the kernel: block requests, fences, reclaim, locks and work items."""

from support.dat import Dat
from support.loops import MS, START

DISK = 179 << 20 | 8
BLOCK = "u32 dev; u64 sector; unsigned int nr_sector; int error; char rwbs[8]"
FENCE = "__data_loc char[] driver; __data_loc char[] timeline; u32 context; u32 seqno"
FORMATS = {
    **{f"block/block_{name}": BLOCK
       for name in ("bio_queue", "rq_insert", "rq_issue", "rq_requeue", "rq_complete")},
    **{f"dma_fence/dma_fence_{name}": FENCE
       for name in ("init", "emit", "signaled", "destroy", "wait_start", "wait_end")},
    **{f"vmscan/mm_vmscan_{name}_reclaim_begin": "int order" for name in ("direct", "memcg")},
    **{f"vmscan/mm_vmscan_{name}_reclaim_end": "unsigned long nr_reclaimed"
       for name in ("direct", "memcg")},
    "compaction/mm_compaction_begin": "int sync",
    "compaction/mm_compaction_end": "int sync",
    "drm/drm_vblank_event": "int crtc; unsigned int seq",
    "lock/contention_begin": "void * lock_addr; unsigned int flags",
    "lock/contention_end": "void * lock_addr; int ret",
    "exceptions/page_fault_user": "unsigned long address",
    "probe/handle_mm_fault": "unsigned long __probe_ip",
    "probe/handle_mm_fault__return": "unsigned long __probe_func",
    "ftrace/function": "unsigned long ip; unsigned long parent_ip",
    "workqueue/workqueue_execute_start": "void * work; void * function",
    "workqueue/workqueue_execute_end": "void * work; void * function",
}


def new_trace(**layout):
    trace = Dat(**layout)
    for path, fields in FORMATS.items():
        trace.define(path, fields)
    for tid in 7, 8, 9:
        trace.name(tid)
    return trace


def block(trace, ts, event, sector, sectors=8, rwbs="W", tid=7, cpu=0, dev=DISK, **more):
    trace.at(ts, cpu, tid).event(f"block_{event}", dev=dev, sector=sector, nr_sector=sectors,
                                 rwbs=rwbs, **more)


def fence(trace, ts, event, seqno, tid=7, timeline="ring0"):
    trace.at(ts, tid=tid).event(f"dma_fence_{event}", driver="gpu", timeline=timeline, context=3,
                                seqno=seqno)


def leave(trace, start, end, function, depth=0, tid=7, lag=0, behind=0):
    trace.at(end + lag, tid=tid).event("funcgraph_exit", func=trace.symbol(function), depth=depth,
                                       calltime=start - behind, rettime=end - behind)


def one_of_each(lose=False):
    """Each begins before 2000 and ends after 9000."""
    trace = new_trace(cpus=2)
    trace.at(900, 1, tid=5).marker("before")
    block(trace, 1000, "bio_queue", 0)
    block(trace, 1100, "rq_issue", 0)
    fence(trace, 1200, "init", 1)
    fence(trace, 1300, "wait_start", 1)
    (trace.at(1400, tid=7).event("mm_vmscan_direct_reclaim_begin").event("handle_mm_fault")
     .event("contention_begin", lock_addr=0xa0, flags=32).event("drm_vblank_event", seq=1)
     .event("workqueue_execute_start", work=1, function=trace.symbol("vmstat_update")))
    trace.at(2000, 1, tid=5).marker("last")
    if lose:
        trace.lose(1, 3)
    trace.at(9000, 1, tid=5).marker("first")
    block(trace, 9100, "rq_complete", 0)
    fence(trace, 9200, "signaled", 1)
    fence(trace, 9300, "wait_end", 1)
    (trace.at(9400, tid=7).event("mm_vmscan_direct_reclaim_end").event("handle_mm_fault__return")
     .event("contention_end", lock_addr=0xa0).event("drm_vblank_event", seq=2)
     .event("workqueue_execute_end", work=1).event("function", ip=trace.symbol("vfs_write")))
    leave(trace, 1500, 9500, "vfs_read")
    return trace


def work_items(ms=2):
    """A worker flushes 40 times, the last of them for three times as long."""
    trace = Dat()
    for name in "start", "end":
        trace.define(f"workqueue/workqueue_execute_{name}", "void * work; void * function")
    item = {"work": 0x5000, "function": trace.symbol("flush_disk")}
    trace.at(START).switch(0, 7)
    for i in range(1, 41):
        trace.at(START + 100 * MS * i).event("workqueue_execute_start", **item)
        trace.at(START + (100 * i + ms * (3 if i == 40 else 1)) * MS).event(
            "workqueue_execute_end", **item)
    return trace
