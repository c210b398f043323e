"""Packets of a Perfetto trace other than ftrace's, by field number, and scenes made of them."""

import struct
import sys
from pathlib import Path

from .protobuf import message as m, packed, varint

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = 1, 2
MS = 1000000
WALL = 1700000000 * 10**9


def write(path, packets):
    path.write_bytes(m(f1=packets))
    return path


def fixed64(number, *values):
    return b"".join(varint(number << 3 | 1) + struct.pack("<Q", value) for value in values)


def float32(number, value):
    return varint(number << 3 | 5) + struct.pack("<f", value)


def track(uuid, sequence=2, **fields):
    return m(f10=sequence, f60=m(f1=uuid, **fields))


def thread(uuid, pid, tid, name, sequence=2):
    return track(uuid, sequence, f4=m(f1=pid, f2=tid, f5=name))


def event(ts, kind, uuid, name=None, more=b"", sequence=2, **fields):
    named = {"f23": name} if name else {}
    return m(f8=ts, f10=sequence, f11=m(f9=kind, f11=uuid, **named, **fields) + more)


def snapshot(sequence=1, primary=(), **clocks):
    """snapshot(c6=100, c64=(5, 1, 1000)): a reading, perhaps with `incremental` and a unit."""
    entries = [m(f1=int(key[1:]), **dict(zip(("f2", "f3", "f4"),
                                             value if isinstance(value, tuple) else [value])))
               for key, value in clocks.items()]
    return m(f10=sequence, f6=m(f1=entries, f2=list(primary)))


def texts(*names):
    return [m(f1=iid, f2=name) for iid, name in enumerate(names, 1)]


def frame(cookie, token, start, ns, jank=None, layer="app", pid=7):
    """Without `jank` it is the expected frame, and without a layer the compositor's."""
    if layer:
        number, begin = 3, m(f1=cookie, f2=token, f3=token + 1000, f4=pid, f5=layer)
        verdict = m(f6=1, f9=jank or 0, f10=1)
    else:
        number, begin = 1, m(f1=cookie, f2=token, f3=pid)
        verdict = m(f4=1, f7=jank or 0, f8=1)
    message = m((number, begin)) if jank is None else m((number + 1, begin + verdict))
    return [m(f8=start, f10=5, f76=message), m(f8=start + ns, f10=5, f76=m(f5=m(f1=cookie)))]


def sdk():
    """Tracks of each kind, counters, arguments and flows, with names in full."""
    nested = m(f10="size", f11=[m(f10="w", f4=-3), m(f10="tags", f12=[m(f6="a"), m(f5=0.5)])])
    return [
        track(1, f3=m(f1=7, f6="game")), thread(2, 7, 7, "main"), thread(3, 7, 8, "loader"),
        track(4, f5=1, f2="requests"), track(5, f5=2, f2="under main"), track(6, f2="global"),
        track(7, f5=1, f2="heap", f8=m(f3=3, f4=1024)), track(8, f2="load", f8=m(f6="%")),
        track(9, f5=1, f2="heap", f8=b""),
        event(1000, BEGIN, 2, "frame|1", fixed64(47, 11), f22=["gfx", "ui"],
              f4=[m(f10="n", f3=5), m(f10="ok", f2=1), m(f10="p", f7=255), nested]),
        event(1100, BEGIN, 2, "layout"), event(1100, BEGIN, 4, "get|x", f4=m(f10="url", f6="/a")),
        event(1150, BEGIN, 5, "beside"), event(1200, BEGIN, 4, "parse"),
        event(1300, END, 2), event(1350, BEGIN, 3, "load", fixed64(47, 11)),
        event(1400, END, 4), event(1500, END, 4), event(1600, END, 5),
        event(1700, INSTANT, 6, "done|ok", fixed64(48, 11)), event(1800, END, 3),
        event(1850, INSTANT, 3, "late", fixed64(48, 11)), event(1900, END, 2),
        event(1950, END, 2), event(1960, BEGIN, 3, "never ends"),
        event(1000, COUNTER, 7, f30=3), event(1500, COUNTER, 7, f30=-1),
        event(1200, COUNTER, 8, f44=12.5), event(1250, COUNTER, 9, f30=1),
        event(1970, INSTANT, 2, "extra", f31=9, f12=2, f45=8, f46=0.25),
    ]


def incremental(rounds=3):
    """Two sequences whose names are interned, and whose times and counters go in steps."""
    def step(sequence, delta, **fields):
        return m(f8=delta, f10=sequence, f13=NEEDS_STATE, f11=m(**fields))

    packets = [snapshot(c6=5 * MS, c3=MS)]
    for generation, names in enumerate([("a", "b"), ("c", "d")]):
        for seq in 2, 3:
            defaults = m(f58=64, f11=m(f11=seq, f31=seq + 10))
            start_us = 2000 + generation * rounds * 20 + seq
            packets += [m(f10=seq, f13=CLEARED, f59=defaults, f12=m(f2=texts(*names))),
                        snapshot(seq, c3=start_us * 1000, c64=(start_us, 1, 1000)),
                        thread(seq, 7, seq + 5, f"t{seq}", seq),
                        track(seq + 10, seq, f5=seq, f8=m(f1=1, f4=1000, f5=1))]
        for i in range(rounds):
            for seq in 2, 3:
                packets += [step(seq, 1 + i % 7, f9=BEGIN, f10=seq - 1, f12=i % 3),
                            step(seq, seq + i % 5, f9=END, f12=1)]
    return packets


def legacy():
    """Chrome's phases, with times that count from the thread's descriptor."""
    def old(delta_us, phase, name, more=None, **fields):
        return m(f10=4, f11=m(f1=delta_us, f23=name, f22="cat", **(more or {}),
                              f6=m(f2=ord(phase), **fields)))

    return [
        m(f10=4, f13=CLEARED, f12=m(f4=m(f1=1, f2="a.cc", f3="f", f4=9), f20=texts("hello")),
          f44=m(f1=20, f2=21, f5="old", f6=100, f7=50)),
        old(1, "X", "outer", {"f2": 5}, f3=30, f8=5, f13=2), old(2, "X", "inner", f3=28),
        old(1, "s", "hop", f6=3), old(1, "b", "fetch", f6=1), old(1, "b", "dns", f6=1),
        old(1, "n", "retry", f6=1), old(1, "e", "dns", f6=1), old(1, "e", "fetch", f6=1),
        old(1, "S", "load", f10=2), old(1, "T", "load", f10=2), old(1, "F", "load", f10=2),
        old(30, "B", "task", {"f2": 7, "f5": m(f1=1)}, f8=5, f13=1),
        old(1, "f", "hop", f6=3, f12=1), old(1, "I", "log", {"f21": m(f1=1, f2=1, f3=5)}),
        old(1, "I", "everywhere", f14=1), old(1, "E", "task"), old(1, "O", "object", f6=9),
    ]


def android():
    """The log, the battery, power rails, GPU stages and frames."""
    def line(ns, priority, **fields):
        return m(f2=7, f3=8, f5=WALL + ns, f6="tag", f7=priority, **fields)

    args = [m(f1="n", f2=-4), m(f1="s", f4="x"), m(f1="f") + float32(3, 1.5)]
    specs = m(f2=m(f1="queue 0"), f3=[m(f1="binning"), m(f1="render")])
    return [
        snapshot(c6=MS, c1=WALL), m(f8=MS, f2=m(f1=[m(f1=7, f3="app"), m(f1=9, f3="flinger")])),
        m(f8=9 * MS, f39=m(f1=[line(3 * MS, 6, f8="second"), line(2 * MS, 3, f8="first"),
                               line(4 * MS, 0, f9=args)])),
        m(f8=2 * MS, f38=m(f1=3000, f3=-250, f4=-200) + float32(2, 87.5)),
        m(f8=3 * MS, f38=m(f5="case", f1=40)),
        m(f8=9 * MS, f40=m(f1=m(f1=4, f2="VDD", f3="soc"),
                           f2=[m(f1=4, f2=5, f3=900), m(f1=4, f2=3, f3=700)])),
        m(f8=2 * MS, f10=6, f53=m(f1=1, f2=500, f3=0, f4=1, f7=specs, f6=m(f1="w", f2="64"))),
        m(f8=3 * MS, f10=6, f13=CLEARED, f12=m(f24=texts("compute", "blit")),
          f53=m(f1=2, f2=700, f13=1, f14=2)),
        *frame(1, 1, 10 * MS, 16 * MS), *frame(2, 1, 10 * MS, 8 * MS, 1),
        *frame(3, 2, 26 * MS, 16 * MS), *frame(4, 2, 27 * MS, 40 * MS, 64 | 128),
        *frame(5, 1002, 70 * MS, 9 * MS, layer=None, pid=9),
        *frame(6, 1002, 70 * MS, 20 * MS, 16, layer=None, pid=9),
    ]


def memory():
    """Thread 8 grows its process, kswapd swaps some out, and an unknown process's is changed."""
    def rss(ts, tid, member, size, own, mappings):
        return m(f1=ts, f2=tid, f313=m(f1=member, f2=size, f3=own, f4=mappings))

    return [m(f8=1, f2=m(f1=[m(f1=7, f3="app"), m(f1=40, f3="kswapd0")], f2=m(f1=8, f3=7))),
            m(f10=8, f1=m(f1=0, f2=[rss(100, 8, 1, 8192, 1, 77), rss(200, 40, 2, 4096, 0, 77),
                                    rss(300, 40, 1, 512, 0, 78)]))]


def packed_lists():
    """Repeated numbers as newer producers pack them."""
    return [thread(2, 7, 7, "main"), track(3, f2="a", f8=b""), track(4, f2="b", f8=b""),
            event(10, INSTANT, 2, "x", f31=packed([3]), f12=packed([6]), f45=packed([4]),
                  f46=struct.pack("<d", 1.5), f47=struct.pack("<2Q", 1, 2)),
            event(30, INSTANT, 2, "y", f48=struct.pack("<2Q", 1, 2))]


SCENES = {"sdk": sdk, "incremental": incremental, "legacy": legacy, "android": android}

if __name__ == "__main__":
    for name, scene in {**SCENES, "packed-lists": packed_lists}.items():
        write(Path(sys.argv[1], name), scene())
