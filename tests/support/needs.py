"""What a test needs from this machine. Without it the test skips, but fails in CI."""

import os
import shutil
import subprocess

import pytest

from support.program import ROOT


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(name):
    """The path of a program that scripts/setup installs."""
    return (shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
            or lacking(f"{name} is not installed; run 'scripts/setup test'"))


def need_node():
    """The path of Node.js, for a script that uses the packages of package.json."""
    if not (ROOT / "node_modules").is_dir():
        lacking("the npm packages are not installed; run 'scripts/setup test'")
    return need_program("node")


def need_user_namespace():
    done = subprocess.run(["unshare", "-Urm", "true"], capture_output=True, text=True)
    if done.returncode:
        lacking(f"{done.stderr.strip()}; allow user namespaces, and run outside a chroot")
