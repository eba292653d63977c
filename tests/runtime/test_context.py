"""An edit's context and the model's doubt of it are journalled, and survive a replay."""

import shutil

import pytest

from seq2seq_online import ConfigError, Translator
from seq2seq_online.runtime.hosts.in_process import InProcessModel

pytestmark = pytest.mark.usefixtures("graph", "snapshots_every")

VERB, STATE = ("Open", "Abrir", "menu"), ("Open", "Abierto", "status")


def test_each_context_gets_its_own_and_without_one_the_latest_wins(export, state):
    with Translator.load(export, state) as translator:
        translator.learn("Close the menu.", "Cierre el mneú.", id="first")
        translator.learn_all([VERB, STATE])
        translator.undo("first")
    shutil.rmtree(state / "snapshots")
    with Translator.load(export, state) as translator:
        found = translator.translate(["Open"] * 3, contexts=["menu", "status", ""])
        assert found == ["Abrir", "Abierto", "Abierto"]
        assert translator.candidates("Open", context="menu")[0].text == "Abrir"


def test_an_id_is_learnt_again_if_only_its_context_changed(export, state):
    with Translator.load(export, state) as translator:
        for context in "", "menu", "menu":
            translator.learn("Open", "Abrir", "a", context)
        with pytest.raises(ConfigError, match="context"):
            translator.learn("Open", "Abrir", "a", "\ud800")
        assert [edit.context for edit in translator.history()] == ["", "menu"]


def test_the_models_doubt_reaches_the_sender_and_the_history(export, state, monkeypatch):
    call = InProcessModel.call

    def doubting_stand_in(model, signature, **inputs):
        doubtful = [target.startswith("Datei") for target in inputs.get("target", [])]
        return call(model, signature, **inputs) | {"doubtful": doubtful}

    monkeypatch.setattr(InProcessModel, "call", doubting_stand_in)
    with Translator.load(export, state) as translator:
        sent = [translator.learn("Open file", text) for text in ("Datei öffnen", "Abrir archivo")]
    with Translator.load(export, state) as translator:
        assert [edit.doubtful for edit in sent] == [True, False] and translator.history() == sent
