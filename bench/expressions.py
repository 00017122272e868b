"""How often `learn` recovers a policy with an expression, and what looking for expressions costs.

python bench/expressions.py [SEED_COUNT]
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import build_ruleout, run_timed, time_fastest
from workloads import (
    ORDER_POLICIES,
    Rows,
    generate_eligibility,
    generate_orders,
    generate_tall,
    generate_wide_comparison,
    write_csv_file,
)

PLAIN_CONDITIONS = ("--conditions", "equal,not-equal,one-of,range,missing")
ROW_COUNT = 5000
NOISE_RATE = 0.01


def is_recovered(table: Path, formula: str) -> bool:
    """Whether the learned formula has the size of `formula` and is proved equivalent to it."""
    learned = json.loads(run_timed([build_ruleout(), "learn", table, "--json"]).stdout)
    command = [build_ruleout(), "check", table, formula, "--against", learned["formula"], "--json"]
    planted = json.loads(run_timed(command).stdout)
    is_same_size = sum(map(len, learned["definition"])) == sum(map(len, planted["definition"]))
    return is_same_size and planted["relation"] == "equivalent"


def format_times(table: Path) -> str:
    """The table cells for the time with expressions, the time without, and their ratio."""
    default, plain = (
        time_fastest([build_ruleout(), "learn", table, "--json", *flags]).seconds
        for flags in ((), PLAIN_CONDITIONS)
    )
    return f"{default:.3f} | {plain:.3f} | {default / plain:.2f}"


def main(seed_count: int) -> None:
    other_tables: dict[str, Rows] = {
        "No expression, 50,000 rows": generate_eligibility(50_000, 25, 1),
        "No expression, 200,000 rows": generate_tall(200_000, 1),
        "`c7 > c4993`, 5,000 columns": generate_wide_comparison(5000, 1000, 1),
    }
    print("| Table | Recovered | Seconds | With plain conditions | Ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as directory:
        table = Path(directory, "table.csv")
        for policy, (formula, _) in ORDER_POLICIES.items():
            recovered_count = 0
            for seed in range(seed_count):
                write_csv_file(table, generate_orders(policy, ROW_COUNT, NOISE_RATE, seed))
                recovered_count += is_recovered(table, formula)
            print(f"| `{formula}` | {recovered_count} of {seed_count} | {format_times(table)} |", flush=True)
        for name, rows in other_tables.items():
            write_csv_file(table, rows)
            print(f"| {name} | | {format_times(table)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
