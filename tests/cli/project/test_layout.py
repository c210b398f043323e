"""The source tree keeps the shape that docs/architecture.md describes."""

import graphlib
import re
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

import pytest

from support.program import ROOT

MAX_LINES = 600
# Their subfolders are alternatives to each other, but for these, which the others may share.
PLUGGABLE = {"trace": {"ftrace"}, "record": {"plan", "job", "deliver"}, "board": set(),
             "export": set()}
LIBRARIES = {
    "babeltrace2/": {"trace/ctf"},
    "libssh/": {"link/ssh"},
    "gelf.h": {"trace"},
    "microhttpd.h": {"web"},
    "sqlite3.h": {"query/sql"},
    "event-parse.h": {"trace/ftrace"},
    "tracefs.h": {"record/ftrace"},
}
# These folders speak JSON with a user or a client, or are the means for it.
JSON_FRONTS = {"base", "service", "api", "cli", "rpc", "web"}
# In all others, only the named files use json-c: they read or write a document.
JSON_EDGE = {
    "trace": {"loss.c", "machines.c", "manifest.c", "recording.c", "perf/hotplug.c",
              "perf/symbols.c", "perf/symbols.h", "chrome/*", "ctf/*", "merge/parts.c"},
    "query": {"json-text.[ch]", "*json.[ch]", "why/*", "timeline/*"},
    "export": {"report/manifest.c", "html/*", "why/*"},
    "lab": {"documents.c", "judge/baseline.c", "run/merge.c", "run/plan.c", "run/worker-pool.c"},
    "store": {"joined.c", "list.c", "recording.c"},
    "board": {"inventory.c", "options.c", "labgrid/client.c", "labgrid/parse.c"},
    "record": {"recipe.c", "request.c", "plan/capabilities.c", "plan/diagnostic.c",
               "plan/document.c",
               "deliver/clean.c", "deliver/journal.c", "deliver/recover.c", "ftrace/params.c",
               "ftrace/until.c", "lttng/settings.c", "perf/hotplug.c", "perf/names.c"},
}


@pytest.fixture(scope="module")
def sources():
    return {PurePosixPath(path.relative_to(ROOT / "src")): path.read_text()
            for path in (ROOT / "src").glob("**/*.[ch]")}


def includes(text):
    return [PurePosixPath(name) for name in re.findall(r'^#\s*include "(.*)"', text, re.M)]


def cycle(sources, unit):
    graph = graphlib.TopologicalSorter()
    for path, text in sources.items():
        graph.add(unit(path), *({unit(used) for used in includes(text)} - {unit(path)}))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return sorted({str(node) for node in error.args[1]})
    return []


def between_siblings(sources):
    return [f"{path} includes {used}" for path, text in sources.items() for used in includes(text)
            if len(path.parts) > 2 and len(used.parts) > 2 and path.parts[0] == used.parts[0]
            and path.parts[0] in PLUGGABLE
            and used.parts[1] not in {path.parts[1], *PLUGGABLE[path.parts[0]]}]


def test_the_checks_see_a_fault():
    tangle = {PurePosixPath(name): f'#include "{used}"\n' for name, used in [
        ("trace/perf/a.c", "trace/dat/b.h"), ("trace/dat/b.h", "trace/perf/c.h")]}
    assert cycle(tangle, lambda path: path.parent) == ["trace/dat", "trace/perf"]
    assert len(between_siblings(tangle)) == 2


def test_includes_are_named_from_the_top(sources):
    assert [f"{path} includes {used}" for path, text in sources.items() for used in includes(text)
            if used not in sources and str(used) != "config.h"] == []


def test_no_folders_or_headers_include_each_other(sources):
    assert cycle(sources, lambda path: path.parent) == []
    assert cycle(sources, lambda path: path) == []


def test_no_reader_recorder_provider_or_exporter_includes_another(sources):
    assert between_siblings(sources) == []


def test_only_readers_include_what_readers_implement(sources):
    assert [str(path) for path, text in sources.items() if path.parts[0] != "trace"
            and {"trace/format.h", "trace/internal.h"} & set(map(str, includes(text)))] == []


@pytest.mark.parametrize("header, folders", LIBRARIES.items())
def test_a_library_stays_in_its_folders(sources, header, folders):
    users = {path for path, text in sources.items() if f"#include <{header}" in text}
    while more := {path for path, text in sources.items() if users & set(includes(text))} - users:
        users |= more
    assert {str(path.parent) for path in users} == folders


def test_json_stays_at_the_edge(sources):
    """Any file may pass a json_object pointer on; looking into it or making one is use."""
    use = r'\b(tr_json|json_object|json_tokener)_\w+\(|#include ("base/json(-file)?\.h"|<json)'
    assert [str(path) for path, text in sources.items()
            if path.parts[0] not in JSON_FRONTS and re.search(use, text)
            and not any(fnmatch(str(path), f"{path.parts[0]}/{pattern}")
                        for pattern in JSON_EDGE.get(path.parts[0], ()))] == []


def test_no_common_header_brings_json_with_it(sources):
    users = {PurePosixPath("base/json.h")}
    while more := {path for path, text in sources.items() if users & set(includes(text))} - users:
        users |= more
    assert {str(path) for path in users if path.suffix == ".h" and len(path.parts) == 2
            and path.parts[0] in {"base", "link", "trace", "store", "board", "record"}} == {
        "base/json.h", "base/json-file.h"}


def test_no_file_is_overlong(sources):
    assert [str(path) for path, text in sources.items() if text.count("\n") > MAX_LINES] == []


def test_each_folder_lists_its_own_files_and_subfolders():
    def listed(makefile):
        return set(re.findall(r"(?<!\S)src/\S+", re.sub(r"#.*", "", makefile.read_text())))

    def owned(folder):
        return {str((path / "local.mk" if path.is_dir() else path).relative_to(ROOT))
                for path in folder.iterdir() if path.name != "local.mk"}

    assert listed(ROOT / "Makefile.am") == owned(ROOT / "src")
    for folder in filter(Path.is_dir, (ROOT / "src").glob("**/*")):
        assert listed(folder / "local.mk") == owned(folder)


def test_no_thread_is_started_in_a_way_that_aborts(sources):
    assert [str(path) for path, text in sources.items()
            if re.search(r"\bg_thread_new\([^)]", text)] == []


def test_only_a_recorder_s_own_folder_names_it(sources):
    assert [str(path) for path, text in sources.items()
            if str(path.parent) in {"record", *(f"record/{name}" for name in PLUGGABLE["record"])}
            and re.search(r'"(trace-cmd|lttng|perfetto|perf)"', text)] == []


def test_each_function_that_a_plan_calls_says_what_it_does_in_plain_shell(sources):
    """For --dry-run; src/record/plan/plain.h describes the comment lines."""
    scripts = "".join(path.read_text() for path in (ROOT / "src").glob("**/*.sh"))
    called = set(re.findall(r'TR_STAGE_\w+,\s*"(?:tr_undo |\[.*?\] \|\| )?(tr_\w+)',
                            "".join(sources.values())))
    assert "tr_set" in called
    assert called - set(re.findall(r"^#[<>] .*\n(\w+)\(\)", scripts, re.M)) == set()


def test_children_are_started_in_one_place(sources):
    assert [str(path) for path, text in sources.items() if re.search(
        r"\b(g_spawn_\w+|posix_spawnp?|v?fork|popen|system)\(", text)] == ["base/child.c"]


def test_an_operation_does_not_ask_which_front_it_has(sources):
    asks = r"(!|if \()(\w+->)?call->out\b|call->out \?"
    assert [str(path) for path, text in sources.items()
            if path.parts[0] == "api" and re.search(asks, text)] == []
