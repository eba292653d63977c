"""Imported models against what transformers and Marian themselves computed."""

import json

import numpy as np
import pytest

from seq2seq_online.importing import import_model
from seq2seq_online.pretrained.reading import read_checkpoint
from tests import toy
from tests.pretrained.made_up import LANGUAGES
from tests.pretrained.recordings import MODELS, PAIRS, SCORES, TRAINED, log_probs

QUICK = ["t5", "flan", "marian_tagged", "opus_zip_trained"]
OTHERS = [pytest.param(name, marks=pytest.mark.exhaustive) for name in MODELS if name not in QUICK]


def imported(source):
    return import_model(read_checkpoint(source, LANGUAGES), LANGUAGES)


@pytest.mark.parametrize("name", QUICK + OTHERS)
def test_each_token_has_the_log_probability_that_the_original_gave(name, tmp_path):
    expected = json.loads(SCORES.read_text())[name]
    found = log_probs(imported(MODELS[name](tmp_path)), PAIRS)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)


@pytest.mark.exhaustive
def test_a_model_that_marian_trained_translates_sentences_that_it_has_not_seen():
    sources, targets = map(list, zip(*toy.HELD_OUT, strict=True))
    assert imported(TRAINED).translate(sources) == targets
