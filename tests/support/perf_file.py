"""Small perf.data files. `python3 -m support.perf_file DIR` writes the fuzzer's seeds."""

import struct
import subprocess
import sys
from pathlib import Path

KERNEL, USER = 2**64 - 128, 2**64 - 512
SAMPLE_FIELDS = 0x1 | 0x2 | 0x4 | 0x20 | 0x80 | 0x100 | 0x10000
RAW = 0x400
TIMER, SWITCH = 1, 2

SWITCH_FORMAT = """name: sched_switch
ID: 300
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:pid_t prev_pid;\toffset:8;\tsize:4;\tsigned:1;
\tfield:int prev_state;\toffset:12;\tsize:4;\tsigned:1;
\tfield:pid_t next_pid;\toffset:16;\tsize:4;\tsigned:1;

print fmt: "%d", REC->prev_pid
""".encode()


def padded(text):
    return text.encode() + bytes(8 - len(text) % 8)


class PerfFile:
    """Has the events cpu-clock and sched_switch. Records are kept in the order they are added."""

    def __init__(self, order="<", by_frequency=False):
        self.order, self.by_frequency = order, by_frequency
        self.records = []
        self.format, self.header_page, self.printk = SWITCH_FORMAT, b"", b""

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def frame(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, time=0, tid=0, cpu=0, misc=0):
        trailer = self.pack("iiQIIQ", tid, tid, time, cpu, 0, TIMER)
        self.records.append(self.frame(kind, body + trailer, misc))

    def comm(self, time, pid, name, exec=False):
        self.add(3, self.pack("ii", pid, pid) + padded(name), time, pid, misc=exec << 13)

    def fork(self, time, parent, child):
        self.add(7, self.pack("iiiiQ", child, parent, child, parent, time), time, parent)

    def mmap(self, time, pid, start, size, offset, path):
        self.add(1, self.pack("iiQQQ", pid, pid, start, size, offset) + padded(path), time, pid)

    def lost(self, time, cpu, count):
        self.add(2, self.pack("QQ", TIMER, count), time, cpu=cpu)

    def online_cpus(self, count):
        """For as_pipe(). Each event has one counter."""
        self.records.append(self.frame(80, self.pack("QII", 7, count, count)))

    def lost_in_total(self, count):
        self.add(13, self.pack("Q", count))

    def sample(self, time, pid, *chain, cpu=0, event=TIMER, raw=b""):
        head = self.pack("QQiiQIIQ", event, chain[1], pid, pid, time, cpu, 0, 1000)
        self.records.append(self.frame(9, head + self.pack(f"{len(chain) + 1}Q", len(chain), *chain)
                                       + raw, misc=2))

    def switch(self, time, prev, state, next, *chain, cpu=0):
        raw = self.pack("IHBBiiii", 20, 300, 0, 0, prev, prev, state, next)
        self.sample(time, prev, *(chain or (KERNEL, 1)), cpu=cpu, event=SWITCH, raw=raw)

    def attrs(self):
        bits = (18, 10) if self.by_frequency else (18,)  # sample_id_all, freq
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        return [(self.pack("IIQQQQQ", kind, 64, config, 1000, fields, 0, flags) + bytes(16),
                 self.pack("Q", id))
                for kind, config, fields, id in ((1, 0, SAMPLE_FIELDS, TIMER),
                                                 (2, 300, SAMPLE_FIELDS | RAW, SWITCH))]

    def tracing_data(self):
        data = (b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
                + b"header_page\0" + self.pack("Q", len(self.header_page)) + self.header_page
                + b"header_event\0" + bytes(8) + self.pack("II", 0, 1)
                + b"sched\0" + self.pack("IQ", 1, len(self.format)) + self.format
                + self.pack("II", 0, len(self.printk)) + self.printk + bytes(8))
        return data + bytes(-len(data) % 8)

    def data(self, compress):
        data = b"".join(self.records)
        if not compress:
            return data
        packed = subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout
        return b"".join(self.frame(81, packed[at:at + 100]) for at in range(0, len(packed), 100))

    def as_pipe(self, compress=False):
        formats = self.tracing_data()
        return (self.pack("QQ", 0x32454C4946524550, 16)
                + b"".join(self.frame(64, attr + id) for attr, id in self.attrs())
                + self.frame(66, self.pack("II", len(formats), 0)) + formats + self.data(compress))

    def as_file(self, compress=False):
        ids = b"".join(id for _, id in self.attrs())
        table = b"".join(attr + self.pack("QQ", 104 + 8 * i, 8)
                         for i, (attr, _) in enumerate(self.attrs()))
        data, formats = self.data(compress), self.tracing_data()
        start = 104 + len(ids) + len(table)
        header = self.pack("13Q", 0x32454C4946524550, 104, 80, 104 + len(ids), len(table), start,
                           len(data), 0, 0, 1 << 1, 0, 0, 0)
        index = self.pack("QQ", start + len(data) + 16, len(formats))
        return header + ids + table + data + index + formats


def everything(order="<"):
    """Two CPUs' buffers, one after the other, with each kind of record that the reader uses."""
    file = PerfFile(order)
    file.comm(0, 10, "parent")
    file.mmap(0, 10, 0x1000, 0x1000, 0x200, "/bin/parent")
    file.sample(100, 10, USER, 0x1010)
    file.fork(110, 10, 11)
    file.switch(400, 10, 1, 0, KERNEL, 0xFFFF0010, USER, 0x1020)
    file.switch(700, 0, 0, 10)
    file.lost(900, 0, 5)
    file.sample(200, 11, USER, 0x1010, cpu=1)
    file.comm(250, 11, "child", exec=True)
    file.mmap(260, 11, 0x1000, 0x100, 0, "/bin/child")
    file.sample(300, 11, USER, 0x1010, 0x1800, cpu=1)
    file.lost_in_total(7)
    return file


if __name__ == "__main__":
    for name, content in {"file": everything().as_file(), "pipe": everything().as_pipe(),
                          "big": everything(">").as_file(),
                          "zstd": everything().as_file(True)}.items():
        Path(sys.argv[1], name).write_bytes(content)
