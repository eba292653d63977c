"""Stopping, resuming and what a run leaves. T1 and the like name faults of other systems."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from matplotlib.image import imread

from seq2seq_online.config.settings import load_recipe
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import read_pairs
from seq2seq_online.errors import ModelError, TrainingError
from seq2seq_online.runs.history import History
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run
from seq2seq_online.training import loop
from seq2seq_online.training.step import TrainingStep
from tests import toy
from tests.training.miniature import LANGUAGES, PAIRS, start, stored

RELEASED = Path(__file__).with_name("released")  # written by the release whose runs had format 1
# Ten steps a pass. The second pass is the best, so the run stops early, at step 40.
STORY = {
    "training.passes": 6,
    "training.patience": 2,
    "training.checkpoint_steps": 25,
    "training.subword_splits": 0.2,
}
DEV_BLEU = {10: 5.0, 20: 9.0, 30: 8.0, 40: 7.0}


def watched(run, interrupt_at=None):
    """Trains with a scripted stand-in for the dev scores. Returns each step's batch."""
    batches, take_step = {}, TrainingStep.__call__

    def spy(self, batch, rate, step):
        if step == interrupt_at:
            raise KeyboardInterrupt
        batches[step] = batch
        return take_step(self, batch, rate, step)

    def scripted_scores():
        return {"dev_bleu": DEV_BLEU[max(batches) + 1], "dev_loss": 1 / DEV_BLEU[max(batches) + 1]}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TrainingStep, "__call__", spy)
        patch.setattr(loop, "DevScorer", lambda *_: scripted_scores)
        assert loop.train(run, PAIRS, toy.HELD_OUT).ended
    return batches


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = start(tmp_path_factory.mktemp("unbroken"), STORY)
    return run, watched(run)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory, unbroken):
    """Stopped after the checkpoint of step 25, amid what a kill leaves of that of step 30."""
    run, whole = start(tmp_path_factory.mktemp("resumed"), STORY), unbroken[0]
    with pytest.raises(KeyboardInterrupt):
        watched(run, interrupt_at=27)
    for path in whole.checkpoints.glob("ckpt-30.*"):
        (run.checkpoints / path.name).write_bytes(path.read_bytes()[:200])
    run.scores.write_text("".join(whole.scores.read_text().splitlines(keepends=True)[:3]))
    return run, watched(start(run.folder, STORY))


def test_a_resumed_run_has_the_same_weights_slots_batches_and_early_stop(unbroken, resumed):
    for name in ("ckpt-30", "ckpt-40"):
        np.testing.assert_equal(*(stored(run.checkpoints / name) for run, _ in (unbroken, resumed)))
    np.testing.assert_equal(resumed[1], {step: unbroken[1][step] for step in range(25, 40)})
    assert [scores["step"] for scores in History(resumed[0].scores).passes] == [10, 20, 30, 40]


def test_resuming_finds_the_newest_complete_checkpoint_in_mid_pass(resumed):
    assert min(resumed[1]) == 25


def test_an_early_stop_leaves_the_best_pass_and_is_final(unbroken):
    run, batches = unbroken
    assert max(batches) == 39
    best = stored(run.best / "ckpt-20", "weights")
    np.testing.assert_equal(stored(run.checkpoints, "weights"), best)
    with pytest.raises(AssertionError):
        np.testing.assert_equal(stored(run.checkpoints / "ckpt-30", "weights"), best)
    assert watched(run) == {}


def test_the_best_pass_can_be_loaded_while_training_goes_on(unbroken, tmp_path):
    run = Run.open(shutil.copytree(unbroken[0].folder, tmp_path / "run"))
    (run.checkpoints / "checkpoint").write_text('model_checkpoint_path: "ckpt-30"\n')
    for best, path in {True: run.best / "ckpt-20", False: run.checkpoints / "ckpt-30"}.items():
        (wanted,) = stored(path, "weights/lstm.Soutput_bias").values()
        np.testing.assert_equal(load_model(run, best)[0].output_bias.numpy(), wanted)


def test_scores_on_another_dev_set_stop_nothing(tmp_path):
    history = History(tmp_path / "scores.jsonl")
    for number, (dev_set, bleu) in enumerate([(1, 50), (2, 20), (2, 21), (2, 19), (2, 18)], 1):
        assert not history.has_stalled(2)
        history.passes.append({"pass": number, "dev_bleu": bleu, "dev_loss": 1, "dev_set": dev_set})
    assert (history.has_stalled(2), history.best()["pass"]) == (True, 3)


def test_scores_reach_tensorboard_and_the_picture(unbroken):
    run, logged = unbroken[0], {}
    for path in run.logs.iterdir():
        for event in tf.compat.v1.train.summary_iterator(str(path)):
            logged |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    assert {step: logged["dev_bleu", step] for step in DEV_BLEU} == DEV_BLEU
    assert imread(run.curves).std() > 0.05


def test_without_dev_some_pairs_are_held_out_and_a_terminal_shows_a_bar(
    tmp_path, monkeypatch, capsys
):
    given = []
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(loop, "DevScorer", lambda _, dev, *rest: given.extend(dev) or dict)
    run = start(tmp_path, hold_out=True)
    loop.train(run, PAIRS)
    assert read_pairs(run.held_out, LANGUAGES) == given
    assert len(set(given) & set(PAIRS)) == 3
    said = capsys.readouterr().err
    assert "Training on the CPU\n" in said
    assert "57 pairs (0 left out as too long, 3 held out" in said
    assert re.search(r"10/10 \[[\d:]+<00:00, .* pass 1, loss [\d.]+, [\d,]+ tokens/s", said)


def test_init_from_takes_the_vocabulary_and_weights_but_not_the_step(unbroken, tmp_path):
    origin, pairs = unbroken[0], toy.HELD_OUT[:12]
    still = {"training.learning_rate": 0}
    run = start(tmp_path / "next", still, pairs, init_from=origin.folder)
    loop.train(run, pairs)
    assert run.vocabularies[1].read_bytes() == origin.vocabularies[1].read_bytes()
    np.testing.assert_equal(*(stored(each.checkpoints, "weights") for each in (run, origin)))
    assert list(stored(run.checkpoints, "step").values()) == [2]

    with pytest.raises(TrainingError, match=r"model\.cells was 8 and is now 9"):
        start(tmp_path / "wider", {"model.cells": 9}, init_from=origin.folder)
    with pytest.raises(TrainingError, match=f"it was started from {origin.folder}"):
        start(run.folder, still, pairs, init_from=tmp_path)


def test_a_new_start_does_not_inherit_a_best_pass(unbroken, tmp_path):
    folder = shutil.copytree(unbroken[0].folder, tmp_path / "run")
    shutil.rmtree(folder / "checkpoints")
    assert not start(folder, {"model.cells": 9}).best.exists()


def test_a_vocabulary_with_one_more_word_is_named_with_both_sizes(tmp_path):
    run = start(tmp_path, {"vocabulary.unit": "words"})
    loop.train(run, PAIRS)
    path = run.vocabularies[1]
    words = json.loads(path.read_bytes())
    path.write_text(json.dumps([*words, " más"]))
    size = 260 + len(words)
    with pytest.raises(ModelError, match=f"target.words.json .* has {size + 1} .* with {size}"):
        load_model(run)


def test_running_out_of_memory_names_the_cure(tmp_path, monkeypatch):
    def exhausted(*_):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")

    monkeypatch.setattr(loop, "prepare", exhausted)
    with pytest.raises(TrainingError, match=r"out of memory\. Raise training\.accumulation"):
        loop.train(start(tmp_path), PAIRS)


def test_a_run_of_format_1_resumes_as_its_release_would_have(tmp_path):
    folder, pairs = shutil.copytree(RELEASED / "run", tmp_path / "run"), toy.TRAIN[:24]
    run = Run.open(folder)
    run = Run.start_or_resume(folder, run.recipe, LANGUAGES, pairs, hold_out=True)
    assert loop.train(run, pairs).ended
    wanted = History(RELEASED / "scores.jsonl").passes[-1]
    assert History(run.scores).passes[-1]["train_loss"] == pytest.approx(wanted["train_loss"], 1e-5)


@pytest.mark.parametrize("name", ["attention_small", "lstm_small", "tiny"])
def test_a_run_whose_recipe_was_tuned_since_resumes_with_the_flags_that_are_named(name, tmp_path):
    folder, pairs = shutil.copytree(RELEASED / "run", tmp_path / "run"), toy.TRAIN[:24]
    shutil.copy(RELEASED / f"{name}.json", folder / "run.json")
    with pytest.raises(TrainingError, match=r"training\.passes was") as refusal:
        Run.start_or_resume(folder, load_recipe(name, {"training.passes": 0.5}), LANGUAGES, pairs)
    flags = shlex.split(re.search(r"started \((.*)\)", str(refusal.value))[1])
    recipe = load_recipe(name, parse_overrides([flag.removeprefix("--set=") for flag in flags]))
    resumed = Run.start_or_resume(folder, recipe, LANGUAGES, pairs)
    assert resumed.recipe == recipe.without_number_marks() != recipe
