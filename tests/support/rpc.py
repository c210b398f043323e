"""A client for tracerec serve and tracerec mcp that checks each message against the schemas."""

import contextlib
import functools
import itertools
import json
import socket
import subprocess
import tempfile
from pathlib import Path

import jsonschema
import pytest

from support.dat import SLEEPING, Dat
from support.needs import need_node
from support.program import PROGRAM, ROOT, Tracerec, validate, variant

PATIENCE = 240
# ThreadSanitizer cannot see the locks inside GLib, whose slice allocator relies on them.
SANITIZER_ENV = {"G_SLICE": "always-malloc",
                 "TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1"}
META = "io.modelcontextprotocol/"


@functools.lru_cache(maxsize=None)
def openrpc():
    return json.loads((ROOT / "schemas" / "openrpc.json").read_text())


def check(value, schema):
    resolver = jsonschema.RefResolver("", openrpc())
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(value)


def check_call(method, params, result):
    """Check a request, and its result unless that is None, against schemas/openrpc.json."""
    [entry] = [entry for entry in openrpc()["methods"] if entry["name"] == method]
    check(params, {
        "properties": {param["name"]: param["schema"] for param in entry["params"]},
        "required": [param["name"] for param in entry["params"] if param["required"]],
        "additionalProperties": False})
    if result is not None:
        check(result, entry["result"]["schema"])


def check_notification(method, params):
    check(params, openrpc()["x-notifications"][method])


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


class Client:
    """Talks over a socket, one message a line."""

    def __init__(self, connection):
        self.socket = connection
        self.socket.settimeout(PATIENCE)
        self.reader = connection.makefile("rb")
        self.ids = itertools.count(1)
        self.sent, self.replies, self.news = {}, {}, []

    def close(self):
        self.reader.close()
        self.socket.close()

    def write(self, message):
        raw = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        self.socket.sendall(raw)

    def read(self):
        """The next message; None at the end of the stream."""
        line = self.reader.readline()
        return json.loads(line, parse_constant=pytest.fail) if line else None

    def exchange(self, message):
        self.write(message)
        return self.read()

    def send(self, method, **params):
        id = next(self.ids)
        self.sent[id] = method, params
        self.write(request(id, method, **params))
        return id

    def notify(self, method, **params):
        self.write({"jsonrpc": "2.0", "method": method, "params": params})

    def take(self):
        message = self.read()
        assert message, "the service closed the connection"
        if "method" in message:
            self.on_news(message)
        else:
            self.replies[message["id"]] = message

    def on_news(self, message):
        check_notification(message["method"], message["params"])
        self.news.append(message)

    def await_news(self, method, **fields):
        """The parameters of the first notification that has these fields."""
        while True:
            for message in self.news:
                if message["method"] == method and fields.items() <= message["params"].items():
                    return message["params"]
            self.take()

    def reply(self, id):
        while id not in self.replies:
            self.take()
        return self.replies.pop(id)

    def result(self, id):
        reply = self.reply(id)
        assert "result" in reply, reply
        check_call(*self.sent.pop(id), reply["result"])
        return reply["result"]

    def error(self, id):
        """The data of the error, with its number added."""
        error = self.reply(id)["error"]
        return {**validate(error["data"], "failure"), "number": error["code"]}

    def call(self, method, **params):
        return self.result(self.send(method, **params))

    def refusal(self, method, **params):
        return self.error(self.send(method, **params))


class Agent(Client):
    """An MCP client of protocol 2026-07-28, which keeps no session."""

    def __init__(self, connection):
        super().__init__(connection)
        self.capabilities = {}

    def on_news(self, message):
        self.news.append(message)

    def ask(self, method, **params):
        meta = {META + "protocolVersion": "2026-07-28",
                META + "clientCapabilities": self.capabilities, **params.pop("_meta", {})}
        return self.send(method, _meta=meta, **params)

    @functools.cached_property
    def tools(self):
        listed = self.reply(self.ask("tools/list"))["result"]["tools"]
        return {tool["name"]: tool for tool in listed}

    def attempt(self, name, arguments, **more):
        id = self.ask("tools/call", name=name, arguments=arguments, **more)
        result = self.reply(id)["result"]
        if "structuredContent" in result:
            jsonschema.validate(arguments, self.tools[name]["inputSchema"])
            jsonschema.validate(result["structuredContent"], self.tools[name]["outputSchema"])
            validate(result["structuredContent"], self.tools[name]["outputSchema"]["title"])
            assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result

    def use(self, name, **arguments):
        result = self.attempt(name, arguments)
        assert not result["isError"], result
        return result["structuredContent"]

    def failure(self, name, **arguments):
        result = self.attempt(name, arguments)
        assert result["isError"], result
        return result["content"][0]["text"]


class Services:
    """Starts services, and in the end requires that each exits well, which sanitizers prevent."""

    def __init__(self, folder, build, stack):
        program = PROGRAM if build == "plain" else variant(build) / "tracerec"
        self.tracerec, self.stack = Tracerec(folder, program), stack
        self.tracerec.env.update({} if build == "plain" else SANITIZER_ENV)
        # A socket's path must be short.
        self.path = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))) / "socket"
        self.process = None

    def _start(self, *args, **options):
        self.process = process = self.tracerec.start(*args, **options)

        @self.stack.callback
        def finish():
            with process:
                if process.poll() is None:
                    process.terminate()
                try:
                    out, err = process.communicate(timeout=PATIENCE)
                finally:
                    process.kill()
            assert (process.returncode, out or "") == (0, ""), err

    def _adopt(self, client):
        self.stack.callback(client.close)
        return client

    def listen(self, *options):
        self._start("serve", "--socket", self.path, *options)
        assert "listening on" in self.process.stderr.readline()
        return self.connect()

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.path))
        return self._adopt(Client(connection))

    def _on_stdio(self, kind, *args):
        ours, theirs = socket.socketpair()
        with theirs:
            self._start(*args, stdin=theirs, stdout=theirs)
        return self._adopt(kind(ours))

    def stdio(self, *options):
        return self._on_stdio(Client, "serve", "--stdio", *options)

    def mcp(self, *options):
        return self._on_stdio(Agent, "mcp", *options)


@pytest.fixture(params=["plain", "asan", "tsan"])
def services(request, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Services(tmp_path, request.param, stack)


def under(*builds):
    """Runs a test, too costly for all three builds of `services`, with only these."""
    return pytest.mark.parametrize("services", builds, indirect=True)


@pytest.fixture
def silent_board():
    """The address of a board that takes a connection and never says a word, and its socket."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        yield f"root@127.0.0.1:{server.getsockname()[1]}", server


def node(script, *args, **options):
    """Start one of tests/clients."""
    return subprocess.Popen([need_node(), ROOT / "tests" / "clients" / script, *map(str, args)],
                            text=True, stdout=subprocess.PIPE, **options)


def write_trace(path, switches=300, period_ns=10_000):
    """Two threads that wake each other and take turns on one CPU."""
    trace = Dat(cpus=1)
    for turn in range(switches):
        running, woken = (7, 8) if turn % 2 else (8, 7)
        trace.at(10**9 + turn * period_ns, cpu=0).wakeup(woken)
        trace.at(10**9 + turn * period_ns + 2000, cpu=0).switch(running, woken, state=SLEEPING)
    path.parent.mkdir(parents=True, exist_ok=True)
    return str(trace.write(path))
