"""Helpers that the browser tests share."""

from __future__ import annotations

import csv
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from conftest import ReportBrowser
    from playwright.sync_api import Page

# Returns each pair of visible SVG texts that overlap, and each text that overflows its SVG element.
FIND_TEXT_OVERLAPS = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
  const svgBounds = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")]
    .map(text => [text.lastChild?.textContent, text.getBoundingClientRect()])
    .filter(([, box]) => box.width > 0);
  const overlaps = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  const overflows = box => box.left < svgBounds.left - 1 || box.right > svgBounds.right + 1
    || box.top < svgBounds.top - 1 || box.bottom > svgBounds.bottom + 1;
  return texts.flatMap(([content, box], index) => [
    ...(overflows(box) ? [[content]] : []),
    ...texts.slice(0, index).filter(([, other]) => overlaps(box, other)).map(([other]) => [content, other]),
  ]);
})"""


def write_table(reports: ReportBrowser, rows: list[list[str]]) -> str:
    with open(reports.directory / "table.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return "table.csv"


def read_column(page: Page, name: str) -> list[str]:
    table = page.locator(".rows").first
    column_number = table.locator("th").all_text_contents().index(name) + 1
    return table.locator(f"tbody tr:visible td:nth-child({column_number})").all_text_contents()


def click_button(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).first.click()


def assert_no_overflow_or_overlap(page: Page) -> None:
    for width in (1100, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(FIND_TEXT_OVERLAPS) == []


def assert_names_no_flag(page: Page) -> None:
    assert re.findall(r"(?<![\w-])--[a-z][\w-]*", page.locator("body").inner_text()) == []


def assert_valid_picture(reports: ReportBrowser, page: Page) -> None:
    page.goto((reports.directory / "picture.svg").as_uri())
    assert page.locator("parsererror").count() == 0
    assert page.locator("text").count() > 3
    assert page.evaluate(FIND_TEXT_OVERLAPS) == []
