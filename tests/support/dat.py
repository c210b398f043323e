"""Builds trace.dat files, for scenarios with exact times. trace-cmd reads them too.

    trace = Dat(cpus=2)
    trace.at(1000, cpu=0).switch(0, 7)                  # idle to thread 7
    trace.at(1500, cpu=0).switch(7, 0, state=SLEEPING)
    trace.at(2000, cpu=1).wakeup(7)                     # written by whoever runs on CPU 1
    trace.lose(cpu=0, count=12)                         # before CPU 0's next event
    trace.at(9000, cpu=0).event("irq_handler_entry", irq=5, name="eth0")
    path = trace.write(tmp_path / "trace.dat")

Times are nanoseconds. Thread N is called "taskN" unless trace.names says otherwise.
"""

import ctypes
import re
import zlib
from pathlib import Path

RUNNABLE, SLEEPING, BLOCKED, DEAD, ZOMBIE, IDLE, PREEMPTED = 0, 1, 2, 0x10, 0x20, 0x80, 0x100
IN_IRQ, IN_SOFTIRQ = 0x08, 0x10

STATES = ", ".join(f'{{ {1 << bit:#x}, "{letter}" }}' for bit, letter in enumerate("SDTtXZPI"))
SWITCH_PRINT = (
    '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d '
    'next_prio=%d", REC->prev_comm, REC->prev_pid, REC->prev_prio, (REC->prev_state & 0xff) ? '
    f'__print_flags(REC->prev_state & 0xff, "|", {STATES}) : "R", REC->prev_state & 0x100 ? '
    '"+" : "", REC->next_comm, REC->next_pid, REC->next_prio')
TASK = "char comm[16]; int pid; int prio"
FORMATS = {
    "ftrace/print": "unsigned long ip; char buf[]",
    "ftrace/funcgraph_entry": "unsigned long func; int depth",
    "ftrace/funcgraph_exit":
        "unsigned long func; int depth; unsigned int overrun; u64 calltime; u64 rettime",
    "ftrace/kernel_stack": "int size; unsigned long caller[]",
    "sched/sched_switch": "char prev_comm[16]; int prev_pid; int prev_prio; long prev_state; "
                          "char next_comm[16]; int next_pid; int next_prio",
    "sched/sched_waking": f"{TASK}; int target_cpu",
    "sched/sched_wakeup": f"{TASK}; int target_cpu",
    "sched/sched_wakeup_new": f"{TASK}; int target_cpu",
    "sched/sched_migrate_task": f"{TASK}; int orig_cpu; int dest_cpu",
    "sched/sched_process_fork":
        "char parent_comm[16]; int parent_pid; char child_comm[16]; int child_pid",
    "sched/sched_process_exec": "__data_loc char[] filename; int pid; int old_pid",
    "sched/sched_process_exit": TASK,
    "sched/sched_process_free": TASK,
    "sched/sched_pi_setprio": "char comm[16]; int pid; int oldprio; int newprio",
    "task/task_newtask": "int pid; char comm[16]; unsigned long clone_flags",
    "task/task_rename": "int pid; char oldcomm[16]; char newcomm[16]",
    "irq/irq_handler_entry": "int irq; __data_loc char[] name",
    "irq/irq_handler_exit": "int irq; int ret",
    "irq/softirq_raise": "unsigned int vec",
    "irq/softirq_entry": "unsigned int vec",
    "irq/softirq_exit": "unsigned int vec",
    "timer/hrtimer_expire_entry": "void * hrtimer; s64 now; void * function",
    "timer/hrtimer_expire_exit": "void * hrtimer",
    "raw_syscalls/sys_enter": "long id",
    "raw_syscalls/sys_exit": "long id; long ret",
    "power/cpu_frequency": "u32 state; u32 cpu_id",
    "power/cpu_idle": "u32 state; u32 cpu_id",
}
COMMON = ("unsigned short common_type; unsigned char common_flags; "
          "unsigned char common_preempt_count; int common_pid")


def compress(method, data):
    if method == "zlib":
        return zlib.compress(data)
    library = ctypes.CDLL("libzstd.so.1")
    out = ctypes.create_string_buffer(len(data) + len(data) // 100 + 1024)
    size = library.ZSTD_compress(out, ctypes.c_size_t(len(out)), bytes(data),
                                 ctypes.c_size_t(len(data)), 3)
    return out.raw[:size]


def encoded(text):
    return text if isinstance(text, bytes) else text.encode()


class Field:
    def __init__(self, declaration, offset, long_size):
        self.declaration = declaration.strip()
        kind, self.name, count = re.fullmatch(r"(.*) (\w+)(\[\d*\])?", self.declaration).groups()
        sizes = [("_loc", 4), ("64", 8), ("long", long_size), (r"\*", long_size), ("char|8", 1),
                 ("short|16", 2), ("", 4)]
        self.item = next(size for pattern, size in sizes if re.search(pattern, kind))
        self.place = kind.split()[0] if "_loc" in kind else None
        self.array = count is not None or bool(self.place)
        self.text = "char" in kind and self.array
        self.signed = kind in ("int", "long", "short", "s64")
        self.offset = -(-offset // self.item) * self.item
        self.size = self.item * (int(count[1:-1] or 0) if count else 1)

    def __str__(self):
        return (f"\tfield:{self.declaration};\toffset:{self.offset};\tsize:{self.size};"
                f"\tsigned:{int(self.signed)};\n")

    def conversion(self):
        if self.text:
            return "%s", f"__get_str({self.name})" if self.place else f"REC->{self.name}"
        size = "ll" if self.item == 8 else ""
        return f"%{size}{'d' if self.signed else 'u'}", f"REC->{self.name}" + "[0]" * self.array


class Format:
    def __init__(self, number, path, common, declarations, print_format, long_size):
        self.id = number
        self.system, self.name = path.split("/")
        self.fields = []
        end = 0
        for declaration in f"{common}; {declarations}".split(";"):
            self.fields.append(Field(declaration, end, long_size))
            end = self.fields[-1].offset + self.fields[-1].size
        self.size = end
        shared = common.count(";") + 1
        own = self.fields[shared:]
        print_format = print_format or '"{}", {}'.format(
            " ".join(f"{field.name}={field.conversion()[0]}" for field in own),
            ", ".join(field.conversion()[1] for field in own))
        self.text = "name: {}\nID: {}\nformat:\n{}\n{}\nprint fmt: {}\n".format(
            self.name, number, "".join(map(str, self.fields[:shared])), "".join(map(str, own)),
            print_format).encode()

    def pack(self, values, number):
        unknown = set(values) - {field.name for field in self.fields}
        assert not unknown, f"{self.name} has no field {unknown}"
        record = bytearray(self.size)
        for field in self.fields:
            value = values.get(field.name, "" if field.text else [] if field.array else 0)
            if field.text:
                data = encoded(value) + b"\0"
            else:
                data = b"".join(number(v, field.item) for v in (value if field.array else [value]))
            if field.place:
                start = len(record) - (field.offset + 4 if field.place == "__rel_loc" else 0)
                record += data
                data = number(len(data) << 16 | start, 4)
            data = data[:field.size or None]
            record[field.offset:field.offset + len(data)] = data
        return bytes(record + bytes(-len(record) % 4))


class Ring:
    """One CPU's ring buffer."""

    def __init__(self, dat):
        self.dat = dat
        self.pages = []  # [time, content, events lost before it]
        self.now = self.count = 0
        self.page_ended = True
        self.missed = 0
        self.running = 0
        self.stats = {"entries": 0, "overrun": 0, "commit overrun": 0, "dropped events": 0}

    def header(self, kind, delta):
        return self.dat.number(kind << 27 | delta if self.dat.big_endian else delta << 5 | kind, 4)

    def time_record(self, kind, value):
        return self.header(kind, value % 2**27) + self.dat.number(value >> 27, 4)

    def add(self, ts, record, absolute=False, discarded=False):
        dat = self.dat
        assert ts >= self.now, "a CPU's events must be added in time order"
        room = dat.page_size - 8 - 2 * dat.long_size
        if self.page_ended or len(self.pages[-1][1]) + len(record) + 16 > room:
            self.now = max(ts - dat.page_lead, self.now)
            self.pages.append([self.now, bytearray(), self.missed])
            self.page_ended, self.missed = False, 0
        page, delta = self.pages[-1][1], ts - self.now
        if absolute or delta >= 2**27:
            page += self.time_record(31, ts % 2**59) if absolute else self.time_record(30, delta)
            delta = 0
        if discarded:
            # A delta of 0 would mean that the rest of the page is padding.
            if delta:
                page += self.header(29, delta) + dat.number(len(record), 4) + record[4:]
        elif len(record) <= 112:
            page += self.header(len(record) // 4, delta) + record
        else:
            page += self.header(0, delta) + dat.number(len(record) + 4, 4) + record
        self.now = ts
        self.count += not discarded

    def mark_step(self):
        """What the kernel writes on finding that its clock has stepped back."""
        self.pages[-1][1] += self.time_record(30, 0)

    def resume_at(self, ts):
        """End the page. The next one has the clock's new time."""
        self.now, self.page_ended = ts, True

    def data(self):
        dat = self.dat
        out = bytearray()
        for ts, content, missed in self.pages:
            flags = 0 if missed == 0 else 1 << 31 if missed is None else 3 << 30
            page = dat.number(ts, 8) + dat.number(len(content) | flags, dat.long_size) + content
            out += (page + dat.number(missed or 0, dat.long_size)).ljust(dat.page_size, b"\0")
        return bytes(out)


class Moment:
    """A time on a CPU. Every method adds an event and returns the moment, so calls chain."""

    def __init__(self, dat, ts, cpu, tid, flags, ring, absolute):
        self.dat, self.ts, self.cpu, self.tid = dat, ts, cpu, tid
        self.flags, self.ring, self.absolute = flags, ring, absolute

    def event(self, event, /, discarded=False, **values):
        form = self.dat.formats[event]
        tid = self.ring.running if self.tid is None else self.tid
        values = {"common_type": form.id, "common_flags": self.flags, "common_pid": tid, **values}
        self.ring.add(self.ts, form.pack(values, self.dat.number), self.absolute, discarded)
        return self

    def switch(self, prev, next, state=SLEEPING, prev_prio=None, next_prio=None):
        dat = self.dat
        self.ring.running = prev
        self.event("sched_switch", prev_comm=dat.name(prev, self.cpu), prev_pid=prev,
                   prev_prio=dat.prio(prev, prev_prio), prev_state=state if prev else RUNNABLE,
                   next_comm=dat.name(next, self.cpu), next_pid=next,
                   next_prio=dat.prio(next, next_prio))
        self.ring.running = next
        return self

    def task(self, event, tid, **values):
        """Any event that starts with comm, pid and prio, such as sched_process_exit."""
        dat = self.dat
        return self.event(event, comm=dat.name(tid), pid=tid, prio=dat.prio(tid), **values)

    def waking(self, tid, target_cpu=0):
        return self.task("sched_waking", tid, target_cpu=target_cpu)

    def wakeup(self, tid, target_cpu=0):
        return self.task("sched_wakeup", tid, target_cpu=target_cpu)

    def fork(self, parent, child):
        return self.event("sched_process_fork", parent_comm=self.dat.name(parent),
                          parent_pid=parent, child_comm=self.dat.name(child), child_pid=child)

    def marker(self, text):
        return self.event("print", buf=encoded(text) + b"\n")

    def enter(self, function, depth=0):
        return self.event("funcgraph_entry", func=self.dat.symbol(function), depth=depth)

    def leave(self, function, depth=0):
        return self.event("funcgraph_exit", func=self.dat.symbol(function), depth=depth)

    def stack(self, *functions):
        """Innermost first."""
        callers = [self.dat.symbol(function) + 4 for function in functions]
        return self.event("kernel_stack", size=len(callers), caller=callers)


class Dat:
    def __init__(self, cpus=1, version=6, compression="none", big_endian=False, long_size=8,
                 page_size=4096, arch="aarch64", kernel="6.12.0", clock="local", stats=True,
                 common=COMMON):
        self.cpus, self.version, self.compression = cpus, version, compression
        self.big_endian, self.long_size, self.page_size = big_endian, long_size, page_size
        self.arch, self.kernel, self.clock, self.stats = arch, kernel, clock, stats
        self.common = common
        self.page_lead = 0  # how long before its first event a page starts
        self.names, self.prios, self.symbols, self.formats = {}, {}, {}, {}
        self.options = []  # further (id, bytes)
        self.printk = {}  # format by address
        self.buffers = {}
        self.ring(0)
        for path, declarations in FORMATS.items():
            self.define(path, declarations, SWITCH_PRINT if path.endswith("switch") else None)

    def define(self, path, declarations, print_format=None):
        """Add or replace an event: define("my/event", "int a; char b[8]")."""
        name = path.split("/")[1]
        number = self.formats[name].id if name in self.formats else len(self.formats) + 1
        self.formats[name] = Format(number, path, self.common, declarations, print_format,
                                    self.long_size)

    def ring(self, cpu, buffer=""):
        if buffer not in self.buffers:
            self.buffers[buffer] = [Ring(self) for _ in range(self.cpus)]
        return self.buffers[buffer][cpu]

    def at(self, ts, cpu=0, tid=None, flags=0, buffer="", absolute=False):
        """Events are by thread `tid`; by default, the one that the CPU last switched to."""
        return Moment(self, ts, cpu, tid, flags, self.ring(cpu, buffer), absolute)

    def lose(self, cpu=0, count=None, overrun=None, buffer=""):
        """Mark the CPU's next page; None is "some". The statistics get `overrun`, else `count`."""
        ring = self.ring(cpu, buffer)
        ring.page_ended, ring.missed = True, count
        ring.stats["overrun"] += overrun or count or 1

    def name(self, tid, cpu=0):
        return self.names.setdefault(tid, f"task{tid}") if tid else f"swapper/{cpu}"

    def prio(self, tid, given=None):
        return self.prios.get(tid, 120) if given is None else given

    def symbol(self, name):
        base = 0xffff800080000000 if self.long_size == 8 else 0xc0000000
        return self.symbols.setdefault(name, base + 0x100 * len(self.symbols))

    def number(self, value, size):
        return (value % 256**size).to_bytes(size, "big" if self.big_endian else "little")

    def sized(self, data, size):
        return self.number(len(data), size) + data

    def write(self, path):
        Path(path).write_bytes(bytes(self))
        return Path(path)

    def __bytes__(self):
        start = (b"\x17\x08\x44tracing%d\0" % self.version
                 + bytes([self.big_endian, self.long_size]) + self.number(self.page_size, 4))
        return bytes((self._version_6 if self.version == 6 else self._version_7)(bytearray(start)))

    def _blocks(self):
        size = self.long_size
        page = (f"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{size};\tsigned:1;\n"
                f"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{8 + size};\tsize:{self.page_size - 8 - size};"
                f"\tsigned:0;\n").encode()
        systems = {"ftrace": []}
        for form in self.formats.values():
            systems.setdefault(form.system, []).append(self.sized(form.text, 8))
        systems = {name: self.number(len(texts), 4) + b"".join(texts)
                   for name, texts in systems.items()}
        symbols = {**self.symbols, "_etext": max(self.symbols.values(), default=0) + 0x100}
        return [
            b"header_page\0" + self.sized(page, 8) + b"header_event\0" + self.sized(b"", 8),
            systems.pop("ftrace"),
            self.number(len(systems), 4)
            + b"".join(name.encode() + b"\0" + data for name, data in systems.items()),
            self.sized("".join(f"{at:x} T {name}\n" for name, at in symbols.items()).encode(), 4),
            self.sized("".join(f'{at:#x} : "{s}"\n' for at, s in self.printk.items()).encode(), 4),
            self.sized(b"".join(b"%d %s\n" % (tid, encoded(name))
                                for tid, name in self.names.items()
                                if b"\n" not in encoded(name)), 8),
        ]

    def _option(self, number, data):
        return self.number(number, 2) + self.sized(data, 4)

    def _common_options(self):
        texts = [(4, f"[{self.clock}]\n"), (5, f"Linux board {self.kernel} {self.arch}")]
        for name, rings in self.buffers.items() if self.stats else ():
            texts += [(2, f"\nBuffer: {name}\n\n")] if name else []
            for cpu, ring in enumerate(rings):
                stats = {"CPU": cpu, "read events": ring.count, **ring.stats}
                texts.append((2, "".join(f"{key}: {value}\n" for key, value in stats.items())))
        options = [(number, text.encode() + b"\0") for number, text in texts] + self.options
        return b"".join(self._option(*option) for option in options)

    def _align(self, out):
        out += bytes(-len(out) % self.page_size)

    def _version_6(self, out):
        out += b"".join(self._blocks()) + self.number(self.cpus, 4)
        out += b"options  \0" + self._common_options()
        pointers = {}
        for name in filter(None, self.buffers):
            pointers[name] = len(out) + 6
            out += self._option(3, bytes(8) + name.encode() + b"\0")
        out += bytes(2)
        for name, rings in self.buffers.items():
            if name:
                out[pointers[name]:pointers[name] + 8] = self.number(len(out), 8)
            table = len(out) + 10
            out += b"flyrecord\0" + bytes(16 * self.cpus)
            out += self.sized(f"[{self.clock}]".encode(), 8)
            self._align(out)
            for cpu, ring in enumerate(rings):
                data, at = ring.data(), table + 16 * cpu
                out[at:at + 16] = self.number(len(out), 8) + self.number(len(data), 8)
                out += data
        return out

    def _packed(self, data):
        packed = compress(self.compression, data)
        return self.number(len(packed), 4) + self.number(len(data), 4) + packed

    def _section(self, number, data, packed=False):
        return self.number(number, 2) + self.number(packed, 2) + bytes(4) + self.sized(data, 8)

    def _buffer_7(self, out, name, rings):
        packed, start, table = self.compression != "none", len(out), []
        out += self._section(3, b"", packed)
        for cpu, ring in enumerate(rings):
            data, step = ring.data(), 10 * self.page_size
            if not data:
                continue
            self._align(out)
            if packed:
                chunks = [self._packed(data[at:at + step]) for at in range(0, len(data), step)]
                data = self.number(len(chunks), 4) + b"".join(chunks)
            table.append(self.number(cpu, 4) + self.number(len(out), 8)
                         + self.number(len(data) - 4 * packed, 8))
            out += data
        out[start + 8:start + 16] = self.number(len(out) - start - 16, 8)
        return self._option(3, self.number(start, 8) + f"{name}\0{self.clock}\0".encode()
                            + self.number(self.page_size, 4) + self.number(len(table), 4)
                            + b"".join(table))

    def _version_7(self, out):
        packed = self.compression != "none"
        out += self.compression.encode() + b"\0\0" + bytes(8)
        link, options = len(out) - 8, self._option(8, self.number(self.cpus, 4))
        for number, block in enumerate(self._blocks(), 16):
            options += self._option(number, self.number(len(out), 8))
            out += self._section(number, self._packed(block) if packed else block, packed)
        done = self._option(0, bytes(8))
        out[link:link + 8] = self.number(len(out), 8)
        out += self._section(0, options + self._common_options() + done)
        link = len(out) - 8
        options = b"".join(self._buffer_7(out, *buffer) for buffer in self.buffers.items())
        out[link:link + 8] = self.number(len(out), 8)
        return out + self._section(0, options + done) + self._section(15, b"section\0")
