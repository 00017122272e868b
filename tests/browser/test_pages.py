"""End-to-end tests of each report page in a browser."""

from __future__ import annotations

import datetime
import subprocess

import pytest
from conftest import BINARY, ReportBrowser
from page_support import (
    assert_names_no_flag,
    assert_no_overflow_or_overlap,
    assert_valid_picture,
    click_button,
    read_column,
    write_table,
)

KNOWLEDGE_TOML = """
[columns.os]
values = ["linux", "mac"]
[columns.jobs]
range = [1, 16]
"""
ASK_COMMAND = ["ask", "runs.csv", "--knowledge", "options.toml", "--run", 'test "$RULEOUT_JOBS" -lt 6']
STEPPER_COMMANDS = [["space", "shapes-version-space.csv"], ["revise", "shapes-current-best.csv"], ASK_COMMAND]
PAGE_COMMANDS = [
    *STEPPER_COMMANDS,
    ["space", "enjoysport.csv"],
    ["space", "members.csv"],
    ["learn", "members.csv"],
    ["learn", "enjoysport.csv", "--exact"],
    ["revise", "members.csv", "--from", "age >= 60"],
    ["tree", "members.csv"],
    ["check", "members.csv", "age >= 60"],
]
MARKUP = "</script></style></title><img src=x onerror=alert(1)><b id=injected>\"'&amp;"


@pytest.fixture(autouse=True)
def write_knowledge_file(reports: ReportBrowser) -> None:
    (reports.directory / "options.toml").write_text(KNOWLEDGE_TOML)


@pytest.mark.parametrize("arguments", PAGE_COMMANDS, ids=lambda arguments: " ".join(arguments[:3]))
def test_page_fits_desktop_and_mobile_widths_and_its_table_sorts(
    reports: ReportBrowser, arguments: list[str]
) -> None:
    page = reports.open_page(*arguments)
    rows = [int(row) for row in read_column(page, "Row")]
    click_button(page, "Row")
    assert [int(row) for row in read_column(page, "Row")] == sorted(rows, reverse=True) != rows
    assert_no_overflow_or_overlap(page)
    assert_names_no_flag(page)
    assert_valid_picture(reports, page)


@pytest.mark.parametrize("arguments", STEPPER_COMMANDS, ids=lambda arguments: arguments[0])
def test_buttons_and_arrow_keys_change_the_step(reports: ReportBrowser, arguments: list[str]) -> None:
    page = reports.open_page(*arguments)
    captions = page.locator(".captions > li").all_text_contents()
    visible_captions = page.locator(".captions > li:visible")
    for caption in captions[1:]:
        click_button(page, "Next step")
        assert visible_captions.all_text_contents() == [caption]
    page.keyboard.press("ArrowLeft")
    assert visible_captions.all_text_contents() == [captions[-2]]
    click_button(page, "Show all")
    assert page.locator("svg .future").count() == 0
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    click_button(page, "Previous step")
    assert visible_captions.all_text_contents() == [captions[1]]


def test_hasse_diagram_steps_match_the_worked_example(reports: ReportBrowser) -> None:
    page = reports.open_page("space", "shapes-version-space.csv")
    boxes = page.locator("svg:visible .hypothesis:has(rect):not(.ended)")
    general = page.locator("svg:visible .transient:visible text", has_text="G")
    counts_by_step = []
    for _ in range(5):
        page.keyboard.press("ArrowRight")
        counts_by_step.append((boxes.count(), general.count()))
    assert counts_by_step == [(8, 1), (6, 2), (3, 2), (2, 1), (1, 1)]
    assert page.locator("svg:visible .ending:has(rect) > title").all_text_contents() == ["Color = Red"]
    assert "rules out 1 hypothesis that covers it" in page.locator(".captions .current").inner_text()


def test_search_tree_shows_a_dead_end_from_its_step(reports: ReportBrowser) -> None:
    page = reports.open_page("revise", "shapes-current-best.csv")
    reached = page.locator("svg:visible .event:not(.future)")
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    assert reached.filter(has_text="not tried").count() == 1
    assert reached.filter(has_text="dead end").count() == 0
    page.keyboard.press("ArrowRight")
    assert reached.filter(has_text="dead end").filter(has_text="X5: false negative").count() == 1


def test_specific_rectangle_contains_exactly_the_positive_examples(reports: ReportBrowser) -> None:
    grid = [(x, y) for x in range(5) for y in range(5)]
    rows = [[str(x), str(y), "yes" if 1 <= x <= 3 and 2 <= y <= 3 else "no"] for x, y in grid]
    page = reports.open_page("space", write_table(reports, [["x", "y", "q"], *rows]))
    box = page.locator("svg:visible .transient:not(.ended) .specific").bounding_box()
    assert box
    inside = []
    for point in page.locator("svg:visible", has=page.locator(".specific")).locator("circle").all():
        point_box = point.bounding_box()
        assert point_box
        x, y = (
            point_box["x"] + point_box["width"] / 2 - box["x"],
            point_box["y"] + point_box["height"] / 2 - box["y"],
        )
        inside.append(0 <= x <= box["width"] and 0 <= y <= box["height"])
    assert inside == [row[2] == "yes" for row in rows]
    assert_no_overflow_or_overlap(page)


def test_clicking_a_rule_highlights_its_path(reports: ReportBrowser) -> None:
    page = reports.open_page("tree", "members.csv")
    page.locator("#rule-2").click()
    assert page.locator("svg:visible .highlighted a").get_attribute("href") == "#rule-2"
    page.locator("svg:visible a[href='#rule-1']").click()
    assert page.locator("li.highlighted").get_attribute("id") == "rule-1"


def test_columns_sort_by_value_and_search_filters_rows(reports: ReportBrowser) -> None:
    rows = [["10", "25 Jan 2024", "red", "yes"], ["9.5", "3 Feb 2023", "blue", "no"]]
    rows.append(["-2", "1 Mar 2024", "red", "yes"])
    page = reports.open_page("learn", write_table(reports, [["size", "when", "colour", "q"], *rows]))
    click_button(page, "size")
    assert read_column(page, "size") == ["-2", "9.5", "10"]
    click_button(page, "when")
    assert read_column(page, "size") == ["9.5", "10", "-2"]
    page.get_by_role("searchbox").fill("RED mar")
    assert read_column(page, "size") == ["-2"]
    assert "1 of these matches" in page.locator(".toolbar").inner_text()


def test_copied_sql_equals_the_export(reports: ReportBrowser) -> None:
    permissions = ["clipboard-read", "clipboard-write"]
    page = reports.open_page("learn", "members.csv", "--save", "rule.json", permissions=permissions)
    click_button(page, "Copy the SQL")
    export = [str(BINARY), "export", "rule.json", "--to", "sql"]
    sql = subprocess.check_output(export, cwd=reports.directory, encoding="utf-8")
    assert page.evaluate("navigator.clipboard.readText()") == sql.rstrip("\n")


@pytest.mark.parametrize("command", ["learn", "space", "revise", "tree", "ask"])
def test_markup_in_user_text_is_escaped(reports: ReportBrowser, command: str) -> None:
    values = [MARKUP, "]]><!-- \x01\x1b\uffff", "long" * 60]
    days = [str(datetime.date(2024, 1, 1) + datetime.timedelta(9 * day)) for day in range(10)]
    rows = [
        [value, day, "<i>" if value == MARKUP and day > days[4] else "<u>"]
        for value in values
        for day in days * 2
    ]
    table = write_table(reports, [[MARKUP + "1", "<svg onload=alert(2)>", MARKUP + "2"], *rows])
    (reports.directory / "pool.csv").write_bytes((reports.directory / table).read_bytes())
    pool = ["--pool", "pool.csv"] if command == "ask" else []
    page = reports.open_page(command, table, "--positive", "<i>", *pool)
    assert page.locator("img, #injected, u, [onload], [onerror]").count() == 0
    assert MARKUP + "1" in page.locator("th").all_text_contents()
    assert MARKUP in read_column(page, MARKUP + "1")
    assert_no_overflow_or_overlap(page)
    page.goto((reports.directory / "picture.svg").as_uri())
    assert page.locator("parsererror, img, #injected, [onload]").count() == 0
    assert "</script>" in (page.locator("svg > title").text_content() or "")


def test_page_is_complete_without_javascript(reports: ReportBrowser) -> None:
    page = reports.open_page("space", "shapes-version-space.csv", java_script_enabled=False)
    assert page.locator(".captions > li:visible").count() == 5
    assert page.locator("svg:visible .hypothesis:has(rect):not(.ended)").count() == 1
    assert page.locator(".controls:visible, input:visible").count() == 0


def test_a_page_follows_the_colour_scheme(reports: ReportBrowser) -> None:
    page = reports.open_page("tree", "enjoysport.csv")
    get_background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(get_background) == "rgb(255, 255, 255)"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(get_background) == "rgb(20, 23, 28)"
