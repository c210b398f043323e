"""Each fuzz target runs briefly under ASan and UBSan. docs/testing.md has the long form."""

import os
import subprocess
import sys

import pytest

from support.program import ROOT, variant

FUZZ = ROOT / "tests" / "fuzz"
SEED_MAKERS = {"dat": "support.dat_scenes", "perf": "support.perf_file"}


@pytest.mark.parametrize("name", sorted(path.stem[5:] for path in FUZZ.glob("fuzz-*.c")))
def test_fuzz(name, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    if name in SEED_MAKERS:
        subprocess.run([sys.executable, "-m", SEED_MAKERS[name], corpus], cwd=ROOT / "tests",
                       check=True)
    done = subprocess.run(
        [variant("asan") / "tests" / "fuzz" / f"fuzz-{name}", "-seed=1", "-max_total_time=5",
         corpus, *FUZZ.glob(f"corpus/{name}")], cwd=tmp_path, capture_output=True, errors="replace",
        env={**os.environ, "G_SLICE": "always-malloc"})
    assert done.returncode == 0 and "Done " in done.stderr, done.stderr[-4000:]
