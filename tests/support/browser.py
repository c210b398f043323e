"""The page in real browsers, from a file or from `tracerec view`."""

import contextlib
import http.client
import json
import signal
import socket
import subprocess
import time
from urllib.parse import urlsplit

import pytest

from support.needs import need_node
from support.program import ROOT

SCRIPTS = ROOT / "tests" / "browser"


class Viewer:
    """A running `tracerec view`."""

    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().rstrip("\n")
        assert self.address.startswith("http://127.0.0.1:"), process.stderr.read()
        parts = urlsplit(self.address)
        self.port, self.query = parts.port, parts.query

    def request(self, method, target, body=None, headers=None):
        """The response, with its `body` read."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as link:
            link.request(method, target, body, headers or {})
            response = link.getresponse()
            response.body = response.read()
        return response

    def call(self, method, **params):
        """The result, or the error."""
        subject = {"trace": "main"} if method.startswith("trace.") else {}
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": subject | params}
        reply = json.loads(self.request("POST", f"/rpc?{self.query}", json.dumps(message)).body)
        return reply.get("result") or reply["error"]


@contextlib.contextmanager
def serving(tracerec, *args, **options):
    with tracerec.start("view", *args, **options) as process:
        try:
            yield Viewer(process)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture
def view(tracerec):
    """view(trace, *options) gives a Viewer, which lasts until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *args: stack.enter_context(serving(tracerec, *args, "--no-open"))


def write_page(tracerec, trace, *options):
    tracerec("report", trace, "--format", "html", "-o", "page.html", *options)
    return tracerec.cwd / "page.html"


@pytest.fixture(params=["file", "server"])
def address_of(request, tracerec, view):
    """address_of(trace) gives that of its page, from each source in turn."""
    if request.param == "file":
        return lambda trace: write_page(tracerec, trace).as_uri()
    return lambda trace: view(trace).address


@pytest.fixture(scope="module")
def browser(need):
    """browser(scenario, path or address) runs it in Chromium, and gives what it returns."""
    command = [need_node(), SCRIPTS / "report.cjs", need("chromium")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as driver:
        def check(scenario, page, theme="light", given=None):
            url = page if isinstance(page, str) else page.as_uri()
            print(json.dumps({"scenario": scenario, "url": url, "theme": theme, "given": given}),
                  file=driver.stdin, flush=True)
            reply = json.loads(driver.stdout.readline())
            assert not reply["trouble"], reply["trouble"]
            return reply.get("result")
        yield check


class Firefox:
    """Speaks Marionette, since Playwright drives only a Firefox of its own."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.replies = self.socket.makefile("rb")
        self.receive()
        self.command("NewSession", timeouts={"script": 300_000})

    def receive(self):
        length = b""
        while (byte := self.replies.read(1)) not in b":":
            length += byte
        return json.loads(self.replies.read(int(length)))

    def command(self, name, **params):
        message = json.dumps([0, 1, f"WebDriver:{name}", params]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def read_figures(self, address):
        self.command("Navigate", url=address)
        script = (SCRIPTS / "figures.cjs").read_text().replace("module.exports =", "const read =")
        return self.command("ExecuteScript", script=f"{script}\nreturn read();", args=[])["value"]


@pytest.fixture
def firefox(need, tmp_path):
    profile = tmp_path / "firefox"
    profile.mkdir()
    (profile / "user.js").write_text("".join(
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in {
            "marionette.port": 0, "network.dns.disabled": True,
            "network.connectivity-service.enabled": False, "network.proxy.type": 0}.items()))
    command = [need("firefox-esr"), "--headless", "--marionette", "--no-remote",
               "--profile", profile]
    with subprocess.Popen(command, env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox has ended"
                time.sleep(0.1)
            driver = Firefox(int(port.read_text()))
            with driver.socket, driver.replies:
                yield driver
        finally:
            process.terminate()
