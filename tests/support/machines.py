"""A planted trace of two boards, on which the same ids mean different threads.

The client on `front` asks the server on `back` every 100 ms. A packet takes 200 us and the server
100 us, but in the slow rounds a hog first holds the server's CPU for 40 ms.
"""

import json

from .dat import IN_IRQ, IN_SOFTIRQ, PREEMPTED, Dat

US, MS = 1000, 1_000_000
START, PERIOD, FLIGHT, WORK, HOG = 1000 * MS, 100 * MS, 200 * US, 100 * US, 40 * MS
AHEAD = 7000 * MS  # the clock of `back`
ROUNDS, SLOW = 12, (3, 8)
CLIENT = SERVER = 7
OTHER, KSOFTIRQD = 9, 12
NET_RX, HEADER = 3, 14


def board(names, packets=True):
    trace = Dat()
    trace.names.update(names)
    trace.packets = packets
    for event in "net_dev_queue", "netif_receive_skb":
        trace.define(f"net/{event}", "unsigned int len; __data_loc char[] name")
    return trace


def send(trace, ts, size, **where):
    if trace.packets:
        trace.at(ts, **where).event("net_dev_queue", len=size + HEADER, name="eth0")


def receive(trace, ts, size, tid, device="eth0"):
    """Wakes `tid` at `ts`."""
    trace.at(ts - 2 * US).event("softirq_entry", vec=NET_RX)
    if trace.packets:
        trace.at(ts - US, flags=IN_SOFTIRQ).event("netif_receive_skb", len=size, name=device)
    trace.at(ts, flags=IN_SOFTIRQ).waking(tid).wakeup(tid)
    trace.at(ts + US).event("softirq_exit", vec=NET_RX)


def start_of(number):
    return START + number * PERIOD


def scene(hog_ns=HOG, slow_flight_ns=FLIGHT, reply_arrives_as=200, rival=False, packets=True,
          device="eth0", client_prio=120, deferred=False):
    """With `deferred`, the request waits for ksoftirqd, which the hog keeps off the CPU."""
    front = board({CLIENT: "client", OTHER: "logger"})
    back = board({SERVER: "server", OTHER: "hog", 11: "chatter", KSOFTIRQD: "ksoftirqd/0"}, packets)
    front.prios[CLIENT], back.prios[OTHER] = client_prio, 19
    front.at(START - 3 * MS).switch(0, OTHER)
    front.at(START - 2 * MS).switch(OTHER, CLIENT)
    back.at(AHEAD + START - 3 * MS).switch(0, SERVER)
    back.at(AHEAD + START - 2 * MS).switch(SERVER, 0)
    for number in range(ROUNDS):
        now, slow = start_of(number), number in SLOW
        front.at(now).marker(f"B|{CLIENT}|request")
        send(front, now, 100)
        front.at(now + 10 * US).switch(CLIENT, 0)

        now += AHEAD + FLIGHT
        holder = OTHER if slow and hog_ns else 0
        if holder:
            back.at(now - MS).switch(0, holder)
        if holder and deferred:
            back.at(now, flags=IN_IRQ).event("softirq_raise", vec=NET_RX)
            back.at(now, flags=IN_IRQ).waking(KSOFTIRQD).wakeup(KSOFTIRQD)
            back.at(now + hog_ns).switch(holder, KSOFTIRQD)
            now, holder = now + hog_ns + 10 * US, KSOFTIRQD
        receive(back, now, 100, SERVER)
        now += hog_ns if holder == OTHER else 10 * US
        back.at(now).switch(holder, SERVER)
        now += WORK
        send(back, now, 200)
        back.at(now + 5 * US).switch(SERVER, 11 if rival else 0)
        if rival:
            send(back, now + 10 * US, 200)
            back.at(now + 15 * US).switch(11, 0, PREEMPTED)

        now += (slow_flight_ns if slow else FLIGHT) - AHEAD
        receive(front, now, reply_arrives_as, CLIENT, device)
        front.at(now + 10 * US).switch(0, CLIENT)
        front.at(now + 20 * US).marker(f"E|{CLIENT}")
    return front, back


def write(folder, front, back, error_ns=100 * US, wrong_by_ns=0, aligned_by="readings"):
    """Each board has half of `error_ns`, which may be None. Returns the folder's name."""
    folder.mkdir()
    front.write(folder / "front.dat")
    back.write(folder / "back.dat")
    bound = {} if error_ns is None else {"error_ns": error_ns // 2}
    parts = [{"path": "front.dat", "machine": "front", **bound},
             {"path": "back.dat", "machine": "back", "aligned_by": aligned_by, **bound,
              "snapshots": [{"reading_ns": AHEAD, "offset_ns": wrong_by_ns - AHEAD}]}]
    (folder / "parts.json").write_text(json.dumps({"schema": "tracerec.parts/1", "parts": parts}))
    return folder.name
