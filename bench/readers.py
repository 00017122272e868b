"""`space` on one table in each format, beside the time that Polars takes just to read that file.

    python bench/readers.py [--scale 0.1] [--shapes mixed numbers] [--threads 2]

A cell holds seconds and, in brackets, peak megabytes. Polars has no reader for ARFF, and reads a file where
ruleout reads a pipe. The workbook has a tenth of the rows.
"""

import argparse
import gzip
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import timing
from shapes import SHAPES
from tall import parse_options, time_peer_read


def write_gzip(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(frame.write_csv().encode(), compresslevel=6))


def write_arff(frame: pl.DataFrame, path: Path) -> None:
    column_types = {column.name: "numeric" if column.dtype.is_numeric() else "string" for column in frame}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in column_types.items())
    rows = frame.write_csv(include_header=False, null_value="?")
    path.write_text(f"@relation table\n{header}@data\n{rows}")


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    frame.head(frame.height // 10).write_excel(path)


# For each format: its file's name, how to write it, and the function of Polars that reads it.
FORMATS: dict[str, tuple[str, Callable[[pl.DataFrame, Path], object], str | None]] = {
    "csv": ("table.csv", pl.DataFrame.write_csv, "read_csv"),
    "pipe": ("table.csv", pl.DataFrame.write_csv, "read_csv"),
    "gzip": ("table.csv.gz", write_gzip, "read_csv"),
    "parquet": ("table.parquet", pl.DataFrame.write_parquet, "read_parquet"),
    "jsonl": ("table.jsonl", pl.DataFrame.write_ndjson, "read_ndjson"),
    "arff": ("table.arff", write_arff, None),
    "excel": ("table.xlsx", write_workbook, "read_excel"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["mixed", "numbers"])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    options = parse_options(parser)
    print("| Shape | Format | File MB | Polars reads it | `space` |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as directory:
        for shape in options.shapes:
            generate, size, flags = SHAPES[shape]
            frame = generate(np.random.default_rng(options.seed), round(size * options.scale))
            for format_name in options.formats:
                name, write, reader = FORMATS[format_name]
                table = Path(directory) / name
                write(frame, table)
                peer = time_peer_read("Polars", table, options.threads, reader) if reader else ""
                space = [timing.build_ruleout(), "space", *flags, "--threads", options.threads]
                piped = ["sh", "-c", 'cat "$0" | "$@" -', table, *space]
                usage = timing.measure_cost(piped if format_name == "pipe" else [*space, table])
                print(
                    f"| {shape} | {format_name} | {table.stat().st_size / 1e6:.0f} | {peer} | {usage} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
