"""The examples in the README, the pages under docs/, the manuals and each --help."""

import functools
import re
import subprocess

from support.program import PROGRAM, ROOT

# What may stand before a command on its line: a prompt, a YAML list's dash, or a systemd key.
LEAD = r"^\s*(?:\$ |- |ExecStart=)?"


@functools.lru_cache(maxsize=None)
def help_of(command=""):
    return subprocess.run([PROGRAM, *command.split(), "--help"], capture_output=True, text=True,
                          check=True).stdout


@functools.lru_cache(maxsize=None)
def commands():
    listing = help_of().split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w[\w-]*(?: [\w-]+)?)(?:  |$)", listing, re.M)


def options_of(command):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", help_of(command), re.M))


def pages():
    """Each page's text by its name."""
    found = {str(path.relative_to(ROOT)): path.read_text()
             for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
    for path in sorted((ROOT / "man").glob("*.scd")):
        found[f"man/{path.name}"] = path.read_text().replace("\\\\", "\\")
    for command in ["", *commands()]:
        examples = help_of(command).partition("Examples:\n")[2]
        found[f"{command} --help".strip()] = f"```\n{examples}```\n"
    return found


def blocks(text):
    """(language, content) of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)


def shell_lines(text):
    """The lines of a page's blocks that call tracerec, in order."""
    lines = [re.sub(LEAD, "", line) for _, block in blocks(text)
             for line in re.sub(r"\\\n\s*", "", block).splitlines()]
    return [line for line in lines if re.search(r"(^|[ (])tracerec [a-z-]", line)]
