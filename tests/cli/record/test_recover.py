"""`tracerec recover` with the board out of reach, from journals that the tests write."""

import json
import socket

import pytest

from support.journals import interrupt, interrupt_boards
from support.perf_file import KERNEL, PerfFile


@pytest.fixture
def dead():
    """The address of a port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def recover(tracerec, board, status):
    done = tracerec("recover", "-b", board, "--json", status=status,
                    env={"XDG_STATE_HOME": str(tracerec.cwd / "state")})
    return json.loads(done.stdout)


def test_an_inventory_name_finds_its_recordings_in_any_letter_case(tracerec, dead):
    tracerec("board", "add", "imx8", dead)
    interrupt(tracerec, "Imx8", 1, fetched=True)
    assert [manifest["events"] for manifest in recover(tracerec, "imx8", 0)["recordings"]] == [1]


def test_a_recording_that_was_published_just_before_a_crash_is_not_made_again(tracerec, dead):
    interrupt(tracerec, dead, 1, fetched=True)
    [journal] = tracerec.cwd.glob("state/tracerec/jobs/*.json")
    text = journal.read_text()
    first = recover(tracerec, dead, 0)["recordings"]
    journal.write_text(text)
    assert recover(tracerec, dead, 0)["recordings"] == first
    assert not journal.exists() and [path.name for path in tracerec.cwd.glob("out*")] == ["out1"]


@pytest.mark.parametrize("file", ["trace.dat", "manifest.json"])
def test_an_unreadable_board_is_named_and_costs_no_other(tracerec, dead, file):
    interrupt_boards(tracerec, [f"a@{dead}", f"b@{dead}"], tracerec.cwd / "both")
    recover(tracerec, f"a@{dead}", 0)
    (tracerec.cwd / "both/a" / file).write_text("junk")
    recover(tracerec, f"b@{dead}", 0)
    whole = json.loads((tracerec.cwd / "both/manifest.json").read_text())
    assert f"its trace is in {tracerec.cwd}/both/a" in whole["traces"][0]["failure"]
    assert [detail["cause"] for detail in whole["loss"]["details"]] == ["board_missing"]
    assert whole["events"] == tracerec.json("report", "both")["info"]["events"] == 1


def test_an_account_in_another_letter_case_is_another_board(tracerec, dead):
    interrupt(tracerec, f"Pat@{dead}", 1, fetched=True)
    assert recover(tracerec, f"pat@{dead}", 0)["recordings"] == []


def test_what_needs_no_board_is_finished_and_reported_beside_what_does(tracerec, dead):
    for number in 1, 2, 3:
        interrupt(tracerec, dead, number, fetched=number != 2)
    result = recover(tracerec, dead, 3)
    assert [manifest["id"][-1] for manifest in result["recordings"]] == ["1", "3"]
    [left] = result["unrecoverable"]
    assert left["kept"] and "cannot connect" in left["message"]
    assert recover(tracerec, dead, 3)["error"]["code"] == "unreachable"


@pytest.mark.parametrize("spoil", [lambda data: data[:-100], lambda data: b"junk" + data],
                         ids=["cut short", "not a trace"])
def test_an_unreadable_recording_is_reported_once_and_kept_in_sight(tracerec, dead, spoil):
    for number in 1, 2:
        interrupt(tracerec, dead, number, fetched=True)
    trace = tracerec.cwd / ".tracerec-000000000001/trace.dat"
    data = spoil(trace.read_bytes())
    trace.write_bytes(data)
    result = recover(tracerec, dead, 4)
    [left] = result["unrecoverable"]
    place = tracerec.cwd / "out1.unreadable-000000000001"
    assert left["moved_to"] == str(place) and f"{place}/trace.dat" in left["message"]
    assert (place / "trace.dat").read_bytes() == data and len(result["recordings"]) == 1
    assert recover(tracerec, dead, 0)["unrecoverable"] == []


def test_a_recording_whose_folder_was_taken_gets_one_beside_it(tracerec, dead):
    interrupt(tracerec, dead, 1, fetched=True)
    (tracerec.cwd / "out1").write_text("mine")
    [manifest] = recover(tracerec, dead, 0)["recordings"]
    assert manifest["folder"] == str(tracerec.cwd / "out1-000000000001")
    assert (tracerec.cwd / "out1").read_text() == "mine"


def edit_journal(tracerec, number, change):
    path = tracerec.cwd / f"state/tracerec/jobs/{number:012x}.json"
    journal = json.loads(path.read_text())
    change(journal)
    path.write_text(json.dumps(journal))
    return path


def test_a_damaged_journal_is_named_and_holds_up_no_other(tracerec, dead):
    for number in 1, 2:
        interrupt(tracerec, dead, number, fetched=True)
    path = edit_journal(tracerec, 1, lambda journal: journal.update(fetched="yes"))
    result = recover(tracerec, dead, 4)
    [left] = result["unrecoverable"]
    assert f"{path}:1: fetched must be true or false" in left["message"]
    assert left["kept"] and path.exists() and len(result["recordings"]) == 1


def test_keys_of_a_later_version_reach_the_recording_and_its_report(tracerec, dead):
    later = {"mood": [1], "settings": {"knob": 2}, "request": {"wish": 3},
             "board": {"name": dead, "rack": 4}}
    interrupt(tracerec, dead, 1, fetched=True)
    edit_journal(tracerec, 1, lambda journal: journal["manifest"].update(later))
    [manifest] = recover(tracerec, dead, 0)["recordings"]
    assert {key: manifest[key] for key in later} == later
    assert manifest == json.loads((tracerec.cwd / "out1/manifest.json").read_text())
    assert manifest == tracerec.json("report", "out1")["recording"]


@pytest.mark.parametrize("whole_file", [True, False])
def test_a_companions_bad_file_is_a_loss_and_costs_no_other(tracerec, dead, whole_file):
    interrupt(tracerec, dead, 1, fetched=True)
    [path] = (tracerec.cwd / "state/tracerec/jobs").glob("*.json")
    journal = json.loads(path.read_text())
    journal["manifest"].update(clock="perf", companions=[{"tool": "perf", "settings": {}}])
    path.write_text(json.dumps(journal))
    samples = PerfFile()
    samples.sample(10**9, 7, KERNEL, 0x1000)
    (tracerec.cwd / ".tracerec-000000000001/perf.data").write_bytes(
        samples.as_file()[:None if whole_file else 300])

    [manifest] = recover(tracerec, dead, 0)["recordings"]
    causes = [detail["cause"] for detail in manifest["loss"]["details"]]
    assert causes == ([] if whole_file else ["sample_missing"])
    assert any("what perf recorded is missing" in text
               for text in manifest["warnings"]) != whole_file
    assert tracerec.json("report", "out1")["loss"]["details"] == manifest["loss"]["details"]
