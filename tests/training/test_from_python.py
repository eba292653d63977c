"""`seq2seq_online.train`, with the caller's strategy, callbacks and corpora."""

from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import ConfigError, CorpusError, TrainingError, cli, train
from seq2seq_online.api import training
from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.runs.run import Run
from seq2seq_online.training import loop
from seq2seq_online.training.devices import Team, choose_strategy
from seq2seq_online.training.preparation import prepare
from tests import toy
from tests.training.miniature import LANGUAGES, PAIRS, SETTINGS, recipe, script_dev, start

OLD, NEW = PAIRS[:12], toy.HELD_OUT[:5]


def test_keras_callbacks_save_and_stop_a_run_under_the_callers_strategy(tmp_path, monkeypatch):
    script_dev(monkeypatch, [5, 9, 8])
    strategy, steps = choose_strategy("mirrored"), []
    callbacks = [
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True),
        keras.callbacks.EarlyStopping("val_bleu", mode="max", restore_best_weights=True),
        keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: steps.append(step)),
    ]
    model = train(
        "lstm_small",
        (tuple(pair) for pair in OLD),
        languages="en,es",
        run_dir=str(tmp_path / "run"),
        dev=NEW,
        strategy=strategy,
        callbacks=callbacks,
        settings=SETTINGS | {"training.passes": 5},
    )
    assert model.distribute_strategy is strategy and steps == [0, 1] * 3
    logs = model.history.history
    assert (logs["val_bleu"], logs["val_loss"], len(logs["loss"])) == ([5, 9, 8], [95, 91, 92], 3)
    assert (model.origin["step"], model.origin["dev_bleu"]) == (4, 9)
    newest = TranslationModel.from_run(Run.open(tmp_path / "run"))
    for other in (keras.models.load_model(tmp_path / "best.keras"), newest):
        np.testing.assert_equal(other.get_weights(), model.get_weights())


@pytest.fixture
def given(monkeypatch):
    """What each call gives to a stand-in for the loop."""
    calls = []

    def stand_in(run, pairs, *_):
        calls.append((run, list(pairs)))
        return loop.Outcome(None, True)

    monkeypatch.setattr(loop, "train", stand_in)
    return calls


def test_a_call_in_a_strategys_scope_uses_that_strategy(tmp_path):
    with choose_strategy("mirrored").scope():
        model = train(recipe({"training.average_passes": 2}), OLD, LANGUAGES, run_dir=tmp_path)
    assert model.distribute_strategy is choose_strategy("mirrored")
    saved = TranslationModel.from_run(Run.open(tmp_path))
    np.testing.assert_equal(saved.get_weights(), model.get_weights())


def test_several_corpora_of_any_kind_are_one_corpus_with_one_digest(tmp_path, given):
    file = toy.write_aligned(tmp_path / "old", OLD)
    dataset = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*OLD, strict=True))))
    for n, data in enumerate([[OLD, NEW], [file, iter(NEW)], (dataset, NEW), [*OLD, *NEW]]):
        train(recipe(), data, LANGUAGES, run_dir=tmp_path / str(n))
    assert [pairs for _, pairs in given] == [[*OLD, *NEW]] * 4
    assert len({(run.corpus_digest, run.corpus_paths, run.mix) for run, _ in given}) == 1


def test_the_verb_uses_each_corpus_and_the_run_remembers_them(tmp_path, monkeypatch, given):
    monkeypatch.chdir(tmp_path)
    for name, pairs in {"old": OLD, "new": NEW}.items():
        toy.write_aligned(tmp_path / name, pairs)
    flags = "--config=tiny --languages=en,es --train=old --train=new --weights=0.5,3"
    assert cli.run(["train", "--run_dir=run", *flags.split()]) == 0
    monkeypatch.chdir(tmp_path / "run")
    assert cli.run(["train", "--run_dir=."]) == 0
    wanted = [*OLD, *NEW], ((12, 0.5), (5, 3))
    assert [(pairs, run.mix) for run, pairs in given] == [wanted, wanted]

    (tmp_path / "run/checkpoints").mkdir()
    (tmp_path / "run/checkpoints/checkpoint").touch()
    with pytest.raises(TrainingError, match=r"its --weights were 0\.5,3"):
        train(run_dir=".", weights=[1, 1])


def test_a_weight_is_how_many_times_a_pass_sees_each_pair(tmp_path):
    old, new = ([(f"{word} " * n, word) for n in range(1, 9)] for word in ("old", "new"))
    corpus = training._read_corpus([old, new], [0.5, 3], LANGUAGES)
    run = start(tmp_path, {"training.subword_splits": 0}, corpus.pairs, mix=corpus.mix)
    batcher = prepare(run, corpus.pairs, (), Team(choose_strategy("one")), 1).batcher

    def seen(*passes):
        batches = (batch for index in passes for batch in batcher.batches(index))
        rows = (row for batch in batches for row in zip(*batch, strict=True))
        counts = Counter(source.tobytes() for source, target in rows if target.any())
        return sorted(counts.values())

    assert seen(0) == [1] * 4 + [3] * 8
    assert seen(0, 1) == [1] * 8 + [6] * 8


@pytest.mark.parametrize(
    ("wrong", "error", "named"),
    [
        ({"weights": [1, 2]}, ConfigError, r"for each corpus \(1\)"),
        ({"weights": [0]}, ConfigError, "above 0"),
        ({"weights": [float("nan")]}, ConfigError, "above 0"),
        ({"strategy": "mirored"}, ConfigError, "Did you mean mirrored"),
        ({"strategy": 2}, ConfigError, "not int"),
        ({"callbacks": [print]}, ConfigError, "must be Keras callbacks"),
        ({"callbacks": [keras.callbacks.ReduceLROnPlateau()]}, ConfigError, "from the recipe"),
        ({"max_minutes": -1}, ConfigError, "max_minutes"),
        ({"languages": None}, ConfigError, "Give --languages"),
        ({"data": []}, CorpusError, "No pair"),
        ({"data": [("Open it.", None)]}, CorpusError, "Pair 1"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(tmp_path, wrong, error, named):
    right = {"config": "tiny", "data": OLD, "languages": LANGUAGES, "run_dir": tmp_path / "run"}
    with pytest.raises(error, match=named):
        train(**right | wrong)
    assert not (tmp_path / "run").exists()
