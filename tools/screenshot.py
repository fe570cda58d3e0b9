"""Remakes the README's picture of the lesson, with Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import simlab

PICTURE = Path(__file__).parents[1] / "docs" / "lesson.png"


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        file = simlab.explore(out=Path(folder, "lesson.html"))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1366, "height": 640})
        page.goto(f"{file.as_uri()}#step=2")
        page.wait_for_selector("body[data-ready]")
        page.locator("details").evaluate("glossary => glossary.remove()")
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": 1366, "height": 620})
        browser.close()


if __name__ == "__main__":
    main()
