"""Who waits for whom. Work is held at a gate, so no test depends on how fast the machine is."""

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from seq2seq_online import Translator
from seq2seq_online.runtime.hosts.stopping import check_stopped
from seq2seq_online.runtime.replicas.local_replica import LocalReplica
from seq2seq_online.server import limits
from seq2seq_online.server.lanes import Lane
from seq2seq_online.server.replies import RequestError
from tests.server.client import EN_ES, Client, texts, unit, wait_until
from tests.server.editing import Document, targets, undo
from tests.server.test_modernmt import tmx
from tests.server.test_weblate import SECRET, deliver

SOURCE, CORRECTED = "Open the file.", "Abra el informe."
HELD, LONG = "Held.", "Held. " + "a" * 5000


class Gate:
    """Holds every search for a source that starts with HELD, until it is stopped or let go."""

    def __init__(self, monkeypatch):
        self.begun, self.stopped, self.is_open = [], [], False
        search = Translator.search

        def held(translator, sources, *more, **options):
            if not sources[0].startswith(HELD):
                return search(translator, sources, *more, **options)
            self.begun.append(sources)
            try:
                wait_until(lambda: check_stopped() or self.is_open)
            finally:
                self.stopped += [] if self.is_open else [sources]
            return search(translator, [source.split()[-1][:9] for source in sources])

        monkeypatch.setattr(Translator, "search", held)


@pytest.fixture
def gate(start, monkeypatch):
    yield (gate := Gate(monkeypatch))
    gate.is_open = True


@pytest.fixture
def send():
    """Makes a call without waiting for its answer. Closing what it returns hangs up."""

    def sent(client, path, fields, headers={}):  # noqa: B006
        connection = http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=120)
        held.enter_context(closing(connection))
        connection.request("POST", path, json.dumps(fields).encode(), headers)
        return connection

    with ExitStack() as held:
        yield sent


def test_memories_take_turns_and_each_has_its_own_queue():
    lane, is_open, order = Lane("calls", 1, 1, queue=3), threading.Event(), []
    lane.submit(1, is_open.wait)
    calls = ["1a", "1b", "1c", "2a", "2b", "3a"]
    futures = [lane.submit(int(call[0]), lambda call=call: order.append(call)) for call in calls]
    with pytest.raises(RequestError, match="3 calls waiting"):
        lane.submit(1, print)
    futures[1].cancel()
    lane.submit(1, lambda: order.append("1d"))
    is_open.set()
    lane.close()
    assert order == ["2a", "3a", "1a", "2b", "1c", "1d"]


@pytest.mark.parametrize(
    ("source", "kind"), [(HELD, "short"), (LONG, "long")], ids=["short", "long"]
)
def test_a_flood_is_refused_at_once_bars_nobody_else_and_ends_with_its_callers(
    graph, start, gate, send, translator, source, kind
):
    client = start(webhook=SECRET)
    client.data("POST", "/memories", json={"name": "B"})
    lane, asked = getattr(client.services.lanes, kind), {"q": source} | EN_ES
    assert lane.queue >= 100  # or a client with the usual pool of connections would be refused
    lane.queue = 8
    flood = [send(client, "/translate", asked) for _ in range(lane.share + lane.queue)]
    wait_until(lambda: (len(gate.begun), lane.waiting) == (lane.share, lane.queue))
    for path, fields in ("/translate", asked), ("/editor/suggestions", {"sources": [source]}):
        refused = client.post(path, json=fields)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert refused.json()["error"]["type"] == "BusyException"

    client.data("POST", "/memories/1/content", json=unit(SOURCE, CORRECTED))
    Document.of(client, "Close the menu.").confirm(0, "Cierre.")
    assert deliver(client).ok and len(translator.history()) == 3
    if kind == "long":
        assert client.translate(SOURCE) == CORRECTED
    assert client.translate(SOURCE, hints=2) == "Abra el archivo."
    flood.append(send(client, "/translate", asked | {"hints": 2}))
    wait_until(lambda: len(gate.begun) == lane.share + 1)

    for connection in flood[::-1]:
        connection.close()
    wait_until(lambda: not lane.waiting and len(gate.stopped) == len(gate.begun))


def test_a_long_call_gives_way_between_its_parts_and_keeps_its_order(client, gate, send):
    lane = client.services.lanes.long
    lane.share = 1
    endings = ["file.", "menu.", "image."]
    sources = [f"{LONG}{'a' * 99 * (3 - n)} {ending}" for n, ending in enumerate(endings)]
    first = send(client, "/editor/suggestions", {"sources": sources})
    wait_until(lambda: gate.begun)
    send(client, "/editor/suggestions", {"sources": [LONG]})
    wait_until(lambda: lane.waiting)
    gate.is_open = True
    found = json.load(first.getresponse())["data"]
    assert gate.begun == [sources[2:], [LONG], sources[1:2], sources[:1]]
    assert found == client.data("POST", "/editor/suggestions", json={"sources": endings})


def test_edits_are_learnt_in_order_though_their_callers_hang_up(
    start, send, translator, monkeypatch
):
    client, is_open = start(api_key="sesame", webhook=SECRET), threading.Event()
    client.headers["MMT-ApiKey"] = "sesame"  # a closed socket no longer says whose it was
    lane, pairs = client.services.lanes.edits, [(SOURCE, f"Abra el {n}.") for n in "abc"]
    lane.queue = len(pairs)
    lane.submit(1, lambda: is_open.wait(120))
    for count, pair in enumerate(pairs, 1):
        send(client, "/memories/1/content", unit(*pair), client.headers).close()
        wait_until(lambda count=count: lane.waiting == count)
    assert client.error("POST", "/memories/1/content", json=unit("a", "b"))[0] == 429
    with ThreadPoolExecutor(1) as threads:
        webhook = threads.submit(deliver, client)  # which has more room
        wait_until(lambda: lane.waiting > len(pairs))
        is_open.set()
    assert webhook.result().ok and texts(translator.history())[:-1] == pairs


def test_a_revocation_reaches_a_call_that_is_waiting(start, send, translator):
    owner, is_open = start(api_key="sesame"), threading.Event()
    lane, owner = owner.services.lanes.edits, Client(owner.url, "sesame")
    made = owner.data("POST", "/memories/1/keys")
    lane.submit(1, lambda: is_open.wait(120))
    edit = send(owner, "/memories/1/content", unit(SOURCE, CORRECTED), {"MMT-ApiKey": made["key"]})
    wait_until(lambda: lane.waiting)
    owner.data("DELETE", f"/memories/1/keys/{made['id']}")
    is_open.set()
    assert (edit.getresponse().status, translator.history()) == (401, [])


def test_no_call_waits_for_the_replay_of_an_undo(client, translator, monkeypatch):
    document, is_open = (
        Document.of(client, SOURCE, "Close the menu.", "Save it."),
        threading.Event(),
    )
    document.confirm(0, CORRECTED)
    document.confirm(1, "Cierre el dibujo.")
    replay = LocalReplica._replay
    monkeypatch.setattr(
        LocalReplica, "_replay", lambda *given: is_open.wait(120) and replay(*given)
    )
    try:
        undo(client, CORRECTED)
        document.confirm(2, "Guarde.")
        assert client.translate(SOURCE) == "Abra el archivo."
        assert client.translate("Close the menu.") == "Cierre el dibujo."
        assert not translator.history()[0].state  # the replay has not come to it
        undo(client, "Cierre el dibujo.")
        assert (document.segments(), targets(client)) == ([None, None, "Guarde."], ["Guarde."])
    finally:
        is_open.set()


def test_translating_and_learning_do_not_wait_for_the_records(client):
    with client.services.records.transaction():  # as while another client's deletion scrubs them
        client.data("POST", "/memories/1/content", json=unit(SOURCE, CORRECTED), timeout=60)
        assert client.translate(SOURCE) == CORRECTED


def test_one_memorys_imports_neither_hold_up_nor_refuse_anothers(
    graph, start, translator, monkeypatch
):
    client, is_open = start(most=4), threading.Event()
    client.data("POST", "/memories", json={"name": "B"})
    monkeypatch.setattr(translator, "learn_all", lambda *_, **__: is_open.wait(120) and [])
    files = {"tmx": tmx([(SOURCE, CORRECTED)])}
    try:
        for _ in range(limits.UNFINISHED_IMPORTS):
            client.data("POST", "/memories/1/content", files=files)
        refused = client.post("/memories/1/content", files=files)
        assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
        job = client.data("POST", "/memories/2/content", files=files)
        wait_until(lambda: client.data("GET", f"/import-jobs/{job['id']}")["progress"] == 1)
        assert client.translate(SOURCE, hints=2) == CORRECTED
    finally:
        is_open.set()
