"""LTTng traces for tests: recorded ones, hand-made ones, and babeltrace2's reading of either."""

import re
import struct
import subprocess
import tarfile
import uuid
from pathlib import Path

from support.program import ROOT

PACKET_BYTES = 4096
CLOCK = "5d5e5f2d-03d4-4066-b202-7e9bffe02786"
PREAMBLE = """/* CTF 1.8 */
typealias integer {{ size = 8; align = 8; signed = false; }} := uint8_t;
typealias integer {{ size = 32; align = 8; signed = false; }} := uint32_t;
typealias integer {{ size = 64; align = 8; signed = false; }} := uint64_t;
typealias integer {{ size = 64; align = 8; signed = true; }} := int64_t;
typealias integer {{ size = 32; align = 8; signed = false; }} := unsigned long;
trace {{ major = 1; minor = 8; uuid = "{uuid}"; byte_order = {order};
  packet.header := struct {{
    uint32_t magic; uint8_t uuid[16]; uint32_t stream_id; uint64_t stream_instance_id; }}; }};
env {{ {env} }};
clock {{ name = monotonic; uuid = "{clock}"; freq = 1000000000; offset = {offset}; }};
typealias integer {{ size = 64; align = 8; map = clock.monotonic.value; }} := time_t;
struct packet_context {{
  time_t timestamp_begin; time_t timestamp_end; uint64_t content_size; uint64_t packet_size;
  uint64_t packet_seq_num; unsigned long events_discarded; uint32_t cpu_id; }};
stream {{ id = 0; packet.context := struct packet_context;
  event.header := struct {{ uint32_t id; time_t timestamp; }}; {context} }};
"""


def unpack(name, folder):
    """One of the traces in tests/data/ctf, which were recorded on the arm64 board."""
    with tarfile.open(ROOT / "tests" / "data" / "ctf" / f"{name}.tar.xz") as archive:
        archive.extractall(folder)
    return Path(folder) / name


def babeltrace(program, path):
    """([(cycles, name)], [(count, from_cycles, to_cycles)]): its events, and what was discarded."""
    done = subprocess.run([program, "--clock-cycles", "--no-delta", "--fields=loglevel", path],
                          capture_output=True, text=True, errors="replace", check=True)
    events = re.findall(r"^\[(\d+)\] (?:TRACE_\w+ \(\d+\) )?(\S+): ", done.stdout, re.M)
    details = subprocess.run(
        [program, "-c", "sink.text.details", "-p", "compact=yes,with-metadata=no", path],
        capture_output=True, text=True, errors="replace", check=True).stdout.replace(",", "")
    discarded = re.findall(r"\[(\d+) \d+\] \[(\d+) \d+\] {.*} Discarded events \((\d+) ", details)
    return ([(int(cycles), name) for cycles, name in events],
            [(int(count), int(start), int(end)) for start, end, count in discarded])


def declare(values):
    def one(name, value):
        if isinstance(value, list):
            return f"uint64_t _{name}[{len(value)}];"
        return f"{'string' if isinstance(value, str) else 'int64_t'} _{name};"
    return "struct { " + " ".join(one(*item) for item in values.items()) + " }"


class LttngTrace:
    """A trace in the layout of a 32-bit board's LTTng. Event classes follow from their first use.

    `context` maps the names of context fields to example values. The rest is the environment.
    """

    def __init__(self, order="le", offset=0, clock=CLOCK, context=None, **env):
        self.order, self.offset, self.clock, self.context = order, offset, clock, context or {}
        self.env = {"tracer_name": "lttng-modules", "tracer_major": 2, "tracer_minor": 13,
                    "kernel_release": "6.12.0", **env}
        self.uuid = uuid.uuid4()
        self.classes, self.files, self.sequences = {}, {}, {}

    def pack(self, layout, *values):
        return struct.pack({"le": "<", "be": ">"}[self.order] + layout, *values)

    def encode(self, value):
        if isinstance(value, list):
            return self.pack(f"{len(value)}Q", *value)
        return value.encode() + b"\0" if isinstance(value, str) else self.pack("q", value)

    def event(self, ns, name, values):
        payload = {key: value for key, value in values.items() if key not in self.context}
        self.classes.setdefault(name, payload)
        ordered = [values[key] for key in (*self.context, *self.classes[name])]
        return self.pack("IQ", list(self.classes).index(name), ns) + b"".join(
            map(self.encode, ordered))

    def packet(self, cpu, events, discarded=0, skipped=0, file=None):
        """`events` are (ns, name, values); `skipped` packets go missing before this one."""
        sequence = self.sequences.get(cpu, -1) + 1 + skipped
        self.sequences[cpu] = sequence
        body = b"".join(self.event(*event) for event in events)
        content = 80 + len(body)
        size = -(-content // PACKET_BYTES) * PACKET_BYTES
        head = self.pack("I16sIQQQQQQII", 0xC1FC1FC1, self.uuid.bytes, 0, cpu, events[0][0],
                         events[-1][0], content * 8, size * 8, sequence, discarded, cpu)
        self.files.setdefault(file or f"channel_{cpu}", []).append((head + body).ljust(size, b"\0"))
        return self

    def write(self, folder):
        """Writes the metadata, and the packets since the last call: one chunk of the trace."""
        folder = Path(folder)
        folder.mkdir(parents=True)
        env = " ".join(f'{key} = "{value}";' if isinstance(value, str) else f"{key} = {value};"
                       for key, value in self.env.items())
        text = PREAMBLE.format(
            uuid=self.uuid, order=self.order, env=env, clock=self.clock, offset=self.offset,
            context=f"event.context := {declare(self.context)};" if self.context else "")
        for number, (name, values) in enumerate(self.classes.items()):
            text += (f'event {{ name = "{name}"; id = {number}; stream_id = 0; '
                     f"fields := {declare(values)}; }};\n")
        (folder / "metadata").write_text(text)
        for name, packets in self.files.items():
            (folder / name).write_bytes(b"".join(packets))
        self.files = {}
        return folder


def switch(ns, prev, to, state=1, **more):
    """A sched_switch for LttngTrace.packet(); threads are (tid, name)."""
    return ns, "sched_switch", {
        "prev_comm": prev[1], "prev_tid": prev[0], "prev_prio": 20, "prev_state": state,
        "next_comm": to[1], "next_tid": to[0], "next_prio": 20, **more}


def wakeup(ns, thread, **more):
    return ns, "sched_wakeup", {"comm": thread[1], "tid": thread[0], "prio": 20, "target_cpu": 0,
                                **more}
