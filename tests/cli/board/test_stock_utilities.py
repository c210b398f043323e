"""docs/images.md names exactly the programs that tracerec starts on a board."""

import re

import pytest

from boards.utilities import Scan, parse, shell_text_in_c
from support.program import ROOT

SRC = ROOT / "src"


def documented():
    """Each name in the first column of the table "Utilities", with the second column."""
    section = (ROOT / "docs/images.md").read_text().split("\n## Utilities\n")[1].split("\n## ")[0]
    return {name: need for names, need in re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.M)
            for name in re.findall(r"`(.*?)`", names)}


def sources(suffix):
    """src/board/qemu is left out: its scripts build the emulated boards."""
    return [path for path in SRC.glob(f"**/*{suffix}") if SRC / "board/qemu" not in path.parents]


@pytest.mark.parametrize("script, names", [
    ("a | b && x=$(c `d`); echo e >f", "a b c d"),
    ('own() { a; }; own b; "$c" d', "a"),
    ('run() { shift 2; X=1 "$@"; }; via() { run a "$@"; }; via b env X=1 c d', "env c"),
    ("exec setsid sh -c 'a; b' c; trap 'd' EXIT; trap - INT; eval \"e $x\"",
     "setsid sh a b d e"),
    ("sum=a; for sum in 'b c' ''; do $sum; done; ${box:+x} d; tr_has e", "a b d e"),
])
def test_the_scan_finds_programs_and_nothing_else(script, names):
    assert Scan([parse(script)]).names == set(names.split())


def test_shell_text_is_found_in_c():
    source = r'''tr_plan_add(plan, TR_STAGE_SETUP, "a %s;" MORE
        "b\n", "c"); puts("d"); g_string_append(script, "tr_e");'''
    assert list(shell_text_in_c(source)) == ['a "$word";b\n', "tr_e"]


def test_the_table_and_the_scripts_agree():
    scripts = [parse(path.read_text()) for path in sources(".sh")]
    assert None not in scripts
    # A piece of a command that C puts together does not parse, and is left out.
    pieces = [parse(text) for path in sources(".c") for text in shell_text_in_c(path.read_text())]
    used, listed = Scan(scripts + pieces).names, set(documented())
    assert used - listed == set(), "add these to the table of utilities in docs/images.md"
    assert listed - used == set(), "no script uses these; take them out of docs/images.md"


def test_each_test_board_has_what_is_required(stock_board):
    required = [name for name, need in documented().items() if need == "required"]
    assert "dd" in required
    assert stock_board.sh(f"for name in {' '.join(required)}; do "
                          "command -v $name >/dev/null || echo $name; done") == ""
