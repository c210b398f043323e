#!/usr/bin/python3
"""lab.py [--parallel N] [BOARDS...]: one plan on 10 and on 100 simulated boards.

The boards are logins to one OpenSSH server on loopback, each with a key and a fake tracefs of its
own; tracerec's real scripts run in them. Every board has a thread name, a number of events and a
worst latency that no other has, so a lost or mixed-up page shows. Time and memory are those of
tracerec alone, though the wall time includes the boards' work. Exits 1 if anything is lost.

By default 8 boards work at once, as in any plan. They all share this machine's CPUs: with 100 at
once on two cores, most do not answer within the link's 30 s.
"""

import argparse
import contextlib
import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.dat import PREEMPTED, Dat  # noqa: E402
from support.program import Tracerec  # noqa: E402

US = 1000
WAKEUPS = 1000  # on the first board; each comes to four events
REPETITIONS = 2
SSHD = Path("/usr/sbin/sshd")

# Every session goes through "enter", so no script can come to look for this machine's tracefs.
# The other three do what the kernel would: fill a new instance, remove one, and hand out pages.
PROGRAMS = {
    "enter": """export TRACEREC_TRACEFS="${BOARD:?}/tracefs" PATH="${0%/*}:$PATH"
        exec sh -c "$SSH_ORIGINAL_COMMAND" """,
    "mkdir": """case $1 in "$TRACEREC_TRACEFS"/instances/*) exec cp -r "$BOARD/instance" "$1"; esac
        exec /bin/mkdir "$@" """,
    "rmdir": """case $1 in "$TRACEREC_TRACEFS"/instances/*) exec rm -r "$1"; esac
        exec /bin/rmdir "$@" """,
    "dd": """case $1 in *trace_pipe_raw) ;; *) exec /bin/dd "$@"; esac
        cpu=${1#if=} cpu=${cpu%/*} size=${2#bs=} count=${3#count=}
        read -r taken <"$cpu/taken"
        /bin/dd "$@" "skip=$taken" || exit
        taken=$((taken + count))
        echo $taken >"$cpu/taken"
        left=$(($(wc -c <"$cpu/trace_pipe_raw") - taken * size))
        if [ $left -gt 0 ]; then sed -i "s/^bytes: .*/bytes: $((left - 1))/" "$cpu/stats"
        else mv "$cpu/emptied" "$cpu/stats" 2>/dev/null || :; fi""",
}
HEADER_PAGE = "".join(
    f"\tfield: {name};\toffset:{offset};\tsize:{size};\tsigned:0;\n" for name, offset, size in [
        ("u64 timestamp", 0, 8), ("local_t commit", 8, 8), ("int overwrite", 8, 1),
        ("char data", 16, 4080)])


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def stats(entries, size, read):
    return (f"entries: {entries}\noverrun: 0\ncommit overrun: 0\nbytes: {size}\n"
            f"dropped events: 0\nread events: {read}\n")


def make_board(folder, number):
    """Returns the number of events that each new instance holds."""
    trace, now = Dat(), 10**9
    trace.names.update({7: f"app{number}", 8: "hog"})
    trace.at(now).switch(0, 7)
    for i in range(WAKEUPS + number):
        trace.at(now + 10 * US).switch(7, 8)
        trace.at(now + 100 * US).waking(7).wakeup(7)
        now += (150 if i else 1100 + number) * US
        trace.at(now).switch(8, 7, PREEMPTED)
    events, pages = trace.ring(0).count, trace.ring(0).data()

    common = {"trace_clock": "[local] mono\n", "events/header_page": HEADER_PAGE}
    write_files(folder / "tracefs", {
        **common, "available_tracers": "nop\n", "saved_cmdlines": f"7 app{number}\n8 hog\n",
        "available_events": "".join(f"sched:sched_{x}\n" for x in ("switch", "waking", "wakeup"))})
    write_files(folder / "instance", {
        **common, "tracing_on": "1\n", "options/overwrite": "1\n", "events/header_event": "#\n",
        **{f"events/{form.system}/{form.name}/format": form.text
           for form in trace.formats.values()
           if form.name in ("print", "sched_switch", "sched_waking", "sched_wakeup")},
        "per_cpu/cpu0/trace_pipe_raw": pages, "per_cpu/cpu0/taken": "0\n",
        "per_cpu/cpu0/stats": stats(events, len(pages) - 1, 0),
        "per_cpu/cpu0/emptied": stats(0, 0, events)})
    (folder / "tracefs/instances").mkdir()
    (folder / "scratch").mkdir()
    return events


def find_sshd(folder):
    """The start of its command line. If it is not installed, it is unpacked into the folder."""
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # as its service does at each start
    if SSHD.exists():
        return [SSHD]
    subprocess.run(["apt-get", "-qq", "download", "openssh-server", "libwrap0"], cwd=folder,
                   check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder / "ssh"], check=True)
    libraries = next(folder.glob("ssh/usr/lib/*/libwrap.so.0")).parent
    return ["env", f"LD_LIBRARY_PATH={libraries}", folder / "ssh/usr/sbin/sshd"]


@contextlib.contextmanager
def serve(folder):
    """Gives the port."""
    write_files(folder / "bin", {name: f"#!/bin/sh\n{text}\n" for name, text in PROGRAMS.items()})
    for name in PROGRAMS:
        (folder / "bin" / name).chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {make_key(folder / 'host')}")
    (folder / "ssh_config").write_text(f"UserKnownHostsFile {folder}/known_hosts\n")
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        PidFile {folder}/pid
        AuthorizedKeysFile {folder}/authorized_keys
        AuthenticationMethods publickey
        StrictModes no
        MaxStartups 2000
        DisableForwarding yes
        PermitUserRC no
        PermitUserEnvironment BOARD
        SetEnv TRACEREC_TRACEFS={folder}/absent
        ForceCommand {folder}/bin/enter
        """)
    command = [*find_sshd(folder), "-D", "-f", folder / "sshd_config", "-E", folder / "log"]
    with subprocess.Popen(command) as server:
        try:
            while not (folder / "pid").exists():
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
            yield port
        finally:
            server.terminate()


def find_faults(tracerec, summary, events):
    for job in summary["jobs"]:
        number = int(job["board"][1:])
        if job["status"] != "pass" or job["attempts"] != 1:
            yield f"{job['board']}: {job['status']} after {job['attempts']}: {job['checks']}"
            continue
        recording = f"out/latest/{job['recording']}"
        tracerec("verify", recording)
        got = tracerec.json("report", recording)["info"]["events"], job["checks"][2]["value"]
        if got != (events[number], (1000 + number) * US):
            yield f"{job['board']}: {got[0]} events of {events[number]}, worst wakeup {got[1]} ns"


def measure(folder, port, events, parallel):
    tracerec, count = Tracerec(folder), len(events)
    tracerec.env["XDG_STATE_HOME"] = str(folder / "state")
    write_files(tracerec.config, {"boards.json": json.dumps({"boards": [
        {"name": f"b{i}", "address": f"{getpass.getuser()}@127.0.0.1:{port}", "tags": ["fake"],
         "key": f"{folder}/b{i}/key", "scratch": f"{folder}/b{i}/scratch", "sudo": "never"}
        for i in range(count)]})})
    (folder / "plan.json").write_text(json.dumps({
        "boards": ["tag:fake"], "parallel": parallel, "repetitions": REPETITIONS,
        "connect": {"ssh_config": "ssh_config"}, "budgets": ["no loss", "max wakeup under 1s"],
        "jobs": [{"name": "job", "tool": "tracefs", "events": "sched", "duration": "1s"}]}))
    shutil.rmtree(folder / "out", ignore_errors=True)

    # A child of Python would count Python's memory as its own.
    subprocess.run(["/usr/bin/time", "-q", "-o", "cost", "-f", "%e %U %S %M", tracerec.program,
                    "lab", "run", "plan.json", "-o", "out"], cwd=folder, env=tracerec.env,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wall, user, system, kilobytes = map(float, (folder / "cost").read_text().split())
    summary = json.loads((folder / "out/latest/summary.json").read_text())
    faults = list(find_faults(tracerec, summary, events))
    faults += [f"left behind: {path}" for pattern in
               ("b*/scratch/*", "b*/tracefs/instances/*", "state/tracerec/jobs/*")
               for path in folder.glob(pattern)]
    print(f"{count:4} boards: {summary['counts']['pass']} of {count * REPETITIONS} recordings "
          f"passed, {sum(events) * REPETITIONS} events, {len(faults)} faults; {wall:.1f} s, "
          f"{user + system:.2f} s of CPU, {kilobytes / 1024:.0f} MB", *faults[:10], sep="\n",
          flush=True)
    return not faults and summary["counts"]["pass"] == count * REPETITIONS


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--parallel", type=int, default=8)
    parser.add_argument("boards", type=int, nargs="*", default=[10, 100])
    args = parser.parse_args()
    counts = args.boards
    with tempfile.TemporaryDirectory(prefix="tracerec-lab-") as name:
        folder = Path(name)
        events = [make_board(folder / f"b{i}", i) for i in range(max(counts))]
        (folder / "authorized_keys").write_text("".join(
            f'environment="BOARD={folder}/b{i}" {make_key(folder / f"b{i}/key")}'
            for i in range(max(counts))))
        with serve(folder) as port:
            whole = [measure(folder, port, events[:count], args.parallel) for count in counts]
    return 0 if all(whole) else 1


if __name__ == "__main__":
    sys.exit(main())
