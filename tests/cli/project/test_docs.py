"""The examples in the documents, the manuals and --help still work. No board is reached."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from support import examples, perf_file, rpc
from support.dat import BLOCKED, Dat
from support.program import PROGRAM, ROOT, validate

PAGES = examples.pages()
OF_OTHER_TOOLS = {"--sample-cpu", "--call-graph", "--switch-events", "--freq", "--date",
                  "--ts-offset", "--ts-diff"}
NEED_NO_BOARD = {"report", "events", "why", "sql", "export", "compare", "recipes", "board list"}


def calls(line):
    """(command, the words after it) for each tracerec in a shell line; None for no command."""
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    words = [*words, ";"]
    for start in (i + 1 for i, word in enumerate(words) if word == "tracerec"):
        end = next(i for i in range(start, len(words)) if re.fullmatch(r"--|[;|&<>)]+", words[i]))
        own = words[start:end]
        length = 2 if " ".join(own[:2]) in examples.commands() else 1
        command = " ".join(own[:length])
        yield command if command in examples.commands() else None, own[length:]


def has_option(command, word):
    name = word.split("=")[0] if word.startswith("--") else word[:2]
    return name == "--help" or re.search(
        rf"^  (-\w, |    )?({name}|{name.replace('--no-', '--')})[ ,\n]",
        examples.help_of(command), re.M)


def example_lines(text):
    return examples.shell_lines(text) + re.findall(r"`(tracerec [a-z][^`]*)`", text)


def pages_with(find):
    return pytest.mark.parametrize("name", [name for name in PAGES if find(PAGES[name])])


@pages_with(example_lines)
def test_examples_name_commands_options_and_recipes_that_exist(name):
    for line in example_lines(PAGES[name]):
        for command, words in calls(line):
            assert command, line
            for word, value in zip(words, words[1:] + [""]):
                assert not re.match(r"--?[a-z]", word) or has_option(command, word), line
                if word in ("-r", "--recipe") and not value.isupper():
                    assert (ROOT / "recipes" / f"{value}.json").exists(), line


def links(text):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)


def anchors(path):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", path.read_text(), re.M)}


@pages_with(links)
def test_links_lead_somewhere(name):
    for target, anchor in links(PAGES[name]):
        path = (ROOT / name).parent / target if target else ROOT / name
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{target}#{anchor}"


def project_paths(text):
    folders = "src|tests|scripts|schemas|recipes|docs"
    found = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*-]*[\w*]", text)
    return [path for path in found if not re.search(r"[A-Z]{3}", path)]


@pages_with(project_paths)
def test_named_files_exist(name):
    assert [path for path in project_paths(PAGES[name]) if not list(ROOT.glob(path))] == []


def named_options(text):
    """Those that stand alone as code in Markdown, or in bold in a manual."""
    return re.findall(r"(?:^|[ (|])[`*](--[a-z][a-z-]*)", text, re.M)


@pages_with(named_options)
def test_named_options_exist(name):
    """Ours, or those of the project's own scripts and of the tracers that they call."""
    known = "".join(map(examples.help_of, ["", *examples.commands()])) + "".join(
        path.read_text() for pattern in ("tests/*/*.py", "tests/compare-outputs", "src/**/*.sh")
        for path in ROOT.glob(pattern) if not path.name.startswith("test_"))
    assert [option for option in set(named_options(PAGES[name])) - OF_OTHER_TOOLS
            if not re.search(rf"({option}|{option.replace('--no-', '--')})(?![\w-])", known)] == []


def named_manuals(text):
    return re.findall(r"\*(tracerec[\w-]*)\*\((\d)\)", text)


@pages_with(named_manuals)
def test_named_manuals_exist(name):
    for manual, section in named_manuals(PAGES[name]):
        assert f"man/{manual}.{section}.scd" in PAGES


def test_each_page_has_something_that_is_checked():
    finders = example_lines, links, project_paths, named_options, named_manuals
    assert [name for name, text in PAGES.items() if not any(find(text) for find in finders)] == []


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """A folder with each trace that the examples name, and what they look for in it."""
    folder = tmp_path_factory.mktemp("examples")
    trace = Dat()
    trace.names.update({412: "cyclictest", 151: "high"})
    trace.prios[412] = 19
    for step in range(1000):
        now = 101 * 10**9 + step * 10**6
        trace.at(now).event("irq_handler_entry", irq=11, name="timer").waking(412).wakeup(412)
        trace.at(now + 1000).event("irq_handler_exit", irq=11, ret=1)
        trace.at(now + 5000).switch(0, 412).marker("frame begin")
        trace.at(now + 9000).marker("frame end").wakeup(151).switch(412, 151)
        trace.at(now + 20000).switch(151, 0, state=BLOCKED)
    trace.at(102 * 10**9).switch(0, 151).marker("B|151|draw")
    trace.at(102 * 10**9 + 10**6).marker("E|151")
    for step, length in enumerate([1, 1, 1, 1, 1, 80], 1):
        trace.at(102 * 10**9 + step * 10**7).marker("B|151|draw")
        trace.at(102 * 10**9 + step * 10**7 + length * 10**6).marker("E|151")
    trace.at(103 * 10**9).marker("deadline missed")
    trace.write(folder / "trace.dat")
    subprocess.run(["zstd", "-q", folder / "trace.dat"], check=True)
    with zipfile.ZipFile(folder / "bugreport.zip", "w") as archive:
        archive.write(ROOT / "tests/data/perfetto/sched.pftrace", "traces/after.pftrace")
    for name in "lag", "first", "rec", "my-recording", "before", "after":
        (folder / name).mkdir()
        os.link(folder / "trace.dat", folder / name / "trace.dat")
    for name in "perf.data", "profile", "waits":
        (folder / name).write_bytes(perf_file.everything().as_file())
    with tarfile.open(ROOT / "tests/data/ctf/lttng-kernel.tar.xz") as archive:
        archive.extractall(folder / "my-session")
    return folder


def host_lines(text):
    return [line for line in examples.shell_lines(text)
            if {command for command, _ in calls(line)} <= NEED_NO_BOARD]


@pytest.mark.parametrize("name", [name for name in PAGES if host_lines(PAGES[name])])
def test_examples_that_need_no_board_run(tracerec, traces, name):
    folder = shutil.copytree(traces, tracerec.cwd / "work")
    env = {**tracerec.env, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for line in host_lines(PAGES[name]):
        done = subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True,
                              stdin=subprocess.DEVNULL, text=True)
        assert done.returncode == 0 and "warning: no " not in done.stderr, (line, done.stderr)


def blocks(name, language):
    found = [block for given, block in examples.blocks(PAGES[name]) if given == language]
    assert found
    return found


def test_queries_give_rows(tracerec, traces):
    for query in blocks("docs/sql.md", "sql"):
        assert tracerec.json("sql", traces / "trace.dat", query)["rows"]


def test_the_timeline_request_is_answered(tracerec, traces):
    request = json.loads(blocks("docs/rpc.md", "json")[0])
    reply = json.loads(tracerec("serve", "--stdio", input=json.dumps(request), cwd=traces).stdout)
    rpc.check_call(request["method"], request["params"], reply["result"])


@pytest.mark.parametrize("name, language", [
    ("docs/recording.md", "json"), ("man/tracerec-recipe.5.scd", "")])
def test_recipes_load(tracerec, name, language):
    (tracerec.config / "recipes").mkdir(parents=True)
    (tracerec.config / "recipes/mine.json").write_text(blocks(name, language)[0])
    assert json.loads(blocks(name, language)[0])["description"] in tracerec("recipes").stdout


@pytest.mark.parametrize("name, language", [
    ("docs/boards.md", "json"), ("man/tracerec-inventory.5.scd", "")])
def test_inventories_load(tracerec, name, language):
    tracerec.config.mkdir(parents=True)
    (tracerec.config / "boards.json").write_text(blocks(name, language)[0])
    assert "imx8" in tracerec("board", "list", "--tags", "nightly").stdout


@pytest.mark.parametrize("name, language", [
    ("docs/lab.md", "json"), ("docs/labgrid.md", "json"), ("man/tracerec-lab.1.scd", "")])
def test_plans_load(tracerec, name, language):
    """The baseline is looked for once the plan has been accepted, and before any board is."""
    validate(json.loads(blocks(name, language)[0]), "lab-plan")
    (tracerec.cwd / "plan.json").write_text(blocks(name, language)[0])
    tracerec("board", "add", "one", "one.invalid", "--tags", "rt")
    done = tracerec("lab", "run", "plan.json", "--baseline", "missing", status=2)
    assert "the baseline: cannot find" in done.stderr
