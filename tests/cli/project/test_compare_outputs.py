"""tests/compare-outputs tells a changed output from an equal one."""

import subprocess

from support import rpc
from support.program import PROGRAM, ROOT


def test_only_the_changed_output_is_listed_and_kept(tmp_path):
    trace = rpc.write_trace(tmp_path / "trace.dat")
    changed = tmp_path / "changed"
    changed.write_text(f'#!/bin/sh\n[ "$1" != compare ] || echo more\nexec "{PROGRAM}" "$@"\n')
    changed.chmod(0o755)
    saved = tmp_path / "saved"
    done = subprocess.run([ROOT / "tests/compare-outputs", "--saved", saved, PROGRAM, changed,
                           tmp_path], capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert done.stdout.splitlines()[:-1] == [f"{trace}: compare: stdout"]
    assert [path.parent.name for path in saved.glob("new/**/stdout")] == ["compare"]
    assert '"result"' in next(saved.glob("old/**/timeline/stdout")).read_text()
