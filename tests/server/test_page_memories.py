"""What the page asks of a memory: its name, a search of its pairs, and a file of them."""

import pytest

from seq2seq_online.corpus import read_translations
from tests.server.client import Client, texts
from tests.server.editing import Document, undo


def matches(client, source):
    found = client.data("POST", "/editor/matches", json={"source": source})["matches"]
    return [(each["target"], round(each["score"], 2)) for each in found]


def searched(client, phrase, **fields):
    return client.data("POST", "/editor/concordance", json={"q": phrase} | fields)


def test_the_nearest_segments_follow_corrections_and_undos(client, translator):
    translator.learn("Close the big menu.", "Cierre el menú.")
    translator.learn("Nothing alike", "Nada")
    document = Document.of(client, "Open the big file.")
    document.confirm(0, "Abra uno.", by="Ana")
    assert matches(client, "Open the big file. ") == [("Abra uno.", 1), ("Cierre el menú.", 0.6)]
    client.data("POST", "/editor/terms", json={"source": "menu", "target": "menú"})
    document.confirm(0, "Abra dos.")
    assert matches(client, "Open the file.") == [("Abra dos.", 0.8)]
    undo(client, "Abra dos.")
    assert matches(client, "OPEN the big file.")[0] == ("Abra uno.", 0.99)
    (found,) = searched(client, "uno")["matches"]
    assert (found["by"], found["document"]["id"]) == ("Ana", document.id)


def test_a_phrase_is_found_on_either_side_in_any_case_and_as_plain_text(client, translator):
    translator.learn("😀 The menu (a+b)", "El\u00a0MENÚ d’aquí")
    translator.learn("Another menu", "Otro")
    assert [each["target"][:2] for each in searched(client, "MENU")["matches"]] == ["Ot", "El"]
    assert searched(client, "(a+b")["matches"][0]["in_source"] == [[12, 16]]
    assert searched(client, "el menú d'a")["matches"][0]["in_target"] == [[0, 11]]
    assert searched(client, "otro", side="source") == {"found": 0, "matches": []}
    assert client.error("POST", "/editor/concordance", json={"q": " "})[0] == 400


@pytest.mark.parametrize("format", ["tmx", "csv"])
def test_a_downloaded_memory_has_the_pairs_in_force(client, translator, tmp_path, format):
    pairs = [("Open", "Abierto", "state"), ("Open", "Abre", "verb"), ("Ring\a", "Toque\a", "")]
    translator.learn("Open", "Abrir", context="verb")
    for source, target, context in pairs:
        translator.learn(source, target, context=context)
    reply = client.get(f"/editor/memories/1/file?format={format}")
    (path := tmp_path / f"a.{format}").write_bytes(reply.content)
    found = read_translations(path, ("en", "es"))
    held = pairs[:2] if format == "tmx" else pairs
    assert [tuple(each) for each in found[:2]] == pairs[:2] and len(texts(found)) == len(held)
    counts = [int(reply.headers[f"X-Pairs-{name}"]) for name in ("Written", "Skipped")]
    assert counts == [len(held), 3 - len(held)]


def test_the_page_keeps_names_distinct_and_tells_apart_those_that_are_not(client):
    assert client.data("POST", "/editor/memories", json={"name": " Acme Ltd "})["id"] == 2
    assert client.error("POST", "/editor/memories", json={"name": "ACME  ltd"})[0] == 409
    assert client.error("PUT", "/editor/memories/1", json={"name": "acme ltd"})[0] == 409
    assert client.error("PUT", "/editor/memories/1", json={"name": " "})[0] == 400
    client.data("PUT", "/editor/memories/2", json={"name": "ACME Ltd"})
    client.data("POST", "/memories", json={"name": "ACME Ltd"})
    labels = [each["label"] for each in client.data("GET", "/editor/overview")["memories"]]
    assert labels == ["default", "ACME Ltd (2)", "ACME Ltd (3)"]


def test_a_memorys_key_cannot_find_out_names_by_renaming(start):
    owner = Client(start(api_key="sesame").url, "sesame")
    owner.data("POST", "/editor/memories", json={"name": "Acme"})
    holder = Client(owner.url, owner.data("POST", "/memories/1/keys")["key"])
    holder.data("PUT", "/editor/memories/1", json={"name": "Acme"})
    assert [each["label"] for each in holder.data("GET", "/editor/overview")["memories"]] == [
        "Acme"
    ]
