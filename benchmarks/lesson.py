"""How large the lesson is, and how fast it answers a slider."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import simlab
from benchmarks.timing import table

# A timer that is set in an animation frame fires once that frame has been painted.
TIME_MOVES = """async (slider) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const times = [];
  for (let move = 0; move < 30; move++) {
    const start = performance.now();
    slider.value = move % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input"));
    await painted();
    times.push(performance.now() - start);
  }
  return times;
}"""


def cpu_seconds(tools):
    """The CPU time of the page's thread so far, which other programs do not inflate."""
    metrics = tools.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def lesson():
    """The lesson of `simlab explore` in Chromium, from the move of a slider to the painted frame."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        start = time.process_time()
        file = simlab.explore(out=Path(folder, "lesson.html"))
        seconds = time.process_time() - start
        print(f"\nIt has {file.stat().st_size / 1e6:.1f} MB, and took {seconds:.1f} s to build.")

        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1366, "height": 768})
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-ready]")
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        row = table("slider", "median, ms", "slowest, ms", "the page's CPU for a move, ms")
        for slider in page.get_by_role("slider").all():
            page.get_by_role("button", name="A million flips").click()
            before = cpu_seconds(tools)
            times = slider.evaluate(TIME_MOVES)
            cpu = 1000 * (cpu_seconds(tools) - before) / len(times)
            row(slider.get_attribute("name"), np.median(times), max(times), cpu)
        browser.close()
