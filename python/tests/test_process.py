"""Imports, signals, pipes, threads and forks."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import ruleout
import workloads
from support import COMMAND, EXAMPLES


@pytest.fixture(scope="module")
def intractable_table(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A table whose G is too large to count or list."""
    return workloads.write_csv_file(
        tmp_path_factory.mktemp("tables") / "wide.csv", workloads.generate_boundary(200, 400, 0.2, 1)
    )


def test_importing_loads_no_optional_package() -> None:
    script = "import sys, ruleout; ruleout.learn({'a': [1, 2], 'y': [0, 1]}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ruleout" in loaded and not {"numpy", "pandas", "pyarrow", "sklearn", "dask"} & set(loaded)


def test_a_long_call_releases_the_gil_and_stops_on_ctrl_c(intractable_table: Path) -> None:
    space = ruleout.space(intractable_table, time_limit=0).update(intractable_table, time_limit=60)
    # The timer can only fire if the count has released the GIL.
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        space.count("general")
    signal.signal(signal.SIGINT, previous)
    assert ruleout.space(EXAMPLES / "enjoysport.csv").size == 6


def test_a_time_limit_leaves_the_size_unknown(intractable_table: Path) -> None:
    space = ruleout.space(intractable_table, time_limit=0.05)
    assert (space.size, space.stopped) == (None, "time_limit")


def learn_formula(path: Path) -> str:
    return str(ruleout.learn(path))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_work_after_a_fork(members: Path) -> None:
    expected = learn_formula(members)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(learn_formula, [members] * 2).get(timeout=120) == [expected] * 2


def test_the_command_is_quiet_on_a_closed_pipe(intractable_table: Path) -> None:
    arguments = [*COMMAND, "space", str(intractable_table), "--list", "general"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout and child.stderr and b" = a" in child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_the_command_stops_on_ctrl_c_without_a_traceback(intractable_table: Path) -> None:
    arguments = [*COMMAND, "space", str(intractable_table), "--list", "general"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout and child.stdout.read(1)
        child.send_signal(signal.SIGINT)
        error_output = child.communicate(timeout=120)[1]
        assert (
            child.returncode == 2
            and error_output.startswith(b"error: stopped")
            and b"Traceback" not in error_output
        )
