"""Every command on tables of many shapes, beside the time that Polars takes just to read them.

    python bench/shapes.py [--scale 0.1] [--shapes noise wide] [--threads 2]

Each shape is run at its size and at a tenth of it. A cell holds seconds and, in brackets, peak megabytes.
ruleout is timed as a whole process, and Polars around its read alone, which leaves dates as text.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import timing
from tall import parse_options, time_peer_read

Random = np.random.Generator

FORMULA = "c0 = red and c1 != blue"
COLOURS = pl.Series(["red", "green", "blue", "black"])


def generate_colours(random: Random, rows: int, columns: int) -> pl.DataFrame:
    """Columns c0, c1, ... of four names each."""
    return pl.DataFrame(
        {f"c{index}": COLOURS.gather(random.integers(4, size=rows)) for index in range(columns)}
    )


def add_label(random: Random, frame: pl.DataFrame, rule: pl.Expr, flip_rate: float = 0.0) -> pl.DataFrame:
    """Append a label that follows `rule`, with a fraction `flip_rate` of the labels flipped."""
    flipped = pl.Series(random.random(frame.height) < flip_rate)
    return frame.with_columns(y=pl.when(rule.fill_null(False) ^ flipped).then(1).otherwise(0))


def is_red(*columns: int) -> pl.Expr:
    return pl.all_horizontal(pl.col(f"c{index}") == "red" for index in columns)


def generate_nominal(random: Random, rows: int) -> pl.DataFrame:
    return add_label(random, generate_colours(random, rows, 20), is_red(0, 1))


def generate_mixed(random: Random, rows: int) -> pl.DataFrame:
    frame = generate_colours(random, rows, 12).with_columns(
        **{f"count{index}": random.integers(10**index, size=rows) for index in range(1, 5)},
        **{f"price{index}": random.lognormal(index, size=rows).round(2) for index in range(3)},
        day=pl.Series(random.integers(15_000, 20_000, size=rows)).cast(pl.Date),
    )
    rule = is_red(0, 1) | (pl.col("count2") > 80) & (pl.col("price1") < 2)
    return add_label(random, frame, rule, flip_rate=0.01)


def generate_wide(random: Random, columns: int) -> pl.DataFrame:
    return add_label(random, generate_colours(random, 1000, columns), is_red(0, 1))


def generate_texts(random: Random, rows: int) -> pl.DataFrame:
    note = pl.format("Ticket {} from the front desk", pl.Series(random.permutation(rows)))
    return add_label(random, generate_colours(random, rows, 3).with_columns(note=note), is_red(0, 1))


def generate_timestamps(random: Random, rows: int) -> pl.DataFrame:
    seconds = pl.Series(random.integers(1_500_000_000, 1_700_000_000, size=rows))
    frame = generate_colours(random, rows, 3).with_columns(at=pl.from_epoch(seconds).dt.to_string("%F %T"))
    return add_label(random, frame, is_red(0) & (pl.col("at") > "2021"))


def generate_numbers(random: Random, rows: int) -> pl.DataFrame:
    frame = generate_colours(random, rows, 2).with_columns(
        **{f"x{index}": random.normal(size=rows) for index in range(10)}
    )
    return add_label(random, frame, (pl.col("x0") > 0.5) & (pl.col("x1") < 0))


def generate_missing(random: Random, rows: int) -> pl.DataFrame:
    frame = generate_colours(random, rows, 20)
    sparse = (pl.when(pl.Series(random.random(rows) < 0.1)).then(column) for column in frame)
    return add_label(random, frame.with_columns(sparse), is_red(0))


def generate_rare_positives(random: Random, rows: int) -> pl.DataFrame:
    return add_label(random, generate_colours(random, rows, 20), is_red(*range(6)))


def generate_noise(random: Random, rows: int) -> pl.DataFrame:
    return add_label(random, generate_colours(random, rows, 20), is_red(0), flip_rate=0.5)


# For each shape: how to make it, its size, and the flags that say how to read it.
SHAPES: dict[str, tuple[Callable[[Random, int], pl.DataFrame], int, list[str]]] = {
    "tiny": (generate_nominal, 100, []),
    "names": (generate_nominal, 1_000_000, []),
    "mixed": (generate_mixed, 1_000_000, []),
    "wide": (generate_wide, 5_000, []),
    "texts": (generate_texts, 1_000_000, []),
    "texts-kept": (generate_texts, 1_000_000, ["--use", "note"]),
    "timestamps": (generate_timestamps, 1_000_000, []),
    "numbers": (generate_numbers, 1_000_000, []),
    "blanks": (generate_missing, 1_000_000, []),
    "rare": (generate_rare_positives, 1_000_000, []),
    "noise": (generate_noise, 1_000_000, []),
}


def build_command_arguments(table: Path, flags: list[str]) -> dict[str, list[object]]:
    """The arguments of each command. `learn` saves the model that `predict` applies."""
    model = table.with_suffix(".json")
    return {
        "learn": [table, *flags, "--save", model],
        "space": [table, *flags],
        "revise": [table, *flags],
        "tree": [table, *flags],
        "check": [table, FORMULA, *flags],
        "predict": [model, table],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    options = parse_options(parser)
    with tempfile.TemporaryDirectory() as directory:
        table = Path(directory) / "table.csv"
        headers = ["Shape", "Rows × columns", "Polars reads it", *build_command_arguments(table, [])]
        print("|", " | ".join(headers), "|\n" + "| --- " * len(headers) + "|")
        for shape in options.shapes:
            generate, size, flags = SHAPES[shape]
            for fraction in (0.1, 1.0):
                frame = generate(np.random.default_rng(options.seed), round(size * fraction * options.scale))
                frame.write_csv(table)
                rows, columns = frame.shape
                runs = [time_peer_read("Polars", table, options.threads)]
                for name, arguments in build_command_arguments(table, flags).items():
                    runs.append(
                        timing.measure_cost(
                            [timing.build_ruleout(), name, *arguments, "--threads", options.threads]
                        )
                    )
                print(f"| {shape} | {rows:,} × {columns:,} |", " | ".join(map(str, runs)), "|", flush=True)


if __name__ == "__main__":
    main()
