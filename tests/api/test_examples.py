"""The programs in examples/."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml
from absl import flags

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.settings import ARCHITECTURES
from seq2seq_online.models import MODELS
from tests import toy

EXAMPLES = Path(__file__).parents[2] / "examples"
TRANSLATIONS = ["Guarde el menú.", "Imprima el informe."]
RECIPE = {
    "model": {"architecture": "lstm", "embedding": 8, "layers": 1, "cells": 8},
    "vocabulary": {"size": 320},
    "spans": {"enabled": False},
    "training": {"passes": 2, "batch_size": 10, "buckets": 1, "xla": False},
}


def run_here(name, *arguments):
    """As `python examples/NAME` would, without the wait for another TensorFlow."""
    with (
        patch.object(sys, "argv", [name, *arguments]),
        patch.dict(ARCHITECTURES),
        patch.dict(MODELS),
    ):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def training_flags(folder):
    (folder / "recipe.yaml").write_text(yaml.safe_dump(RECIPE))
    return [
        f"--config={folder / 'recipe.yaml'}",
        f"--train={toy.write_aligned(folder / 'train', toy.TRAIN[:60])}",
        f"--dev={toy.write_aligned(folder / 'dev', toy.HELD_OUT[:4])}",
        "--languages=en,es",
        f"--run_dir={folder / 'run'}",
    ]


def test_the_training_script_trains_on_two_devices(tmp_path, capsys):
    known = set(flags.FLAGS)
    try:
        # Or absl would take over this process's logging and its report of crashes.
        with patch("absl.app.run", lambda main: main(flags.FLAGS(sys.argv))):
            run_here("train_with_strategy.py", *training_flags(tmp_path), "--devices=CPU:0,CPU:1")
    finally:
        for name in set(flags.FLAGS) - known:
            delattr(flags.FLAGS, name)
    printed = capsys.readouterr().out
    assert re.findall(r"pass (\d): dev BLEU", printed) == ["1", "2"]
    assert printed.splitlines()[-1].startswith("best: BLEU ")


def test_the_new_architecture_learns_its_corpus(capsys):
    run_here("new_architecture.py")
    assert capsys.readouterr().out.splitlines() == TRANSLATIONS


@pytest.mark.exhaustive
def test_the_training_script_exports_as_a_process_of_its_own(tmp_path):
    script = [sys.executable, EXAMPLES / "train_with_strategy.py", *training_flags(tmp_path)]
    printed = subprocess.check_output([*script, f"--export_dir={tmp_path / 'model'}"], text=True)
    assert printed.splitlines()[-1] == str(tmp_path / "model/1")
    origin = Export.find(tmp_path / "model").metadata["origin"]
    assert (origin["run"], f"best: BLEU {origin['dev_bleu']:.1f}," in printed) == ("run", True)


@pytest.mark.exhaustive
def test_the_new_architectures_export_translates_and_learns_without_its_code(tmp_path):
    run_here("new_architecture.py", str(tmp_path))
    assert "bag" not in MODELS
    with Translator.load(tmp_path, learner="sgd", settings={"learning_rate": 0.01}) as translator:
        assert translator.translate(["Save the menu.", "Print the report."]) == TRANSLATIONS
        losses = [translator.learn("Open the file.", "Abra el menú.").loss for _ in range(2)]
        assert losses[1] < losses[0]
