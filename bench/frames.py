"""Each Python call on a frame in memory, beside the command line on the same data as a file.

    python bench/frames.py [ROWS]

It needs a release build of the package, with pandas and Polars.
"""

import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import ruleout
import timing
import workloads

CALLS: list[tuple[str, list[str]]] = [
    ("learn", []),
    ("space", []),
    ("revise", []),
    ("tree", []),
    ("check", ["age >= 65 or income < 24000 and tenure >= 10"]),
]


def time_call_milliseconds(method: str, frame: Any, arguments: list[str]) -> float:
    """The fastest of five calls, each up to its printed result."""
    return 1000 * min(timeit.repeat(lambda: repr(getattr(ruleout, method)(frame, *arguments)), number=1))


def main(max_row_count: int = 200_000) -> None:
    print(f"{'rows':>9} {'call':7} {'command':>10} {'pandas':>10} {'Polars':>10}  (milliseconds)")
    with tempfile.TemporaryDirectory() as directory:
        for rows in (5, 5000, max_row_count):
            path = workloads.write_csv_file(
                Path(directory) / "members.csv", workloads.generate_eligibility(rows, 0, 1)
            )
            frames = pd.read_csv(path), pl.read_csv(path)
            for method, arguments in CALLS:
                times = [
                    1000 * timing.time_fastest([timing.build_ruleout(), method, path, *arguments]).seconds
                ]
                times += [time_call_milliseconds(method, frame, arguments) for frame in frames]
                print(f"{rows:9,} {method:7}", *(f"{time:10.2f}" for time in times), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
