"""A real labgrid coordinator and exporters on loopback, from Debian's packages."""

import contextlib
import hashlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from support.boards import wait_until
from support.needs import lacking

FETCH = Path(__file__).with_name("fetch-labgrid.sh")


def fetch():
    """The folder of labgrid's programs. Without them a test fails in CI, or else skips."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracerec-tests"
    key = hashlib.sha256(FETCH.read_bytes() + sys.version.encode()).hexdigest()[:12]
    done = subprocess.run([FETCH, cache / f"labgrid-{key}"], capture_output=True, text=True)
    if done.returncode:
        lacking(f"no labgrid: {done.stderr}")
    return cache / f"labgrid-{key}" / "bin"


class Pool(contextlib.ExitStack):
    """`env` is what a client needs. Leaving the context stops the servers."""

    def __init__(self, folder):
        super().__init__()
        self.folder, programs = folder, fetch()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.env = {"PATH": f"{programs}:{os.environ['PATH']}", "no_grpc_proxy": "127.0.0.1",
                    "LG_COORDINATOR": f"127.0.0.1:{self.port}", "LG_HOSTNAME": "bench",
                    "LG_USERNAME": "owner"}
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("LG_")} | self.env

    def _serve(self, *command):
        log = self.enter_context(open(self.folder / f"{command[0]}.log", "a"))
        process = self.enter_context(subprocess.Popen(
            command, env=self._env, cwd=self.folder, stdout=log, stderr=log))
        self.callback(process.kill)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        self._serve("labgrid-coordinator", "-l", self.env["LG_COORDINATOR"])
        wait_until(self._listens, "the coordinator")

    def client(self, *args):
        return subprocess.run(["labgrid-client", *args], env=self._env, check=True, text=True,
                              stdout=subprocess.PIPE, timeout=120).stdout

    def add_place(self, name, tags, service, *exporter_options):
        """A place with one NetworkService, from an exporter of its own."""
        config = self.folder / f"{name}.yaml"
        config.write_text(json.dumps({name: {"NetworkService": service}}, indent=1))
        self._serve("labgrid-exporter", "-c", self.env["LG_COORDINATOR"], "--name", name,
                    "--hostname", "127.0.0.1", *exporter_options, config)
        for command in ["create"], ["add-match", f"{name}/*/*"], ["set-tags", *tags]:
            self.client("-p", name, *command)
        wait_until(lambda: f"{name}/{name}/" in self.client("resources"), "the exporter")

    def held(self):
        """A line for each lock and each reservation."""
        return (self.client("who").splitlines()[1:]
                + [line for line in self.client("reservations").splitlines() if "owner" in line])
