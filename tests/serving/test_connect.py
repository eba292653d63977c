"""Translator.connect, through restarts, version swaps, a faulty network and other writers."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from seq2seq_online import ConfigError, ModelError, RefusedError, Translator
from seq2seq_online.artifact.folder import Export, versions
from seq2seq_online.errors import StateError, UnavailableError
from seq2seq_online.runtime.replicas.served_replica import ServedReplica
from tests import toy
from tests.serving.server import PATIENCE

EDITS = [(source, f"{target[:-1]} ya.") for source, target in toy.HELD_OUT]
A, B, C = EDITS[:3]
PROBES = {"source": [A[0], B[0], C[0]], "target": [A[1], B[1], C[1]]}
STRANGER = {"source": ["Open the file."], "target": ["Cierre el menú."], "expected_state": [""]}


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def holds(served, hosts):
    """Whether the server is the model that a host in this process makes of just these edits."""

    def holds(*edits):
        host = hosts("attention")
        for edit in edits:
            host.update(*edit)
        scores = served.call("score", **PROBES)["log_prob"]
        states = served.call("status", ping=[0])["state"], host("status", ping=[0])["state"][:1]
        wanted = pytest.approx(host("score", **PROBES)["log_prob"].tolist(), rel=0.01, abs=0.01)
        return states[0] == states[1].tolist() and scores == wanted

    return holds


def learn(translator, *edits):
    for source, target in edits:
        translator.learn(source, target, id=source)


def texts(translator):
    return [(edit.source, edit.target) for edit in translator.history()]


@pytest.mark.parametrize("durable", [True, False])
def test_a_restart_is_noticed_by_the_next_translation(server, state, holds, durable):
    with server.connect(state if durable else None) as translator:
        learn(translator, A, B)
        before = translator.candidates(A[0])
        server.restart()
        assert holds() and not holds(A, B)
        assert [each.text for each in translator.candidates(A[0])] == [each.text for each in before]
        assert holds(A, B)


def test_edits_outlast_both_ends_and_a_backup_restores_elsewhere(server, state, holds, tmp_path):
    with server.connect(state) as translator:
        learn(translator, *EDITS)
    with server.connect(state) as translator:
        learn(translator, *EDITS)
        assert holds(*EDITS)
    server.restart()
    with server.connect(shutil.copytree(state, tmp_path / "backup")) as translator:
        assert holds(*EDITS) and texts(translator) == EDITS


@pytest.mark.usefixtures("short_waits")
def test_each_edit_is_learnt_once_whatever_befalls_its_calls(server, relay, state, holds):
    chance = random.Random(0)
    faults = ["lose request", "lose reply", server.restart, None]
    with server.connect(state, relay.address) as translator:
        for edit in EDITS[:10]:
            relay.faults = {"update": chance.choices(faults, k=2)}
            learn(translator, edit)
        assert holds(*EDITS[:10]) and texts(translator) == EDITS[:10]


@pytest.mark.parametrize("last", ["lose request", "lose reply"])
@pytest.mark.usefixtures("short_waits")
def test_an_unanswered_edit_is_finished_by_the_next_connection(server, relay, state, holds, last):
    with server.connect(state, relay.address) as translator:
        relay.faults = {"update": ["lose request", "lose request", last]}
        with pytest.raises(UnavailableError, match="under the same id"):
            learn(translator, A)
    with server.connect(state) as translator:
        assert texts(translator) == [A]
        learn(translator, A, B)
        assert holds(A, B)


def test_a_refused_edit_leaves_no_trace(server, relay, state):
    with (
        server.connect(state, relay.address) as translator,
        pytest.raises(RefusedError, match="TOO_LONG"),
    ):
        translator.learn(A[0], "a" * 10_000)
    with server.connect(state, relay.address) as translator:
        assert texts(translator) == [] and relay.seen.count("update") == 1


def test_another_writers_update_is_never_taken_for_ours(server, served, relay, state, holds):
    with server.connect(state, relay.address) as translator:
        learn(translator, A)
        relay.faults = {"update": [lambda: served.call("update", **STRANGER)]}
        with pytest.raises(StateError, match="Keep to one writer"):
            learn(translator, B)
    with pytest.raises(StateError, match="Keep to one writer"):
        server.connect(state)
    server.restart()
    with server.connect(state) as translator:
        assert holds(A) and texts(translator) == [A]


def test_a_journal_does_not_start_from_updates_that_a_restart_loses(server, served, state):
    served.call("update", **STRANGER)
    with pytest.raises(StateError, match="neither published nor in"):
        server.connect(state, export_dir=server.export_dir)
    with pytest.raises(StateError, match="holds 1 updates that are not in"):
        server.connect(state)


def test_what_an_undo_published_reaches_the_next_client_only_if_named(server, state, holds, graph):
    with server.connect(state / "a", export_dir=server.export_dir) as first:
        learn(first, A, B)
        first.undo(B[0])
    with pytest.raises(StateError, match="another client's"):
        server.connect(state / "b")
    with server.connect(state / "b", export_dir=server.export_dir) as second:
        assert holds() and second.translate([A[0]]) != [A[1]]
    with server.connect(state / "c", export_dir=server.export_dir / "2"):
        assert holds(A)
    with server.connect(state / "a", export_dir=server.export_dir) as first:
        assert holds(A) and texts(first) == [A]


def test_a_reader_of_the_folder_gets_only_what_was_published_on_purpose(server, state, graph):
    with server.connect(state, export_dir=server.export_dir) as translator:
        learn(translator, A, B)
        translator.undo(B[0])
        with Translator.load(server.export_dir) as reader:
            assert reader.status().step == 0 and reader.translate([A[0]]) != [A[1]]
        assert Export.find(server.export_dir / "2").holds_edits
        published = translator.publish(server.export_dir)
        assert Export.find(server.export_dir).folder == published


def test_a_client_without_edits_follows_the_writer(server, state):
    with server.connect() as follower, server.connect(state) as writer:
        learn(writer, A)
        assert follower.status() == writer.status() and follower.status().step == 1
        assert follower.translate([A[0]]) == writer.translate([A[0]])


def test_after_a_swap_only_what_the_version_lacks_is_replayed(server, relay, state, holds, graph):
    with server.connect(state, relay.address, export_dir=server.export_dir) as translator:
        learn(translator, A, B)
        version = translator.publish(state.parent / "staged")
        learn(translator, C)
        server.swap_to(version)
        assert holds(A, B)
        relay.seen.clear()
        translator.translate([C[0]])
        assert holds(A, B, C) and relay.seen.count("update") == 1


def test_undo_and_reset_replace_the_served_version(server, state, holds, graph):
    with server.connect(state, export_dir=server.export_dir) as translator:
        learn(translator, A, B, C)
        assert [edit.id for edit in translator.undo(B[0])] == [B[0]]
        assert holds(A, C) and texts(translator) == [A, C]
        translator.reset()
        assert holds()
        learn(translator, B)
        assert holds(B) and sorted(versions(server.export_dir)) == [1, 2, 3]


def test_calls_go_on_while_an_undo_replaces_the_served_version(
    server, state, holds, graph, monkeypatch
):
    def meanwhile(*arguments):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(learn, translator, C).result(PATIENCE)
            offered.extend(pool.submit(translator.translate, PROBES["source"]).result(PATIENCE))
        return replace(*arguments)

    offered, replace = [], ServedReplica._replace_served
    monkeypatch.setattr(ServedReplica, "_replace_served", meanwhile)
    with server.connect(state, export_dir=server.export_dir) as translator:
        learn(translator, A, B)
        assert translator.erase(A[0]).versions == []
        assert offered[0] != A[1] and offered[1:] == [B[1], C[1]] and holds(B, C)
    assert not any(A[1].encode() in path.read_bytes() for path in state.rglob("*.*"))


def test_an_edit_passes_between_the_parts_of_a_long_read(server, relay, state):
    def send_edit():
        edits.append(pool.submit(learn, translator, A))
        while len(translator._replica._lock._queue) < 2:
            time.sleep(0.01)

    edits = []
    with server.connect(state, relay.address) as translator, ThreadPoolExecutor(1) as pool:
        relay.faults = {"beam_decode": [send_edit]}
        found = translator.translate([A[0]] * 33)
    assert edits[0].result() is None and found[0] != A[1] == found[-1]


@pytest.mark.usefixtures("short_waits")
def test_an_import_is_stored_once_and_caught_up_in_batches(server, relay, state):
    with server.connect(state, relay.address) as translator:
        relay.faults = {"update_pairs": ["lose request", "lose reply"]}
        assert [edit.step for edit in translator.learn_all([A, B, C])] == [1, 2, 3]
        status = translator.status()
        server.restart()
        assert translator.translate(PROBES["source"]) == PROBES["target"]
        assert translator.status() == status and relay.seen.count("update_pairs") == 3


def test_an_edit_undone_offline_leaves_the_server_at_the_next_connection(
    server, state, holds, graph
):
    with server.connect(state) as translator:
        learn(translator, A, B)
    with Translator.load(server.export_dir, state) as offline:
        offline.undo(A[0])
    with server.connect(state, export_dir=server.export_dir):
        assert holds(B)


def test_undo_and_publish_name_the_folder_that_they_need(server, state, holds, small_export, graph):
    with server.connect(state) as translator:
        learn(translator, A)
        with pytest.raises(ConfigError, match="Connect with export_dir"):
            translator.undo(A[0])
        assert holds(A) and texts(translator) == [A]
    with pytest.raises(ConfigError, match="not the folder of numbered versions"):
        server.connect(state, export_dir=small_export.parent)
    with (
        server.connect(state, export_dir=server.export_dir) as translator,
        pytest.raises(ConfigError, match="readers' own folder"),
    ):
        translator.publish(server.export_dir, read_only=True)


def test_an_unrelated_export_is_refused_with_the_way_across(server, state, small_export, tmp_path):
    other = shutil.copytree(small_export, tmp_path / "other")
    shutil.rmtree(other / "assets.extra")  # its warm-up would only slow this test
    with server.connect(state) as translator:
        learn(translator, A)
        server.swap_to(other)
        with pytest.raises(StateError, match="carry"):
            learn(translator, B)
        assert texts(translator) == [A]


def test_a_reader_serves_what_was_published_and_cannot_learn(server, served, state, graph):
    with server.connect(state, export_dir=server.export_dir) as translator:
        learn(translator, A)
        learnt = translator.status(), translator.translate([A[0]])
        version = translator.publish(server.export_dir.with_name("manuals-readers"), read_only=True)
    shutil.rmtree(version / "assets.extra")  # as above
    server.restart("reader")
    with server.connect() as reader:
        assert (reader.status(), reader.translate([A[0]])) == learnt
        with pytest.raises(ModelError, match="without --read_only"):
            learn(reader, B)
    with pytest.raises(ModelError, match="has no signature 'update'"):
        served.call("update", **STRANGER)
