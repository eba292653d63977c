"""Terms over Translator.connect."""

import pytest

from seq2seq_online import Term

pytestmark = pytest.mark.exhaustive

SOURCES = ["Open the file.", "Open the menu."]
TERMS = [Term("file", "informe"), Term("menu", "dibujo")]


def test_terms_come_back_after_the_server_restarts(server, tmp_path):
    with server.connect(tmp_path / "state") as translator:
        added = translator.add_terms(TERMS)
        assert [change[1:4] for change in added] == TERMS
        status = translator.status()
        server.restart()
        assert translator.terms() == TERMS and translator.status() == status
        found = translator.translate(SOURCES, terms=[("menu", "recibo")])
        assert found == ["Abra el informe.", "Abra el recibo."]


def test_terms_whose_reply_is_lost_are_stored_once_and_can_be_undone(
    server, relay, short_waits, graph, tmp_path
):
    with server.connect(tmp_path / "state", relay.address, export_dir=server.export_dir) as client:
        relay.faults["update_terms"] = ["lose reply"]
        file, _ = client.add_terms(TERMS)
        assert not relay.faults["update_terms"] and client.status().step == 2
        client.undo(file.id)
        assert client.translate(SOURCES) == ["Abra el archivo.", "Abra el dibujo."]
