"""A browser's tab on the pages, which notes whatever should not happen in it."""

from collections.abc import Iterator
from contextlib import contextmanager

from local_cluster import PATIENCE_S
from playwright.sync_api import Browser, Locator, Page


class Viewer:
    def __init__(self, page: Page, origin: str) -> None:
        self.page = page
        self.origin = origin
        self.trouble: list[str] = []
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", lambda error: self.trouble.append(str(error)))
        page.on("console", lambda message: self.trouble.append(message.text))
        page.on("request", lambda request: self._note_if_foreign(request.url))

    def _note_if_foreign(self, url: str) -> None:
        if not url.startswith(self.origin + "/"):
            self.trouble.append(f"it loaded {url}")

    def open(self, path: str) -> Page:
        self.page.goto(self.origin + path)
        return self.page

    def forgive(self, *signs: str) -> None:
        """The browser logs each refusal and failed connection, however well a page takes it."""
        self.trouble[:] = [each for each in self.trouble if not any(s in each for s in signs)]

    def rows(self, table: str) -> Locator:
        return self.page.locator(f'table[aria-label="{table}"] > tbody > tr')

    def tab_to(self, target: Locator) -> None:
        target.wait_for()
        for _ in range(120):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"the Tab key never reaches {target}")

    def press(self, role: str, name: str) -> None:
        self.tab_to(self.page.get_by_role(role, name=name, exact=True).last)
        self.page.keyboard.press("Enter")


@contextmanager
def viewing(browser: Browser, origin: str, theme: str = "light") -> Iterator[Viewer]:
    with browser.new_context(color_scheme=theme, viewport={"width": 1360, "height": 860}) as tabs:
        viewer = Viewer(tabs.new_page(), origin)
        yield viewer
        assert not viewer.trouble, viewer.trouble
