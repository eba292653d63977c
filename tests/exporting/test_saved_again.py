"""An export that a host has loaded, taught, and written again with `tf.saved_model.save`."""

import json
import shutil

import pytest
import tensorflow as tf

from seq2seq_online import ModelError, Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.runtime.state.folder import version_for
from tests.host import Host
from tests.serving.session import graph_of, warmup_requests

A, B = ("Open the file.", "Abra el informe."), ("Close the file.", "Cierre el menú.")


@pytest.fixture(
    scope="module",
    params=["without signatures", pytest.param("with signatures", marks=pytest.mark.exhaustive)],
)
def saved_again(request, hosts, tmp_path_factory):
    """Version 2, beside the export that it came from, and the `step` and `state` that it has."""
    host, models = hosts("attention"), tmp_path_factory.mktemp("models")
    reply = host.update(*A)
    shutil.copytree(host.folder, models / "1")
    signatures = host.loaded.signatures if request.param == "with signatures" else None
    tf.saved_model.save(host.loaded, str(models / "2"), signatures)
    return models / "2", (1, reply["state"][0].decode())


def test_it_is_described_as_a_version_that_holds_edits(saved_again, export, tmp_path):
    version, (step, state) = saved_again
    exported = json.loads((export / "assets.extra/metadata.json").read_bytes())
    assert Export.find(version).metadata == exported | {"published": {"step": step, "state": state}}
    assert version_for(version.parent, None).folder == version
    assert version_for(version.parent, tmp_path / "new client").folder.name == "1"


def test_it_translates_learns_undoes_and_publishes(saved_again, tmp_path):
    version, status = saved_again
    with Translator.load(version, tmp_path / "state") as translator:
        assert translator.status() == status
        translator.learn(*B, id="b")
        assert translator.translate([A[0], B[0]]) == [A[1], B[1]]
        translator.undo("b")
        assert translator.status() == status
        published = translator.publish(tmp_path / "readers", read_only=True)
    warmed = {request.model_spec.signature_name for request in warmup_requests(published)}
    assert "serving_default" in warmed and warmed <= set(graph_of(published).signature_def)
    assert Export.find(published).learnt == status


@pytest.mark.exhaustive
def test_a_read_only_version_of_it_has_no_update_to_call(saved_again, tmp_path):
    with Translator.load(saved_again[0]) as translator:
        reader = Host(translator.publish(tmp_path, read_only=True))
    names = [*reader.loaded.signatures, *vars(reader.loaded.functions)]
    assert "status" in names and not [name for name in names if name.startswith("update")]
    assert reader.translate(A[0]) == [A[1]]


def test_an_export_that_only_lost_its_metadata_is_described_as_before(export, tmp_path):
    copy = shutil.copytree(export, tmp_path / "1", ignore=shutil.ignore_patterns("assets.extra"))
    assert Export.find(copy).metadata == Export.find(export).metadata
    (copy / "variables/variables.index").unlink()
    with pytest.raises(ModelError, match="is damaged"):
        Export.find(copy)


def test_another_programs_saved_model_is_refused(tmp_path):
    tf.saved_model.save(tf.Module(), str(tmp_path))
    with pytest.raises(ModelError, match="is not one export with its signatures"):
        Translator.load(tmp_path)
    (tmp_path / "saved_model.pb").write_bytes(b"junk")
    with pytest.raises(ModelError, match="is damaged"):
        Translator.load(tmp_path)
