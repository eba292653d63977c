import dataclasses

import pytest

from seq2seq_online.config.settings import load_fine_tuning, load_recipe, shipped_recipes
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.errors import ConfigError
from seq2seq_online.exporting.options import ExportOptions

RECIPE = """\
model: {architecture: lstm, embedding: 8, layers: 1, cells: 8}
training:
  passes: 2
  learning_rate: 1e-3
"""


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_load_frozen(name):
    recipe = load_fine_tuning(name) if name == "fine_tune" else load_recipe(name)
    with pytest.raises(dataclasses.FrozenInstanceError):
        recipe.training.passes = 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_is_read_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "mine.yaml"
    path.write_text(RECIPE, encoding=encoding, newline="\r\n")
    recipe = load_recipe(path)
    assert (recipe.model.cells, recipe.training.learning_rate) == (8, 0.001)


def test_the_papers_recipes_state_the_published_numbers():
    sutskever = {
        "model": {"layers": 4, "cells": 1000, "embedding": 1000, "init_range": 0.08},
        "vocabulary": {"unit": "words", "sizes": (160_000, 80_000)},
        "training": {"optimizer": "sgd", "learning_rate": 0.7, "passes": 7.5, "batch_size": 128}
        | {"halve_after": 5, "halve_every": 0.5, "clip_norm": 5, "loss_per": "sentence"},
    }
    bahdanau = {
        "model": {"embedding": 620, "encoder": 1000, "alignment": 1000, "maxout": 500},
        "vocabulary": {"unit": "words", "sizes": (30_000, 30_000)},
        "training": {"optimizer": "adadelta", "learning_rate": 1, "passes": 2.2, "batch_size": 80}
        | {"clip_norm": 1, "max_tokens": 50},
    }
    for name, sections in {"sutskever_2014": sutskever, "bahdanau_2014": bahdanau}.items():
        for section, wanted in sections.items():
            settings = getattr(load_recipe(name), section)
            assert {key: getattr(settings, key) for key in wanted} == wanted


def test_overrides_are_typed():
    settings = ["training.learning_rate=4e-4", "training.xla=true", "training.clip_norm=5"]
    training = load_recipe("tiny", parse_overrides(settings)).training
    assert (training.learning_rate, training.xla, training.clip_norm) == (0.0004, True, 5.0)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.pases=3", "unknown setting training.pases. Did you mean passes?"),
        ("trianing.passes=3", "unknown section trianing"),
        ("passes=3", "needs its section"),
        ("training.passes", "KEY=VALUE"),
        ("training.passes=0", "training.passes must be at least 0.01, not 0"),
        ("training.passes=true", "training.passes must be a number"),
        ("training.batch_size=2.5", "training.batch_size must be a whole number"),
        ("vocabulary.target_size=500", "with vocabulary.joint false"),
        ("vocabulary.unit=letters", "one of subwords, words"),
        ("training.passes=99999999999", "training.passes is too large"),
        ("training.dropout=0,1", "training.dropout must be a number, not '0,1'"),
        ("training.learning_rate=.nan", "training.learning_rate must be a number"),
        ("training.optimizer=lion", "one of adam, sgd"),
        ("model.architecture=convolution", "unknown model.architecture convolution"),
        ("model.layers=2", "unknown setting model.layers"),
        ("model.maxout=7", "model.tied_embeddings needs model.maxout"),
        ("vocabulary.joint=false", "needs vocabulary.joint"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(ConfigError, match=message):
        load_recipe("tiny", parse_overrides([setting]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds only the sections"),
        ("model:\n\tcells: 3\n", "line 2: not valid YAML"),
        (RECIPE.replace("  passes: 2\n", ""), "training.passes is missing"),
        (RECIPE + "  passes: 9\n", "line 5: .*passes is given twice"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"mine.yaml.*{message}"):
        load_recipe(tmp_path / "mine.yaml")


def test_export_settings_reach_the_learner_and_the_decoder():
    options = ExportOptions.from_settings({"learning_rate": 0.5, "max_bytes": 9}, learner="sgd")
    assert (options.learners()["sgd"].learning_rate, options.decoding.max_bytes) == (0.5, 9)
    with pytest.raises(ConfigError, match="Did you mean learning_rate"):
        ExportOptions.from_settings({"learningrate": 0.5})
