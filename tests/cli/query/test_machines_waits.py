"""`why` and `diagnose` follow a wait to another board, as far as packets and clocks allow."""

import pytest
from support import machines
from support.machines import FLIGHT, HOG, MS, SLOW, US, scene, start_of


def diagnosed(tracerec, traces, **clocks):
    """The one group of the client's slow requests, and the kinds of what is unknown."""
    result = tracerec.json("diagnose", machines.write(tracerec.cwd / "both", *traces, **clocks))
    finding = result["findings"][0]
    assert (finding["subject"]["name"], finding["subject"]["board"]) == ("request", "front")
    assert [case["from_ns"] for case in finding["cases"]] == [start_of(n) for n in SLOW]
    [group] = finding["causes"]
    return group, {unknown["kind"] for unknown in result["unknowns"]}


def who(actor):
    return actor["board"], actor["id"], actor["name"]


def test_the_hog_on_the_other_board_is_named(tracerec):
    group, unknowns = diagnosed(tracerec, scene())
    assert (group["cause"], who(group["culprit"])) == ("preempted", ("back", 9, "hog"))
    assert who(group["waited_for"]) == ("back", 7, "server")
    assert group["ns"] == len(SLOW) * (HOG - US)  # the softirq has that microsecond
    assert {"clock_error", "packets_matched"} <= unknowns
    text = " ".join(tracerec("diagnose", "both", "--no-page").stdout.split())
    assert "2 of 12 requests on front" in text and "why --board front --thread 7" in text
    assert "for server (7) on back, which was kept off the CPU by hog (9, real-time" in text


@pytest.mark.parametrize("hog_ns", [HOG, 2 * HOG])  # also beyond the search for a sender
def test_so_is_one_that_starves_ksoftirqd_there(tracerec, hog_ns):
    group, _ = diagnosed(tracerec, scene(hog_ns, deferred=True))
    assert (group["cause"], who(group["culprit"])) == ("preempted", ("back", 9, "hog"))
    assert who(group["waited_for"]) == ("back", machines.KSOFTIRQD, "ksoftirqd/0")
    assert group["ns"] == len(SLOW) * (hog_ns + 9 * US)  # the server then waits for ksoftirqd


@pytest.mark.parametrize("wrong_by_ns", [-9 * MS, 9 * MS])
def test_clocks_that_are_wrong_within_their_bound_change_no_name(tracerec, wrong_by_ns):
    group, _ = diagnosed(tracerec, scene(), error_ns=10 * MS, wrong_by_ns=wrong_by_ns)
    assert (group["cause"], who(group["culprit"])) == ("preempted", ("back", 9, "hog"))
    assert group["ns"] <= len(SLOW) * HOG


def test_a_given_offset_is_believed(tracerec):
    group, _ = diagnosed(tracerec, scene(), error_ns=None, aligned_by="offset")
    assert who(group["culprit"]) == ("back", 9, "hog")


def test_a_slow_network_is_not_put_down_to_the_server(tracerec):
    group, _ = diagnosed(tracerec, scene(hog_ns=0, slow_flight_ns=30 * MS))
    assert (group["cause"], group["culprit"]["board"]) == ("network", "front")


@pytest.mark.parametrize("planted, clocks, unknown", [
    ({}, {"error_ns": 45 * MS}, "unordered"),
    ({}, {"error_ns": None, "aligned_by": "wall"}, "unordered"),
    ({"packets": False}, {}, "no_packets"),
    ({"reply_arrives_as": 300}, {}, "no_sender"),
    ({"rival": True}, {}, "several_senders"),
    ({"device": "lo"}, {}, "clock_error"),
])
def test_nothing_is_named_that_the_trace_does_not_show(tracerec, planted, clocks, unknown):
    group, unknowns = diagnosed(tracerec, scene(**planted), **clocks)
    assert (group["cause"], group["culprit"]["board"]) == ("network", "front")
    assert unknown in unknowns and "packets_matched" not in unknowns


def test_why_follows_the_wait_and_its_times_add_up(tracerec):
    both = machines.write(tracerec.cwd / "both", *scene())
    why = tracerec.json("why", both, "--from-marker", "request")
    assert (who(why["thread"]), why["cause"]) == (("front", 7, "client"), "preempted")
    assert who(why["culprit"]) == ("back", 9, "hog") and why["clock_error_ns"] == 100 * US
    waited = {row["actor"]["name"]: row["ns"] for row in why["path"] if row["depth"] == 1}
    assert waited == {"server": why["states"]["blocked_ns"] - FLIGHT - 100 * US}
    assert why["path"][0]["left_out_ns"] == FLIGHT + 100 * US  # and the clocks' error
    assert not why["inversions"]
    summary = " ".join(why["summary"])
    assert "across the network for server (7) on back" in summary and "within 100 us" in summary
    assert tracerec.json("why", both, "--from-marker", "request", "--board", "front") == why


def test_why_says_what_to_record_on_both(tracerec):
    both = machines.write(tracerec.cwd / "both", *scene(packets=False))
    command = tracerec.json("why", both, "--from-marker", "request")["record_command"]
    assert "--board front --board back" in command
    assert "net:net_dev_queue,net:netif_receive_skb" in command


def test_loss_on_the_other_board_is_told(tracerec):
    front, back = scene()
    back.lose(count=12)
    back.at(machines.AHEAD + start_of(20)).switch(0, 7)
    why = tracerec.json("why", machines.write(tracerec.cwd / "both", front, back), "--from-marker",
                        "request")
    assert why["loss"] == "lost" and [board["loss"] for board in why["boards"]] == ["none", "lost"]
    assert [item["board"] for item in why["unknowns"] if item["kind"] == "loss"] == ["back"]


def test_an_id_that_two_boards_have_needs_its_board(tracerec):
    both = machines.write(tracerec.cwd / "both", *scene())
    assert "both front and back" in tracerec("why", both, "--thread", "7", status=2).stderr
    assert who(tracerec.json("why", both, "--thread", "7", "--board", "back")["thread"]) == (
        "back", 7, "server")
    assert who(tracerec.json("why", both, "--thread", "logger")["thread"]) == ("front", 9, "logger")
    assert who(tracerec.json("why", both)["culprit"]) == ("back", 9, "hog")
    assert "on back, the trace has no" in tracerec("why", both, "--thread", "x", status=2).stderr
