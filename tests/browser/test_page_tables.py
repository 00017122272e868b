"""Tests of the tables of rows: their agreement with the data, searching and printing."""

from __future__ import annotations

import re

from conftest import ReportBrowser
from page_support import assert_no_overflow_or_overlap, read_column, write_table


def test_repair_lists_only_rows_that_were_wrong_and_counts_every_edit(reports: ReportBrowser) -> None:
    grid = [(age, plan, tenure) for age in range(10, 90, 5) for plan in "ab" for tenure in (1, 9)]
    labels = [age >= 65 or (plan == "a" and tenure == 9) for age, plan, tenure in grid]
    rows = [[*map(str, cells), "yes" if label else "no"] for cells, label in zip(grid, labels, strict=True)]
    table = write_table(reports, [["age", "plan", "tenure", "q"], *rows])
    page = reports.open_page("revise", table, "--from", "age >= 30")
    expected = [str(index + 1) for index, cells in enumerate(grid) if (cells[0] >= 30) != labels[index]]
    assert read_column(page, "Row") == expected
    diff = " ".join(page.locator("svg:visible text").all_text_contents())
    assert sum(map(int, re.findall(r"mends (\d+) rows", diff))) + diff.count("mends row ") <= len(expected)
    assert "keeps 7 rows right" in diff
    assert re.findall(r": (\d+) edit", diff) == ["1", "2"]
    assert "3 edits" in page.locator(".evidence").inner_text()


def test_covered_by_names_every_rule_and_search_finds_it(reports: ReportBrowser) -> None:
    rows = [[str(number), "yes" if number == 0 else "no"] for number in range(15)]
    formula = " or ".join(f"x >= {bound}" for bound in range(1, 13))
    page = reports.open_page("check", write_table(reports, [["x", "q"], *rows]), formula)
    assert read_column(page, "Covered by")[2] == "rule 1, rule 2 false positive"
    for query, expected in [
        ("rule 3", range(3, 15)),
        ("Rule 12", range(12, 15)),
        ("rule 13", []),
        ("no rule", [0]),
    ]:
        page.get_by_role("searchbox").fill(query)
        assert read_column(page, "x") == [str(number) for number in expected], query


def test_search_matches_numbers_values_and_columns(reports: ReportBrowser) -> None:
    rows = [
        ["income", "age", "sex", "home city", "q"],
        ["138400", "30", "male", "New York", "yes"],
        ["1384000", "3", "female", "Northampton", "no"],
        ["30", "41.5", "female", "New York", "no"],
        ["-30", "30", "male", "Newark (NJ)", "yes"],
    ]
    page = reports.open_page("space", write_table(reports, rows), "--use", "home city")
    expected_rows = {
        "138,400": "1",
        "41.50": "3",
        "30": "134",
        "-30": "4",
        "age 30": "14",
        "income = 30": "3",
        "row 3": "3",
        "male": "14",
        "no": "23",
        "new york": "13",
        'home city: "new york" female': "3",
        "(nj": "4",
        "": "1234",
    }
    table = page.locator(".rows").last
    for query, expected in expected_rows.items():
        table.get_by_role("searchbox").fill(query)
        assert "".join(table.locator("tbody tr:visible td:first-child").all_text_contents()) == expected, (
            query
        )


def test_printing_keeps_every_column_within_the_paper(reports: ReportBrowser) -> None:
    for column_count in (8, 28):
        names = [f"measurement_number_{index}" for index in range(column_count)]
        rows = [
            [f"category_{row % 2}_{index}" for index in range(column_count)] + ["yes" if row % 2 else "no"]
            for row in range(6)
        ]
        page = reports.open_page("tree", write_table(reports, [[*names, "q"], *rows]))
        page.set_viewport_size({"width": 700, "height": 1000})
        page.emulate_media(media="print")
        assert set(names) <= set(page.locator("th:visible").all_text_contents())
        right_edges = page.locator("th, td").evaluate_all(
            "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        )
        assert max(right_edges) <= 700


def test_long_names_with_a_common_prefix_stay_distinct(reports: ReportBrowser) -> None:
    names = [
        "How satisfied were you with the service that you received " * 4 + end
        for end in ("online", "in store")
    ]
    rows = [
        [first, second, "yes" if first == second == "good" else "no"]
        for first in ("good", "bad")
        for second in ("good", "bad")
    ]
    page = reports.open_page("learn", write_table(reports, [[*names, "q"], *rows * 5]))
    buttons = page.locator(".rows th button")
    assert [name.split("received ")[-1] for name in buttons.all_text_contents()[-2:]] == [
        "online",
        "in store",
    ]
    assert buttons.evaluate_all(
        "buttons => buttons.every(button => button.scrollWidth <= button.clientWidth)"
    )
    assert_no_overflow_or_overlap(page)
    chart_lines = page.locator("svg:visible text.code").evaluate_all(
        "lines => lines.map(line => line.lastChild.textContent)"
    )
    assert chart_lines[-1].endswith("= good")
