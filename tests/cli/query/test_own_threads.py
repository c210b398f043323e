"""The threads that a manifest lists as tracerec's own or as the SSH server's."""

import json

import pytest

from support.dat import IN_IRQ, ZOMBIE, Dat

SH, DD, SSH, APP = 10, 11, 20, 30
LISTED = [(SH, "sh", "tracerec"), (DD, "sh", "tracerec"), (DD, "dd", "tracerec"),
          (SSH, "dropbear", "ssh"), (999, "gone", "tracerec")]


def folder(tracerec, trace, listed=LISTED, tgids="", **manifest):
    path = tracerec.cwd / "rec"
    path.mkdir()
    trace.write(path / "trace.dat")
    (path / "tgids").write_text(tgids)
    (path / "manifest.json").write_text(json.dumps({
        "schema": "tracerec.recording/1",
        "own_threads": [dict(zip(["id", "name", "owner"], entry)) for entry in listed],
        **manifest}))
    return path


def scene():
    """Each thread waits for the CPU and makes a call; the own ones take longer over both."""
    trace = Dat()
    trace.names.update({SH: "sh", DD: "dd", SSH: "dropbear", APP: "app"})
    now = 1000
    for tid, ns, call in (SH, 9000, 133), (DD, 8000, 63), (SSH, 7000, 73), (APP, 500, 63):
        trace.at(now).switch(0, tid).switch(tid, 0).wakeup(tid)
        trace.at(now + ns).switch(0, tid).event("sys_enter", id=call)
        trace.at(now := now + 2 * ns).event("sys_exit", id=call).switch(tid, 0)
    return trace


def owners(report):
    return {thread["tid"]: thread.get("owner") for thread in report["threads"]}


def test_own_threads_are_marked_and_stay_in_every_total(tracerec):
    path = folder(tracerec, scene())
    report, bare = tracerec.json("report", path), tracerec.json("report", path / "trace.dat")
    assert owners(report) == {SH: "tracerec", DD: "tracerec", SSH: "ssh", APP: None}
    assert bare["own_threads"] is None and report["own_threads"] == [
        {"owner": "tracerec", "names": ["sh", "dd"], "threads": 2, "cpu_ns": 17000},
        {"owner": "ssh", "names": ["dropbear"], "threads": 1, "cpu_ns": 7000}]
    for key in "latencies", "threads", "processes":
        assert all(row.items() >= plain.items()
                   for row, plain in zip(report[key], bare[key], strict=True))
    [read] = [row for row in report["latencies"] if row["name"] == "read"]
    assert (read["count"], read["max_ns"], read["max_owner"]) == (2, 8000, "tracerec")
    assert [read["without_own"][key] for key in ("count", "max_ns", "max_tid")] == [1, 500, APP]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_worst_lines_pass_over_them(tracerec, form):
    text = tracerec("report", folder(tracerec, scene()), "--format", form).stdout
    words = " ".join(text.replace("\\", "").replace("|", " ").split())
    for part in ("2 threads of tracerec (sh, dd) ran 17.0 us; 1 thread of the SSH server",
                 "500 ns wakeup of app (30)", "500 ns syscall of read; median 500 ns in 1",
                 "rt_sigsuspend tracerec 1", "read max 2", "dropbear 20 ssh"):
        assert part in words


def test_kin_are_own_but_for_the_program_and_the_servers_children(tracerec):
    trace = Dat()
    trace.names.update({SH: "sh", DD: "cat", SSH: "dropbear", 31: "sleep"})
    births = [(SH, 12), (12, 13), (SSH, 21), (SH, APP), (APP, 31), (31, 32)]
    for i, (parent, child) in enumerate(births):
        trace.at(100 + i, tid=parent).fork(parent, child)
    tids = [SH, DD, 12, 13, 14, SSH, 21, 22, APP, 31, 32, 33]
    for i, tid in enumerate(tids):
        trace.at(1000 + 10 * i).switch(0, tid)
        trace.at(1005 + 10 * i).switch(tid, 0)
    path = folder(tracerec, trace, [*LISTED, (31, "sleep", "tracerec")], program_pid=APP,
                  tgids=f"14 {SH}\n22 {SSH}\n33 {APP}\n")
    assert owners(tracerec.json("report", path)) == dict.fromkeys(tids) | {
        SH: "tracerec", 12: "tracerec", 13: "tracerec", 14: "tracerec", SSH: "ssh", 22: "ssh"}


def test_an_id_that_is_used_again_is_own_only_under_its_name(tracerec):
    trace = Dat()
    for ts, name in (1000, "dd"), (2000, "app"):
        trace.names[DD] = name
        trace.at(ts).switch(0, DD)
        trace.at(ts + 10).switch(DD, 0, state=ZOMBIE)
    threads = tracerec.json("report", folder(tracerec, trace))["threads"]
    assert {row["name"]: row.get("owner") for row in threads} == {"dd": "tracerec", "app": None}


def test_the_id_suffices_for_a_thread_without_a_name_but_an_interrupt_is_not_its_doing(tracerec):
    trace = Dat()
    trace.at(100, tid=DD).enter("vfs_read")
    trace.at(200, tid=DD, flags=IN_IRQ).event("irq_handler_entry", irq=5, name="a").enter("tick")
    trace.at(300, tid=DD, flags=IN_IRQ).leave("tick").event("irq_handler_exit", irq=5)
    trace.at(400, tid=DD).leave("vfs_read")
    report = tracerec.json("report", folder(tracerec, trace))
    assert {row["name"]: row.get("max_owner") for row in report["latencies"]} == {
        "vfs_read": "tracerec", "tick": None, "a": None}
    assert [(row["threads"], row["cpu_ns"]) for row in report["own_threads"]] == [(1, None)]


@pytest.mark.parametrize("entries, complaint", [
    (7, "own_threads must be a list"), ([None], "own_threads[0] must be an object"),
    ([{"id": SH}, {"id": "10"}], "own_threads[1].id must be a whole number")])
def test_entries_of_a_wrong_type_are_named(tracerec, entries, complaint):
    said = tracerec("report", folder(tracerec, scene(), own_threads=entries), status=4).stderr
    assert f"manifest.json:1: {complaint}" in said and "trace.dat itself" in said


def test_entries_that_make_no_sense_are_passed_over(tracerec):
    entries = [{"id": 2**32 + SH, "name": "sh", "owner": "ssh"},
               {"id": SH, "name": "sh", "owner": "nobody"}, {"id": SH, "owner": "ssh"}]
    report = tracerec.json("report", folder(tracerec, scene(), own_threads=entries))
    assert set(owners(report).values()) == {None}


def test_a_long_list_stays_out_of_the_page(tracerec):
    many = [(tid, "sleep", "tracerec") for tid in range(1000, 61000)]
    tracerec("report", folder(tracerec, scene(), many + LISTED), "-o", "page.html")
    assert (tracerec.cwd / "page.html").stat().st_size < 200_000


def test_why_passes_over_them_unless_asked(tracerec):
    path = folder(tracerec, scene())
    assert tracerec.json("why", path)["thread"]["id"] == APP
    asked = tracerec.json("why", path, "--thread", "dd", "--worst-wakeup")
    assert (asked["thread"]["owner"], asked["window"]["duration_ns"]) == ("tracerec", 8000)
    assert "dd (11) is a thread of tracerec itself." in asked["summary"]
    assert "only tracerec's own" in tracerec("why", path, "--to", "0.00004", status=2).stderr


def test_why_says_when_the_culprit_is_one_of_them(tracerec):
    trace = Dat()
    trace.names[SSH] = "dropbear"
    trace.at(1000).switch(APP, SSH)
    trace.at(2000).wakeup(APP)
    trace.at(9000).switch(SSH, APP)
    why = tracerec.json("why", folder(tracerec, trace))
    assert why["culprit"]["owner"] == "ssh"
    assert "dropbear (20) is a thread of the SSH server, so the" in " ".join(why["summary"])
