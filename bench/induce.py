"""`induce` on Popper's example tasks, and on 2 million facts beside Polars' read of them.

    python bench/induce.py [TASKS] [--popper POPPER/popper.py] [--time-limit 30]

TASKS is a directory of task directories. All are exact but those named `noisy-*`.
Popper is on no registry, so it runs only when its script is given; it needs SWI-Prolog and its own packages.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars
import timing


def run_popper(script: Path, task: Path, is_noisy: bool, time_limit: int) -> str:
    """Popper's cost and time, as a table cell."""
    command = [sys.executable, str(script), str(task), "--timeout", str(time_limit)] + ["--noisy"] * is_noisy
    start = time.perf_counter()
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    scores = re.findall(r"FN:(\d+).*FP:(\d+).*Size:(\d+)", process.stdout)
    cost = sum(map(int, scores[-1])) if scores else "no program"
    return f"{cost} in {seconds:.1f} s" + (", not proved" if seconds >= time_limit else "")


def compare_tasks(directory: Path, popper: Path | None, time_limit: int) -> None:
    """Print a row for each task."""
    print("| Task | Size + errors | Proved | Seconds | Popper |\n| --- | --- | --- | --- | --- |")
    for task in sorted(path.parent for path in directory.glob("*/exs.pl")):
        is_noisy = task.name.startswith("noisy")
        flags = ["--json", "--time-limit", str(time_limit)] + ["--exact"] * (not is_noisy)
        run = timing.run_timed([timing.build_ruleout(), "induce", task, *flags])
        result = json.loads(run.stdout)
        proof = "yes" if result["smallest"] else f"at least {result['lower_bound']}"
        peer = run_popper(popper, task, is_noisy, time_limit) if popper else "not run"
        print(f"| {task.name} | {result['cost']} | {proof} | {run.seconds:.2f} | {peer} |", flush=True)


def measure_large_task(person_count: int) -> None:
    """Print the cost of learning grandparent from a random forest, with two facts for each person."""
    rng = random.Random(0)
    parents = {child: rng.randrange(child) for child in range(1, person_count)}
    facts = [("parent", parent, child) for child, parent in parents.items()]
    facts += [("grandparent", parents[parent], child) for child, parent in parents.items() if parent]
    with tempfile.TemporaryDirectory() as directory:
        prolog, csv = Path(directory, "facts.pl"), Path(directory, "facts.csv")
        prolog.write_text("".join(f"{name}(p{left},p{right}).\n" for name, left, right in facts))
        csv.write_text(
            "name,left,right\n" + "".join(f"{name},p{left},p{right}\n" for name, left, right in facts)
        )
        read_times = []
        for _ in range(5):
            start = time.perf_counter()
            polars.read_csv(csv)
            read_times.append(time.perf_counter() - start)
        command = [timing.build_ruleout(), "induce", prolog, "--target", "grandparent/2", "--json"]
        run, megabytes = timing.time_fastest(command), timing.measure_peak_megabytes(command)
    print("\n| Facts | Size | Seconds | Of Polars' read | MB |\n| --- | --- | --- | --- | --- |")
    size, ratio = json.loads(run.stdout)["size"], run.seconds / min(read_times)
    print(f"| {len(facts):,} | {size} | {run.seconds:.2f} | {ratio:.1f} | {megabytes:.0f} |")


def main() -> None:
    """Run both comparisons."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="?", type=Path, default=timing.ROOT.parent / "shared/data/relational")
    parser.add_argument("--popper", type=Path)
    parser.add_argument("--time-limit", type=int, default=30)
    arguments = parser.parse_args()
    compare_tasks(arguments.tasks, arguments.popper, arguments.time_limit)
    measure_large_task(1_000_000)


if __name__ == "__main__":
    main()
