"""Wall time and peak memory of a process."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
PEERS = HERE.parents[1] / ".peers"
MOST_BYTES = 12e9
Row = dict[str, str]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    output: str
    stopped: str
    """The limit that the process passed, if any."""

    @property
    def memory(self) -> str:
        return f"{self.peak_bytes / 1e9:.2f} GB"


def measure(command: Sequence[str | Path], folder: Path, most_seconds: float = 1800, status: int = 0) -> Measurement:
    with tempfile.TemporaryFile("w+") as log:
        began, peak, stopped = time.perf_counter(), 0, ""
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None and not stopped:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            if peak > MOST_BYTES:
                stopped = f"over {MOST_BYTES / 1e9:.0f} GB"
            elif time.perf_counter() - began > most_seconds:
                stopped = f"over {most_seconds:.0f} s"
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        if stopped:
            process.kill()
        elif process.returncode != status:
            log.seek(0)
            raise RuntimeError(f"{command} ended with status {process.returncode}:\n{log.read()[-3000:]}")
        process.wait()
        log.seek(0)
        return Measurement(seconds, peak, log.read(), stopped)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
