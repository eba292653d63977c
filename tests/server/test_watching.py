import os
import shutil
import threading
import time
from contextlib import ExitStack
from html import escape

import pytest

from seq2seq_online.cli.serve import _watched
from seq2seq_online.errors import ConfigError
from seq2seq_online.server.dialects.opus_cat import with_tags
from seq2seq_online.server.watching import changes, folders, projects
from tests.server.client import unit, wait_until
from tests.server.connectors import as_trados_sends, omegat, opus_cat, trados

OPEN, SHUT = "Open the file.", "Close the file."
A, B, C = "Abra el fichero.", "Abre el fichero.", "Cierre el fichero."
TRADOS = """<xliff xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" version="1.2">
<file source-language="en-US" target-language="es-ES"><body><trans-unit id="1"><source/>
<seg-source>{}</seg-source><target>{}</target><sdl:seg-defs>{}</sdl:seg-defs>
</trans-unit></body></file></xliff>"""
MEMOQ = """<xliff xmlns:mq="MQXliff" version="1.2"><file source-language="en" target-language="es">
<body><trans-unit id="1" mq:status="ManuallyConfirmed">
<source>Close the <bpt id="1">{}</bpt>file<ept id="1">{}</ept>.</source>
<target>Cierre el <bpt id="1">{}</bpt>fichero<ept id="1">{}</ept>.</target></trans-unit>
<trans-unit id="2" mq:status="MachineTranslated"><source>Go.</source><target>Ir.</target>
</trans-unit></body></file></xliff>"""


def tmx(*entries):
    units = "".join(
        "<tu>" + "".join(f'<prop type="{name}">x</prop>' for name in props) + '<tuv lang="EN-US">'
        f'<seg>{escape(source)}</seg></tuv><tuv lang="ES"><seg>{escape(target)}</seg></tuv></tu>'
        for source, target, *props in entries
    )
    return f'<tmx version="1.1"><header srclang="EN-US"/><body>{units}</body></tmx>'


def po(*entries, language="es"):
    header = f'msgid ""\nmsgstr "Language: {language}\\n"\n'
    return header + "".join(
        f'\n{"".join(flag)}\nmsgid "{source}"\nmsgstr "{target}"\n'
        for source, target, *flag in entries
    )


def sdlxliff(*sentences):
    rows = list(enumerate(sentences))
    sides = (
        "".join(f'<mrk mtype="seg" mid="{n}">{row[side]}</mrk>' for n, row in rows)
        for side in (0, 1)
    )
    return TRADOS.format(*sides, "".join(f'<sdl:seg id="{n}" {row[2]}/>' for n, row in rows))


def write(path, text, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - age,) * 2)
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, seconds in {"LOOK": 0.02, "QUIET": 0, "PATIENCE": 0.2}.items():
        monkeypatch.setattr(folders, f"{name}_SECONDS", seconds)
    (tmp_path / "jobs").mkdir()
    return tmp_path / "jobs"


@pytest.fixture
def save(client, folder):
    """Writes a file, and has a new watch look once, as after a restart. Gives its report."""

    def saved(text, name="a.po", age=0):
        write(folder / name, text, age)
        watch = folders.Watch(client.services, folder, 1, threading.Event())
        watch._look()
        watch._read_due()
        return next(file for file in watch.described()["files"] if file["path"] == name)

    return saved


def targets(translator):
    return [edit.target for edit in translator.history()]


def test_omegat_gets_what_it_saved_with_its_tags(client, folder, translator):
    source, target = "Open the <f0>file</f0><x1/>.", "Abra ya el <f0>fichero</f0><x1/>."
    path = folder / "job/omegat/project_save.tmx"

    def report():
        return (client.data("GET", "/editor/memories/1/watched")[0]["files"] or [{}])[0]

    with folders.watching(client.services, [(folder, 1)]):
        assert omegat(client, source) != target
        write(path.with_suffix(".tmx.new"), tmx((source, target))).rename(path)
        wait_until(lambda: report().get("learnt"))
        assert omegat(client, source) == target

        whole = tmx((source, target), (source, "Otro <f0>fichero</f0><x1/>.", "file", "prev"))
        write(path, whole[:-30])
        wait_until(lambda: "not well-formed" in report()["problem"])
        assert report()["path"] == "job/omegat/project_save.tmx"
        assert str(folder) not in report()["problem"]
        shutil.rmtree(folder)
        wait_until(lambda: "folder cannot be read" in report().get("problem", ""))
        write(path, whole)
        wait_until(lambda: report().get("learnt") == 2)
    assert [edit.context for edit in translator.history()] == ["", "x | x", ""]
    assert omegat(client, source) == target
    assert [each for each in folder.rglob("*") if each.is_file()] == [path]


def test_trados_and_memoq_get_what_they_saved(client, save, translator):
    tagged = (
        'Open the <g id="9">file</g><mrk mtype="x-sdl-location" mid="a"/>.<x id="4"/>',
        'Abra ya el <g id="9">fichero</g>.<x id="4"/>',
        'conf="Translated" origin="mt"',
    )
    unconfirmed = [
        'conf="Draft" origin="mt"',
        'conf="Translated" locked="true"',
        'conf="Translated" origin="tm" percent="100"',
    ]
    others = [('<x id="1"/>Go.', '<x id="1"/>Ir.', status) for status in unconfirmed]
    save(sdlxliff(*others, tagged), "a.sdlxliff")
    asked = "Open the <b>file</b>.<br/>"
    assert [edit.source for edit in translator.history()] == [with_tags(as_trados_sends(asked))]
    assert trados(client, asked) == "Abra ya el <b>fichero</b>.<br/>"
    assert save(MEMOQ, "a.mqxliff")["learnt"] == 1
    assert opus_cat(client, "TranslateJson", input=SHUT)[1]["translation"] == C


def test_only_changes_are_learnt_and_the_newest_wording_wins(client, save, translator):
    for target in A, A, B, A:
        save(po((SHUT, C), (OPEN, target), ("Go.", "Ir.", "#, fuzzy")))
        assert client.translate(OPEN) == target
    assert targets(translator) == [C, A, B, A]


def test_old_text_does_not_outrank_a_correction(client, save, translator):
    save(po((OPEN, A)), age=100)
    save(po((OPEN, B)), "newer.po", age=50)
    client.data("POST", "/memories/1/content", json=unit(OPEN, "Ábralo."))
    save(po((OPEN, "Abrir.")), "old.po", age=10)
    save(po((OPEN, A)), "copy.po")
    save(po())  # cut short
    save(po((OPEN, A), (SHUT, C)))
    assert targets(translator) == [A, B, "Ábralo.", C]


def test_what_is_no_longer_confirmed_is_withdrawn_unless_another_file_has_it(save, translator):
    save(po((OPEN, A), (SHUT, C)))
    save(po((OPEN, B), (SHUT, C)))
    save(po((SHUT, C)), "b.po")
    assert save(po((OPEN, B, "#, fuzzy"), (SHUT, "")))["withdrawn"] == 2
    assert targets(translator) == [C]
    save(po((OPEN, B)))
    assert targets(translator) == [C, B]


def test_a_translation_that_is_removed_in_omegat_is_withdrawn(save, translator):
    for entries in [(OPEN, A), (SHUT, C)], [], [(SHUT, C)]:
        save(tmx(*entries), "omegat/project_save.tmx")
        assert targets(translator) == ([C] if len(entries) == 1 else [A, C])


@pytest.mark.parametrize("few", [0, 20])
def test_what_was_undone_or_erased_stays_so(client, save, translator, state_dir, monkeypatch, few):
    monkeypatch.setattr(changes, "FEW", few)
    assert save(po((OPEN, A), (SHUT, C)))["learnt"] == 2
    first, second = (edit.id for edit in translator.history())
    assert first.startswith("watch-") == bool(few)  # or else it was imported
    translator.undo(first)
    translator.erase(second)
    save(po((OPEN, A, "#, fuzzy"), (SHUT, C)))
    save(po((OPEN, A), (SHUT, C)))
    save(po((OPEN, A), (SHUT, C), ("Go.", "Vaya.")), "copy.po")
    assert targets(translator) == ["Vaya."]
    assert not any(b"fichero" in path.read_bytes() for path in state_dir.iterdir())


@pytest.mark.parametrize(("language", "problem"), [("fr", "not ? to fr"), ("", "does not say")])
def test_languages_are_not_guessed(save, translator, language, problem):
    assert problem in save(po((OPEN, A), language=language))["problem"]
    assert targets(translator) == []


def test_a_file_teaches_its_own_pair_and_a_key_sees_only_its_own_files(start, french, folder):
    client = start(api_key="k", others=french)
    client.services.memories.create("B", None)
    made = client.data("POST", "/memories/2/keys", json={"name": "b"}, headers={"MMT-ApiKey": "k"})
    key = {"MMT-ApiKey": made["key"]}
    write(folder / "a.po", po((OPEN, "Ouvrez le fichier."), language="fr"))
    (folder / "b").mkdir()
    with folders.watching(client.services, [(folder, 1), (folder / "b", 2)]):
        wait_until(lambda: omegat(client, OPEN, "en|fr", "k") == "Ouvrez le fichier.")
        own = client.data("GET", "/editor/memories/2/watched", headers=key)
        assert own == [{"folder": "b", "files": []}]
        assert client.get("/editor/memories/1/watched", headers=key).status_code == 404
    assert client.services.memories.default.history() == []
    with pytest.raises(ConfigError, match="No memory has the id"), ExitStack() as held:
        held.enter_context(folders.watching(client.services, [(folder, 7)]))


def test_backups_and_borrowed_memories_are_passed_over(folder):
    own = ["p/omegat/project_save.tmx", "t/es/a.docx.sdlxliff", "es.PO", "a.mqxlz"]
    others = """p/omegat/project_save.tmx.bak p/omegat/project_save.tmx.202601011200.bak p/tm/a.tmx
        p/tm/q/omegat/project_save.tmx p/p-omegat.tmx p/source/a.po p/target/a.xlf a.tmx a.pot
        .repositories/r/omegat/project_save.tmx t/~$a.sdlxliff t/Backup/a.sdlxliff es.po~ .#es.po
        a.tmp.xlf inner/a.po"""
    for name in own + others.split():
        write(folder / name, "")
    assert set(projects.find(folder, [folder / "inner"], print)) == {folder / name for name in own}


def test_what_omegat_filled_in_is_not_confirmed(folder):
    entries = [(OPEN, B, mark) for mark in ("x-auto", "x-ice", "x-100pc", "origin")]
    found = projects.read(write(folder / "project_save.tmx", tmx((OPEN, A), *entries)))
    assert [record.target for _, record in found] == [A, "", "", "", ""]


def test_the_flag_is_checked(folder, tmp_path):
    assert _watched(f"{folder}=2", tmp_path / "state") == (folder, 2)
    with pytest.raises(ConfigError, match="is inside"):
        _watched(str(folder), folder / "state")
    with pytest.raises(ConfigError, match="no such folder"):
        _watched(f"{folder}=two", tmp_path)
