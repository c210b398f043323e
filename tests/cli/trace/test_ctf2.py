"""CTF 2. Where the program is built with libbabeltrace2 2.0, scripts/test-ctf2 runs these."""

import base64
import collections
import functools
import io
import json
import os
import struct
import tarfile

import pytest

from support.ctf import babeltrace, unpack
from support.program import BUILD, ROOT


@functools.cache
def reads_version_2():
    return "#define HAVE_CTF2" in (BUILD / "config.h").read_text()


@pytest.fixture
def reader(tracerec):
    if not reads_version_2():
        pytest.skip("this build has libbabeltrace2 2.0; run scripts/test-ctf2")
    return tracerec


def check_sessions(tracerec, oracle, folder):
    """What support/record-ctf2.sh records."""
    for name, status in ("whole", "none"), ("discarded", "lost"), ("snapshot", "lost"):
        events, discarded = babeltrace(oracle, folder / name)
        report = tracerec.json("report", folder / name)
        out = tracerec("events", folder / name, "--format", "jsonl").stdout
        ours = [json.loads(line) for line in out.splitlines()]

        assert events and sorted((e["ts_ns"], e["event"]) for e in ours) == sorted(events)
        assert report["event_counts"] == collections.Counter(name for _, name in events)
        assert (report["info"]["version"], report["loss"]["status"]) == ("2", status)
        assert name != "discarded" or report["loss"]["events"] >= sum(d[0] for d in discarded) > 0
        if name == "whole":
            [block] = [e for e in ours if e["fields"].get("size") == 321]
            assert (block["event"], block["thread"]) == ("lttng_ust_libc:malloc", "dd")


def test_version_2_0_names_the_version_that_is_needed(tracerec, tmp_path):
    if reads_version_2():
        pytest.skip("this build reads CTF 2")
    unpack("lttng-ctf2", tmp_path)
    said = tracerec("report", "whole", status=4).stderr
    assert "is CTF 2, which needs Babeltrace 2.1" in said and "--trace-format=ctf-1.8" in said


def test_recordings_of_lttng_match_babeltrace(reader, need, tmp_path):
    unpack("lttng-ctf2", tmp_path)
    check_sessions(reader, need("babeltrace2"), tmp_path)
    assert reader.json("report", "discarded")["loss"]["events"] == 23125  # as `lttng stop` said

    archive = ROOT / "tests/data/ctf/lttng-ctf2.tar.xz"
    assert reader.json("report", archive / "whole")["info"]["version"] == "2"


def test_a_stream_that_is_cut_short_is_named_and_salvaged(reader, tmp_path):
    unpack("lttng-ctf2", tmp_path)
    stream = tmp_path / "discarded/ust/uid/0/64-bit/c_1"
    (stream.parent / "notes.txt").write_text("It lags.\n")
    whole = reader.json("report", "discarded")["info"]["events"]
    os.truncate(stream, stream.stat().st_size // 2 + 1000)

    assert "c_1 is cut short" in reader("report", "discarded", status=4).stderr
    assert 0 < reader.json("report", "discarded", "--partial")["info"]["events"] < whole

    (stream.parent / "metadata").write_text('\x1e{"type": "preamble", "version": 2}\x1e{"type"')
    assert "is damaged" in reader("report", "discarded", status=4).stderr


def test_a_folder_with_both_versions(reader, tmp_path):
    unpack("lttng-ctf2", tmp_path / "both")
    old = reader.json("report", unpack("lttng-ust", tmp_path / "both/whole"))["info"]["events"]
    new = reader.json("report", "both/whole/ust")["info"]["events"]
    info = reader.json("report", "both/whole")["info"]
    assert (info["version"], info["events"]) == ("1.8 and 2", old + new)


def test_the_fields_that_only_version_2_has(reader, tmp_path):
    def fixed(type, length=8, **more):
        return {"type": f"fixed-length-{type}", "length": length, "byte-order": "little-endian",
                **more}

    def structure(**members):
        return {"type": "structure", "member-classes": [
            {"name": name, "field-class": value} for name, value in members.items()]}

    blob = {"type": "static-length-blob", "length": 2}
    time = structure(t=fixed("unsigned-integer", 64, roles=["default-clock-timestamp"]))
    fragments = [
        {"type": "preamble", "version": 2}, {"type": "trace-class"},
        {"type": "clock-class", "id": "c", "frequency": 10**9},
        {"type": "data-stream-class", "default-clock-class-id": "c",
         "packet-context-field-class": time, "event-record-header-field-class": time},
        {"type": "event-record-class", "name": "e", "payload-field-class": structure(
            bits=fixed("bit-array"), blob=blob, inner=structure(b=blob),
            small={"type": "variable-length-signed-integer"}, on=fixed("boolean"),
            extra={"type": "optional", "selector-field-location": {"path": ["on"]},
                   "field-class": fixed("unsigned-integer")})}]
    (tmp_path / "t").mkdir()
    (tmp_path / "t/metadata").write_text("".join(f"\x1e{json.dumps(f)}\n" for f in fragments))
    (tmp_path / "t/stream").write_bytes(struct.pack("<QQ8B", 0, 10, 5, 1, 255, 3, 4, 0x7e, 1, 9) +
                                        struct.pack("<Q7B", 20, 6, 0, 0, 0, 0, 3, 0))

    first, second = (event["fields"] for event in reader.json("events", "t")["events"])
    assert first == {"on": 1, "bits": "0x5", "blob": "[0x1, 0xff]", "inner": "{b=[0x3, 0x4]}",
                     "small": -2, "extra": "9"}
    assert (second["on"], second["small"], second["extra"]) == (0, 3, "")


def test_a_public_trace_in_the_form_of_a_draft(tracerec, shared):
    folder = shared / "public/ctf/ust-ctf2"
    if not reads_version_2():
        assert "Babeltrace 2.1" in tracerec("report", folder, status=4).stderr
        return
    # No other reader takes it, so the texts are looked for in the streams.
    streams = b"".join(path.read_bytes() for path in folder.glob("ust_channel_*"))
    texts = collections.Counter(
        event["fields"]["message"] for event in tracerec.json("events", folder)["events"])
    assert texts and texts == {text: streams.count(text.encode() + b"\0") for text in texts}


@pytest.mark.slow
@pytest.mark.board
@pytest.mark.parametrize("stock_board", ["new"], indirect=True)
def test_a_board_with_a_new_lttng(reader, need, stock_board, tmp_path):
    script = (ROOT / "tests/support/record-ctf2.sh").read_text()
    encoded = stock_board.inspect(f"(\n{script}\n) 2>/dev/null | base64")
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(encoded))) as archive:
        archive.extractall(tmp_path)
    check_sessions(reader, need("babeltrace2"), tmp_path)
