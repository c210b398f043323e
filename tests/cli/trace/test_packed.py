"""Compressed files, archives and pipes give what the plain trace gives, and leave nothing."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import signal
import subprocess
import tarfile
import time
import zipfile

import pytest

from support import rpc
from support.ctf import unpack
from support.dat import Dat, compress
from support.program import ROOT
from support.rpc import services  # noqa: F401

PERFETTO = (ROOT / "tests/data/perfetto/sched.pftrace").read_bytes()
TEXT = b"# tracer: nop\n  app-7 [000] .... 1.000000: tracing_mark_write: B|7|draw\n"


def member(name, type, **more):
    info = tarfile.TarInfo(name)
    info.type = type
    for key, value in more.items():
        setattr(info, key, value)
    return info


def tar(files, *specials):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for info in specials:
            archive.addfile(info)
        for name, data in files.items():
            if isinstance(data, tarfile.TarInfo):
                archive.addfile(data)
            else:
                archive.addfile(member(name, tarfile.REGTYPE, size=len(data)), io.BytesIO(data))
    return out.getvalue()


def zip(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def files_of(folder, prefix):
    return {prefix + str(path.relative_to(folder)): path.read_bytes()
            for path in sorted(folder.rglob("*")) if path.is_file()}


def markers(count):
    trace = Dat()
    for i in range(count):
        trace.at(1000 + i, tid=7).marker(f"{i}")
    return bytes(trace)


def turns():
    """Two threads that wake each other. The size is a whole number of KiB."""
    trace = Dat()
    for i in range(300):
        running, woken = (7, 8) if i % 2 else (8, 7)
        trace.at(10**9 + i * 10000).wakeup(woken)
        trace.at(10**9 + i * 10000 + 2000).switch(running, woken)
    return bytes(trace)


DAT = turns()


def figures(report):
    return {**report, "info": {**report["info"], "path": None, "compression": None}}


@pytest.fixture(autouse=True)
def temporary(tracerec):
    """The program's TMPDIR, which must be empty in the end."""
    folder = tracerec.cwd / "temporary"
    folder.mkdir()
    tracerec.env["TMPDIR"] = str(folder)
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def save(tracerec):
    def save(data, name="packed"):
        (tracerec.cwd / name).write_bytes(data)
        return name
    return save


def test_each_packing_gives_the_plain_file_s_report(tracerec, save):
    plain = figures(tracerec.json("report", save(DAT, "plain")))
    for compression, data in [
            ("gzip", gzip.compress(DAT)), ("xz", lzma.compress(DAT, preset=0)),
            ("gzip", gzip.compress(DAT[:5000]) + gzip.compress(DAT[5000:])),
            ("zstd", compress("zstd", DAT)), ("bzip2", bz2.compress(DAT)),
            ("zip", zip({"Größe/跟踪.dat": DAT, "notes.txt": b"It lags.\n",
                         "__MACOSX/._trace.dat": b"\0\5\26\7" + bytes(80)})),
            ("gzip", gzip.compress(tar({"./a/b/t": DAT}))),
            ("zip", zip({"t.tar.zst": compress("zstd", tar({"t.gz": gzip.compress(DAT)}))}))]:
        report = json.loads(tracerec("report", save(data), "--json").stdout)
        assert (report["info"]["path"], report["info"]["compression"]) == ("packed", compression)
        assert figures(report) == plain


def test_an_lttng_session_is_one_trace(tracerec, tmp_path, save):
    kernel, user = (next(unpack(name, tmp_path).rglob("metadata")).parent
                    for name in ("lttng-discarded", "lttng-ust"))
    files = {**files_of(kernel, "s/kernel/"), **files_of(user, "s/ust/uid/0/64-bit/")}
    counts = [tracerec.json("report", path)["info"]["events"] for path in (kernel, user)]

    assert tracerec.json("report", save(zip(files)))["info"]["events"] == sum(counts)
    assert tracerec.json("report", "packed/s/kernel")["info"]["events"] == counts[0]
    assert tracerec.json("report", save(tar(files_of(user, ""))))["info"]["events"] == counts[1]
    said = tracerec("report", save(tar({**files, **files_of(user, "t/ust/")})), status=2).stderr
    assert "holds 2 traces: s, t" in said


def test_a_recording_keeps_its_manifest_and_can_be_verified(tracerec, save):
    data = markers(3)
    digest = hashlib.sha256(data).hexdigest()
    manifest = {"schema": "tracerec.recording/1", "board": {"kernel": "6.1.99"},
                "files": [{"path": "trace.dat", "bytes": len(data), "sha256": digest}]}
    files = {"r/manifest.json": json.dumps(manifest).encode(), "r/trace.dat": data,
             "r/SHA256SUMS": f"{digest}  trace.dat\n".encode(), "r/export.pftrace": PERFETTO}

    assert tracerec.json("report", save(tar(files)))["info"]["events"] == 3
    assert tracerec.json("verify", "packed")["folder"] == "packed"
    verdict = tracerec.json("verify", save(tar({**files, "r/trace.dat": markers(4)})), status=4)
    assert {"path": "trace.dat", "status": "changed"} in verdict["files"]
    said = tracerec("report", save(tar({**files, "r/manifest.json": b"{"})), status=4).stderr
    assert "packed/r/manifest.json" in said and "temporary" not in said


def test_several_traces_are_listed_and_one_is_chosen(tracerec, save):
    save(zip({"old/trace.dat": markers(1), "old/it's.dat.gz": gzip.compress(markers(2)),
              "new/trace.dat": markers(3)}), "a b.zip")
    said = tracerec("report", "a b.zip", status=2).stderr
    assert "a b.zip holds 3 traces: new/trace.dat, old/it's.dat.gz, old/trace.dat" in said
    assert "'a b.zip/new/trace.dat'" in said

    for name, count in ("old/trace.dat", 1), ("old/it's.dat.gz", 2), ("new/", 3):
        assert len(tracerec.json("events", f"a b.zip/{name}")["events"]) == count
    assert "holds 2 traces" in tracerec("events", "a b.zip/old", status=2).stderr
    for name in "absent", "../..":
        assert f"holds no '{name}'" in tracerec("events", f"a b.zip/{name}", status=2).stderr


def test_every_command_takes_a_packed_trace_and_names_it(tracerec, tmp_path, save):
    packed = gzip.compress(DAT)
    save(packed, "t.gz")
    for command in [["report"], ["why"], ["diagnose"], ["events", "-n", 1], ["compare", "t.gz"],
                    ["sql", "select 1"], ["export", "-o", "t.pftrace"]]:
        result = tracerec(command[0], "t.gz", *command[1:])
        assert "temporary" not in result.stdout + result.stderr
    assert (tmp_path / "t.gz.diagnosis.html").exists()
    assert "the trace itself" in tracerec("export", "t.gz", "-o", "t.gz", status=2).stderr

    (tmp_path / "runs").mkdir()
    for name in "a.dat.gz", "b.dat.gz":
        save(packed, f"runs/{name}")
    save(DAT, "runs/b.dat")
    assert tracerec.json("compare", "runs", "t.gz")["old"]["recordings"] == 2


def test_standard_input_and_other_pipes(tracerec, save):
    for data in DAT, zip({"t": PERFETTO}), TEXT:
        expected = figures(tracerec.json("report", save(data)))
        for name in "-", "/dev/stdin":
            out = tracerec("report", name, "--json", input=data, text=False).stdout
            assert figures(json.loads(out)) == expected
    assert "standard input is empty" in tracerec("report", "-", status=4).stderr
    said = tracerec("report", "-", input=tar({"a": TEXT, "b": TEXT}), text=False, status=2).stderr
    assert b"standard input holds 2 traces: a, b" in said and b"save it as a file" in said

    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        assert "is a terminal" in tracerec("report", "-", stdin=terminal, status=2).stderr


def test_nothing_is_written_outside(tracerec, tmp_path, save):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_bytes(markers(5))

    for data in tar({"../../../outside/t": TEXT}), zip({"a/../../../../outside/t": TEXT}), tar(
            {}, member("t", tarfile.LNKTYPE, linkname="../../../outside/secret")):
        assert "leads out of it" in tracerec("report", save(data), status=4).stderr
    assert tracerec.json("report", save(tar({f"{outside}/t": TEXT})))["info"]["events"] == 1

    links = tar({"door/t": TEXT}, member("door", tarfile.SYMTYPE, linkname=str(outside)),
                member("s", tarfile.SYMTYPE, linkname=f"{outside}/secret"),
                member("h", tarfile.LNKTYPE, linkname=f"{outside}/secret"),
                member("pipe", tarfile.FIFOTYPE))
    listing = tracerec.json("events", save(links))
    assert len(listing["events"]) == 1
    assert "left out: 4, such as door" in " ".join(listing["warnings"])
    assert [path.name for path in outside.iterdir()] == ["secret"]

    twins = tar({"a": TEXT, "b": member("b", tarfile.LNKTYPE, linkname="a")})
    assert len(tracerec.json("events", save(twins) + "/b")["events"]) == 1


def test_limits(tracerec, save):
    fits = {"TRACEREC_UNPACK_SIZE": f"{len(DAT) // 1024}k"}
    tracerec("events", save(gzip.compress(DAT)), "-n", 1, env=fits)
    for data in gzip.compress(DAT + b"\0"), zip({"a": DAT, "b": b"1"}):
        said = tracerec("events", save(data), "--partial", env=fits, status=4).stderr
        assert "packed holds more than the limit" in said and "TRACEREC_UNPACK_SIZE" in said
    with open("/dev/zero") as endless:
        assert "limit" in tracerec("events", "-", stdin=endless, env=fits, status=4).stderr

    huge = member("t", tarfile.REGTYPE, size=17 << 30).tobuf(tarfile.GNU_FORMAT)
    for data, said in [(huge + bytes(1024), "limit of 16"),
                       (tar({"a/" * 32 + "t": TEXT}), "limit of 32 levels"),
                       (zip({"a": zip({"b": zip({"c": zip({"d": TEXT})})})}), "limit of 3 packed"),
                       (gzip.compress(member("d", tarfile.DIRTYPE).tobuf() * 100001, 1),
                        "limit of 100000 files")]:
        assert said in tracerec("events", save(data), status=4).stderr


def test_damage_is_an_error_or_a_partial_result(tracerec, save):
    data = markers(20000)
    changed = bytearray(gzip.compress(tar({"t": data}), 0))
    changed[changed.index(b"19999")] ^= 1  # only the checksum shows it
    cut = [packed[:len(packed) * 3 // 4] for packed in (
        gzip.compress(data), lzma.compress(data, preset=0), zip({"t": data}), tar({"t": data}))]
    for packed in changed, *cut:
        said = tracerec("report", save(packed), status=4).stderr
        assert said.startswith("tracerec: packed") and "--partial" in said
        info = tracerec.json("report", "packed", "--partial")["info"]
        assert info["partial"].startswith("packed") and info["events"] > 5000

    locked = bytearray(zip({"t": TEXT}))
    locked[6] = locked[locked.index(b"PK\1\2") + 8] = 1
    for packed, said in [(locked, "needs a password"), (zip({"a": b"1"}), "packed holds no trace"),
                         (gzip.compress(b"hello"), "packed is not a trace"),
                         (gzip.compress(b""), "packed holds no trace"),
                         (lzma.compress(data)[:40], "packed is damaged"),
                         (bytes(4096), "packed is not a trace"),
                         (gzip.compress(data[:-5000]), "packed")]:
        error = tracerec("report", save(packed), status=4).stderr
        assert said in error and "temporary" not in error


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
def test_the_temporary_folder_goes_however_the_program_ends(tracerec, temporary, number,
                                                            repetition):
    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with tracerec.start("report", "-", stdin=subprocess.PIPE) as process:
        wait_until(lambda: list(temporary.glob("*/*")))
        os.killpg(process.pid, number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: not list(temporary.iterdir()))


def test_the_index_of_a_packed_file_is_kept(tracerec, tmp_path, save):
    tracerec.env.update(XDG_CACHE_HOME=str(tmp_path / "cache"), TRACEREC_INDEX_CACHE_SIZE="1G")

    def ask(name, **options):
        out = tracerec("sql", name, "select count(*) from events", "--json", **options).stdout
        return json.loads(out)["rows"], {p.stat().st_ino for p in tmp_path.glob("cache/*/index/*")}

    save(zip({"a": markers(1), "b": markers(2)}))
    rows, indexes = ask("packed/a")
    assert rows == [[1]] and len(indexes) == 1
    assert ask("packed/a") == (rows, indexes)
    assert len(ask("packed/b")[1]) == 2
    save(zip({"a": markers(3)}))
    rows, indexes = ask("packed/a")
    assert rows == [[3]] and len(indexes) == 3
    assert ask("-", input=markers(4), text=False) == ([[4]], indexes)


def test_the_shared_cases(tracerec, shared):
    for name in "cases/plain.dat.gz", "cases/lttng-session.tar.gz":
        plain = tracerec.cwd / "plain"
        if name.endswith(".tar.gz"):
            plain = tracerec.cwd / "folder"
            with tarfile.open(shared / name) as archive:
                archive.extractall(plain)
        else:
            plain.write_bytes(gzip.decompress((shared / name).read_bytes()))
        report = figures(tracerec.json("report", shared / name))
        assert report["info"]["events"] and report == figures(tracerec.json("report", plain))


@rpc.under("plain")
def test_a_service_sees_a_changed_archive_and_no_stdin(services, temporary, save):  # noqa: F811
    services.tracerec.env["TMPDIR"] = str(temporary)
    client = services.stdio()
    for count in 1, 2:
        save(zip({"a": markers(count), "b": TEXT}))
        assert len(client.call("trace.events", trace="packed/a")["events"]) == count
    assert "standard input" in client.refusal("trace.events", trace="-")["message"]


@rpc.under("plain")
def test_an_agent_reads_only_archives_that_it_may(services, tmp_path, save):  # noqa: F811
    (tmp_path / "allowed").mkdir()
    for name in "allowed/z", "z":
        save(zip({"a": markers(1), "b": TEXT}), name)
    (tmp_path / "allowed/link").symlink_to("../z")
    services.tracerec.cwd = tmp_path / "allowed"
    agent = services.mcp("--allow-read", ".")

    assert len(agent.use("trace_events", trace="z/a")["events"]) == 1
    for name in "../z/a", "link/a":
        assert "--allow-read" in agent.failure("trace_events", trace=name)
    assert "holds no" in agent.failure("trace_events", trace="z/../../z")
