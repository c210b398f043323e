"""Building the test boards with the program's own build.sh, into the program's own cache."""

import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from support.program import ROOT

HERE = Path(__file__).resolve().parent
QEMU = ROOT / "src" / "board" / "qemu"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracerec"

# These are qemu-arm64 with other utilities, and take its add-ons.
STOCK_USERLANDS = ("yocto", "buildroot", "toybox")
NAMES = (*STOCK_USERLANDS, "old", "new", "rt", "riscv64", "s390x")


def build(recipe, prefix, board, also=(), **inputs):
    """The folder PREFIX-HASH that a recipe for build.sh fills, built at its first use.

    The hash covers the recipe's files, the files in `also`, and the paths of earlier results in
    `inputs`, which the recipe gets as variables. With neither, it is the hash that the program
    uses, so the two share qemu-arm64's image and add-ons.
    """
    files = sorted([QEMU / "build.sh", *recipe.parent.glob(recipe.name + "[-.]*"), *also])
    parts = [path.read_bytes() for path in files]
    parts += map(os.fsencode, inputs.values())
    digest = hashlib.sha256(b"".join(part + b"\0" for part in parts)).hexdigest()
    target = Path(f"{prefix}-{digest[:12]}")
    if target.is_dir():
        return target

    target.parent.mkdir(parents=True, exist_ok=True)
    log = Path(f"{target}.log")
    command = ["bash", QEMU / "build.sh", os.path.relpath(recipe, QEMU), target,
               CACHE / "downloads"]
    # The script ends its process group when its input closes, and so never outlives us.
    with log.open("a") as errors, subprocess.Popen(
            command, env={**os.environ, "BOARD": board, "BOARDS": HERE, **inputs}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors,
            start_new_session=True) as script:
        for line in script.stdout:
            if not line.startswith("progress "):
                print(f"{board}: {line.removeprefix('step ')}", end="", file=sys.stderr)
        script.wait()
    assert target.is_dir(), f"cannot build {target}:\n{log.read_text(errors='replace')[-3000:]}"
    return target


def built_in_image(name):
    return build(QEMU / "image", CACHE / "boards" / name, name)


def addon(name):
    """The archive of one of qemu-arm64's add-ons."""
    recipe = f"addon-{name}"
    return build(QEMU / recipe, built_in_image("qemu-arm64") / recipe, "qemu-arm64") / "files.tar"


@functools.lru_cache(maxsize=None)
def image(name):
    """The folder with a test board's kernel, initrd and keys."""
    folder, inputs = CACHE / "test-boards", {}
    if name in STOCK_USERLANDS:
        inputs = {"BASE": built_in_image("qemu-arm64"),
                  "USERLAND": build(HERE / "userland", folder / f"userland-{name}", name)}
    return build(HERE / "image", folder / name, name, also=[QEMU / "image.sh"], **inputs)


def demo_module():
    """demo.ko, for qemu-armhf."""
    return build(HERE / "module", built_in_image("qemu-armhf") / "module", "qemu-armhf") / "demo.ko"
