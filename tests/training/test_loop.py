import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import cli
from seq2seq_online.corpus import Pair
from seq2seq_online.errors import ConfigError, ModelError, TrainingError
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run, sole_trainer
from seq2seq_online.text.subwords import learn_subwords
from seq2seq_online.training import loop
from seq2seq_online.training.devices import choose_strategy
from seq2seq_online.training.loop import train
from seq2seq_online.training.optimizers import learning_rate
from tests import toy
from tests.training import miniature
from tests.training.miniature import LANGUAGES, PAIRS


def start(folder, pairs=PAIRS, spans=False, **training):
    settings = {f"training.{key}": value for key, value in training.items()}
    return miniature.start(folder, settings | {"spans.enabled": spans}, pairs)


def weights(run):
    return [weight.numpy() for weight in load_model(run)[0].weights]


def test_a_resumed_run_ends_with_an_unbroken_runs_weights(tmp_path, monkeypatch):
    settings = {"passes": 3, "average_passes": 2, "dropout": 0.3, "buckets": 3, "spans": True}
    unbroken = start(tmp_path / "unbroken", **settings)
    assert train(unbroken, PAIRS).ended
    assert not train(start(tmp_path / "broken", **settings), PAIRS, max_minutes=0).ended
    resumed = start(tmp_path / "broken", **settings)
    assert not np.array_equal(weights(resumed)[0], weights(unbroken)[0])

    def interrupt_the_last_pass(settings, step, total):
        if step == total - 1:  # by now the average holds a pass
            raise KeyboardInterrupt
        return learning_rate(settings, step, total)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "learning_rate", interrupt_the_last_pass)
        train(resumed, PAIRS)
    assert train(resumed, PAIRS).ended
    np.testing.assert_equal(weights(resumed), weights(unbroken))


def test_the_last_passes_are_averaged(tmp_path):
    plain, averaged = (start(tmp_path / str(n), passes=2, average_passes=n) for n in (1, 2))
    for run in (plain, averaged):
        train(run, PAIRS)
    first, second = (miniature.stored(plain.checkpoints / f"ckpt-{n}") for n in (10, 20))
    for name, mean in miniature.stored(averaged.checkpoints, "weights").items():
        np.testing.assert_allclose(mean, (first[name] + second[name]) / 2, atol=1e-6)


def test_a_mirrored_run_records_dev_scores_and_can_be_loaded(tmp_path):
    run = start(tmp_path, passes=2)
    train(run, PAIRS, toy.HELD_OUT[:4], choose_strategy("mirrored"))
    first, second = map(json.loads, run.scores.read_text().splitlines())
    assert (first["pass"], second["pass"]) == (1, 2)
    assert second["dev_loss"] < first["dev_loss"]
    assert 0 <= second["dev_bleu"] <= 100
    assert all(np.isfinite(weight).all() for weight in weights(run))


def test_a_chinese_dev_set_is_scored_by_its_characters(tmp_path, monkeypatch):
    dev = [Pair(source, "请先保存这个文件") for source, _ in PAIRS[:4]]

    def perfect_stand_in(self, source, target):
        return [target, tf.constant(0.0), tf.constant(1)]

    monkeypatch.setattr(loop.DevScorer, "_on_batch", perfect_stand_in)
    run = Run.start_or_resume(tmp_path, miniature.recipe(), ("en", "zh"), dev)
    train(run, dev, dev)
    assert json.loads(run.scores.read_text())["dev_bleu"] == pytest.approx(100)


def test_divergence_names_its_step_and_spares_the_last_checkpoint(tmp_path):
    run = start(tmp_path, optimizer="sgd", learning_rate=1e38, clip_norm=0, checkpoint_steps=1)
    with pytest.raises(TrainingError, match=r"diverged at step \d"):
        train(run, PAIRS)
    assert all(np.isfinite(weight).all() for weight in weights(run))


def test_a_corpus_of_only_long_pairs_is_refused_and_can_be_tried_again(tmp_path, capsys):
    pairs = [Pair(source * 400, target * 400) for source, target in PAIRS[:10]]
    data, folder = toy.write_aligned(tmp_path / "long", pairs), tmp_path / "run"
    flags = ["--config=tiny", f"--train={data}", "--languages=en,es", f"--run_dir={folder}"]
    assert cli.run(["train", *flags]) == 2
    assert "All 10 pairs were dropped" in capsys.readouterr().err
    assert start(folder, max_tokens=50).recipe.training.max_tokens == 50


def test_another_recipe_or_corpus_in_an_old_folder_is_named(run_of):
    folder = run_of("lstm").folder
    with pytest.raises(TrainingError, match=r"training\.passes was 30 and is now 3"):
        Run.start_or_resume(folder, toy.recipe("lstm", passes=3), LANGUAGES, toy.TRAIN)
    with pytest.raises(TrainingError, match="corpus has changed"):
        Run.start_or_resume(folder, toy.recipe("lstm"), LANGUAGES, PAIRS)


def test_a_folder_has_one_trainer_at_a_time(tmp_path):
    busy = pytest.raises(TrainingError, match="is being trained")
    with sole_trainer(tmp_path), busy, sole_trainer(tmp_path):
        pass
    with sole_trainer(tmp_path):
        start(tmp_path)


def test_a_path_that_could_not_be_resumed_is_refused_at_the_start(tmp_path):
    with pytest.raises(ConfigError, match="Rename the folder"):
        start(tmp_path / "run [1]")


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(TrainingError, match="is not a run"):
        start(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("run.json", b"{", "run.json is damaged"),
        ("run.json", b'{"format_version": 5}', "newer seq2seq-online"),
        ("target.spm", b"junk", "target.spm is missing or damaged"),
        ("target.spm", learn_subwords(["other words"], 300), "does not fit"),
        ("checkpoints/*.data-*", b"", "checkpoint .* is damaged"),
    ],
    ids=range(5),
)
def test_a_damaged_run_is_named(run_of, tmp_path, pattern, content, message):
    folder = shutil.copytree(run_of("lstm").folder, tmp_path / "run")
    for path in folder.glob(pattern):
        path.write_bytes(content)
    with pytest.raises(ModelError, match=message):
        load_model(Run.open(folder))
