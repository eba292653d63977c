"""ModernMT's own SDK, against a running server."""

import gzip
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from modernmt import ModernMTException
from modernmt.modernmt import ImportJob, Translation

from tests import toy
from tests.server.client import EN_ES, journalled, texts, unit
from tests.server.doubts import doubt_german

SOURCE, USUAL, CORRECTED = "Open the file.", "Abra el archivo.", "Abra el informe."
TOO_LONG = ("word " * 300, "palabra")


def tmx(pairs):
    units = "".join(
        f'<tu><tuv xml:lang="en-US"><seg>{source}</seg></tuv>'
        f'<tuv xml:lang="es-MX"><seg>{target}</seg></tuv></tu>'
        for source, target in pairs
    )
    return f'<tmx version="1.4"><header srclang="en-US"/><body>{units}</body></tmx>'.encode()


def finished(sdk, job):
    while job.progress < 1:
        time.sleep(0.05)
        job = sdk.memories.get_import_status(job.id)
    return job


def imported(client, name, content):
    job = client.data("POST", "/memories/1/content", files={"tmx": (name, content)})
    while job["progress"] < 1:
        time.sleep(0.05)
        job = client.data("GET", f"/import-jobs/{job['id']}")
    return job


def refusal(call, *arguments):
    with pytest.raises(ModernMTException) as raised:
        call(*arguments)
    return raised.value.status, raised.value.message


@pytest.mark.parametrize("others", [1, 127])  # a long call is checked on another thread
def test_a_reply_says_what_is_wrong_and_the_sdk_still_reads_it(client, translator, others):
    translator.learn("Open the %s file.", USUAL)
    asked = {"source": "en", "target": "es", "q": ["Open the %s file.", *[f" {SOURCE} "] * others]}
    wrong, sound, *_ = client.data("POST", "/translate", json=asked)
    assert wrong["problems"] == [{"kind": "placeholder", "message": "It lacks %s.", "breaks": True}]
    assert sound["problems"] == [] and Translation(wrong).translation == USUAL


def test_one_or_many_are_translated(sdk):
    assert sdk.list_supported_languages() == ["en", "es"]
    assert sdk.translate("en-GB", "es-419", SOURCE).translation == USUAL
    sources, targets = zip(*toy.TRAIN[:3], ("", ""), strict=True)
    found = sdk.translate(None, "es", list(sources))
    assert [each.translation for each in found] == list(targets)
    assert found[0].detectedLanguage == "en"
    others = sdk.translate("en", "es", SOURCE, options={"alt_translations": 2}).altTranslations
    assert len({USUAL, *others}) == 3
    status, message = refusal(sdk.translate, "es", "en", USUAL)
    assert (status, "en to es" in message) == (400, True)


def test_a_correction_is_in_the_next_translation(sdk, translator):  # L1, L4
    job = sdk.memories.add(1, "en", "es", SOURCE, CORRECTED, tuid="ch1:17")
    assert sdk.translate("en", "es", SOURCE).translation == CORRECTED
    assert sdk.memories.get_import_status(job.id).progress == 1
    sdk.memories.add(1, "en", "es", SOURCE, CORRECTED, tuid="ch1:17")  # a retry
    sdk.memories.replace(1, "ch1:17", "en", "es", SOURCE, "Abra el dibujo.")
    assert sdk.translate("en", "es", SOURCE).translation == "Abra el dibujo."
    assert [edit[:3] for edit in translator.history()] == [
        ("ch1:17", SOURCE, CORRECTED),
        ("ch1:17", SOURCE, "Abra el dibujo."),
    ]


def test_a_memory_is_a_state_folder_of_its_own(sdk, translator, state_dir, graph):  # L9
    before = translator.score([SOURCE], [CORRECTED])
    memory = sdk.memories.create("../../Client A", "Printers")
    sdk.memories.add(memory.id, "en", "es", SOURCE, CORRECTED)
    assert sdk.translate("en", "es", SOURCE, hints=[memory.id]).translation == CORRECTED
    vector = f"1:0.2,{memory.id}:0.7"
    assert sdk.translate("en", "es", SOURCE, context_vector=vector).translation == CORRECTED
    assert sdk.translate("en", "es", SOURCE).translation == USUAL
    assert translator.score([SOURCE], [CORRECTED]) == before
    folder = state_dir / "memories" / str(memory.id)
    assert journalled(folder) == [(SOURCE, CORRECTED)]

    assert sdk.memories.edit(memory.id, "A").description == "Printers"
    assert [each.name for each in sdk.memories.list()] == ["default", "A"]
    sdk.memories.delete(memory.id)
    assert not folder.exists()
    assert refusal(sdk.translate, "en", "es", SOURCE, [memory.id])[0] == 404
    assert sdk.memories.create("B").id != memory.id
    assert refusal(sdk.memories.delete, 1)[0] == 400


def test_memories_outlast_the_server(start):
    made = start().data("POST", "/memories", json={"name": "Client A"})
    assert start().data("GET", "/memories")[1] == made


def test_a_tmx_is_imported_once(sdk, translator):
    pairs = [(SOURCE, CORRECTED), *toy.HELD_OUT[:2]]
    job = finished(sdk, sdk.memories.import_tmx(1, io.BytesIO(tmx(pairs))))
    assert (job.memory, job.size) == (1, 3)
    finished(sdk, sdk.memories.import_tmx(1, io.BytesIO(gzip.compress(tmx(pairs))), "gzip"))
    assert texts(translator.history()) == pairs


def test_a_bad_import_says_why_and_teaches_nothing(sdk, translator):
    status, message = refusal(sdk.memories.import_tmx, 1, ("old.tmx", b"<tmx><body>"))
    assert (status, message[:7]) == (400, "old.tmx")
    long = io.BytesIO(tmx([TOO_LONG]))
    status, message = refusal(lambda: finished(sdk, sdk.memories.import_tmx(1, long)))
    assert (status, "pair 1" in message) == (413, True)
    assert translator.history() == []


def test_an_import_learns_the_rest_and_says_what_it_left_out(client, translator, caplog):
    known, undone, new = toy.HELD_OUT[:3]
    translator.undo(translator.learn_all([known, undone])[1].id)
    job = imported(client, "old.tmx", tmx([known, TOO_LONG, undone, ("Close.", ""), new]))
    assert texts(translator.history()) == [known, new]
    assert job["skipped"] == {"untranslated": 1, "known": 1, "refused": 1, "withdrawn": 1}
    unread, refused = job["warnings"]
    assert unread.startswith("old.tmx") and "TOO_LONG: pair 2" in refused
    assert "1 refused" in caplog.text and "word" not in caplog.text


def test_a_po_file_is_imported_with_its_contexts_and_without_its_drafts(client, translator):
    po = 'msgctxt "verb"\nmsgid "Open"\nmsgstr "Abrir"\n\n#, fuzzy\nmsgid "Save"\nmsgstr "Sal"\n'
    assert imported(client, "es.po", po.encode())["skipped"] == {"fuzzy": 1}
    assert [(edit.target, edit.context) for edit in translator.history()] == [("Abrir", "verb")]


def test_a_doubtful_edit_is_flagged_in_a_way_that_the_sdk_takes(client, monkeypatch):
    doubt_german(monkeypatch)
    job = client.data("POST", "/memories/1/content", json=unit(SOURCE, "Öffnen Sie die Datei."))
    assert job["doubtful"] == 1 and "target language" in job["warnings"][0]
    assert ImportJob(job).progress == 1
    job = imported(client, "a.tmx", tmx([("Close it.", "Schließen Sie es."), toy.HELD_OUT[0]]))
    assert job["doubtful"] == 1 and "Close it." in job["warnings"][0]


def test_the_latest_wording_wins_under_an_earlier_id_and_a_retry_learns_nothing(sdk, translator):
    wordings = [("a", CORRECTED), ("b", "Abra el dibujo.")] * 2 + [("a", CORRECTED)]
    for tuid, target in wordings:
        for _ in range(2):
            sdk.memories.replace(1, tuid, "en", "es", SOURCE, target)
        assert sdk.translate("en", "es", SOURCE).translation == target
    assert [edit.target for edit in translator.history()] == [target for _, target in wordings]


def test_a_retry_without_an_id_learns_nothing_unless_the_edit_was_undone(sdk, translator):
    for _ in range(2):
        sdk.memories.add(1, "en", "es", SOURCE, CORRECTED)
    (edit,) = translator.history()
    translator.undo(edit.id)
    translator.learn(*toy.HELD_OUT[0])
    sdk.memories.add(1, "en", "es", SOURCE, CORRECTED)
    assert texts(translator.history()) == [toy.HELD_OUT[0], (SOURCE, CORRECTED)]


def test_a_cut_translation_is_an_error_that_names_its_segment(sdk):
    status, message = refusal(sdk.translate, "en", "es", [SOURCE, "a" * 20_000])
    assert (status, "Segment 2 of 2" in message) == (413, True)


def test_empty_hints_and_every_spelling_of_a_weight_are_taken(sdk):
    assert sdk.translate("", "es", SOURCE, hints=[], context_vector="").translation == USUAL
    for vector in "1:1.0E-4", "9:9.9e-5, 1:1e-4", "1:1.,9:.5,":
        assert sdk.translate("en", "es", SOURCE, context_vector=vector).contextVector == "1:1"
    assert refusal(sdk.translate, "en", "es", SOURCE, None, "1:nan")[0] == 400


def test_stopping_ends_an_import_and_sending_it_again_finishes_it(start, translator, monkeypatch):
    pairs, begun, learn_all = toy.HELD_OUT[:3], threading.Event(), translator.learn_all

    def until_stopped(pairs, progress, **options):
        def wait(done, total):
            begun.set()
            while True:
                progress(done, total)
                time.sleep(0.01)

        return learn_all(pairs, wait, **options)

    with monkeypatch.context() as patch:
        patch.setattr(translator, "learn_all", until_stopped)
        patch.setattr("seq2seq_online.batching._PAIR_CHARACTERS", 0)  # a pair a batch
        start().data("POST", "/memories/1/content", files={"tmx": tmx(pairs)})
        assert begun.wait(300)
        client = start()
    assert texts(translator.history()) == pairs[:1]
    job = client.data("POST", "/memories/1/content", files={"tmx": tmx(pairs)})
    while client.data("GET", f"/import-jobs/{job['id']}")["progress"] < 1:
        time.sleep(0.05)
    assert texts(translator.history()) == pairs


def test_edits_that_arrive_together_are_each_learnt_once(sdk, translator):  # L10
    def post_edit(pair):
        sdk.translate("en", "es", pair.source)
        sdk.memories.add(1, "en", "es", *pair, tuid=pair.source)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(post_edit, toy.HELD_OUT[:6] * 2))
    assert sorted(texts(translator.history())) == sorted(toy.HELD_OUT[:6])


def test_accents_are_composed_as_in_training(client, translator):
    client.data("POST", "/memories/1/content", json=unit("Open the menu.", "Abra el menu\u0301."))
    assert translator.history()[0].target == "Abra el men\u00fa."


def test_in_front_of_serving_there_is_only_the_default_memory(start):
    earlier = start().data("POST", "/memories", json={"name": "Client A"})
    client = start(load=None)
    status, message = client.error("POST", "/memories", json={"name": "Client B"})
    assert (status, "--serving" in message) == (400, True)
    query = {"q": SOURCE, "hints": earlier["id"]} | EN_ES
    assert client.error("GET", "/translate", params=query) == (status, message)
    assert [memory["name"] for memory in client.data("GET", "/memories")] == ["default"]
