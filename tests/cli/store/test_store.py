"""verify, list and recipes."""

import hashlib
import json

import pytest

from support.ctf import LttngTrace, switch
from support.dat import Dat
from support.program import ROOT


def make_recording(folder, started="2030-01-01T00:00:00Z", path="trace.dat"):
    folder.mkdir(parents=True)
    (folder / "trace.dat").write_bytes(b"pages")
    digest = hashlib.sha256(b"pages").hexdigest()
    (folder / "SHA256SUMS").write_text(f"{digest}  {path}\n")
    (folder / "manifest.json").write_text(json.dumps({
        "schema": "tracerec.recording/1", "status": "complete", "tool": "tracefs",
        "started": started, "board": {"name": "b\033[2J"}, "loss": {"status": "none"},
        "files": [{"path": path, "bytes": 5, "sha256": digest}]}))
    return folder


@pytest.mark.parametrize("name, content, verdict, status", [
    ("trace.dat", b"pagez", "changed", 4),
    ("trace.dat", None, "missing", 4),
    ("SHA256SUMS", b"", "changed", 4),
    ("report.html", b"", "added", 0),
])
def test_verify(tracerec, name, content, verdict, status):
    folder = make_recording(tracerec.cwd / "r")
    if content is None:
        (folder / name).unlink()
    else:
        (folder / name).write_bytes(content)
    files = tracerec.json("verify", "r", status=status)["files"]
    assert [row for row in files if row["status"] != "ok"] == [{"path": name, "status": verdict}]


@pytest.mark.parametrize("name, verdict", [("a/ctf/more", "foreign"), ("mine/ctf/more", "added")])
def test_a_new_file_changes_the_ctf_trace_of_any_board(tracerec, name, verdict):
    folder = make_recording(tracerec.cwd / "r", path="a/ctf/stream")
    for path in "a/ctf/stream", name:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(b"pages")
    result = tracerec.json("verify", "r", status=4 if verdict == "foreign" else 0)
    assert {"path": name, "status": verdict} in result["files"]


def test_verify_stays_inside_the_folder(tracerec):
    (tracerec.cwd / "outside").write_bytes(b"pages")
    make_recording(tracerec.cwd / "r", path="../outside")
    assert tracerec.json("verify", "r", status=4)["files"][0]["status"] == "missing"
    assert "not a recording folder" in tracerec("verify", ".", status=4).stderr


def test_list_is_in_order_of_time_and_names_what_it_cannot_read(tracerec):
    assert tracerec.json("list")["recordings"] == []
    make_recording(tracerec.cwd / "recordings" / "a", started="2031-01-01T00:00:00Z")
    make_recording(tracerec.cwd / "recordings" / "deep" / "b")
    make_recording(tracerec.cwd / "recordings" / ".tracerec-unfinished")
    (make_recording(tracerec.cwd / "recordings" / "c") / "manifest.json").write_text("{")
    result = tracerec.json("list")
    assert [row["folder"] for row in result["recordings"]] == ["recordings/deep/b", "recordings/a"]
    assert [row["folder"] for row in result["unreadable"]] == ["recordings/c"]
    assert "\033" not in tracerec("list").stdout
    assert tracerec.json("list", "--newest", 1)["recordings"] == result["recordings"][1:]


def test_list_names_every_recorder(tracerec):
    path = make_recording(tracerec.cwd / "recordings" / "a") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tool": "tracefs", "companions": [
        {"tool": "perf", "settings": {}}, {"tool": "kmsg", "settings": {}}]}))
    assert tracerec.json("list")["recordings"][0]["companions"] == ["perf", "kmsg"]
    assert " tracefs+perf+kmsg " in tracerec("list").stdout


def test_recipes_lists_the_users_own_even_when_broken(tracerec):
    (tracerec.config / "recipes").mkdir(parents=True)
    (tracerec.config / "recipes" / "sched.json").write_text('{"events": "irq"}')
    (tracerec.config / "recipes" / "bad.json").write_text('{"evnts": 1}')
    rows = {row["name"]: row for row in tracerec.json("recipes")["recipes"]}
    assert rows["sched"]["recipe"] == {"events": ["irq"]} and rows["irq"]["path"] is None
    assert [name for name, row in rows.items() if "error" in row] == ["bad"]


def test_the_shipped_recipe_schema_is_current(tracerec):
    """To renew it: build/tracerec recipes --schema >schemas/recipe.schema.json"""
    shipped = (ROOT / "schemas" / "recipe.schema.json").read_text()
    assert tracerec("recipes", "--schema").stdout == shipped


def test_recover_never_repeats_a_password(tracerec):
    done = tracerec("recover", "-b", "root:hunter2@board", status=2)
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["report", "export"])
def test_no_output_replaces_a_file_of_the_recording_that_it_is_made_from(tracerec, command):
    folder = make_recording(tracerec.cwd / "rec", path="program.log")
    (folder / "program.log").write_bytes(b"pages")
    trace = Dat()
    trace.at(10**9).switch(0, 7)
    trace.write(folder / "trace.dat")
    for name in "manifest.json", "SHA256SUMS", "program.log", "trace.dat":
        assert "the trace itself" in tracerec(command, "rec", "-o", folder / name, status=2).stderr
    for _ in range(2):
        tracerec(command, "rec", "-o", "rec/mine.txt")


@pytest.mark.parametrize("command", ["report", "export"])
def test_no_output_replaces_a_file_of_a_ctf_trace(tracerec, command):
    trace = LttngTrace()
    trace.packet(0, [switch(1000, (6, "a"), (7, "b"))])
    trace.write(tracerec.cwd / "session/kernel")
    for given in "session", "session/kernel":
        tracerec(command, given, "-o", "session/kernel/metadata", status=2)
    for _ in range(2):
        tracerec(command, "session", "-o", "session/mine.txt")
