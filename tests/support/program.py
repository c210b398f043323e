"""Running the built program as a user would, and checking its JSON against schemas/."""

import functools
import json
import os
import subprocess
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRACEREC_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "tracerec"
SHARED = ROOT.parent / "shared"

# The cache is the user's own, for the sake of its board images, so no index is kept in it.
os.environ["TRACEREC_INDEX_CACHE_SIZE"] = "0"


def validate(document, name):
    """Check document against schemas/NAME.schema.json, and return it."""
    path = ROOT / "schemas" / f"{name}.schema.json"
    schema = json.loads(path.read_text())
    resolver = jsonschema.RefResolver(path.as_uri(), schema)
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(document)
    return document


@functools.lru_cache(maxsize=None)
def variant(name):
    """The build folder of "asan" (which has the fuzz targets) or "tsan", built on first use."""
    subprocess.run([ROOT / "scripts" / "build-variant", name], check=True)
    return ROOT / "build" / name


class Tracerec:
    """The program, with a working folder and a configuration folder of its own."""

    def __init__(self, folder, program=PROGRAM):
        self.program = program
        self.cwd = Path(folder)
        self.config = self.cwd / "config" / "tracerec"
        self.env = {
            "XDG_CACHE_HOME": str(Path.home() / ".cache"), **os.environ,
            "HOME": str(self.cwd), "XDG_CONFIG_HOME": str(self.config.parent)}
        self.env.pop("SSH_AUTH_SOCK", None)

    def start(self, *args, env=None, **options):
        """A subprocess.Popen in text mode, with both outputs piped unless told otherwise."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        text = {"errors": "backslashreplace"} if options.get("text", True) else {}
        return subprocess.Popen(
            [self.program, *map(str, args)], env={**self.env, **(env or {})},
            **{"cwd": self.cwd, "start_new_session": True, **pipes, **text, **options})

    def __call__(self, *args, status=0, input=None, timeout=600, **options):
        """Run to the end and require the exit status; None accepts any."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*args, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit {process.returncode}\n{err}\n{out}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, **options):
        """Run with --json, and check the output against the schema that it names."""
        args = list(args)
        args.insert(args.index("--") if "--" in args else len(args), "--json")
        document = json.loads(self(*args, **options).stdout)
        return validate(document, document["schema"].removeprefix("tracerec.").split("/")[0])
