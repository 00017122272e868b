"""Tests of what stays visible, and of the keyboard, while stepping through a version space."""

from __future__ import annotations

import pytest
from conftest import ReportBrowser
from page_support import click_button, write_table


@pytest.mark.parametrize(
    "viewport", [{"width": 1100, "height": 700}, {"width": 360, "height": 640}], ids=["desktop", "phone"]
)
def test_boundaries_stay_in_the_viewport(reports: ReportBrowser, viewport: dict[str, int]) -> None:
    page = reports.open_page("space", "negatives-first.csv", viewport=viewport)
    boundaries = page.locator(".captions .current .boundaries")
    specific_by_step = []
    for _ in range(5):
        click_button(page, "Next step")
        page.locator(".stepper").evaluate("stepper => scrollBy(0, stepper.getBoundingClientRect().top + 150)")
        box = boundaries.bounding_box()
        assert box
        assert 0 <= box["y"] < box["y"] + box["height"] < 0.6 * viewport["height"]
        specific, general = boundaries.locator("dd").all_inner_texts()
        specific_by_step.append(" ".join(specific.split()))
    assert specific_by_step[:3] == ["false", "false", "Size = small and Color = red and Shape = circle"]
    assert specific_by_step[-1] == " ".join(general.split()) == "Size = small and Shape = circle"


@pytest.mark.parametrize("negative_count", [1, 2])
def test_boundaries_are_drawn_before_the_first_positive(reports: ReportBrowser, negative_count: int) -> None:
    negatives = [["big", "red", "no"], ["big", "blue", "no"]][:negative_count]
    rows = [["size", "colour", "q"], *negatives, ["small", "red", "yes"], ["small", "blue", "yes"]]
    page = reports.open_page("space", write_table(reports, rows))
    for _ in negatives:
        page.keyboard.press("ArrowRight")
        drawn = page.locator(".stepper svg:visible .transient:visible text").all_text_contents()
        assert {"S", "G", "false", "size = small"} <= set(drawn)


@pytest.mark.parametrize("selector", [".trace", ".rows td", ".rows th button", ".rows input", ".stepper svg"])
def test_arrow_keys_step_after_a_click(reports: ReportBrowser, selector: str) -> None:
    page = reports.open_page("space", "shapes-version-space.csv")
    page.locator(selector).first.click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert page.locator(".controls output").inner_text() == "2 of 5"


def test_arrow_keys_move_the_caret_in_a_query(reports: ReportBrowser) -> None:
    page = reports.open_page("space", "shapes-version-space.csv")
    page.get_by_role("searchbox").click()
    page.keyboard.type("rd")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("e")
    assert page.get_by_role("searchbox").input_value() == "red"
