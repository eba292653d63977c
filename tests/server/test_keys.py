"""A memory's key opens that memory, and shows nothing of any other."""

import base64
import re
from contextlib import closing
from types import SimpleNamespace

import pytest
from starlette.responses import PlainTextResponse

from seq2seq_online.errors import ConfigError
from seq2seq_online.runtime.state.folder import RECORDS
from seq2seq_online.server import limits
from seq2seq_online.server.app import create_app
from seq2seq_online.storage.database import copy_database
from tests.server.client import EN_ES, Client, files_with, unit
from tests.server.editing import Document, targets
from tests.server.test_weblate import SECRET, deliver

SOURCE, OURS, THEIRS = "Open the file.", "Abra el informe.", "Abra el Zanzibar."
GLOSSARY = "weblate:3:en:es:0a1b"
FOR_ANYBODY = {"page", "health", "receive", None}  # the last is the page's files
FOR_THE_SERVERS_KEY = {"metrics", "make_memory", "list_keys", "make_key", "revoke_key", "erase"}


@pytest.fixture
def owner(graph, start):
    """Has the server's key. Memory 2 is "B"."""
    client = start(api_key="sesame", webhook=SECRET)
    client.headers["MMT-ApiKey"] = "sesame"
    client.data("POST", "/memories", json={"name": "B"})
    return client


def holder_of(owner, memory):
    made = owner.data("POST", f"/memories/{memory}/keys", json={"name": "Ana"})
    client = Client(owner.url, made["key"])
    client.made = made
    return client


def things_in(client, memory, target):
    document = Document.of(client, SOURCE, name=f"{target}.txt", memory=memory)
    document.confirm(0, target)
    client.data("POST", "/editor/terms", json={"source": "a", "target": target, "memory": memory})
    job = client.data("POST", f"/memories/{memory}/content", json=unit("Close.", target, "a"))
    return SimpleNamespace(memories=str(memory), documents=document.id, jobs=job["id"])


def asking(client, method, route, about, target):
    """A call of any route, with every field that any route needs."""
    kind = re.search(r"(\w+)/\{id\}", route.path)
    id = getattr(about, kind[1]) if kind else None
    path = route.path.format(id=id, index=0, key_id="0", memory=about.memories)
    fields = unit(SOURCE, target, "b") | {"q": SOURCE, "sources": [SOURCE], "name": "Renamed"}
    fields |= {"memory": about.memories, "hints": about.memories, "id": "a"}
    fields |= {"target": target} if route.path.startswith("/editor") else {}
    fields |= {"terms": [{"term": target, "language": code} for code in EN_ES.values()]}
    if route.name.startswith("opus_cat"):
        query = {"input": SOURCE, "srcLangCode": "en", "trgLangCode": "es"}
        pairs = {"Input": [{"Source": SOURCE, "Target": target}]}
        return client.request(method, path, params=query | {"modelTag": about.memories}, json=pairs)
    fields |= {"langpair": "en|es"}
    if route.name == "import_terms":
        return client.request(method, path, data=fields, files={"file": ("a.tab", "a\tb")})
    if route.name == "add_document":
        del fields["translation"]  # which there is a file
        return client.request(method, path, data=fields, files={"file": ("a.txt", SOURCE)})
    return client.request(method, path, json=fields)


def status_of(reply):
    """Apertium's API has it in the body."""
    return reply.json()["responseStatus"] if "/apertium/" in reply.url else reply.status_code


def test_every_route_is_closed_or_answers_as_if_no_other_memory_had_been(owner):
    holder, stranger = holder_of(owner, 2), Client(owner.url)
    owner.data("PUT", "/memories/1", json={"name": "Zanzibar"})
    theirs, ours = things_in(owner, 1, THEIRS), things_in(holder, 2, OURS)
    assert Document(holder, ours.documents).segments("revision") == [1]  # theirs leave no gap
    nobodys = SimpleNamespace(memories="9", documents="0" * 12, jobs="none")

    def all_of_theirs():
        paths = "/memories/1", "/editor/history", f"/editor/documents/{theirs.documents}"
        return [owner.data("GET", path) for path in (*paths, "/editor/terms")]

    before, refused = all_of_theirs(), {}
    table = [
        (method, route)
        for route in create_app(owner.services).routes
        if route.name not in FOR_ANYBODY
        for method in sorted(route.methods)
    ]
    for method, route in sorted(table, key=lambda row: row[0] == "DELETE"):
        assert status_of(asking(stranger, method, route, theirs, OURS)) == 401
        other, none, own = (asking(holder, method, route, x, OURS) for x in (theirs, nobodys, ours))
        assert "Zanzibar" not in other.text + none.text + own.text
        assert re.sub(r"(?<=')1(?=')|(?<=called )1", "9", other.text) == none.text, route
        if status_of(own) != 200:
            refused[route.name] = status_of(own)
    assert all_of_theirs() == before
    partly = {"create_memory": 403, "delete_memory": 403}  # for glossaries only
    assert refused == dict.fromkeys(FOR_THE_SERVERS_KEY, 403) | partly


def test_a_route_that_is_added_later_is_closed(start, monkeypatch):
    def with_more(services):
        async def leak(request):
            return PlainTextResponse("all")

        app = create_app(services)
        app.add_route("/memories/all", leak)
        app.routes.insert(0, app.routes.pop())  # ahead of /memories/{id}, which is open
        app.get("/new")(lambda: "all")
        return app

    monkeypatch.setattr("seq2seq_online.server.app.create_app", with_more)
    owner = Client(start(api_key="sesame").url, "sesame")
    holder = holder_of(owner, 1)
    for path in "/memories/all", "/new":
        assert (owner.get(path).status_code, holder.get(path).status_code) == (200, 403)
    as_post = {"X-HTTP-Method-Override": "GET"}
    assert holder.post("/memories/all", headers=as_post).status_code == 403


def test_a_call_that_names_no_memory_means_the_keys_own(owner, translator):
    holder = holder_of(owner, 2)
    id = holder.data("POST", "/editor/documents", files={"file": ("a.txt", SOURCE)})["id"]
    Document(holder, id).confirm(0, OURS)
    assert holder.translate(SOURCE) == OURS != owner.translate(SOURCE)
    assert holder.data("POST", "/editor/suggestions", json={"sources": [SOURCE]})[0]["text"] == OURS
    assert holder.data("GET", "/editor/overview")["documents"][0]["id"] == id
    assert holder.data("GET", "/editor/history")["count"] == 1 and translator.history() == []
    asked = {"q": SOURCE, "context_vector": "1:0.9,2:0.1"} | EN_ES
    assert holder.error("GET", "/translate", params=asked)[0] == 404


def test_a_key_is_shown_once_and_ends_with_its_revocation_or_its_memory(owner, state_dir, caplog):
    first, second, third = (holder_of(owner, 2) for _ in range(3))
    listed = owner.data("GET", "/memories/2/keys")
    assert [key["id"] for key in listed] == [each.made["id"] for each in (first, second, third)]
    assert set(listed[0]) == {"id", "memory", "name", "creationDate"}
    key = first.made["key"]
    assert owner.error("DELETE", f"/memories/1/keys/{first.made['id']}")[0] == 404
    assert key not in owner.error("DELETE", f"/memories/2/keys/{key}")[1] + caplog.text
    assert files_with(key[-16:], state_dir) == []

    assert first.get("/memories").ok
    owner.data("DELETE", f"/memories/2/keys/{first.made['id']}")
    assert [each.get("/memories").status_code for each in (first, second)] == [401, 200]
    owner.data("DELETE", "/memories/2")
    assert second.get("/memories").status_code == 401
    assert owner.services.records("SELECT * FROM keys") == []


def test_keys_are_in_the_records_that_carry_copies(owner, start, state_dir, tmp_path):
    key = holder_of(owner, 2).made["key"]
    (tmp_path / "new").mkdir()
    copy_database(state_dir / RECORDS, tmp_path / "new" / RECORDS)
    with closing(Client(start(api_key="another", folder=tmp_path / "new").url, key)) as holder:
        assert [memory["name"] for memory in holder.data("GET", "/memories")] == ["B"]


def test_a_server_without_a_key_makes_none_and_takes_none(owner, start):
    made = holder_of(owner, 2).made
    with pytest.raises(ConfigError, match="SEQ2SEQ_API_KEY"):
        start()
    owner = Client(start(api_key="sesame").url, "sesame")
    owner.data("DELETE", f"/memories/2/keys/{made['id']}")
    keyless = start()
    status, message = keyless.error("POST", "/memories/2/keys")
    assert (status, "SEQ2SEQ_API_KEY" in message) == (403, True)
    assert Client(keyless.url, made["key"]).get("/memories").status_code == 401


def test_weblate_keeps_its_glossaries_with_a_memorys_key(owner, monkeypatch):
    monkeypatch.setattr(limits, "GLOSSARIES_A_MEMORY", 1)
    ours, theirs = holder_of(owner, 2), holder_of(owner, 1)
    id, other = (x.data("POST", "/memories", data={"name": GLOSSARY})["id"] for x in (ours, theirs))
    job = ours.data("POST", f"/memories/{id}/glossary", files={"csv": b"en,es\r\n"})
    assert ours.get(f"/import-jobs/{job['id']}").ok
    assert [memory["id"] for memory in ours.data("GET", "/memories")] == [2, id]
    assert ours.error("POST", "/memories", data={"name": f"{GLOSSARY}2"})[0] == 409
    assert ours.error("PUT", f"/memories/{id}", json={"name": "A real one"})[0] == 400
    assert ours.error("DELETE", f"/memories/{other}")[0] == 404
    theirs.data("DELETE", f"/memories/{other}")
    owner.data("DELETE", "/memories/2")
    assert [memory["id"] for memory in owner.data("GET", "/memories")] == [1]


def test_a_keys_webhook_secret_teaches_only_its_memory(owner, translator):
    made, weblate = holder_of(owner, 2).made, Client(owner.url)
    path, secret = made["webhook"]["path"], base64.b64decode(made["webhook"]["secret"])
    assert deliver(weblate, secret, path=path).ok
    assert [deliver(weblate, secret, path=f"{path}&memory={n}").status_code for n in (1, 9)] == [
        404
    ] * 2
    assert deliver(weblate, secret).status_code == 401
    assert (len(targets(owner, memory=2)), translator.history()) == (1, [])
    wrong = deliver(weblate, b"another secret", path=path)
    owner.data("DELETE", f"/memories/2/keys/{made['id']}")
    assert (wrong.status_code, wrong.text) == (401, deliver(weblate, secret, path=path).text)
