"""Small traces that the tests of a report's figures and of its formats share."""

from .dat import BLOCKED, PREEMPTED, Dat
from .program import ROOT

REAL = ROOT / "tests/data/dat/sched-irq.dat"


def two_threads():
    trace = Dat(cpus=2)
    trace.at(1000, cpu=1).switch(0, 8)
    trace.at(1000).switch(0, 7)
    trace.at(2000).switch(7, 0, state=BLOCKED)
    trace.at(5000, cpu=1).waking(7)
    trace.at(5200, cpu=1).wakeup(7)
    trace.at(5500).switch(0, 7)
    trace.at(6000).switch(7, 9, state=PREEMPTED)
    trace.at(8000).switch(9, 7)
    trace.at(11000, cpu=1).switch(8, 0)
    return trace


def straddling(gap_cpu):
    """Every kind of span opens before 2000 and closes after 9000."""
    trace = Dat(cpus=3)
    trace.at(1000, cpu=0).switch(8, 7)
    trace.at(1000, cpu=1).switch(6, 5)
    trace.at(1100, cpu=1).wakeup(6).event("sys_enter", id=63)
    trace.at(1200, cpu=0).event("sys_enter", id=64).enter("vfs_write")
    trace.at(1300, cpu=0).event("softirq_entry", vec=1).event("irq_handler_entry", irq=5, name="a")
    trace.at(2000, cpu=0).event("cpu_frequency", state=1000, cpu_id=1)
    if gap_cpu is not None:
        trace.lose(cpu=gap_cpu, count=40)
    trace.at(5000, cpu=1).wakeup(8)
    trace.at(9000, cpu=0).event("irq_handler_exit", irq=5).event("softirq_exit", vec=1)
    trace.at(9100, cpu=0).leave("vfs_write").event("sys_exit", id=64)
    trace.at(9200, cpu=0).switch(7, 8)
    trace.at(9300, cpu=1).event("sys_exit", id=63).switch(5, 6)
    return trace
