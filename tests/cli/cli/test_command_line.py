"""What all commands share: options, help, manuals, output, signals and completion."""

import json
import os
import re
import signal

import pytest

from support import rpc
from support.examples import commands, help_of, options_of
from support.program import PROGRAM, ROOT
from support.terminal import Terminal

silent_board = rpc.silent_board
# Their output is a protocol, a script or a program's own.
WITHOUT_RESULT = {"serve", "mcp", "completion", "board shell", "view"}


def test_every_command_has_an_example():
    assert {"record", "board probe", "serve"} <= set(commands())
    for command in commands():
        assert f"tracerec {command}" in help_of(command).partition("Examples:\n")[2], command


def test_every_command_and_option_is_in_a_manual():
    pages = {path.name: re.sub(r"[*_\\]", "", path.read_text())
             for path in (ROOT / "man").glob("*.1.scd")}
    shared = options_of("board forget")
    missing = []
    for command in commands():
        text = "".join(text for text in pages.values()
                       if re.search(rf"^tracerec {command}\b", text, re.M))
        missing += [command] * (not text)
        missing += [f"{command} {option}" for option in options_of(command) - shared
                    if text and not re.search(rf"--(no-)?{option[2:]}(?![\w-])", text)]
    assert not missing


def test_every_command_and_method_has_a_result_schema():
    assert {command for command in commands() if "--json" not in options_of(command)} \
        <= WITHOUT_RESULT
    methods = rpc.openrpc()["methods"]
    assert [m["name"] for m in methods if not m["result"]["schema"]] == ["rpc.discover"]


@pytest.mark.parametrize("line, complaint", [
    ("reprot x", "unknown command 'reprot'; did you mean report"),
    ("probe x", "did you mean board probe?"),
    ("board lsit", "unknown command 'board lsit'; did you mean list?"),
    ("events x --limti 3", "unknown option '--limti'; did you mean --limit?"),
    ("events x --limit", "--limit needs a value"),
    ("events x --limit --partial", "--limit needs a value"),
    ("events x --limit=ten", "--limit: 'ten' is not a number"),
    ("events x -n1 -n 2", "--limit is given twice"),
    ("events x --no-limit", "unknown option"),
    ("events x --format xml", "--format: 'xml' is not one of text"),
    ("events", "TRACE is missing"),
    ("events x y", "unexpected argument 'y'"),
    ("record --board b sleep 1", "a program to run goes after --"),
    ("serve", "either --stdio or --socket"),
])
def test_a_mistake_is_named(tracerec, line, complaint):
    done = tracerec(*line.split(), status=2)
    assert complaint in done.stderr and not done.stdout
    error = tracerec.json(*line.split(), status=2)["error"]
    assert done.stderr.startswith(f"tracerec: {error['message']}\n")


def test_spellings_of_the_same_options(tracerec, tmp_path):
    os.rename(rpc.write_trace(tmp_path / "t.dat"), tmp_path / "-t.dat")
    results = [tracerec(*line.split()).stdout for line in [
        "events ./-t.dat --limit 3 --events sched_switch --json",
        "--json events -n3 --events=sched_switch --no-partial -- -t.dat",
        "events -e sched_switch -q --trace ./-t.dat --json -n=3"]]
    assert len(set(results)) == 1 and len(json.loads(results[0])["events"]) == 3


def test_record_groups_its_options():
    groups = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", help_of("record"), re.M))
    options = {name: re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M)
               for name, text in groups.items()}
    assert list(groups)[:2] == ["Arguments", "Common options"]
    assert {"--board", "--events", "--duration", "--output"} <= set(options["Common options"])
    assert options["Other options"] == ["--json", "--quiet", "--verbose", "--help"]
    assert max(map(len, options.values())) <= 20


def test_help_is_in_one_style():
    listing = help_of().split("Commands:\n")[1].split("\n\n")[0]
    assert not re.findall(r"^  \S.*?  +[A-Z].*", listing, re.M)
    for command in commands():
        assert not re.findall(r"^  (?:-\w,|   ) --[\w-]+ [A-Z]+_.*", help_of(command), re.M)


def test_help_and_version(tracerec):
    assert tracerec("help", "board", "add").stdout == help_of("board add")
    assert tracerec("board", status=2).stderr == help_of("board")
    assert tracerec("--version").stdout == f"tracerec {tracerec.json('--version')['version']}\n"


def test_a_message_cannot_control_the_terminal(tracerec):
    assert "'\\x1b[2J'" in tracerec("\x1b[2J", status=2).stderr


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(tracerec, tmp_path):
    trace = rpc.write_trace(tmp_path / "t.dat", 2000)
    for command in ["events", trace], ["board", "list"]:
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer) as pipe, open("/dev/full", "w") as full:
            assert tracerec(*command, stdout=pipe).stderr == ""
            assert "No space left" in tracerec(*command, stdout=full, status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels(tracerec, silent_board, number):
    address, server = silent_board
    with tracerec.start("board", "probe", address, "--ssh-config", "none", "--json",
                        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        with server.accept()[0]:
            process.send_signal(number)
            assert json.load(process.stdout)["error"]["code"] == "cancelled"
    assert process.returncode == 130


def test_a_stalled_reader_does_not_hold_off_sigterm(tracerec, tmp_path):
    with tracerec.start("events", rpc.write_trace(tmp_path / "t.dat", 5000)) as process:
        os.read(process.stdout.fileno(), 1)
        process.terminate()
        process.wait(rpc.PATIENCE)


def test_completion_offers_the_events_that_a_board_had(tracerec, armhf, tmp_path):
    def offered():
        return tracerec("completion", "bash", "--", "record", "--board", armhf.name, "-e",
                        "workqueue:workqueue_q").stdout

    tracerec.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    assert offered() == ""
    tracerec("board", "probe", armhf.name)
    assert offered() == "workqueue:workqueue_queue_work\n"


@pytest.mark.parametrize("shell, setup", [
    (["bash", "--norc", "-i"], ""),
    (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D;"),
])
def test_the_tab_key_completes(tracerec, tmp_path, need, shell, setup):
    tracerec("board", "add", "rack3", "rack3.invalid")
    rpc.write_trace(tmp_path / "my trace.dat", 2)
    tracerec.program = need(shell[0])
    env = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "vt100"}
    with Terminal(tracerec, *shell[1:], env=env) as terminal:
        terminal.type(f"{setup} source <(tracerec completion {shell[0]}); echo $((6 * 7))\n")
        terminal.expect("42")
        for typed, completed in [
            ("boa\tpro\tra\t", "board probe rack3"),
            ("record --buffer-s\t4M --board=qemu-armh\t",
             "record --buffer-size 4M --board=qemu-armhf"),
            ("record --tool trace-\t--recipe sched-i\t",
             "record --tool trace-cmd --recipe sched-irq"),
            ("record -e irq,sched:sched_sw\t", "record -e irq,sched:sched_switch"),
            ("events my\t-e sched_sw\t", "events my trace.dat -e sched_switch"),
        ]:
            # Ctrl-A goes back to the start, to echo the line instead of running it.
            terminal.type(f"tracerec {typed}\x01echo $((6 * 7)) \n")
            terminal.expect("42 tracerec ")
            terminal.expect("\n")
            assert f"42 tracerec {completed}\r\n" in terminal.seen
