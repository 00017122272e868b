"""`space` and `learn` on tall tables, beside the time that Polars and DuckDB take just to read them.

    python bench/tall.py [--scale 0.1] [--threads 2]

ruleout is timed as a whole process. A peer is timed around its read alone, with its import left out.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import timing
import workloads

PEER_READ_CODE = {
    "Polars": ("import polars", "getattr(polars, reader)(path)"),
    "DuckDB": (
        "import duckdb; db = duckdb.connect(config={'threads': threads})\n"
        "db.execute('set enable_progress_bar = false')",
        "db.execute('create table t as select * from read_csv(?)', [path])",
    ),
}
PEER_SCRIPT = """
import sys, time
path, threads, reader = sys.argv[1], int(sys.argv[2]), sys.argv[3]
{setup}
start = time.perf_counter()
{read}
print(time.perf_counter() - start)
"""


def time_peer_read(peer: str, table: Path, threads: int, reader: str = "read_csv") -> timing.ResourceUsage:
    """The fastest of three reads, each in a fresh process. `reader` is for Polars."""
    setup, read = PEER_READ_CODE[peer]
    command = [sys.executable, "-c", PEER_SCRIPT.format(setup=setup, read=read), table, threads, reader]
    seconds = min(float(timing.run_timed(command).stdout) for _ in range(3))
    return timing.ResourceUsage(seconds, timing.measure_peak_megabytes(command))


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Parse with the flags of every comparison with a read, and give Polars the same threads."""
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on the sizes")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = str(options.threads)
    return options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options = parse_options(parser)
    tall_row_count, mixed_row_count = round(5_000_000 * options.scale), round(1_000_000 * options.scale)
    jobs = [
        ("space", f"tall, {tall_row_count:,} rows", workloads.generate_tall(tall_row_count, options.seed)),
        (
            "learn",
            f"eligibility, {mixed_row_count:,} rows",
            workloads.generate_eligibility(mixed_row_count, mixed_row_count // 2000, options.seed),
        ),
    ]
    print("| Table | Work | Seconds | Times the fastest read | Peak MB |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        for command, name, rows in jobs:
            table = workloads.write_csv_file(Path(directory) / "table.csv", rows)
            runs = {
                f"{peer} reads it": time_peer_read(peer, table, options.threads) for peer in PEER_READ_CODE
            }
            read = min(run.seconds for run in runs.values())
            runs[f"ruleout {command}"] = timing.measure_cost(
                [timing.build_ruleout(), command, table, "--threads", options.threads]
            )
            for work, run in runs.items():
                figures = f"{run.seconds:.2f} | {run.seconds / read:.2f} | {run.peak_megabytes:.0f}"
                print(f"| {name} | {work} | {figures} |")


if __name__ == "__main__":
    main()
