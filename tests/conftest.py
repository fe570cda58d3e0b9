import shutil

import pytest

from simlab.models import MODELS
from simlab.rules import RULES


@pytest.fixture(autouse=True)
def own_registries():
    """What a test registers is gone after it."""
    before = dict(MODELS), dict(RULES)
    yield
    for registry, entries in zip((MODELS, RULES), before, strict=True):
        registry.clear()
        registry.update(entries)


@pytest.fixture(scope="module")
def browser():
    """Chromium. It closes after each module, as Playwright's event loop would disturb other tests."""
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab with the network off. A console message, an error or a request for the network fails the test."""
    tab, seen = browser.new_page(offline=True), []
    tab.set_default_timeout(20_000)
    tab.on("console", lambda message: seen.append(message.text))
    tab.on("pageerror", lambda error: seen.append(error.message))
    tab.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or seen.append(sent.url))
    yield tab
    tab.close()
    assert not seen
