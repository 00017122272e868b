"""Fixtures that generate reports with the ruleout binary and open them in Chromium."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("RULEOUT_BINARY", ROOT / "target" / "debug" / "ruleout")).resolve()
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def skip_or_fail(tool: str) -> NoReturn:
    if os.environ.get("RULEOUT_REQUIRE_TOOLS"):
        pytest.fail(f"{tool} is not installed, and RULEOUT_REQUIRE_TOOLS is set")
    pytest.skip(f"{tool} is not installed")


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        skip_or_fail("playwright")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or skip_or_fail("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE_FLAGS])


class ReportBrowser:
    """Opens reports, and records every console message, script error, dialog and request."""

    def __init__(self, browser: Browser, directory: Path) -> None:
        self.browser = browser
        self.directory = directory
        self.unexpected_events: list[str] = []

    def open_page(self, *arguments: str, **page_options: Any) -> Page:
        """Run ruleout in `directory`, which contains the example tables, and open its report."""
        command = [str(BINARY), *arguments, "--report", "page.html", "--picture", "picture.svg"]
        process = subprocess.run(command, cwd=self.directory, stdin=subprocess.DEVNULL, capture_output=True)
        assert process.returncode in (0, 1), process.stderr
        page = self.browser.new_page(**{"viewport": {"width": 1100, "height": 800}, **page_options})
        page.set_default_timeout(10_000)
        report_urls = {(self.directory / name).as_uri() for name in ("page.html", "picture.svg")}
        page.on("console", lambda message: self.unexpected_events.append(message.text))
        page.on("pageerror", lambda error: self.unexpected_events.append(error.message))
        page.on("dialog", lambda dialog: self.unexpected_events.append(dialog.message))
        page.on("request", lambda request: self.unexpected_events.extend({request.url} - report_urls))
        page.goto((self.directory / "page.html").as_uri())
        return page


@pytest.fixture
def reports(browser: Browser, tmp_path: Path) -> Iterator[ReportBrowser]:
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    reports = ReportBrowser(browser, tmp_path)
    yield reports
    for context in browser.contexts:
        context.close()
    assert reports.unexpected_events == []
