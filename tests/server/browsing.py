"""What a translator does in the page, and what a network does to its calls."""

import time

from playwright.sync_api import expect

SYNC_MS = 2000  # how often the page asks for changes, and tries a failed call again


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def paste(page, *lines):
    page.get_by_label("Text to translate").fill("\n".join(lines))
    page.keyboard.press("Control+Enter")
    expect(page.locator(".segment")).to_have_count(len(lines))


def visit(page, document):
    page.goto(f"{document.client.url}/#{document.id}")
    expect(box(page)).to_be_focused()


def box(page):
    return page.locator("#editor textarea")


def row(page, index):
    return page.locator(".segment").nth(index)


def confirm(page, text):
    box(page).fill(text)
    page.keyboard.press("Escape")  # so that no grey text is warned of
    page.keyboard.press("Control+Enter")


def downloaded(page, button="Download confirmed"):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_text(encoding="utf-8")


class Held:
    """The page's next call to such an address, which waits until the test lets it go on."""

    def __init__(self, page, pattern):
        self._page, self._routes = page, []
        page.route(pattern, lambda route: self._routes.append(route), times=1)

    @property
    def route(self):
        deadline = time.monotonic() + 60
        while not self._routes and time.monotonic() < deadline:
            self._page.evaluate("new Promise(requestAnimationFrame)")  # lets the handler run
        return self._routes[0]

    def release(self):
        self.route.continue_()

    def lose_reply(self):
        self.route.fetch()
        self.route.abort()
