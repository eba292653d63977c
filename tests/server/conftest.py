"""Each test gets a new server on loopback, around one model that is loaded once."""

import ipaddress
import json
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
from modernmt import ModernMT

from seq2seq_online import Translator
from seq2seq_online.server.app import bind, http_server, url_of
from seq2seq_online.server.incoming.access import Secrets
from seq2seq_online.server.services import open_services
from tests.server.client import Client


@pytest.fixture(scope="session")
def loaded(export, tmp_path_factory):
    with Translator.load(export, tmp_path_factory.mktemp("state")) as translator:
        yield translator


@pytest.fixture
def translator(loaded):
    yield loaded
    loaded.reset()


@pytest.fixture
def state_dir(tmp_path):
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


@pytest.fixture
def start(export, translator, state_dir, monkeypatch):
    """Starts a server, after stopping the test's last one."""
    monkeypatch.setenv("no_proxy", "*")

    def load(folder):
        return Translator.load(export, folder)

    def started(
        api_key=None,
        webhook=None,
        load=load,
        default=translator,
        folder=state_dir,
        most=1,
        keyless=None,
        others=None,
    ):
        held.close()
        secrets = Secrets(api_key, webhook, [ipaddress.ip_network(keyless)] if keyless else [])
        services = held.enter_context(
            open_services(default, load, folder, secrets, most, others=others)
        )
        client = held.enter_context(Client(held.enter_context(_running(services))))
        client.services = services
        return client

    with ExitStack() as held:
        yield started


@pytest.fixture
def client(start):
    return start()


@pytest.fixture
def two_memories(graph, start):
    """A client of a server that also has memory 2, "B", which loads in a moment."""
    client = start()
    client.data("POST", "/memories", json={"name": "B"})
    return client


@pytest.fixture
def french(graph, export, tmp_path):
    """For `start`'s `others`: a second pair, which is the toy model under another label."""
    copy = shutil.copytree(export, tmp_path / "french/1")
    (path,) = copy.rglob("metadata.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"languages": ["en", "fr"]}))
    return {("en", "fr"): lambda folder: Translator.load(copy, folder)}


@pytest.fixture
def sdk(start, monkeypatch):
    """ModernMT's own. It has no setting for the address, and a renamed attribute fails here."""
    sdk = ModernMT("a-key")
    monkeypatch.setattr(sdk, "_ModernMT__base_url", start(api_key="a-key").url)
    return sdk


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Neither chromium nor google-chrome is on the PATH.")
    from playwright.sync_api import sync_playwright

    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[offline])


@pytest.fixture
def person(browser, tmp_path):
    """Gives a page in a browser of its own, whose timers a test can bring forward."""
    from playwright.sync_api import expect

    def opened():
        context = held.enter_context(browser.new_context(viewport={"width": 1200, "height": 600}))
        context.set_default_timeout(60_000)
        context.clock.install()
        pages.append(page := context.new_page())
        page.on("pageerror", lambda error: faults.append(error))
        return page

    expect.set_options(timeout=60_000)
    pages, faults = [], []
    with ExitStack() as held:
        yield opened
        for number, page in enumerate(pages, 1):
            page.screenshot(path=tmp_path / f"page-{number}.png")
    assert faults == []


@pytest.fixture
def page(person):
    return person()


@contextmanager
def _running(services):
    with bind("127.0.0.1", 0) as bound:
        server, url = http_server(services), url_of(bound)
        bound.listen()
        thread = threading.Thread(target=server.run, args=[[bound]])
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
