"""Requests in the shapes that Weblate 2026.10 sends."""

import base64
import hmac
import json
import time

import pytest

from seq2seq_online.server.languages import check_teaches, codes, is_own_variety, suits
from seq2seq_online.server.replies import RequestError
from seq2seq_online.server.store.weblate_masks import unmasked
from tests.server.client import EN_ES, texts
from tests.server.doubts import doubt_german

SECRET = b"0123456789abcdef01234567"
CHANGE = {
    "change_id": 7,
    "action": "Translation added",
    "timestamp": "2026-03-01T10:00:00.250000+00:00",
    "source": ["Open the menu."],
    "target": ["Abra el menú nuevo."],
    "url": "/translate/printer/manual/es/?checksum=6412684aaf018e8e",
    "translation": "es",
}


def deliver(client, secret=SECRET, age=0, path="/webhooks/weblate", **changes):
    body = json.dumps(CHANGE | changes, ensure_ascii=False).encode()
    now = time.time() - age  # Weblate sends the fraction, and signs without it
    signature = hmac.digest(secret, f"id.{int(now)}.".encode() + body, "sha256")
    headers = {"webhook-id": "id", "webhook-timestamp": str(now)}
    headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    return client.post(path, data=body, headers=headers)


def at(minute, action, *target):
    """A change of the string. Weblate leaves out a target that is empty."""
    stamp = f"2026-03-01T11:{minute:02}:00+00:00"
    return {"timestamp": stamp, "action": action, "target": list(target)}


def targets(translator):
    return [edit.target for edit in translator.history()]


def test_its_settings_can_be_saved_whatever_the_languages(client):
    assert client.translate("test", target="de") == "test"
    query = {"q": "Open the file.", "source": "en", "target": "de"}
    assert client.error("GET", "/translate", params=query)[0] == 400


def test_languages_are_listed_as_it_looks_them_up():
    assert codes(("en-US", "zh_Hans")) == ["en-US", "en", "zh-Hans", "zh-CN", "zh"]
    assert codes(("en-US", "en-GB")) == ["en-US", "en-GB"]
    assert suits(("en", "pes"), ("en", "fa"))
    assert not suits(("en", "zh-TW"), ("en", "zh-Hans"))


def test_its_glossaries_are_taken_without_a_model(start, translator):
    client = start(load=None)  # as with --serving
    id = client.data("POST", "/memories", data={"name": "weblate:3:en:es:0a1b"})["id"]
    terms = {"csv": b"en,es\r\nfile,fichero\r\n"}
    job = client.data("POST", f"/memories/{id}/glossary", files=terms)
    assert (job["size"], job["progress"]) == (1, 1)
    assert client.error("GET", "/translate", params={"q": "a", "hints": id} | EN_ES)[0] == 400
    client.data("DELETE", f"/memories/{id}")
    assert client.error("DELETE", f"/memories/{id}")[0] == 404


def test_the_latest_confirmed_text_of_a_string_is_learnt_once(start, translator):
    client = start(api_key="which Weblate's webhook cannot send", webhook=SECRET)
    later = {"action": "Translation changed", "timestamp": "2026-03-01T10:05:00+00:00"}
    for changes in {}, {}, later | {"target": ["Abra el cuadro."]}, {}:
        assert deliver(client, **changes).ok
    first, second = translator.history()
    assert (first.target, second.target) == ("Abra el menú nuevo.", "Abra el cuadro.")
    assert first.id == second.id


def test_other_events_teach_nothing(start, translator):
    client = start(webhook=SECRET)
    for changes in [
        {"action": "Marked for edit"},
        {"action": "Automatically translated"},
        {"action": "Suggestion added"},
        {"translation": "de"},
        {"translation": "en"},
        {"translation": "es_MX"},
        {"component": "glossary"},
        {"component": "words", "path": "/webhooks/weblate?glossaries=names,words"},
        {"action": "Translation reverted"},
        {"target": [""]},
        {"target": []},
    ]:
        assert deliver(client, **changes).json()["data"]["ignored"]
    assert translator.history() == []


def test_only_a_fresh_signed_delivery_is_heard(start, translator):
    assert deliver(start()).status_code == 403
    client = start(webhook=SECRET)
    assert deliver(client, secret=b"another").status_code == 401
    assert deliver(client, age=600).status_code == 401
    assert client.error("POST", "/webhooks/weblate", json=CHANGE)[0] == 401
    assert deliver(client, path="/webhooks/weblate?memory=9").status_code == 404
    assert translator.history() == []


def test_a_correction_comes_back_for_the_connectors_placeholders(start):
    client = start(webhook=SECRET)
    deliver(client, source=["Save <b>%s</b> now."], target=["Mueva ahora <b>%s</b>."])
    deliver(client, source=["Print the %(kind)s file."], target=["Cierre el dibujo %(kind)s."])
    assert client.translate("Save [X5X][X8X][X10X] now.") == "Mueva ahora [X5X][X8X][X10X]."
    assert client.translate("Print the [X10X] file.") == "Cierre el dibujo [X10X]."


def test_every_plural_form_is_learnt_with_its_source(start, translator):
    client, source = start(webhook=SECRET), ["One file", "%d files"]
    deliver(client, source=source, target=["Un archivo", "%d archivos"])
    deliver(client, source=source, target=["Un dibujo", "%d de dibujos", "%d dibujos"])
    assert texts(translator.history()) == [
        ("One file", "Un archivo"),
        ("%d files", "%d archivos"),
        ("One file", "Un dibujo"),
        ("%d files", "%d de dibujos"),
        ("%d files", "%d dibujos"),
    ]


def test_each_plural_form_is_kept_in_its_own_context_and_withdrawn(start, translator):
    client, source = start(webhook=SECRET), ["One file", "%d files"]
    forms = ["%d dibujo", "%d de dibujos", "%d dibujos"]
    deliver(client, source=source, target=forms)
    contexts = [edit.context for edit in translator.history()]
    assert contexts == ["n=1", "n=1000000", "n=2"]
    assert translator.translate(["%d files"] * 4, contexts=[*contexts, ""]) == [*forms, forms[-1]]
    deliver(client, source=source, **at(1, "Translation reverted"))
    assert translator.history() == []


def test_the_journal_has_the_translators_own_text_and_its_context(start, translator):
    client, pair = start(webhook=SECRET), ("Now <b>Save</b> it", "Ahora <b>Mueva</b> el menú")
    deliver(client, source=pair[:1], target=pair[1:], context="toolbar.save")
    assert [(*edit[1:3], edit.context) for edit in translator.history()] == [
        (*pair, "toolbar.save")
    ]
    assert client.translate("Now [X4X]Save[X11X] it") == "Ahora [X4X]Mueva[X11X] el menú"
    assert client.translate(pair[0]) == pair[1]


def test_a_source_that_is_not_xml_is_matched_with_its_tags_unmasked(start):
    client = start(webhook=SECRET)
    deliver(client, source=["Line<br>next"], target=["Línea<br>otra"])
    deliver(client, source=["%s file<br>%d"], target=["Dibujo %s<br>%d"], url="/?checksum=2")
    assert client.translate("Line<br>next") == "Línea<br>otra"
    assert client.translate("[X0X] file<br>[X11X]") == "Dibujo [X0X]<br>[X11X]"


def test_an_edit_that_an_earlier_release_journalled_with_masks_is_still_matched(client, translator):
    translator.learn("[X0X]Save[X7X]", "[X0X]Mueva[X7X] ya")
    assert client.translate("[X0X]Save[X7X]") == "[X0X]Mueva[X7X] ya"


def test_a_mask_stands_only_for_a_tag_or_placeholder_at_its_offset():
    question = "[X0X]A[X4X] [X9X]B[X13X] [X18X]"
    others = ["<b>A</b> <b>B</b> all", "<em>A</em> <b>B</b> %s", "<b>A</b> <b>B</b> %s."]
    assert unmasked(question, others).source == question
    found = unmasked(question, [*others, "<b>A</b> <b>B</b> %s"])
    assert found.masked("%s: <b>a</b><br><b>b</b>") == "[X18X]: [X0X]a[X4X]<br>[X9X]b[X13X]"


@pytest.mark.parametrize(
    ("model", "own", "others"),
    [
        ("zh", ["zh_Hans", "zh_CN"], ["zh_Hant", "zh_Hant_HK"]),
        ("zh-TW", ["zh_Hant"], ["zh_Hans", "zh_Hant_HK"]),
        ("sr", ["sr", "sr_Cyrl"], ["sr_Latn", "sr@latin", "sr@ijekavian"]),
        ("sr-Latn", ["sr_Latn", "sr@latin"], ["sr"]),
        ("pt-PT", ["pt", "pt_PT"], ["pt_BR"]),
        ("pt-BR", ["pt_BR"], ["pt", "pt_PT"]),
        ("ca", ["ca"], ["ca@valencia", "es", "", "?"]),
        ("nb", ["nb_NO"], ["nn"]),
    ],
)
def test_only_the_models_own_script_and_variety_is_learnt(model, own, others):
    assert [code for code in own + others if is_own_variety(code, model)] == own


def test_the_api_refuses_another_script_and_learns_no_other_countrys_text():
    assert not suits(("en", "zh-TW"), ("en", "zh")) and not suits(("sr-Latn", "en"), ("sr", "en"))
    assert suits(("en", "zh"), ("en", "zh-Hant")) and suits(("en", "pt-BR"), ("en", "pt-PT"))
    check_teaches(("en-GB", "pt"), ("en-US", "pt-PT"))
    with pytest.raises(RequestError, match="does not learn pt-BR"):
        check_teaches(("en", "pt-BR"), ("en", "pt-PT"))


def test_the_url_can_name_the_variety_to_learn(start, translator):
    client, path = start(webhook=SECRET), "/webhooks/weblate?language=es_MX"
    deliver(client, path=path, translation="es_MX", target=["Abra el cuadro."])
    deliver(client, path=path)
    assert targets(translator) == ["Abra el cuadro."]


@pytest.mark.parametrize(
    "taken_back",
    [
        ("Translation reverted", "A draft."),
        ("Translation reverted",),
        ("Translation changed",),
        ("Marked for edit", "Mueva el informe."),
    ],
)
def test_a_translation_that_is_taken_back_is_withdrawn(start, translator, taken_back):
    client, bad = start(webhook=SECRET), at(1, "Translation added", "Mueva el informe.")
    before = client.translate("Open the menu.")
    deliver(client, **bad)
    assert deliver(client, **at(2, *taken_back)).json()["data"]["withdrawn"]
    deliver(client, **bad)  # late
    assert (translator.history(), client.translate("Open the menu.")) == ([], before)


def test_a_revert_to_a_confirmed_text_leaves_only_that_text(start, translator):
    client, good, bad = start(webhook=SECRET), "Abra el cuadro.", "Mueva el informe."
    for change, held in [
        (at(1, "Translation added", good), [good]),
        (at(2, "Marked for edit", "A draft."), [good]),
        (at(3, "Translation changed", bad), [good, bad]),
        (at(4, "Translation reverted", good), [good]),
        (at(5, "Translation reverted", bad), [bad]),
    ]:
        deliver(client, **change)
        assert targets(translator) == held


def test_a_wording_that_is_confirmed_again_wins_but_a_repeated_delivery_does_not(start, translator):
    client, ours, theirs = start(webhook=SECRET), "Abra el cuadro.", "Mueva el informe."
    first = at(1, "Translation added", ours)
    for change in first, at(2, "Translation added", theirs) | {"url": "/?checksum=2"}, first:
        deliver(client, **change)
    assert client.translate("Open the menu.") == theirs
    for _ in range(2):
        deliver(client, **at(3, "Translation approved", ours))
    assert (client.translate("Open the menu."), targets(translator)) == (ours, [ours, theirs, ours])
    deliver(client, **at(4, "Translation reverted"))
    assert targets(translator) == [theirs]


def test_a_doubtful_edit_is_flagged_in_the_reply_that_weblate_logs(start, monkeypatch):
    doubt_german(monkeypatch)
    reply = deliver(start(webhook=SECRET), target=["Öffnen Sie das Menü."]).json()["data"]
    assert reply["doubtful"] and "target language" in reply["warning"]
