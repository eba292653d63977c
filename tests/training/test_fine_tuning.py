"""Runs that start from a pretrained model."""

import shutil

import numpy as np
import pytest

import seq2seq_online
from seq2seq_online import TrainingError, cli
from seq2seq_online.artifact.folder import Export
from seq2seq_online.runs.history import History
from seq2seq_online.runs.run import Run
from seq2seq_online.training import loop
from tests import toy
from tests.pretrained import made_up
from tests.training import miniature

PAIRS, DEV = toy.TRAIN[:12], toy.HELD_OUT[:2]
SETTINGS = {
    "training.passes": 2,
    "training.batch_size": 4,
    "training.buckets": 1,
    "training.average_passes": 2,
    "training.learning_rate": 0.02,
}


def fine_tune(source, folder, data=PAIRS, settings=None, **how):
    how |= {"pretrained": source, "settings": SETTINGS | (settings or {})}
    return seq2seq_online.train(data=data, languages="en,es", run_dir=folder, **how)


def test_a_run_that_dies_at_once_resumes_mirrored_without_its_source(tmp_path, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    source, folder = made_up.write_marian(tmp_path / "marian"), tmp_path / "run"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "prepare", die)
        fine_tune(source, folder, toy.write_aligned(tmp_path / "train", PAIRS), dev=DEV)
    run = Run.open(folder)
    before = miniature.stored(run.start)
    shutil.rmtree(source)

    miniature.script_dev(monkeypatch, [5, 7, 6])
    assert cli.run(["train", f"--run_dir={folder}", "--strategy=mirrored"]) == 0
    scores = History(run.scores).passes
    assert [(each["step"], each["dev_bleu"]) for each in scores] == [(0, 5), (3, 7), (6, 6)]
    assert scores[2]["train_loss"] < scores[1]["train_loss"]
    after = miniature.stored(run.checkpoints, "weights")
    kept = {name.split("/")[1] for name in before if np.array_equal(before[name], after[name])}
    assert {"target_embedding.Stable", "transformer.Sstand_ins"} <= kept
    assert not any("kernel" in name for name in kept) and not run.start.exists()
    assert run.origin(best=True)["pretrained"]["name"] == "marian"

    source.mkdir()  # so it has not just been moved
    with pytest.raises(TrainingError, match=f"it was started from {source}"):
        fine_tune(tmp_path, folder)


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", ["t5", "opus_zip"])
def test_a_stopped_run_ends_as_an_unbroken_one_and_every_verb_takes_it(kind, tmp_path):
    source = made_up.WRITERS[kind](tmp_path / "source")
    start = seq2seq_online.load_pretrained(source, "en,es")
    unbroken = fine_tune(source, tmp_path / "unbroken", dev=DEV)
    fine_tune(source, tmp_path / "run", dev=DEV, max_minutes=0)
    resumed = fine_tune(source, tmp_path / "run")
    for ours, theirs in zip(resumed.get_weights(), unbroken.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)

    first = History(Run.open(tmp_path / "run").scores).passes[0]
    perplexity = seq2seq_online.evaluate(start, DEV)["perplexity"]
    assert (first["step"], first["dev_loss"]) == (0, pytest.approx(np.log(perplexity), rel=1e-4))
    assert seq2seq_online.evaluate(tmp_path / "run", DEV)["perplexity"] < perplexity

    how = {"init_from": tmp_path / "run", "run_dir": tmp_path / "more", "dev": DEV}
    lower = {"training.mixed_precision": True, "training.xla": True}
    settings = SETTINGS | lower | {"training.freeze_embeddings": False}
    seq2seq_online.train("fine_tune", PAIRS, settings=settings, **how)
    version = seq2seq_online.export(tmp_path / "more", tmp_path / "es", best=True, read_only=True)
    assert Export.find(version).metadata["origin"]["pretrained"] == start.origin["pretrained"]
