"""Logins, host keys, jump hosts and streams, against Dropbear and OpenSSH on the arm64 board."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import tempfile
import termios

import pytest

from support.boards import wait_until
from support.terminal import Terminal

PASSWORD = "s3 cr'et$"
FOLDER = "/run/test-ssh"
SSHD_OPTIONS = ("-f /dev/null -o PidFile=none -o PerSourcePenalties=no -o RekeyLimit=700K "
                "-o PermitEmptyPasswords=yes -o KbdInteractiveAuthentication=no")


def keygen(path, *options, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-N", passphrase, "-f", path,
                    *(options or ("-t", "ed25519"))], check=True)
    return path


def public(key):
    return " ".join(key.with_suffix(".pub").read_text().split()[:2])


class Server:
    """An SSH server of our own on a spare port of the guest."""

    def __init__(self, board, kind, guest_port):
        self.board, self.kind, self.guest_port = board, kind, guest_port
        self.port = board.ports[guest_port]
        self.known_as = f"[127.0.0.1]:{self.port}"

    def at(self, user):
        return f"{user}@127.0.0.1:{self.port}"

    @contextlib.contextmanager
    def running(self, *host_keys, sshd_options=""):
        if self.kind == "dropbear":
            command = "dropbear -F -B -P /dev/null" + "".join(
                f" -r {FOLDER}/{key}.dropbear" for key in host_keys)
        else:
            command = f"/usr/sbin/sshd -D {sshd_options} {SSHD_OPTIONS}" + "".join(
                f" -h {FOLDER}/{key}" for key in host_keys)
        with self.board.background(f"exec {command} -p {self.guest_port}"):
            self.board.wait_for_listener(self.guest_port)
            yield self


@pytest.fixture(scope="module")
def keys(arm64, tmp_path_factory):
    """Host keys first, second and rsa; accounts pat (password, keys plain and locked) and open."""
    folder = tmp_path_factory.mktemp("keys")
    arm64.sh(f"mkdir -p {FOLDER}")
    for name, *options in (["first"], ["second"], ["rsa", "-t", "rsa", "-b", "2048"]):
        path = arm64.put(keygen(folder / name, *options), f"{FOLDER}/{name}", 0o600)
        arm64.sh(f"dropbearconvert openssh dropbear {path} {path}.dropbear")
    arm64.add_user("pat", PASSWORD)
    arm64.add_user("open", "")
    allowed = [keygen(folder / "plain"), keygen(folder / "locked", passphrase="sesame")]
    arm64.sh("cat >/home/pat/.ssh/authorized_keys",
             input="".join(public(key) + "\n" for key in allowed))
    yield folder
    arm64.sh(f"rm -rf {FOLDER}")


@pytest.fixture(scope="module", params=["dropbear", "openssh"])
def server(request, arm64, keys):
    with Server(arm64, request.param, 2201).running("first", "rsa") as running:
        yield running


@pytest.fixture(autouse=True)
def ssh_dir(tracerec, tmp_path):
    tracerec.env.setdefault("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    tracerec.env["HOME"] = str(tmp_path)
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh"


@pytest.fixture
def shell(tracerec):
    """Runs "id -un" or another command, trusting a new host."""
    def run(board, *options, command="id -un", **more):
        return tracerec("board", "shell", board, "--accept-host-key", *options, "--", command,
                        **more)
    return run


@pytest.fixture
def agent_socket():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield f"{folder}/agent"


def test_empty_password_and_the_command_s_streams(shell, server):
    """More than any window holds, each way and on stderr, so all three must flow at once."""
    data = os.urandom(1400_000)
    done = shell(server.at("open"), "--quiet", input=data, text=False, status=7,
                 command="f=$(mktemp); tee $f; cat $f >&2; rm $f; exit 7")
    assert done.stdout == data and done.stderr == data


def test_death_by_signal_is_told_from_an_exit(tracerec, server):
    result = tracerec.json("board", "shell", server.at("open"), "--accept-host-key", "--",
                           "kill -KILL $$", status=137)
    assert result["signal"] == "KILL"


def test_key_and_default_key(shell, server, keys, ssh_dir):
    assert shell(server.at("pat"), "--key", keys / "plain").stdout == "pat\n"
    assert "not a private key" in shell(server.at("pat"), "--key", keys / "plain.pub",
                                        status=2).stderr
    (ssh_dir / "id_ed25519").write_text((keys / "plain").read_text().replace("\n", "\r\n"))
    assert shell(server.at("pat")).stdout == "pat\n"


def test_agent(shell, server, keys, agent_socket):
    env = {"SSH_AUTH_SOCK": agent_socket}
    with subprocess.Popen(["ssh-agent", "-D", "-a", agent_socket],
                          stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(lambda: os.path.exists(agent_socket), "the agent")
            subprocess.run(["ssh-add", "-q", keys / "second", keys / "plain"], check=True,
                           env={**os.environ, **env})
            assert shell(server.at("pat"), env=env).stdout == "pat\n"
        finally:
            agent.kill()


def test_a_hung_agent_can_be_cancelled(tracerec, server, agent_socket):
    with socket.create_server(agent_socket, family=socket.AF_UNIX) as agent:
        agent.settimeout(120)
        process = tracerec.start("board", "shell", server.at("pat"), "--accept-host-key",
                                 "--connect-timeout", "1h", env={"SSH_AUTH_SOCK": agent_socket})
        with agent.accept()[0]:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=60)
    assert process.returncode == 130


def test_password_from_the_environment(tracerec, shell, server):
    assert shell(server.at("pat"), env={"TRACEREC_PASSWORD": PASSWORD}).stdout == "pat\n"
    tracerec("board", "add", "mine", server.at("pat"), "--password-env", "MINE")
    errors = shell("mine", env={"MINE": "hunter2"}, status=3).stderr
    assert "refuses the login; tried no password, a password" in errors and "hunter2" not in errors


def test_nothing_prompts_without_a_terminal(shell, server, keys):
    errors = shell(server.at("pat"), "--key", keys / "locked", status=3).stderr
    assert "needs its passphrase" in errors and "TRACEREC_PASSWORD" in errors


def test_prompts_and_an_interactive_shell(tracerec, server):
    with Terminal(tracerec, "board", "shell", server.at("pat")) as terminal:
        settings = termios.tcgetattr(terminal.peer)
        for question, answer in (("Trust it?", "yes"), ("Password for pat@", "wrong"),
                                 ("Password for pat@", PASSWORD)):
            terminal.expect(question)
            terminal.type(answer + "\n")
        terminal.expect("$ ")
        terminal.resize(31, 97)
        terminal.type("until stty size | grep '31 97'; do sleep 0.1; done; exit 5\n")
        assert terminal.status() == 5
        assert PASSWORD not in terminal.seen
        assert termios.tcgetattr(terminal.peer) == settings


def test_passphrase_prompt(tracerec, server, keys):
    with Terminal(tracerec, "board", "shell", server.at("pat"), "--accept-host-key", "--key",
                  keys / "locked", "--", "exit 6") as terminal:
        for answer in ("wrong", "sesame"):
            terminal.expect("Passphrase for")
            terminal.type(answer + "\n")
        assert terminal.status() == 6


def test_an_unknown_key_needs_consent_whatever_ssh_config_says(tracerec, server, keys, ssh_dir):
    (ssh_dir / "config").write_text("StrictHostKeyChecking no\n")
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", keys / "first"], text=True).split()
    errors = tracerec("board", "shell", server.at("open"), "--", "true", status=3).stderr
    assert fingerprint[1] in errors and "--accept-host-key" in errors
    with Terminal(tracerec, "board", "shell", server.at("open")) as terminal:
        terminal.expect("Trust it?")
        terminal.type("\n")
        assert terminal.status() == 3
    assert not (tracerec.config / "known_hosts").exists()


def test_the_user_s_known_hosts_count(tracerec, server, keys, ssh_dir):
    """Hashed, and of a type that is not our first choice."""
    path = ssh_dir / "known_hosts"
    path.write_text(f"{server.known_as} {public(keys / 'rsa')}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", path], check=True, capture_output=True)
    tracerec("board", "shell", server.at("open"), "--", "true")
    with path.open("a") as file:
        file.write(f"@revoked * {public(keys / 'rsa')}\n")
    assert "revoked" in tracerec("board", "shell", server.at("open"), status=3).stderr


@pytest.mark.parametrize("known_to", ["us", "ssh"])
def test_a_changed_key_is_refused_until_its_remedy_is_run(tracerec, shell, server, keys, ssh_dir,
                                                          known_to):
    tracerec("board", "add", "dut", server.at("open"))
    path = (tracerec.config if known_to == "us" else ssh_dir) / "known_hosts"
    other = f"elsewhere {public(keys / 'second')}\n"
    old = f"{other}{server.known_as} {public(keys / 'second')}\n"
    path.write_text(old)
    (ssh_dir / "config").write_text("StrictHostKeyChecking no\n")

    errors = shell("dut", status=3).stderr
    assert "has changed" in errors and f"{path}:2" in errors
    remedy = shlex.split(errors.partition("run: tracerec ")[2])
    assert tracerec.json(*remedy)["keys"] == 1
    tracerec("board", "shell", "dut", "--", "true")
    new = f"{other}{server.known_as} {public(keys / 'first')}\n"
    assert path.read_text() == (new if known_to == "us" else old)


def test_forgetting_and_ignoring_trust_nothing(tracerec, server, keys, ssh_dir):
    (ssh_dir / "known_hosts").write_text(f"{server.known_as} {public(keys / 'second')}\n")
    done = tracerec("board", "shell", server.at("open"), "--ignore-host-key", "--", "true")
    assert "is not checked" in done.stderr
    tracerec("board", "forget", server.at("open"))
    assert "is not known" in tracerec("board", "shell", server.at("open"), status=3).stderr


def test_a_jump_host_follows_the_same_rules(tracerec, shell, server, arm64):
    """The board is the guest's own port 22, seen from the jump host."""
    board, way = "root@127.0.0.1:22", ("--jump", server.at("pat"), "--key", arm64.key)
    errors = tracerec("board", "shell", board, *way, status=3).stderr
    assert f"jump host: the host key of {server.at('pat')} is not known" in errors

    errors = shell(board, *way, env={"TRACEREC_PASSWORD": PASSWORD}, status=3).stderr
    assert "jump host:" in errors and "TRACEREC_JUMP_PASSWORD" in errors

    env = {"TRACEREC_JUMP_PASSWORD": PASSWORD}
    errors = tracerec("board", "shell", board, *way, env=env, status=3).stderr
    assert f"tracerec: the host key of {board} is not known" in errors

    data = os.urandom(300_000)
    assert shell(board, *way, command="cat", input=data, text=False, env=env).stdout == data


def test_a_board_that_the_jump_host_cannot_reach(shell, server):
    errors = shell("root@127.0.0.1:2204", "--jump", server.at("open"), status=3).stderr
    assert "cannot reach root@127.0.0.1:2204 through its jump host" in errors
    assert "Connection refused" in errors


def test_ssh_config_with_a_chain_of_jumps(shell, server, keys, ssh_dir):
    (ssh_dir / f"lab-{os.getuid()}").write_text((keys / "plain").read_text())
    (ssh_dir / "config").write_text(f"""
        Match originalhost dut
            Port {server.guest_port}
            User pat
            IdentityFile ${{HOME}}/.ssh/lab-%i
            HostKeyAlias the-dut
            ProxyJump gate,open@inner:{server.guest_port}
        Host gate
            Port {server.port}
            User open
        Host *
            HostName 127.0.0.1
        """)
    done = shell("dut")
    assert done.stdout == "pat\n" and "now trusting the-dut" in done.stderr


def test_a_cut_link_is_not_an_exit_status(tracerec, server):
    process = tracerec.start("board", "shell", server.at("open"), "--accept-host-key", "--",
                             "echo $PPID; cat", stdin=subprocess.PIPE)
    server.board.sh(f"kill -KILL {int(process.stdout.readline())}")
    assert process.wait(120) == 4
    assert "is lost" in process.communicate()[1]


def test_proxy_command(shell, arm64, ssh_dir):
    (ssh_dir / "config").write_text(
        f"ProxyCommand ssh -F {arm64.ssh_config} -W %h:%p {arm64.name}\n")
    assert shell("root@127.0.0.1:23", "--key", arm64.key).stdout == "root\n"


def test_a_frozen_board_does_not_outlast_a_cancel(tracerec, arm64):
    with open("/dev/zero") as endless:
        process = tracerec.start("board", "shell", arm64.name, "--", "echo up; cat >/dev/null",
                                 stdin=endless)
    assert process.stdout.readline() == "up\n"
    arm64.monitor("stop")
    try:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    finally:
        arm64.monitor("cont")
    assert process.returncode == 130


def test_ssh_rsa_is_named_and_needs_an_opt_in(tracerec, shell, arm64, keys):
    options = "-o HostKeyAlgorithms=ssh-rsa"
    with Server(arm64, "openssh", 2202).running("rsa", sshd_options=options) as old:
        errors = shell(old.at("open"), status=3).stderr
        assert "server [ssh-rsa]" in errors and "--allow-ssh-rsa" in errors
        tracerec("board", "add", "old", old.at("open"), "--allow-ssh-rsa")
        assert shell("old").stdout == "open\n"


def test_an_rsa_key_on_a_server_that_knows_only_sha1(shell, arm64, keys, ssh_dir):
    arm64.add_user("rosa")
    arm64.sh("cat >/home/rosa/.ssh/authorized_keys", input=public(keys / "rsa") + "\n")
    options = "-o PubkeyAcceptedAlgorithms=ssh-rsa"
    with Server(arm64, "openssh", 2202).running("first", sshd_options=options) as old:
        login = old.at("rosa"), "--key", keys / "rsa"
        errors = shell(*login, status=3).stderr
        assert "--allow-ssh-rsa" in errors and "check the account name" not in errors
        assert "ssh-rsa" not in shell(old.at("rosa"), "--key", keys / "plain", status=3).stderr
        assert shell(*login, "--allow-ssh-rsa").stdout == "rosa\n"
        for keyword in "PubkeyAcceptedAlgorithms", "PubkeyAcceptedKeyTypes":
            (ssh_dir / "config").write_text(f"{keyword} +ssh-rsa\n")
            assert shell(*login).stdout == "rosa\n"


def test_the_log_tells_of_each_login_method_but_not_of_a_passphrase(tracerec, server, keys):
    with Terminal(tracerec, "board", "shell", server.at("pat"), "--accept-host-key", "--verbose",
                  "--key", keys / "locked", "--", ": sesame") as terminal:
        terminal.expect("login with no password: refused")
        terminal.expect("Passphrase for")
        terminal.type("sesame\n")
        terminal.expect("login with the key: accepted")
        terminal.expect(": [secret]")
        assert terminal.status() == 0 and "sesame" not in terminal.seen


def test_a_channel_that_closes_without_an_exit_status_is_no_success(shell, arm64, keys):
    options = "-o 'ChannelTimeout=session:*=1s'"
    with Server(arm64, "openssh", 2202).running("first", sshd_options=options) as impatient:
        done = shell(impatient.at("open"), command="sleep 5; exit 0", status=None)
    assert done.returncode != 0 and "without an exit status" in done.stderr
    # The command outlives its channel, and must not end during another test.
    wait_until(lambda: not any(line.endswith(" sleep") for line in arm64.state()), "sleep to end")


def test_keyboard_interactive_after_a_key_and_no_forwarding(shell, arm64, keys):
    options = ("-o UsePAM=yes -o KbdInteractiveAuthentication=yes -o AllowTcpForwarding=no "
               "-o AuthenticationMethods=publickey,keyboard-interactive")
    env = {"TRACEREC_PASSWORD": PASSWORD, "TRACEREC_JUMP_PASSWORD": PASSWORD}
    with Server(arm64, "openssh", 2202).running("first", sshd_options=options) as strict:
        assert shell(strict.at("pat"), "--key", keys / "plain", env=env).stdout == "pat\n"
        errors = shell("root@127.0.0.1:22", "--jump", strict.at("pat"), "--key", keys / "plain",
                       env=env, status=3).stderr
    assert "allows TCP forwarding" in errors
