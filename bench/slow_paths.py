"""Commands on tables that are their worst cases, beside Polars' read and scikit-learn's tree.

    python bench/slow_paths.py [--scale 0.1] [--threads 2]

ruleout is timed once, as a whole process. A peer is timed around its read or its fit alone.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import polars
import tall
import timing
import workloads
from sklearn.tree import DecisionTreeClassifier

TIME_LIMIT_SECONDS = 20
# scikit-learn scans the remaining rows at each split of a chain, so the whole tree would take minutes.
MAX_PEER_LEAF_COUNT = 1000


def print_row(table_name: str, work: str, seconds: float, read_seconds: float, result: str = "") -> None:
    print(f"| {table_name} | {work} | {seconds:.2f} | {seconds / read_seconds:.1f} | {result} |", flush=True)


def describe_result(output: str) -> str:
    """The error count of a JSON result, and why its search stopped early, if it did."""
    result = json.loads(output)
    parts = [f"{len(result['false_positives']) + len(result['false_negatives']):,} errors"]
    if "nodes" in result:
        parts.append(f"{sum(not node['children'] for node in result['nodes']):,} leaves")
    if result.get("stopped"):
        parts.append(f"stopped: {result['stopped']}")
    return ", ".join(parts)


def time_peer_tree(table: Path, leaf_count: int) -> float:
    """The seconds that scikit-learn takes to fit an entropy tree with `leaf_count` leaves."""
    frame = polars.read_csv(table)
    features, labels = frame.drop("label").to_numpy(), (frame["label"] == "yes").to_numpy()
    start = time.perf_counter()
    DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaf_count).fit(features, labels)
    return time.perf_counter() - start


def main() -> None:
    options = tall.parse_options(argparse.ArgumentParser(description=__doc__))
    jobs = [
        ("diagonal", 500_000, [["learn"], ["revise"], ["revise", "--from", "c0 > 0.5"]]),
        ("alternating", 500_000, [["tree"]]),
        ("two-positives", 200_000, []),
        ("large-set", 50_000, [["learn"]]),
    ]
    binary = timing.build_ruleout()
    flags = ["--threads", options.threads, "--time-limit", TIME_LIMIT_SECONDS]
    print("| Table | Work | Seconds | Times Polars' read | Result |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        for shape, full_row_count, commands in jobs:
            row_count = round(full_row_count * options.scale)
            name, generate_rows = f"{shape}, {row_count:,} rows", workloads.WORKLOADS[shape]
            table = workloads.write_csv_file(
                Path(directory, "table.csv"), generate_rows(row_count, options.seed)
            )
            read_seconds = tall.time_peer_read("Polars", table, options.threads).seconds
            print_row(name, "Polars reads it", read_seconds, read_seconds)
            for command in commands:
                run = timing.run_timed([binary, *command, table, "--json", *flags])
                work = f"ruleout {' '.join(command)}"
                print_row(name, work, run.seconds, read_seconds, describe_result(run.stdout))
                if command == ["tree"]:
                    leaf_count = sum(not node["children"] for node in json.loads(run.stdout)["nodes"])
                    leaf_count = min(leaf_count, MAX_PEER_LEAF_COUNT)
                    seconds = time_peer_tree(table, leaf_count)
                    print_row(name, "scikit-learn's tree", seconds, read_seconds, f"{leaf_count:,} leaves")
            if shape == "two-positives":
                model, new_table = Path(directory, "space.json"), Path(directory, "new.csv")
                timing.run_timed([binary, "space", table, "--save", model, *flags], keep_output=False)
                workloads.write_csv_file(new_table, generate_rows(row_count, options.seed + 1))
                for work, rows in [("the same rows", table), ("new rows", new_table)]:
                    run = timing.run_timed([binary, "predict", model, rows, *flags], keep_output=False)
                    print_row(name, f"ruleout predict with its space, on {work}", run.seconds, read_seconds)


if __name__ == "__main__":
    main()
