"""Ready-made trace.dat contents. `python3 -m support.dat_scenes DIR` writes the fuzzer's seeds."""

import random
import sys
from pathlib import Path

from support.dat import COMMON, Dat

# A real-time kernel's extra common field moves every other.
LAZY_COMMON = COMMON + "; unsigned char common_preempt_lazy_count; unsigned short common_padding"

# Each piece of syntax that the kernel's print formats use.
PRINT_FIELDS = ("int a; unsigned int n; u8 bytes[6]; u32 words[3]; void * fn; "
                "__data_loc char[] s; __rel_loc char[] r; __data_loc u32[] list")
PRINT_VALUES = dict(a=-5, n=3, bytes=[1, 2, 3, 4, 5, 6], words=[7, 8, 9], s="str", r="rel",
                    list=[10, 11])
PRINT_FORMATS = [
    '"%d %u %x", REC->a, REC->n / 2, (unsigned int) ((REC->n) >> 1) % (1 << 4)',
    '"%u", 12 / REC->n',
    '"%s", __print_flags(REC->n, "|", { 1, "A" }, { (1 << 1), "B" })',
    '"%s", __print_symbolic(REC->n, { 3, "three" }, { -1, ((void *)0) })',
    '"%s %s", __print_hex(REC->bytes, REC->n), __print_hex_str(REC->bytes, 6)',
    '"%s", __print_array(__get_dynamic_array(list), __get_dynamic_array_len(list) / 4, 4)',
    '"%s " "%s %.*s|%*d", __get_str(s), __get_rel_str(r), REC->n, __get_str(s), REC->n, REC->a',
    '"%ps %pM %pI4 %u", REC->fn, REC->bytes, REC->bytes, REC->words[2]',
    '"%s%c 100%%", REC->a < 0 && !REC->n ? "x" : "y", REC->n == 3 ? \'t\' : \'f\'',
    '"%s", __get_bitmask(list)',
]


def add_printing(trace, formats=PRINT_FORMATS, ts=1000, **values):
    for number, print_format in enumerate(formats):
        trace.define(f"test/print{number}", PRINT_FIELDS, print_format)
        trace.at(ts).event(f"print{number}", **{**PRINT_VALUES, "fn": trace.symbol("f"), **values})
    return trace


def random_trace(seed, events=1500, **layout):
    """A trace in a random layout, and its events in order as (time, CPU, name, fields)."""
    rng = random.Random(seed)
    version = rng.choice([6, 7, 7])
    trace = Dat(**{
        "cpus": rng.choice([1, 2, 3, 9]), "version": version,
        "compression": rng.choice(["none", "zstd", "zlib"]) if version == 7 else "none",
        "big_endian": rng.random() < 0.5, "long_size": rng.choice([4, 8]),
        "page_size": rng.choice([1024, 4096, 16384, 65536]),
        "common": rng.choice([COMMON, LAZY_COMMON]), **layout})
    trace.page_lead = rng.choice([0, 7, 2**28])
    ts, expected = rng.choice([10**9, 10**13, 2**60]), []
    for _ in range(events):
        ts += rng.choices([0, rng.randrange(10**5), 2**27 - 1, 2**27, rng.randrange(2**40)],
                          [3, 20, 1, 1, 1])[0]
        cpu = rng.randrange(trace.cpus)
        name, fields = rng.choice([
            ("sched_wakeup", dict(comm="w" * rng.randrange(1, 16), pid=rng.randrange(2**22),
                                  prio=rng.randrange(-1, 140), target_cpu=cpu)),
            ("irq_handler_entry", dict(irq=rng.randrange(999), name="n" * rng.randrange(1, 300))),
            ("sys_exit", dict(id=rng.randrange(400), ret=rng.randrange(-2**31, 2**31))),
        ])
        discarded = rng.random() < 0.03
        if rng.random() < 0.01:
            trace.ring(cpu).page_ended = True
        trace.at(ts, cpu, tid=5, absolute=rng.random() < 0.02).event(name, discarded, **fields)
        if not discarded:
            expected.append((ts, cpu, name, fields))
    return trace, sorted(expected, key=lambda event: event[:2])


def time_shift(trace, samples, interpolate):
    """The option with (time, offset, scaling, fraction) samples, the same for each CPU."""
    times, offsets, scalings, fractions = (
        b"".join(trace.number(value, 8) for value in column) for column in zip(*samples))
    return (12, bytes(8) + trace.number(interpolate, 4) + trace.number(trace.cpus, 4)
            + (trace.number(len(samples), 4) + times + offsets + scalings) * trace.cpus
            + fractions * trace.cpus)


def one_of_everything(**layout):
    trace = Dat(cpus=2, page_size=512, **layout)
    trace.define("ftrace/bprint", "unsigned long ip; const char * fmt; u32 buf[]",
                 '"%ps: %s", (void *)REC->ip, REC->fmt')
    trace.printk[0x1000] = r"value %d of %s\n"
    for name in list(trace.formats):
        trace.at(1000).event(name)
    trace.at(2000).switch(0, 7).stack("inner", "outer").event("bprint", fmt=0x1000, buf=[5, 0x6100])
    trace.lose(1, 5)
    trace.at(2**30, 1).wakeup(7).marker("m" * 150)
    trace.at(3000, 1, buffer="other").wakeup(8)
    trace.ring(0).stats.update({"dropped events": 3, "entries": 1})
    trace.options += [(7, b"5\0"), time_shift(trace, [(0, 5, 1, 0), (9000, 9, 1, 0)], True),
                      (14, trace.number(3, 4) + trace.number(1, 4) + bytes(8))]
    return trace


def write_seeds(folder):
    seeds = [one_of_everything(), one_of_everything(version=7, big_endian=True, long_size=4),
             one_of_everything(version=7, compression="zstd"),
             one_of_everything(version=7, compression="zlib")]
    for print_format in PRINT_FORMATS:
        seeds.append(Dat(page_size=256))
        seeds[-1].formats.clear()
        add_printing(seeds[-1], [print_format])
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, trace in enumerate(seeds):
        trace.write(Path(folder) / f"seed{number}")
    (Path(folder) / "cut").write_bytes(bytes(seeds[1])[:-600])


if __name__ == "__main__":
    write_seeds(sys.argv[1])
