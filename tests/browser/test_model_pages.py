"""Tests of the pages of rule lists, scorecards and first-order programs."""

from __future__ import annotations

import re

import pytest
from conftest import ReportBrowser
from page_support import (
    assert_names_no_flag,
    assert_no_overflow_or_overlap,
    assert_valid_picture,
    read_column,
    write_table,
)

CLASS_ROWS = [
    ["size", "grade"],
    *([str(size), ["low", "middle", "high"][size // 10]] for size in [*range(30)] * 2),
]
FAMILY_PROGRAM = """
parent(ann, bob). parent(bob, cat). parent(bob, dan). parent(cat, eve). parent(dan, fay).
grandparent(ann, cat). grandparent(ann, dan). grandparent(bob, eve). grandparent(bob, fay).
"""


def test_rule_list_page_accounts_for_every_row(reports: ReportBrowser) -> None:
    table = write_table(reports, CLASS_ROWS)
    for arguments in (["learn", table, "--save", "model.json"], ["check", table, "--model", "model.json"]):
        page = reports.open_page(*arguments)
        chart = " ".join(page.locator("svg:visible text").all_text_contents())
        assert sorted(re.findall(r"→ (\w+) · (\d+) rows", chart)) == [
            ("high", "20"),
            ("low", "20"),
            ("middle", "20"),
        ]
        matrix = [
            row.locator("td").all_text_contents()[:3] for row in page.locator(".confusion tbody tr").all()
        ]
        assert matrix == [["20", "0", "0"], ["0", "20", "0"], ["0", "0", "20"]]
        assert_no_overflow_or_overlap(page)
        assert_names_no_flag(page)
        assert_valid_picture(reports, page)


def test_errors_of_a_rule_list_name_the_rule_that_the_chart_counts(reports: ReportBrowser) -> None:
    positive_counts = {"a": 95, "b": 30, "c": 1}
    rows = [
        [group, "yes" if index < count else "no"]
        for group, count in positive_counts.items()
        for index in range(100)
    ]
    table = write_table(reports, [["group", "q"], *rows])
    reports.open_page("learn", table, "--save", "model.json")
    page = reports.open_page("check", table, "--model", "model.json")
    chart_rules = page.locator("svg:visible text.code").all_text_contents()
    assert len(chart_rules) == 3
    rule_names = {cell.split(" false")[0] for cell in read_column(page, "Covered by")}
    assert rule_names == {"rule 1", "rule 2", "no rule"}


@pytest.mark.parametrize("is_numeric", [False, True], ids=["binary", "numeric"])
def test_scorecard_pages_show_each_term(reports: ReportBrowser, is_numeric: bool) -> None:
    rows = [["plan", "region", "target"]]
    for plan, region, count in [("a", "x", 5), ("a", "y", 20), ("b", "x", 20), ("b", "y", 42)]:
        labels = [
            str(count + index / 25) if is_numeric else ["no", "yes"][index < count] for index in range(50)
        ]
        rows += [[plan, region, label] for label in labels * 2]
    table = write_table(reports, rows)
    for arguments in (
        ["scorecard", table, "--save", "model.json"],
        ["check", table, "--model", "model.json"],
    ):
        page = reports.open_page(*arguments)
        chart = " ".join(page.locator("svg:visible").first.locator("text").all_text_contents())
        assert {"plan", "region"} <= set(chart.split())
        assert ("Residuals" if is_numeric else "Calibration") in page.locator("h2").all_text_contents()
        assert_no_overflow_or_overlap(page)
        assert_names_no_flag(page)
        assert_valid_picture(reports, page)


def test_induce_page_shows_the_rule_and_a_derivation(reports: ReportBrowser) -> None:
    (reports.directory / "family.pl").write_text(FAMILY_PROGRAM)
    page = reports.open_page("induce", "family.pl", "--target", "grandparent/2", "--exact")
    assert page.locator("pre").inner_text().count("parent(") >= 3
    derivation = page.locator("section", has_text="A derivation").locator("li code").all_text_contents()
    assert [atom.split("(")[0] for atom in derivation] == ["grandparent", "parent", "parent"]
    assert_no_overflow_or_overlap(page)
    assert_names_no_flag(page)
    assert_valid_picture(reports, page)


def test_warnings_name_no_flag(reports: ReportBrowser) -> None:
    rows = [[first, second, "yes" if first == second == "a" else "no"] for first in "ab" for second in "ab"]
    page = reports.open_page(
        "learn", write_table(reports, [["x", "y", "q"], *rows]), "--exact", "--max-conditions", "1"
    )
    assert "the limit on conditions is too low" in page.locator(".warning").first.inner_text()
    assert_names_no_flag(page)
