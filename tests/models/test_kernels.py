import os
import subprocess
import sys

import pytest
from threadpoolctl import ThreadpoolController

from jester_eval.models.kernels import blocks

DOUBLING = """
from jester_eval.models.kernels.jit import kernel

@kernel("i8(i8)")
def double(x):
    return 2 * x

print(double(21))
"""


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # No folder can be made here or below, not even by root.
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    done = subprocess.run([sys.executable, tmp_path / "doubling.py"], env=os.environ | folders, capture_output=True)
    assert done.stdout.strip() == b"42", done.stderr
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize(("limit", "expected"), [("", 8), ("3", 3), ("2,1", 2), ("64", 8), ("0", 8), ("many", 8)])
def test_kernels_use_the_allowed_cores_where_no_blas_is_visible(monkeypatch, limit, expected):
    monkeypatch.setattr(blocks, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert blocks.n_threads.__wrapped__() == expected
