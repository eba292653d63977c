"""What earlier releases stored still opens, and gives what it gave. `make.py` adds a release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import ModelError, Translator, export
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run
from seq2seq_online.text.tokenizer import with_end
from tests.host import KeptState, Refused
from tests.reloading import Reloading

HERE = Path(__file__).parent


@pytest.fixture(scope="module", params=sorted(path.stem for path in HERE.glob("*.json")))
def release(request, release_of, released_hosts):
    expected = json.loads((HERE / f"{request.param}.json").read_bytes())
    return release_of(request.param), expected, released_hosts(request.param)


def check(translator, expected, stage):
    sources, targets = zip(*expected["pairs"], strict=True)
    assert translator.translate(sources) == expected[stage]["translations"]
    log_probs = [score.log_prob for score in translator.score(sources, targets)]
    assert log_probs == pytest.approx(expected[stage]["log_probs"], rel=1e-2, abs=1e-4)


def check_terms(translator, learnt):
    assert [list(term) for term in translator.terms()] == learnt["terms"]
    changes = [[*each[:4], each.time.isoformat()] for each in translator.term_history()]
    assert changes == learnt["term_history"]
    assert translator.translate(learnt["with_terms"]) == list(learnt["with_terms"].values())


def test_its_run_scores_as_it_did(release):
    folder, expected, _ = release
    model, codec = load_model(Run.open(folder / "run"))
    sides = zip([codec.source, codec.target], zip(*expected["pairs"], strict=True), strict=True)
    ids = tuple(with_end(*tokenizer.tokenize(tf.constant(texts))) for tokenizer, texts in sides)
    np.testing.assert_allclose(model(ids), expected["base"]["log_probs"], atol=1e-4)


@pytest.mark.exhaustive
def test_its_run_exports_with_the_weights_that_it_had(release, tmp_path):
    folder, expected, _ = release
    with Translator.load(export(folder / "run", tmp_path, read_only=True)) as translator:
        scores = translator.score(*zip(*expected["pairs"], strict=True))
    log_probs = [score.log_prob for score in scores]
    assert log_probs == pytest.approx(expected["base"]["log_probs"], abs=1e-4)


@pytest.mark.parametrize("snapshots", ["kept", "lost"])
def test_its_export_and_state_folder_give_what_they_gave(
    release, tmp_path, monkeypatch, caplog, snapshots
):
    folder, expected, host = release
    Reloading(host, monkeypatch)
    lost = shutil.ignore_patterns("snapshots") if snapshots == "lost" else None
    state = shutil.copytree(folder / "state", tmp_path / "state", ignore=lost)
    with Translator.load(folder / "export", state) as translator:
        history = [[*edit[:6], edit.time.isoformat()] for edit in translator.history()]
        assert history == expected["learnt"]["history"]
        check(translator, expected, "learnt")
        if translator.takes_terms:
            check_terms(translator, expected["learnt"])
        else:
            with pytest.raises(ModelError, match=r"takes no terms\. Export the model again"):
                translator.add_terms([("file", "informe")])
            with pytest.raises(ModelError, match="takes no terms"):
                translator.translate(["Open it."], terms=[("file", "informe")])
        translator.reset()
        check(translator, expected, "base")
        assert translator.terms() == []
    assert "damaged" not in caplog.text


def test_a_plain_host_keeps_what_its_export_learnt_and_refuses_anothers(release, hosts, tmp_path):
    _, expected, host = release
    host.keep(tmp_path / "own", expected["pairs"][0])
    learnt = host.weights(), host("status", ping=[0])
    host.keep(tmp_path / "own")
    hosts("attention").keep(tmp_path / "other", expected["pairs"][0])
    with pytest.raises(Refused, match="belongs to another export"):
        KeptState(host.loaded, tmp_path / "other")
    np.testing.assert_equal((host.weights(), host("status", ping=[0])), learnt)
    assert learnt[1]["step"] == 1


@pytest.mark.exhaustive
def test_its_export_opens_when_saved_again_with_its_signatures(release, tmp_path):
    _, expected, host = release
    host.restore()
    tf.saved_model.save(host.loaded, str(tmp_path / "with"), host.loaded.signatures)
    with Translator.load(tmp_path / "with") as translator:
        check(translator, expected, "base")
    tf.saved_model.save(host.loaded, str(tmp_path / "without"))
    with pytest.raises(ModelError, match=r"signatures=loaded\.signatures"):
        Translator.load(tmp_path / "without")
