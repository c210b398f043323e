"""What each release offered is still there, and what it stored still opens.

tests/releases/capture.py made the archives with that release's program.
"""

import json
import subprocess

import pytest

from releases.capture import HOME, answers
from releases.interface import interface, is_kept, key_paths
from support.program import ROOT, Tracerec

RELEASES = sorted((ROOT / "tests" / "data" / "releases").glob("*.tar.xz"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def stored(request, tmp_path):
    """Today's program, at home in what the release left."""
    subprocess.run(["tar", "-xf", request.param, "-C", tmp_path], check=True)
    for path in tmp_path.glob("state/tracerec/jobs/*.json"):
        path.write_text(path.read_text().replace(str(HOME), str(tmp_path)))
    tracerec = Tracerec(tmp_path)
    tracerec.env["XDG_STATE_HOME"] = str(tmp_path / "state")
    return tracerec


def point_at(stored, board):
    """The inventory stays the release's but for the port and the key's place."""
    [path] = stored.config.glob("*.json")
    [entry] = stored.json("board", "list")["boards"][:1]
    text = path.read_text().replace(entry["address"], f"root@127.0.0.1:{board.port}")
    path.write_text(text.replace(str(HOME / "key"), str(board.key)))


def test_no_command_option_method_tool_or_key_is_gone(stored):
    promises = (stored.cwd / "interface.txt").read_text().splitlines()
    assert {"command board up", "option record -d is --duration", "rpc record.start",
            "json report .info.events"} <= set(promises)
    today = interface(stored, ROOT / "schemas")
    # 0.1.0 had a schema for this, but no command or method gave it.
    assert [promise for promise in promises
            if not is_kept(promise, today) and not promise.startswith("json summary ")] == []


def test_a_method_may_not_come_to_need_more():
    assert is_kept("rpc a.b needs x y", {"rpc a.b needs x"})
    assert not is_kept("rpc a.b needs x", {"rpc a.b needs x y"})


def test_the_same_commands_give_the_same_statuses_and_keys(stored):
    today = answers(stored)
    then = json.loads((stored.cwd / "answers.json").read_text())
    assert {answer["status"] for answer in then.values()} >= {0, 2}
    for command, answer in then.items():
        now = today[command]
        assert now["status"] == answer["status"], command
        assert set(answer["keys"]) - key_paths(now["stdout"]) == set(), command
        assert now["stdout"].get("info", {}).get("events") == answer["events"], command


def test_a_recipe_and_a_plan_run_against_the_stored_baseline(stored, arm64):
    point_at(stored, arm64)
    manifest = stored.json("record", "-b", "imx8", "--recipe", "./recipe.json")
    assert manifest["request"]["events"] == ["sched:sched_switch"] and manifest["events"] > 0
    stored("lab", "run", "plan.json", "-o", "runs", "--run", "second", "--baseline", "runs/first",
           status=None)
    compared = json.loads((stored.cwd / "runs/second/compare.json").read_text())
    assert compared["rows"]
    assert stored("verify", "runs/second/jobs/imx8/sleeper/1").returncode == 0


def test_an_interrupted_job_is_recovered(stored, arm64):
    point_at(stored, arm64)
    before = arm64.state()
    [journal] = stored.cwd.glob("state/tracerec/jobs/*.json")
    then = json.loads(journal.read_text())["boot_id"]
    now = arm64.sh("cat /proc/sys/kernel/random/boot_id")
    journal.write_text(journal.read_text().replace(then, now))
    arm64.sh(f"tar -xC /tmp && sed -i s/{then}/{now}/ /tmp/tracerec-job-*/notes",
             input=(stored.cwd / "board.tar").read_bytes())
    [manifest] = stored.json("recover", "-b", "imx8")["recordings"]
    assert manifest["status"] == "recovered" and manifest["events"] > 50
    stored("verify", "interrupted")
    arm64.wait_for_state(before)
