"""The smallest runs that go through the whole trainer."""

import tensorflow as tf

from seq2seq_online.config.settings import load_recipe
from seq2seq_online.runs.run import Run
from seq2seq_online.training import loop
from tests import toy

PAIRS, LANGUAGES = toy.TRAIN[:60], ("en", "es")
SETTINGS = {
    "model.embedding": 8,
    "model.layers": 1,
    "model.cells": 8,
    "vocabulary.size": 320,
    "spans.enabled": False,
    "training.passes": 1,
    "training.batch_size": 6,
    "training.buckets": 1,
    "training.average_passes": 1,
    "training.xla": False,
}


def recipe(settings=None):
    return load_recipe("lstm_small", SETTINGS | (settings or {}))


def start(folder, settings=None, pairs=PAIRS, **how):
    return Run.start_or_resume(folder, recipe(settings), LANGUAGES, pairs, **how)


def stored(path, prefix=("weights", "slots", "step")):
    """The arrays of one checkpoint, or of a folder's newest."""
    reader = tf.train.load_checkpoint(str(path))
    names = sorted(name for name in reader.get_variable_to_shape_map() if name.startswith(prefix))
    assert names
    return {name: reader.get_tensor(name) for name in names}


def script_dev(monkeypatch, bleus):
    """A stand-in for scoring dev, which gives these scores in turn."""
    scores = ({"dev_loss": 100 - bleu, "dev_bleu": bleu} for bleu in bleus)
    monkeypatch.setattr(loop, "DevScorer", lambda *_: lambda: next(scores))
