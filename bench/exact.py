"""Times `ruleout learn --exact` beside MinDS (`pip install minds-kit`), each as a whole process.

    python bench/exact.py [--timeout SECONDS] TABLE.csv:POSITIVE ...

The label is the last column. MinDS takes every column as names and `?` as a value, so ruleout is
given the same work. MinDS minimises conditions plus rules, and may list a condition or two more.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timing


def copy_without_missing_values(table: Path, copy: Path) -> list[str]:
    """Copy a table with `?` renamed, and return its column names."""
    with table.open(newline="") as source, copy.open("w", newline="") as target:
        rows = [["unknown" if cell == "?" else cell for cell in row] for row in csv.reader(source)]
        csv.writer(target, lineterminator="\n").writerows(rows)
    return rows[0]


def run_ruleout(table: Path, columns: list[str], positive: str) -> tuple[str, float]:
    """The size that ruleout finds, and its seconds."""
    language = ["--conditions", "equal,not-equal", "--nominal", ",".join(columns[:-1])]
    label = ["--label", columns[-1], "--positive", positive]
    run = timing.time_fastest(
        [timing.build_ruleout(), "learn", table, "--exact", "--json", *label, *language]
    )
    learned = json.loads(run.stdout)
    size = sum(map(len, learned["definition"]))
    return (str(size) if learned["smallest"] else f"{size}, unproved"), run.seconds


def run_minds(script: str, table: Path, positive: str, timeout: float) -> tuple[str, float] | None:
    """The size that MinDS finds and its seconds, unless it takes too long."""
    flags = ["-a", "2stage", "-B", "-C", "mxsat", "-w", "-s", "g3", "-v", "-c", positive]
    start = time.perf_counter()
    try:
        output = subprocess.check_output([sys.executable, script, *flags, table], text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return None
    seconds = time.perf_counter() - start
    rules = [line.split(" => ")[0] for line in output.splitlines() if line.startswith("c2 cover:")]
    return str(sum(rule.count(",") + 1 for rule in rules)), seconds


def main() -> None:
    """Print a Markdown table, a row to each table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", metavar="TABLE.csv:POSITIVE")
    parser.add_argument("--timeout", type=float, default=500, help="seconds to wait for MinDS")
    arguments = parser.parse_args()
    python_directory = str(Path(sys.executable).parent)
    script = shutil.which("mds.py", path=os.pathsep.join([python_directory, *os.get_exec_path()]))
    if script is None:
        sys.exit("MinDS is not installed: pip install minds-kit")

    print("| Table | ruleout: conditions | seconds | MinDS: conditions | seconds | Ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for argument in arguments.tables:
        name, positive = argument.rsplit(":", 1)
        with tempfile.TemporaryDirectory() as directory:
            table = Path(directory) / "table.csv"
            size, seconds = run_ruleout(table, copy_without_missing_values(Path(name), table), positive)
            peer = run_minds(script, table, positive, arguments.timeout)
        peer_size, peer_seconds = peer or ("none", arguments.timeout)
        prefix = "" if peer else "over "
        print(
            f"| {Path(name).stem} | {size} | {seconds:.3f} | {peer_size} | {prefix}{peer_seconds:.2f} "
            f"| {prefix}{peer_seconds / seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
