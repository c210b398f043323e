"""The inventory, addresses, and links that need no board."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

from support.boards import wait_until
from support.program import validate
from support.terminal import Terminal


@pytest.fixture(autouse=True)
def home(tracerec, tmp_path):
    tracerec.env["HOME"] = str(tmp_path)


@pytest.fixture
def listener():
    """A loopback port that takes connections and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server


def address(server):
    return f"root@127.0.0.1:{server.getsockname()[1]}"


def names(tracerec, *args):
    return [board["name"] for board in tracerec.json("board", "list", *args)["boards"]]


def write_inventory(tracerec, data):
    tracerec.config.mkdir(parents=True, exist_ok=True)
    path = tracerec.config / "boards.json"
    path.write_bytes(data)
    return path


def test_add_list_replace_and_remove(tracerec):
    added = tracerec.json("board", "add", "one", "root@10.0.0.2:2222", "--tags", "arm,nightly",
                          "--key", "id", "--jump", "me@build", "--sudo", "never")
    assert added["board"]["key"] == str(tracerec.cwd / "id")
    tracerec("board", "add", "two", "[fe80::1%eth0]:22", "--tags", "ARM")
    validate(json.loads((tracerec.config / "boards.json").read_text()), "inventory")
    assert names(tracerec) == ["one", "two", "qemu-arm64", "qemu-armhf", "qemu-rt"]
    assert names(tracerec, "--tags", "arm") == ["one", "two"]
    assert names(tracerec, "--tags", "arm,nightly") == ["one"]
    assert "root@10.0.0.2:2222 via me@build" in tracerec("board", "list").stdout

    assert "--replace" in tracerec("board", "add", "One", "other", status=2).stderr
    tracerec("board", "add", "one", "other", "--replace")
    assert names(tracerec, "--tags", "nightly") == []
    assert "did you mean two" in tracerec("board", "remove", "twp", status=2).stderr
    assert tracerec.json("board", "remove", "two")["change"] == "removed"
    assert names(tracerec) == ["one", "qemu-arm64", "qemu-armhf", "qemu-rt"]


def test_boards_added_at_once_are_all_kept(tracerec):
    adding = [tracerec.start("board", "add", f"b{i}", "host") for i in range(8)]
    assert [process.communicate() and process.returncode for process in adding] == [0] * 8
    assert len(names(tracerec)) == 11


@pytest.mark.parametrize("name, where, cause", [
    ("local", "host", "built-in"),
    ("a b", "host", "cannot be a board's name"),
    ("a", "host:99999", "not a port"),
    ("a", "root@$(touch x)", "not a valid host name"),
    ("a", "root@-oProxyCommand", "not a valid host name"),
    ("a", "root:hunter2@host", "cannot hold a password"),
])
def test_a_bad_entry_is_refused(tracerec, name, where, cause):
    errors = tracerec("board", "add", name, where, status=2).stderr
    assert cause in errors and "hunter2" not in errors
    assert not (tracerec.config / "boards.json").exists()


def test_a_password_in_place_of_its_variable_is_neither_stored_nor_shown(tracerec):
    errors = tracerec("board", "add", "a", "host", "--password-env", "hunter2!", status=2).stderr
    assert "not the name of an environment variable" in errors and "hunter2" not in errors
    assert not (tracerec.config / "boards.json").exists()


def test_a_password_after_the_account_name_is_neither_stored_nor_shown(tracerec, listener):
    for command in ["add", "a"], ["probe", "--connect-timeout", "0.2s"]:
        errors = tracerec("board", *command, address(listener), "--user", "root:hunter2",
                          status=2).stderr
        assert "cannot hold a password" in errors and "hunter2" not in errors


def test_the_inventory_keeps_its_permissions(tracerec):
    path = write_inventory(tracerec, b'{"boards": []}')
    for mode in 0o600, 0o664:
        path.chmod(mode)
        tracerec("board", "add", "a", "host", "--replace")
        assert path.stat().st_mode & 0o777 == mode


def test_a_file_edited_by_hand_is_read_and_its_comments_are_not_lost(tracerec):
    text = ('\ufeff{\r\n// rack 3\r\n"Boards": [{"Name": "here", "Address": "local",\r\n'
            '"tags": "a, b", "key": "keys/id", "sudo": "Never",},]}\r\n').encode()
    path = write_inventory(tracerec, text)
    assert tracerec.json("board", "list")["boards"][0]["key"] == str(path.parent / "keys/id")
    assert tracerec("board", "shell", "HERE", "--", "echo", "hi").stdout == "hi\n"

    assert "boards.json.bak" in tracerec("board", "add", "new", "host").stderr
    assert path.with_suffix(".json.bak").read_bytes() == text
    assert json.loads(path.read_text())["boards"][0]["key"] == "keys/id"


@pytest.mark.parametrize("entry, cause", [
    ('{"name": "b", "adress": "h"}', "unknown key 'adress'; did you mean address"),
    ('{"name": "b", "address": "h", "password": "x"}', "unknown key 'password'"),
    ('{"name": "A", "address": "h"}', "the board A is listed twice"),
    ('{"name": "b", "address": "h", "jump": "x y"}', "jump: 'x y' is not a valid host name"),
])
def test_a_broken_file_is_named_by_line_and_left_alone(tracerec, entry, cause):
    text = f'{{"boards": [\n{{"name": "a", "address": "h"}},\n{entry}]}}'.encode()
    path = write_inventory(tracerec, text)
    assert f"{path}:3: {cause}" in tracerec("board", "add", "c", "h", status=2).stderr
    assert path.read_bytes() == text
    tracerec("board", "shell", "local", "--", "true")


def test_words_stay_words_and_one_word_is_shell_text(tracerec):
    words = ["a b", "$(echo x)", "it's", "-n", "", "\n*"]
    done = tracerec("board", "shell", "local", "--", "printf", "<%s>", *words)
    assert done.stdout == "".join(f"<{word}>" for word in words)
    assert tracerec("board", "shell", "local", "--", "echo a | tr a b").stdout == "b\n"
    assert tracerec("board", "shell", "local", input="exit 9", status=9).stderr == ""
    assert "fewer than 8000" in tracerec("board", "shell", "local", "--", "x" * 8000,
                                         status=2).stderr


def test_a_result_in_json(tracerec):
    result = tracerec.json("board", "shell", "local", "--",
                           r"printf 'a\0\377'; echo e >&2; kill -TERM $$", status=143)
    assert (result["stdout"], result["stderr"], result["signal"]) == (r"a\x00\xff", "e\n", "TERM")


def test_children_inherit_no_password(tracerec):
    secrets = {"TRACEREC_PASSWORD": "hunter2", "TRACEREC_JUMP_PASSWORD": "hunter2", "KEPT": "yes"}
    assert tracerec("board", "shell", "local", "--",
                    'echo "$TRACEREC_PASSWORD$TRACEREC_JUMP_PASSWORD$KEPT"',
                    env=secrets).stdout == "yes\n"


def test_children_inherit_no_variable_that_password_env_names(tracerec):
    tracerec("board", "add", "other", "192.0.2.7", "--password-env", "OTHERS")
    secrets = {"OTHERS": "hunter2", "GIVEN": "hunter2", "KEPT": "yes"}
    assert tracerec("board", "shell", "local", "--password-env", "GIVEN", "--",
                    'echo "$OTHERS$GIVEN$KEPT"', env=secrets).stdout == "yes\n"


def test_a_proxy_command_inherits_no_password(tracerec, tmp_path):
    config = tmp_path / "ssh_config"
    config.write_text('Host far\n ProxyCommand echo "<$MINE$KEPT>" >&2\n')
    tracerec("board", "add", "mine", "far", "--password-env", "MINE", "--ssh-config", config)
    errors = tracerec("board", "shell", "mine", "--", "true", status=3,
                      env={"MINE": "hunter2", "KEPT": "yes"}).stderr
    assert "its ProxyCommand said: <yes>" in errors


def test_a_local_shell_is_interactive(tracerec):
    with Terminal(tracerec, "board", "shell", "local", env={"SHELL": "/bin/sh"}) as terminal:
        terminal.type("test -t 0 && exit 12\n")
        assert terminal.status() == 12


def test_a_closed_port_is_unreachable(tracerec):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        errors = tracerec("board", "shell", address(bound), "--", "true", status=3).stderr
    assert "Connection refused" in errors


def test_a_silent_server_times_out(tracerec, listener):
    done = tracerec("board", "shell", address(listener), "--connect-timeout", "0.2s", status=3)
    assert "did not answer within 200 ms" in done.stderr


@pytest.mark.parametrize("command", ["board shell", "record --events sched --board"])
def test_one_ctrl_c_cancels_connecting(tracerec, listener, command):
    process = tracerec.start(*command.split(), address(listener), "--connect-timeout", "1h")
    with listener.accept()[0]:
        process.send_signal(signal.SIGINT)
        assert "cancelled" in process.communicate(timeout=60)[1]
    assert process.returncode == 130


def test_a_server_that_is_not_ssh(tracerec, listener):
    process = tracerec.start("board", "shell", address(listener))
    with listener.accept()[0] as peer:
        peer.sendall(b"\x1b[2Jlogin: \r\n")
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 3 and "cannot start SSH" in errors and "\x1b" not in errors


@pytest.mark.parametrize("config, status, cause", [
    ("ProxyCommand echo no way to %h:%p >&2", 3, "its ProxyCommand said: no way to 127.0.0.1:{}"),
    ("ProxyJump other", 2, "jump"),
    ("Prot 22", 2, "line 3: Bad configuration option: prot"),
])
def test_faults_of_ssh_config_are_explained(tracerec, tmp_path, need, listener, config, status,
                                            cause):
    need("ssh")
    port = listener.getsockname()[1]
    os.mkdir(tmp_path / ".ssh")
    (tmp_path / ".ssh/config").write_text(f"HostName 127.0.0.1\nPort {port}\n{config}\n")
    assert cause.format(port) in tracerec("board", "shell", "alias", status=status).stderr


def test_a_hung_proxy_command_is_ended(tracerec, tmp_path, need, listener):
    need("ssh")
    config = tmp_path / "config-of-ssh"
    config.write_text("ProxyCommand echo $$ >pid; exec sleep 600\n")
    tracerec("board", "shell", address(listener), "--ssh-config", config, "--connect-timeout", "1s",
             status=3)
    command = Path("/proc", (tmp_path / "pid").read_text().strip(), "exe")
    wait_until(lambda: not command.exists(), "the proxy command to end")


def test_only_an_unknown_board_host_brings_up_near_names(tracerec):
    """A name with an empty label is refused without asking a name server."""
    tracerec("board", "add", "bench.one", "root@127.0.0.1")
    misspelt = tracerec("board", "probe", "bench..one", status=3).stderr
    assert "cannot find the host" in misspelt and "bench.one" in misspelt
    jump = tracerec("board", "probe", "bench..one", "--jump", "no..where", status=3).stderr
    assert "cannot find the host no..where" in jump and "bench.one" not in jump
