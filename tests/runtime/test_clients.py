"""One client's text reaches neither another client nor another account of the machine."""

import json
import os
import shutil

import pytest

from seq2seq_online import Translator
from seq2seq_online.runtime.state.folder import version_for
from tests.runtime.released import open_to_others

pytestmark = pytest.mark.usefixtures("graph", "snapshots_every")

THEIRS = "Open the file.", "Abra el informe."
OURS = "Close the menu.", "Cierre el recibo."


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def publish(models, state, edit=THEIRS, **how):
    with Translator.load(models, state) as translator:
        translator.learn(*edit)
        return translator.publish(models, **how)


@pytest.mark.parametrize("read_only", [False, True])
def test_a_new_folder_starts_without_what_another_published(
    models, state, tmp_path, graph, read_only
):
    base, wanted = graph.after(), graph.after(OURS)
    publish(models, tmp_path / "theirs", read_only=read_only)
    with Translator.load(models, state) as translator:
        translator.learn(*OURS)
        assert graph.holds(wanted)
    with Translator.load(models, state) as translator:
        translator.reset()
        assert graph.holds(base)
        translator.learn(*OURS)  # though the newest version may be read-only


def test_readers_get_the_newest_and_a_named_version_is_taken_as_it_is(models, state, tmp_path):
    version = publish(models, tmp_path / "theirs")
    for model, state_dir in (models, None), (version, state), (models, state):
        with Translator.load(model, state_dir) as translator:
            assert translator.translate(THEIRS[:1]) == [THEIRS[1]]


def test_a_folder_of_published_versions_alone_is_used_and_said_to_be(
    models, state, tmp_path, caplog
):
    version = publish(models, tmp_path / "theirs")
    shutil.rmtree(models / "1")
    assert version_for(models, state).folder == version and "holds edits" in caplog.text


def test_each_folder_keeps_its_own_version_when_another_model_is_exported(
    models, state, tmp_path, caplog
):
    own = publish(models, state, OURS)
    publish(models, tmp_path / "theirs")
    metadata = shutil.copytree(models / "1", models / "4") / "assets.extra/metadata.json"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"export_id": "another"}))
    assert version_for(models, state).folder == own and "`carry " in caplog.text
    assert version_for(models, tmp_path / "new").folder == models / "4"


def test_a_state_folder_and_what_it_publishes_are_their_owners_alone(models, state):
    version = publish(models, state)
    assert len(list(state.glob("snapshots/*/variables.index"))) == 2
    assert open_to_others(state, version) == []


def test_a_folder_that_holds_other_things_too_keeps_its_mode(models, state):
    (state / "notes").mkdir(parents=True)
    publish(models, state)
    assert open_to_others(state) == [state, state / "notes"]


def test_a_group_that_an_export_folder_is_shared_with_reads_its_versions(models, state):
    models.chmod(0o2750)
    version = publish(models, state)
    assert {path.stat().st_mode & 0o777 for path in [version, *version.rglob("*")]} == {
        0o750,
        0o640,
    }
