"""Seeded tables with a known answer, at any size.

    python bench/workloads.py eligibility 50000 25 1 > members.csv

The arguments are those of the function `generate_NAME`.
"""

import csv
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Rows = Iterator[Sequence[object]]


def format_label(is_positive: bool) -> str:
    return "yes" if is_positive else "no"


def generate_differences(
    column_count: int, negative_count: int, density: float, seed: int
) -> list[list[int]]:
    """The columns in which each negative example of `generate_boundary` differs from the positive one."""
    rng = random.Random(seed)
    sets = []
    for _ in range(negative_count):
        if members := [column for column in range(column_count) if rng.random() < density]:
            sets.append(members)
    return sets


def generate_boundary(column_count: int, negative_count: int, density: float, seed: int) -> Rows:
    """One positive example and many negatives, so that G is huge."""
    yield [*(f"c{column}" for column in range(column_count)), "label"]
    yield [*"a" * column_count, "yes"]
    for members in generate_differences(column_count, negative_count, density, seed):
        yield [*("ab"[column in members] for column in range(column_count)), "no"]


def generate_tall(row_count: int, seed: int) -> Rows:
    """Twenty columns of four names, labelled by c3 = v1 and c7 = v0 and c12 = v2."""
    rng = random.Random(seed)
    yield [*(f"c{column}" for column in range(20)), "label"]
    for _ in range(row_count):
        cells = rng.choices(("v0", "v1", "v2", "v3"), k=20)
        yield [*cells, format_label(cells[3] == "v1" and cells[7] == "v0" and cells[12] == "v2")]


def generate_eligibility(row_count: int, flip_count: int, seed: int) -> Rows:
    """A six-condition policy over mixed types, with missing values, an id and `flip_count` flipped labels."""
    rng = random.Random(seed)
    flipped_rows = frozenset(rng.sample(range(row_count), flip_count))
    yield "member_id age income region plan tenure channel score eligible".split()
    for row in range(row_count):
        age = rng.randint(18, 90)
        tenure = rng.randint(0, 25)
        income = rng.randrange(8000, 150_000, 50) if rng.random() >= 0.03 else None
        region = rng.choice(("north", "east", "south", "west", "centre"))
        plan = rng.choice(("basic", "silver", "gold"))
        channel = rng.choice(("web", "phone", "branch"))
        has_low_income = income is not None and income < 24_000 and region in ("north", "east")
        eligible = age >= 65 or has_low_income or (plan == "gold" and tenure >= 10)
        label = format_label(eligible ^ (row in flipped_rows))
        yield f"M{row:07}", age, income, region, plan, tenure, channel, f"{rng.random():.4f}", label


def draw_fractions(rng: random.Random, count: int) -> list[float]:
    """`count` uniform numbers from 0 to 1, with four decimals."""
    return [rng.randint(0, 10_000) / 10_000 for _ in range(count)]


def generate_labelled_fractions(
    row_count: int, column_count: int, seed: int, is_positive: Callable[[int, list[float]], bool]
) -> Rows:
    """An irrelevant integer and `column_count` fractions, labelled by `is_positive(row index, fractions)`."""
    rng = random.Random(seed)
    yield ["x", *(f"c{column}" for column in range(column_count)), "label"]
    for row in range(row_count):
        fractions = draw_fractions(rng, column_count)
        yield [rng.randrange(5), *fractions, format_label(is_positive(row, fractions))]


def generate_diagonal(row_count: int, seed: int) -> Rows:
    """Labelled by c0 + c1 + c2 > 1.5, which thresholds can only approximate."""
    return generate_labelled_fractions(row_count, 6, seed, lambda _, fractions: sum(fractions[:3]) > 1.5)


def generate_two_positives(row_count: int, seed: int) -> Rows:
    """Only the first two rows are positive, so the version space stores nearly every negative one."""
    return generate_labelled_fractions(row_count, 20, seed, lambda row, _: row < 2)


def generate_alternating(row_count: int, _seed: int) -> Rows:
    """Consecutive integers, of which the even ones are positive, so each split of a tree removes one row."""
    yield ["x", "label"]
    yield from ((row, format_label(row % 2 == 0)) for row in range(row_count))


def generate_large_set(row_count: int, seed: int) -> Rows:
    """Labelled by whether x is among 400 of its 1,000 names. The six other columns are irrelevant."""
    rng = random.Random(seed)
    names = [f"v{index}" for index in range(1000)]
    positive_names = frozenset(rng.sample(names, 400))
    yield ["x", *(f"c{column}" for column in range(6)), "label"]
    for name in rng.choices(names, k=row_count):
        yield [name, *draw_fractions(rng, 6), format_label(name in positive_names)]


def write_csv_file(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    """Save the rows as CSV."""
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
    return path


# For each policy, its formula and the same test in Python.
ORDER_POLICIES: dict[str, tuple[str, Callable[[dict[str, Any]], bool]]] = {
    "over-budget": (
        "spent > budget and tier != gold",
        lambda row: row["spent"] > row["budget"] and row["tier"] != "gold",
    ),
    "ratio": ("spent > 0.8 * budget", lambda row: row["spent"] > 0.8 * row["budget"]),
    "late": ("delivered - due > 3 days", lambda row: row["delivered"] - row["due"] > timedelta(days=3)),
    "mismatch": (
        "ship_country != bill_country and spent >= 500",
        lambda row: row["ship_country"] != row["bill_country"] and row["spent"] >= 500,
    ),
    "weekend-night": (
        "weekday(placed) in {Sat, Sun} and hour(placed) >= 20",
        lambda row: row["placed"].isoweekday() > 5 and row["placed"].hour >= 20,
    ),
    "prefix": ('sku starts with "KX"', lambda row: row["sku"][:2] == "KX"),
    "word": ('note contains "urgent"', lambda row: "urgent" in row["note"]),
    "three-of-six": (
        f"count({', '.join(f'flag{index} = yes' for index in range(6))}) >= 3",
        lambda row: [row[f"flag{index}"] for index in range(6)].count("yes") >= 3,
    ),
}
COUNTRIES = ("de", "es", "fr", "it", "nl", "pl")
NOTE_WORDS = ("box", "call", "door", "fragile", "gift", "invoice", "later", "please", "thanks", "urgent")


def draw_order(rng: random.Random) -> dict[str, Any]:
    """One order, with a column or two for each kind of expression."""
    placed = datetime(2025, 1, 1) + timedelta(minutes=rng.randrange(365 * 24 * 60))
    due = placed.date() + timedelta(days=rng.randrange(2, 21))
    bill_country = rng.choice(COUNTRIES)
    order = {
        "placed": placed,
        "due": due,
        "delivered": due + timedelta(days=rng.randrange(-2, 9)),
        "spent": rng.randrange(10, 1001),
        "budget": rng.randrange(10, 1001),
        "tier": rng.choice(("basic", "plus", "gold")),
        "bill_country": bill_country,
        "ship_country": bill_country if rng.random() < 1 / 7 else rng.choice(COUNTRIES),
        "sku": rng.choice("AKT") + rng.choice("BXZ") + "-" + str(rng.randrange(3000)).zfill(4),
        "note": " ".join(rng.sample(NOTE_WORDS, k=3)),
    }
    return order | {f"flag{index}": format_label(rng.random() < 0.5) for index in range(8)}


def generate_orders(policy: str, row_count: int, noise_rate: float, seed: int) -> Rows:
    """Orders labelled by one of ORDER_POLICIES, with a share `noise_rate` of wrong labels."""
    rng, (_, is_positive) = random.Random(seed), ORDER_POLICIES[policy]
    yield [*draw_order(rng), "label"]
    for _ in range(row_count):
        order = draw_order(rng)
        yield [*order.values(), format_label(is_positive(order) ^ (rng.random() < noise_rate))]


def generate_wide_comparison(column_count: int, row_count: int, seed: int) -> Rows:
    """Uniform numbers, where the label says whether one column exceeds a distant one."""
    rng = random.Random(seed)
    yield [*(f"c{index}" for index in range(column_count)), "label"]
    for _ in range(row_count):
        cells = rng.choices(range(1000), k=column_count)
        yield [*cells, format_label(cells[7] > cells[-7])]


def parse_argument(text: str) -> object:
    """An integer, a decimal number or a name."""
    return int(text) if text.isdigit() else text if text[0].isalpha() else float(text)


WORKLOADS: dict[str, Callable[..., Rows]] = {
    "boundary": generate_boundary,
    "tall": generate_tall,
    "eligibility": generate_eligibility,
    "diagonal": generate_diagonal,
    "two-positives": generate_two_positives,
    "alternating": generate_alternating,
    "large-set": generate_large_set,
    "orders": generate_orders,
    "wide_comparison": generate_wide_comparison,
}

if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    table = WORKLOADS[name](*map(parse_argument, arguments))
    csv.writer(sys.stdout, lineterminator="\n").writerows(table)
