"""Whatever is wrong with Numba's cache, a kernel compiles and carries on."""

import os
import subprocess
import sys

SCRIPT = """
from pathlib import Path
import numpy as np
from numba.core import caching
from firstevent.core.jit import kernel

def halves(values):
    return values / 2

def run():
    compiled = kernel(halves)
    assert compiled(np.array([1.0])).tolist() == [0.5]
    return sum(compiled.stats.cache_hits.values())

def full_disk(*arguments):
    raise OSError(28, "No space left on device")

assert (run(), run()) == (0, 1)
for pattern, content in [("*.nbi", b""), ("*.nbc", b""), ("*.nbi", b"damaged")]:
    (file,) = Path("cache").rglob(pattern)
    file.write_bytes(content)
    assert (run(), run()) == (0, 1), pattern
file.write_bytes(b"")
caching.IndexDataCacheFile._open_for_write = full_disk
assert run() == 0
"""

WITHOUT_COMPILING = """
import firstevent as fe
y = fe.Outcome([1, 2, 3, 4], [1, 2, 1, 0])
assert fe.auc(y, [0.9, 0.3, 0.2, 0.1], cause=1, horizon=3).value == 0.75
assert fe.concordance_index(y, [0.9, 0.3, 0.2, 0.1], cause=1, horizon=3).value == 0.8
"""


def run(folder, script, **environment):
    (folder / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "script.py"],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_a_damaged_cache_is_mended_and_a_full_one_is_done_without(tmp_path):
    run(tmp_path, SCRIPT, NUMBA_CACHE_DIR=str(tmp_path / "cache"), NUMBA_DISABLE_JIT="0")


def test_compiling_can_be_switched_off(tmp_path):
    run(tmp_path, WITHOUT_COMPILING, NUMBA_DISABLE_JIT="1")
