"""One scene, written in every format, gives the same events and the same bound fields."""

import re
import subprocess

import pytest

from support.ctf import LttngTrace
from support.dat import Dat
from support.perf_file import RAW, SAMPLE_FIELDS, PerfFile
from support.program import BUILD, ROOT
from support.protobuf import message as m

NO_PRIO = -32768
REASON_ADDRESS = 0xFFFF1000
MORE_FORMATS = {
    "ipi/ipi_entry": "const char * reason",
    "irq_vectors/local_timer_entry": "int vector",
    "lock/contention_begin": "void * lock_addr; unsigned int flags",
    "lock/contention_end": "void * lock_addr; int ret",
    "timer/hrtimer_start": "void * hrtimer; void * function; s64 expires",
    "workqueue/workqueue_activate_work": "void * work",
    "workqueue/workqueue_execute_end": "void * work; void * function",
    "workqueue/workqueue_execute_start": "void * work; void * function",
    "workqueue/workqueue_queue_work": "void * work; void * function; unsigned int req_cpu",
}


def switch(prev, to, state, next_prio=120):
    return "sched_switch", dict(prev_comm=f"t{prev}", prev_pid=prev, prev_prio=120,
                                prev_state=state,
                                next_comm=f"t{to}", next_pid=to, next_prio=next_prio)


def task(event, pid, prio=120, **more):
    return event, dict(comm="worker", pid=pid, prio=prio, **more)


def about(kind, name, tid, pid=-1, parent=-1, prio=NO_PRIO, cpu=-1):
    return f"{kind} {name}:{tid} pid={pid} parent={parent} prio={prio} cpu={cpu} ?"


# The kernel's event with its fields, and what it means.
SCENE = [
    (switch(0, 7, 0), "switch t0:0 prio=120 R to t7:7 prio=120"),
    (task("sched_waking", 8, 49, target_cpu=1), about("waking", "worker", 8, prio=49, cpu=1)),
    (task("sched_wakeup", 8, -1, target_cpu=1), about("wakeup", "worker", 8, prio=-1, cpu=1)),
    (("task_newtask", dict(pid=9, comm="child", clone_flags=0x11)),
     about("fork", "child", 9, pid=9, parent=7)),
    (("sched_process_fork", dict(parent_comm="t7", parent_pid=7, child_comm="child", child_pid=9)),
     about("fork", "child", 9, parent=7)),
    (task("sched_wakeup_new", 9, target_cpu=0), about("wakeup_new", "worker", 9, prio=120, cpu=0)),
    (("sched_process_exec", dict(filename="/bin/ls", pid=7, old_pid=7)),
     about("exec", "/bin/ls", 7, pid=7, parent=7)),
    (("task_rename", dict(pid=7, oldcomm="t7", newcomm="ls")), about("rename", "ls", 7)),
    (("sched_pi_setprio", dict(comm="worker", pid=8, oldprio=120, newprio=10)),
     about("priority", "worker", 8, prio=10)),
    (task("sched_migrate_task", 8, orig_cpu=1, dest_cpu=0),
     about("migrate", "worker", 8, prio=120, cpu=0)),
    (task("sched_process_exit", 9), about("exit", "worker", 9, prio=120)),
    (task("sched_process_free", 9), about("free", "worker", 9, prio=120)),
    (("irq_handler_entry", dict(irq=5, name="eth0")), "irq_entry eth0:5"),
    (("irq_handler_exit", dict(irq=5, ret=1)), "irq_exit :5"),
    (("softirq_raise", dict(vec=3)), "softirq_raise :3"),
    (("softirq_entry", dict(vec=3)), "softirq_entry :3"),
    (("softirq_exit", dict(vec=3)), "softirq_exit :3"),
    (("ipi_entry", dict(reason="Rescheduling")), "ipi_entry Rescheduling:-1"),
    (("local_timer_entry", dict(vector=236)), "ipi_entry local_timer:236"),
    (("hrtimer_expire_entry", dict(hrtimer=1, now=2, function=0xF00)),
     "timer_entry 0xf00 depth=-1"),
    (("hrtimer_expire_exit", dict(hrtimer=1)), "timer_exit"),
    (("sys_enter", dict(id=63)), "syscall_entry :63"),
    (("sys_exit", dict(id=63, ret=-11)), "syscall_exit :63 ret=-11"),
    (("cpu_frequency", dict(state=1200000, cpu_id=1)), "frequency 1200000 cpu=1"),
    (("cpu_idle", dict(state=2**32 - 1, cpu_id=0)), "idle -1 cpu=0"),
    (("contention_begin", dict(lock_addr=0xBEEF, flags=32)), "lock_wait 0xbeef"),
    (("contention_end", dict(lock_addr=0xBEEF, ret=0)), "lock_wait_end 0xbeef"),
    (("print", dict(buf="hello")), "marker hello"),
    (("hrtimer_start", dict(hrtimer=1, function=0xF00, expires=-5)), "other"),
    (("workqueue_queue_work", dict(work=16, function=32, req_cpu=1)), "other"),
    (("workqueue_activate_work", dict(work=16)), "other"),
    (("workqueue_execute_start", dict(work=16, function=32)), "other"),
    (("workqueue_execute_end", dict(work=16, function=32)), "other"),
    # Values that cannot be true.
    (("cpu_idle", dict(state=1, cpu_id=70000)), "other"),
    (("cpu_frequency", dict(state=1, cpu_id=4096)), "other"),
    (task("sched_waking", -5, target_cpu=0), "other"),
    (task("sched_waking", 8, 70000, target_cpu=70000), about("waking", "worker", 8)),
    (("sys_enter", dict(id=-9)), "syscall_entry :-1"),
    (switch(7, -5, 2, next_prio=-200), f"switch t7:7 prio=120 D to t-5:-1 prio={NO_PRIO}"),
]
# (time, the thread that runs, event, fields)
EVENTS = [(1000 + index, 7 if index else 0, *event) for index, (event, _) in enumerate(SCENE)]


def kernel():
    trace = Dat()
    for path, declarations in MORE_FORMATS.items():
        trace.define(path, declarations)
    trace.printk[REASON_ADDRESS] = "Rescheduling"
    return trace


def as_recorded(values):
    return {key: REASON_ADDRESS if key == "reason" else value for key, value in values.items()}


def write_dat(path):
    trace = kernel()
    for ns, tid, name, values in EVENTS:
        trace.at(ns, tid=tid).event(name, **as_recorded(values))
    trace.write(path)


class PerfTracepoints(PerfFile):
    """Has each event of a Dat, whose id is also that of its counter."""

    def __init__(self, dat):
        super().__init__()
        self.dat = dat

    def attrs(self):
        return [(self.pack("IIQQQQQ", 2, 64, form.id, 1, SAMPLE_FIELDS | RAW, 0, 1 << 18)
                 + bytes(16), self.pack("Q", form.id)) for form in self.dat.formats.values()]

    def tracing_data(self):
        data = (b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", 0, 8, 4096)
                + b"".join(self.dat._blocks()))
        return data + bytes(-len(data) % 8)

    def event(self, ns, tid, name, values):
        form = self.dat.formats[name]
        raw = form.pack({"common_type": form.id, "common_pid": tid, **values}, self.dat.number)
        raw += bytes((4 - len(raw)) % 8)
        self.records.append(self.frame(9, self.pack(
            "QQiiQIIQQI", form.id, 0, tid, tid, ns, 0, 0, 1, 0, len(raw)) + raw))


def write_perf(path):
    file = PerfTracepoints(kernel())
    for ns, tid, name, values in EVENTS:
        file.event(ns, tid, name, as_recorded(values))
    path.write_bytes(file.as_pipe())


def write_perfetto(path):
    schema = "".join(file.read_text() for file in (ROOT / "src/trace/perfetto").glob("schema*.txt"))

    def payload(name, values):
        if not (known := re.search(rf"^event (\d+) \w+ {name} (.*)", schema, re.M)):
            return 327, m(f1=name, f2=[m(f1=key, f4=value) for key, value in values.items()])
        numbers = {key: int(number) for number, key in re.findall(r"(\d+)\w(\w+)", known[2])}
        return int(known[1]), m(*((numbers[key], value) for key, value in values.items()))

    events = [m((1, ns), (2, tid), payload(name, values)) for ns, tid, name, values in EVENTS]
    path.write_bytes(m(f1=m(f1=m(f1=0, f2=events), f10=2)))


def write_lttng(path):
    names = {"print": "lttng_logger", "sys_enter": "syscall_entry_unknown",
             "sys_exit": "syscall_exit_unknown"}
    prefixes = {"softirq": "irq_", "hrtimer": "timer_", "cpu": "power_",
                "local": "x86_irq_vectors_"}

    def renamed(ns, name, values):
        return ns, names.get(name, prefixes.get(name.split("_")[0], "") + name), {
            "msg" if key == "buf" else key.replace("pid", "tid"):
            value - 100 if key.endswith("prio") else value for key, value in values.items()}

    events = [renamed(ns, name, values) for ns, _, name, values in EVENTS]
    LttngTrace().packet(0, events).write(path)


def write_perf_ctf(path):
    formats = kernel().formats
    LttngTrace(tracer_name="perf", release="6.12.0").packet(0, [
        (ns, f"{formats[name].system}:{name}", {"perf_tid": tid, "common_flags": 0, **values})
        for ns, tid, name, values in EVENTS]).write(path)


def printed(path, *wanted):
    done = subprocess.run([BUILD / "tests" / "tools" / "print-payloads", path, *wanted],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def bound(path, event, *fields):
    return [line.split(" ", 3)[3] for line in printed(path, event, *fields)]


@pytest.fixture(scope="module",
                params=[write_dat, write_perf, write_perfetto, write_lttng, write_perf_ctf])
def scene(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "trace"
    request.param(path)
    return path


def test_every_format_gives_the_same_events(scene):
    assert printed(scene) == [f"{ns} 0 {tid} {meaning}"
                              for (ns, tid, _, _), (_, meaning) in zip(EVENTS, SCENE)]


@pytest.mark.parametrize("event, fields", [
    ("sched_wakeup", "pid=8 comm=worker prio=-1 absent?0 pid=8"),
    ("sched_process_fork", "child_pid=9 parent_pid=7"),
    ("hrtimer_start", "expires=-5 function=3840"),
    ("local_timer_entry", "vector=236"),
    ("print", "buf=hello"),
    ("workqueue_queue_work", "work=16 function=32 req_cpu=1"),
    ("workqueue_activate_work", "work=16 function?0"),
    ("workqueue_execute_start", "work=16 function=32"),
    ("workqueue_execute_end", "work=16 function=32"),
])
def test_fields_are_bound_by_the_kernels_names(scene, event, fields):
    assert bound(scene, event, *re.findall(r"(\w+)[=?]", fields)) == [fields]


def test_one_type_is_bound_in_each_of_its_layouts(tmp_path):
    for ns, values in enumerate([{"work": 1, "function": 2}, {"function": 4, "work": 3}], 1):
        LttngTrace().packet(0, [(ns, "workqueue_execute_start", values)]).write(tmp_path / str(ns))
    assert bound(tmp_path, "workqueue_execute_start", "work") == ["work=1", "work=3"]


def test_an_event_without_a_needed_field_is_named(tracerec, tmp_path):
    trace = Dat()
    trace.define("power/cpu_idle", "u32 state")
    trace.at(1).event("cpu_idle", state=1)
    ctf = LttngTrace().packet(0, [(1, "power_cpu_idle", {"state": 1})]).write(tmp_path / "ctf")
    for path in trace.write(tmp_path / "t.dat"), ctf:
        assert printed(path)[0].endswith(" other")
        assert "cpu_idle has no usable field 'cpu_id'" in tracerec("events", path).stderr
