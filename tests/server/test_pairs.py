"""Two pairs in one server. The second model is the first, relabelled as English to French."""

import json

import pytest

from seq2seq_online import Translator
from seq2seq_online.cli import run
from seq2seq_online.corpus import Report
from seq2seq_online.server.actions import read_for_each
from seq2seq_online.server.languages import pair_for
from seq2seq_online.server.replies import RequestError
from tests.server.client import Client, files_with, journalled, unit, wait_until
from tests.server.connectors import omegat, opus_cat, trados
from tests.server.test_weblate import SECRET, deliver

SOURCE, FRENCH = "Open the file.", {"target": "fr"}
TMX = f"""<tmx version="1.4"><header srclang="en"/><body><tu>
<tuv xml:lang="en"><seg>{SOURCE}</seg></tuv><tuv xml:lang="es"><seg>Abra eso.</seg></tuv>
<tuv xml:lang="fr"><seg>Ouvrez cela.</seg></tuv></tu></body></tmx>"""


@pytest.mark.parametrize(
    ("asked", "chosen"),
    [
        ("en pt_BR", 1),
        ("en-GB pt", 0),
        ("eng por-PT", 0),
        ("de fr", 3),
        ("en fr-CA", 2),
        (" pt-BR", 1),
    ],
)
def test_a_calls_languages_choose_the_nearest_pair(asked, chosen):
    pairs = [("en", "pt-PT"), ("en", "pt-BR"), ("en", "fr"), ("de", "fr")]
    assert pair_for(tuple(asked.split(" ")), pairs) == pairs[chosen]
    with pytest.raises(RequestError, match="give the source language too"):
        pair_for(("", "fr"), pairs)


def test_a_memory_keeps_each_pairs_edits_apart_and_over_a_restart(start, french, state_dir):
    client = start(others=french)
    assert client.data("POST", "/memories", json={"name": "B"})["id"] == 2
    job = client.data("POST", "/memories/2/content", json=unit(SOURCE, "Ouvrez-le.") | FRENCH)
    assert job["memory"] == 2 and journalled(state_dir / "memories/2.en-fr") == [
        (SOURCE, "Ouvrez-le.")
    ]
    assert start().error("GET", "/editor/history?memory=2.en-fr")[0] == 400
    client = start(others=french)
    assert client.translate(SOURCE, hints=2, **FRENCH) == "Ouvrez-le."
    assert omegat(client, SOURCE, "en|fr_FR", base="/apertium/2") == "Ouvrez-le."
    assert trados(client, SOURCE, trgLangCode="fr", modelTag="B") == "Ouvrez-le."
    assert (
        client.translate(SOURCE, hints=2)
        == client.translate(SOURCE, **FRENCH)
        == "Abra el archivo."
    )
    assert client.data("GET", "/translate/languages") == ["en", "es", "fr"]
    assert opus_cat(client, "ListSupportedLanguagePairs")[1] == ["en-es", "en-fr"]
    assert [memory["id"] for memory in client.data("GET", "/memories")] == [1, 2]
    client.data("DELETE", "/memories/2")
    assert files_with("Ouvrez", state_dir) == []


def test_a_tmx_file_teaches_every_pair_and_a_table_must_name_its_own(start, french):
    client, path = start(others=french), "/memories/1/content"
    table = {"tmx": ("a.tsv", "Close it.\tFermez-le.\n")}
    assert "source and target" in client.error("POST", path, files=table)[1]
    client.data("POST", path, files=table, data={"source": "en"} | FRENCH)
    assert client.data("POST", path, files={"tmx": ("a.tmx", TMX)})["size"] == 2
    wait_until(lambda: not client.services.imports.unfinished)
    assert [client.translate(SOURCE), client.translate(SOURCE, **FRENCH)] == [
        "Abra eso.",
        "Ouvrez cela.",
    ]
    assert client.translate("Close it.", **FRENCH) == "Fermez-le." != client.translate("Close it.")


def test_terms_go_to_the_pairs_of_their_languages(start, french):
    client = start(others=french)
    for type, table in (
        ("equivalent", "tuid,fr,en,es\n1,dossier,file,informe"),
        ("unidirectional", "en,fr\nmenu,carte"),
    ):
        client.data("POST", "/memories/1/glossary", files={"csv": table}, data={"type": type})
    listed = (client.data("GET", f"/editor/terms?memory={id}")["terms"] for id in ("1", "1.en-fr"))
    assert [{term["target"] for term in terms} for terms in listed] == [
        {"informe"},
        {"dossier", "carte"},
    ]


def test_erasing_reaches_every_pair_even_one_that_is_no_longer_served(start, french, state_dir):
    client = start(others=french)
    for id, text in ("a", "Premier."), ("b", "Second."):
        client.data("POST", "/memories/1/content", json=unit(f"Go {id}.", text, id) | FRENCH)
    assert client.error("POST", "/memories/1/erase", json={"id": ["a", "c"]})[0] == 404
    assert files_with("Premier", state_dir)
    assert client.data("POST", "/memories/1/erase", json={"id": "a"})["erased"] == ["a"]
    assert not files_with("Premier", state_dir)
    client = start()
    assert "en-fr" in client.error("POST", "/memories/1/erase", json={"id": "b"})[1]
    assert "b" in client.data("POST", "/memories/1/erase", json={"all": True})["erased"]
    assert not files_with("Second", state_dir)


def test_the_commands_publish_and_erase_a_second_pairs_edit(
    start, french, export, state_dir, tmp_path, capsys
):
    client = start(others=french)
    client.data("POST", "/memories/1/content", json=unit(SOURCE, "Ouvrez-le.", "a") | FRENCH)
    (tmp_path / "elsewhere").mkdir()
    start(folder=tmp_path / "elsewhere")  # which frees `state_dir`
    Translator.load(export, state_dir).close()
    model, published = f"--model={tmp_path / 'french'}", tmp_path / "published"

    publish = ["publish", model, f"--export_dir={published}"]
    assert run([*publish, f"--state_dir={state_dir}"]) == 2
    assert "memories/1.en-fr" in capsys.readouterr().err
    assert run([*publish, f"--state_dir={state_dir}/memories/1.en-fr"]) == 0
    assert files_with("Ouvrez", published)
    capsys.readouterr()

    assert run(["erase", model, f"--model={export}", f"--state_dir={state_dir}", "--id=a"]) == 0
    assert f"erased: 1\nstill in the published version {published}/1" in capsys.readouterr().out
    assert not files_with("Ouvrez", state_dir)


def test_a_file_of_another_pair_is_refused_with_the_pair_to_choose(start, french):
    client = start(others=french)
    po = (
        'msgid ""\nmsgstr "Language: fr\\n"\n\nmsgid "Go."\nmsgstr "Va."\n\nmsgid "No"\nmsgstr ""\n'
    )
    for path, field, file in (
        ("/editor/documents?memory=1.en-es", "file", ("a.po", po)),
        ("/memories/1.en-es/content", "tmx", ("a.po", po)),
        ("/editor/terms/file?memory=1.en-es", "file", ("a.csv", "en,fr\nmenu,carte\n")),
    ):
        message = client.error("POST", path, files={field: file})[1]
        assert message.startswith("Choose the language pair en to fr") and file[0] in message


def test_naming_one_pair_never_deletes_them_all(start, french):
    client = start(others=french)
    client.data("POST", "/memories", json={"name": "B"})
    assert client.error("DELETE", "/memories/2.en-fr")[0] == 400
    assert client.error("POST", "/memories/2.en-fr/erase", json={"all": True})[0] == 400


def test_a_file_is_not_read_for_two_varieties_at_once():
    with pytest.raises(RequestError, match="name this file's pair"):
        read_for_each([("en", "pt-BR"), ("en", "pt-PT")], lambda *_: [], Report())


def test_weblates_webhook_teaches_the_changes_own_pair_or_none(start, french, tmp_path):
    change = {"translation": "fr", "source": [SOURCE], "target": ["Ouvrez-le."]}
    client = start(webhook=SECRET, others=french)
    assert deliver(client, **change).json()["data"]["learnt"]
    assert client.translate(SOURCE, **FRENCH) == "Ouvrez-le." != client.translate(SOURCE)
    client = start(webhook=SECRET)
    assert deliver(client, path="/webhooks/weblate?language=fr", **change).status_code == 400
    (path,) = (tmp_path / "french").rglob("metadata.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"languages": ["de", "en"]}))
    client = start(webhook=SECRET, others={("de", "en"): french["en", "fr"]})
    reply = deliver(client, translation="en")  # which may be an edit of a project's source
    assert "memory=1.de-en" in reply.json()["error"]["message"]
    assert client.translate(SOURCE) != "Ouvrez-le."


def test_a_keyless_caller_makes_no_twin_of_a_memory_that_has_keys(start):
    owner = Client(start(api_key="sesame", keyless="127.0.0.1").url, "sesame")
    owner.data("POST", "/memories", json={"name": "Acme"})
    owner.data("POST", "/memories/2/keys")
    body = {"Input": [{"Source": SOURCE, "Target": "Abra eso."}]}
    assert opus_cat(owner, "Customize", "POST", body, modelTag="Acme")[0] == 409
    assert len(owner.data("GET", "/memories")) == 2
