"""Building the ruleout command, and timing whole processes."""

import functools
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class TimedRun:
    """One finished process."""

    seconds: float
    stdout: str


@dataclass(frozen=True)
class ResourceUsage:
    """Wall time and peak resident memory."""

    seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{3 if self.seconds < 0.1 else 2}f} ({self.peak_megabytes:.0f})"


@functools.cache
def build_ruleout() -> Path:
    """The command as a plain install builds it, or the one that RULEOUT_BINARY names."""
    if binary := os.environ.get("RULEOUT_BINARY"):
        return Path(binary)
    subprocess.run(["cargo", "build", "--quiet", "--release", "-p", "ruleout-cli"], cwd=ROOT, check=True)
    return ROOT / "target" / "release" / "ruleout"


def run_timed(command: Sequence[object], keep_output: bool = True) -> TimedRun:
    """Time a command from its start to its exit. Exit status 1 means "no", which is not an error."""
    arguments = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") if keep_output else open(os.devnull, "w+") as output:
        start = time.perf_counter()
        process_id = os.posix_spawnp(
            arguments[0], arguments, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, output.fileno(), 1)]
        )
        _, status = os.waitpid(process_id, 0)
        seconds = time.perf_counter() - start
        if (exit_code := os.waitstatus_to_exitcode(status)) not in (0, 1):
            raise subprocess.CalledProcessError(exit_code, arguments)
        output.seek(0)
        return TimedRun(seconds, output.read())


def time_fastest(
    command: Sequence[object], repeats: int = 5, max_total_seconds: float = 3.0, keep_output: bool = True
) -> TimedRun:
    """The fastest of several runs; no run is started after `max_total_seconds` seconds."""
    runs = [run_timed(command, keep_output)]
    while len(runs) < repeats and sum(earlier_run.seconds for earlier_run in runs) < max_total_seconds:
        runs.append(run_timed(command, keep_output))
    return min(runs, key=lambda earlier_run: earlier_run.seconds)


def measure_peak_megabytes(command: Sequence[object]) -> float:
    """Peak resident memory, from GNU time: a direct child would inherit this process's peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        run_timed(["time", "--quiet", "--format=%M", f"--output={report.name}", *command], keep_output=False)
        return int(report.read()) / 1024


def measure_cost(command: Sequence[object]) -> ResourceUsage:
    """The time and memory of a command whose output is discarded."""
    return ResourceUsage(time_fastest(command, keep_output=False).seconds, measure_peak_megabytes(command))
