"""--verbose: what the log tells, and what it never does."""

import json
import re
import socket

import pytest

from support import rpc
from support.boards import wait_until
from support.labgrid import Pool
from support.password_login import password_login

PASSWORD = "Zq9 k'7w\"x$"
LINE = re.compile(r"\[ *\d+\.\d{3}\] (.*)")


def log_of(text):
    return [match[1] for match in map(LINE.fullmatch, text.splitlines()) if match]


def assert_no_password(text):
    assert "Zq9" not in text and "7w" not in text and "[secret]" in text


@pytest.fixture
def port(armhf):
    with password_login(armhf, PASSWORD) as port:
        yield port


@pytest.fixture
def login(port):
    return f"vera@127.0.0.1:{port}", "--accept-host-key", "--ssh-config", "none"


@pytest.mark.parametrize("words", ["--verbose board list", "board list --verbose",
                                   "--verbose serve --stdio", "mcp --verbose"])
def test_the_option_stands_before_or_after_any_command(tracerec, words):
    done = tracerec(*words.split())
    assert log_of(done.stderr)[0].startswith("tracerec ") and not log_of(done.stdout)
    assert tracerec(*words.replace("--verbose", "").split()).stderr == ""


def test_a_password_login_is_logged_without_the_password(tracerec, port, login):
    done = tracerec("--verbose", "board", "shell", *login, "--", "echo", PASSWORD,
                    env={"TRACEREC_PASSWORD": PASSWORD})
    assert done.stdout == PASSWORD + "\n"
    log = "\n".join(line.removeprefix(login[0] + ": ") for line in log_of(done.stderr))
    assert re.search(
        rf"^address 127.0.0.1, port {port}: connected\nthe server is SSH-2.0-dropbear.*\n"
        r"key exchange curve25519.*\nits host key is ssh-.*\nlogin with no password: refused.*\n"
        r"login with a password: accepted\nrunning: echo '\[secret\]'\n"
        r"the command ended with status 0$", log, re.M), log
    assert_no_password(done.stderr)


def test_a_recording_s_program_may_have_and_print_any_board_s_password(tracerec, armhf):
    tracerec("board", "add", "other", "other.invalid", "--password-env", "OTHER")
    done = tracerec("record", "--verbose", "-b", armhf.name, "-e", "sched_process_exec", "-o", "r",
                    "--", "sh", "-c", 'echo "$0"; printf "\\033[2J"', PASSWORD,
                    env={"OTHER": PASSWORD})
    assert PASSWORD in (tracerec.cwd / "r/program.log").read_text()
    assert log_of(done.stderr) and "Zq9" not in done.stderr and "\033" not in done.stderr


def test_a_service_logs_answers_without_keys_or_control_characters(tracerec, armhf, login):
    key = armhf.key.read_text()
    armhf.put(key, "/home/vera/key", 0o644)
    command = ["sh", "-c", r'cat key; printf "%s\033[2J\r\n" "$0"; head -c 99 /dev/zero >&2',
               PASSWORD]
    request = rpc.request(1, "board.shell", board=login[0], accept_host_key=True, command=command,
                          ssh_config="none", password_env="MINE")
    done = tracerec("serve", "--stdio", "--verbose", input=json.dumps(request),
                    env={"MINE": PASSWORD})
    assert "result" in json.loads(done.stdout.splitlines()[-1])
    assert_no_password(done.stderr)
    assert r"| [secret]\x1b[2J\x0d" in done.stderr and "99 bytes of binary data" in done.stderr
    assert not any(line in done.stderr for line in key.splitlines()[1:-1])


def test_a_proxy_command_s_arguments_stay_hidden(tracerec, tmp_path):
    (tmp_path / "ssh_config").write_text("ProxyCommand false -p Zq9\n")
    errors = tracerec("board", "probe", "dut", "--ssh-config", "ssh_config", "--verbose",
                      status=3).stderr
    assert "dut: running on the host: ssh -G" in errors and "through a ProxyCommand" in errors
    assert_no_password(errors)


def test_in_a_lab_each_line_names_its_board(tracerec):
    with socket.socket() as one, socket.socket() as two:
        ports = {}
        for name, holder in ("one", one), ("two", two):
            holder.bind(("127.0.0.1", 0))
            ports[name] = holder.getsockname()[1]
            tracerec("board", "add", name, f"127.0.0.1:{ports[name]}")
        (tracerec.cwd / "plan.json").write_text(json.dumps({
            "boards": list(ports), "retries": 0, "jobs": [{"name": "job", "events": "sched"}]}))
        log = log_of(tracerec("lab", "run", "plan.json", "--verbose", status=3).stderr)
    for name, port in ports.items():
        assert f"{name}: address 127.0.0.1, port {port}: Connection refused" in log
    assert {line.split(":")[0] for line in log[1:]} == set(ports)


def test_labgrid_s_token_and_password_stay_hidden(tracerec, port, login, tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("labgrid")) as pool:
        pool.start()
        pool.add_place("one", ["board=virt"], {"address": "127.0.0.1", "port": port,
                                               "username": "vera", "password": PASSWORD})
        errors = tracerec("board", "shell", "labgrid:board=virt", *login[1:], "--verbose", "--",
                          ":", PASSWORD, env=pool.env).stderr
    assert " reserve " in errors and "--place=+[secret]" in errors
    assert "cancel-reservation [secret]" in errors
    assert_no_password(errors)


def test_a_channel_that_dropbear_closes_too_early_is_opened_again(tracerec, armhf, tmp_path):
    """Its version 2022.83 does so if any of its children ends just then."""
    ours, theirs = socket.socketpair()
    with theirs, open(tmp_path / "log", "w") as log:
        service = tracerec.start("serve", "--stdio", "--verbose", stdin=theirs, stdout=theirs,
                                 stderr=log)
    client = rpc.Client(ours)

    def server():
        return int(client.call("board.shell", board=armhf.name, command=["echo $PPID"])["stdout"])

    def was_repeated():
        assert server() == first
        return "trying again" in (tmp_path / "log").read_text()

    try:
        first = server()
        with armhf.background(f"while kill -CHLD {first}; do sleep 0.2; done"):
            wait_until(was_repeated, "a channel to be closed")
    finally:
        client.close()
        assert service.wait(rpc.PATIENCE) == 0
