"""Memory limits, full disks, and files that several processes write."""

import os
import resource
import signal
import sys

import pandas as pd
import psutil
import pytest

from jester_eval import api
from jester_eval.common import files, memory
from jester_eval.common.cache import cached_file
from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory
from jester_eval.recommending.export import write_lists
from tests.support import SMALL, random_ratings

GB = 10**9
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")


@pytest.fixture
def set_limit():
    kinds = (resource.RLIMIT_AS, resource.RLIMIT_FSIZE)
    before = {kind: resource.getrlimit(kind) for kind in kinds}
    yield lambda kind, value=None: resource.setrlimit(kind, (value or before[kind][0], before[kind][1]))
    for kind, limits in before.items():
        resource.setrlimit(kind, limits)


def test_the_guard_knows_what_ulimit_leaves(set_limit):
    set_limit(resource.RLIMIT_AS, psutil.Process().memory_info().vms + GB // 2)
    require_memory(0.3 * GB, "This", "")
    with pytest.raises(UserError, match=r"0\.5 GB is free under this process's ulimit"):
        require_memory(0.6 * GB, "This", "")


@pytest.mark.parametrize(
    ("groups", "folder", "names"),
    [
        ("0::/job/step", "job", ["memory.max", "memory.current", "inactive_file"]),
        (
            "4:memory:/docker/1\n1:cpu:/",
            "memory",
            ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file"],
        ),
    ],
)
def test_the_guard_knows_what_a_container_leaves(tmp_path, monkeypatch, groups, folder, names):
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / names[0]).write_text("max\n")
    (tmp_path / folder / names[0]).write_text(f"{2 * GB}\n")
    (tmp_path / folder / names[1]).write_text(f"{19 * GB // 10}\n")
    (tmp_path / folder / "memory.stat").write_text(f"anon 5\n{names[2]} {3 * GB // 10}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    require_memory(0.39 * GB, "This", "")
    with pytest.raises(UserError, match=r"0\.4 GB is free in this container"):
        require_memory(0.41 * GB, "This", "")


def test_running_out_of_memory_gives_one_line_with_a_remedy(cli, monkeypatch):
    monkeypatch.setattr("jester_eval.models.Bias.fit", lambda *_: bytearray(2**60))
    message = cli(f"{SMALL} model=bias tracking=off", status=1).err
    assert (
        "The memory ran out. Use less data" in message and "MemoryError" not in message and "error.txt" not in message
    )


@pytest.mark.parametrize("call", [api.evaluate, api.fit])
def test_running_out_of_memory_in_python_gives_the_same_remedy(call, monkeypatch):
    monkeypatch.setattr("jester_eval.models.Bias.fit", lambda *_: bytearray(2**60))
    with pytest.raises(UserError, match=r"The memory ran out\. Use less data"):
        call(random_ratings(), "bias")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("rows", [5, 2000])
def test_a_full_disk_gives_one_message_for_a_workbook(tmp_path, set_limit, rows):
    import xlsxwriter  # noqa: F401  (before the limit, since an import may write a file)

    lists = pd.DataFrame({"user": "u", "rank": range(rows), "item": "j", "score": 0.5})
    (tmp_path / "o.xlsx").write_text("old")
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    with pytest.raises(UserError, match=r"Cannot write .*o\.xlsx: File too large"):
        set_limit(resource.RLIMIT_FSIZE, 3000)
        try:
            write_lists(tmp_path / "o.xlsx", lists)
        finally:
            set_limit(resource.RLIMIT_FSIZE)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("o.xlsx", "old")]


def test_only_abandoned_scratch_folders_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("JESTER_EVAL_CACHE", str(tmp_path))
    here, no_process = files._this_machine(), 2**22 + 1
    names = {"dead": (here, no_process), "alive": (here, os.getpid()), "remote": (1, no_process), "old": (1, 1)}
    for name, (machine, process) in names.items():
        (folder := tmp_path / f".jester-eval-part-{machine}-{process}-{name}").mkdir()
    os.utime(folder, (0, 0))
    cached_file("entry", lambda: "text", lambda path: path.read_text(), lambda path, text: path.write_text(text))
    assert {path.name.rpartition("-")[2] for path in tmp_path.iterdir()} == {"alive", "remote", "entry"}
