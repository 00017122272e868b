"""`ruleout space --count` beside the model counter Ganak, on the same problems in one run.

    pip install pyganak
    python bench/space.py [--seed N] [--shd PATH]

SHD, which lists minimal hitting sets, is on no registry. Without it, its time on the first table is taken
as 0.6 of Ganak's, the ratio measured where both were installed.
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pyganak
import timing
import workloads

SHD_TO_GANAK_TIME_RATIO = 0.6

# Columns, negatives, and the share of columns in which a negative differs from the one positive.
Shape = tuple[int, int, float]
DENSE: Shape = (40, 300, 0.3)
COUNT_ALL_SHAPES: list[Shape] = [DENSE, (60, 150, 0.08), (110, 130, 0.02), (120, 30, 0.06), (200, 100, 0.015)]
COUNT_GENERAL_SHAPES: list[Shape] = [DENSE, (130, 60, 0.6), (70, 60, 0.05)]


def run_ganak(shape: Shape, seed: int) -> tuple[int, float]:
    """The number of hypotheses, as models of one clause for each negative, and the seconds taken."""
    counter = pyganak.Counter()
    counter.new_vars(shape[0])
    for columns in workloads.generate_differences(*shape, seed):
        counter.add_clause([column + 1 for column in columns])
    start = time.perf_counter()
    return int(counter.count()), time.perf_counter() - start


def run_shd(program: Path, directory: Path, shape: Shape, seed: int) -> tuple[int, float]:
    """The size of G, as minimal hitting sets, and the seconds taken."""
    sets = directory / "sets.dat"
    sets.write_text(
        "".join(" ".join(map(str, row)) + "\n" for row in workloads.generate_differences(*shape, seed))
    )
    start = time.perf_counter()
    process = subprocess.run([program, "D", sets], capture_output=True, text=True, check=True)
    return int(re.findall(r"^\d+$", process.stdout, re.MULTILINE)[0]), time.perf_counter() - start


def print_comparison(
    table: Path, part: str, shape: Shape, peer: str, count: int | None, seconds: float | None
) -> None:
    """Print one line of the comparison. The counts must agree."""
    command = [timing.build_ruleout(), "space", table, "--count", part, "--threads"]
    one_thread, two_threads = timing.time_fastest([*command, 1]), timing.time_fastest([*command, 2])
    if two_threads.stdout != one_thread.stdout or count not in (None, int(one_thread.stdout)):
        raise SystemExit(
            f"{shape}: {peer} counts {count}, and ruleout {one_thread.stdout} and {two_threads.stdout}"
        )
    peer_cells = f"{peer} {seconds:.2f} s | {seconds / one_thread.seconds:.0f}" if seconds else "no peer | "
    name = " ".join(map(str, shape))
    times = f"{one_thread.seconds:.3f} s | {two_threads.seconds:.3f} s"
    print(f"| {part} | {name} | {float(one_thread.stdout):.3g} | {times} | {peer_cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shd", type=Path, help="the SHD program")
    arguments = parser.parse_args()
    seed: int = arguments.seed
    print("| --count | Table | Count | One thread | Two threads | Peer | Times faster, one thread |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)

        def write_table(shape: Shape) -> Path:
            return workloads.write_csv_file(
                directory / "table.csv", workloads.generate_boundary(*shape, seed)
            )

        ganak_seconds = {}
        for shape in COUNT_ALL_SHAPES:
            count, ganak_seconds[shape] = run_ganak(shape, seed)
            print_comparison(write_table(shape), "all", shape, "Ganak", count, ganak_seconds[shape])
        for shape in COUNT_GENERAL_SHAPES:
            if arguments.shd:
                print_comparison(
                    write_table(shape),
                    "general",
                    shape,
                    "SHD",
                    *run_shd(arguments.shd, directory, shape, seed),
                )
            else:
                estimate = SHD_TO_GANAK_TIME_RATIO * ganak_seconds[shape] if shape == DENSE else None
                print_comparison(write_table(shape), "general", shape, "SHD, estimated", None, estimate)


if __name__ == "__main__":
    main()
