"""A toy English-Spanish corpus, and small models to go with it."""

import dataclasses
import itertools
import random

from seq2seq_online.config.settings import TransformerSettings, load_recipe
from seq2seq_online.corpus import Pair

VERBS = {"Open": "Abra", "Close": "Cierre", "Save": "Guarde", "Print": "Imprima", "Move": "Mueva"}
NOUNS = {
    "file": "archivo",
    "menu": "menú",
    "report": "informe",
    "drawing": "dibujo",
    "panel": "cuadro",
    "receipt": "recibo",
}
ADJECTIVES = {"": "", "new ": " nuevo", "small ": " pequeño", "empty ": " vacío"}
ENDINGS = {".": ".", " now.": " ahora."}

_LSTM = {"embedding": 24, "layers": 2, "cells": 40, "init_range": 0.5}
_TRANSFORMER = TransformerSettings(
    architecture="transformer",
    embedding=32,
    tied_embeddings=True,
    encoder_layers=1,
    decoder_layers=1,
    heads=2,
    head_width=16,
    feed_forward=48,
    pre_norm=True,
    rms_norm=True,
    positions="relative",
)


def pairs():
    parts = itertools.product(VERBS, ADJECTIVES, NOUNS, ENDINGS)
    corpus = [
        Pair(f"{v} the {a}{n}{e}", f"{VERBS[v]} el {NOUNS[n]}{ADJECTIVES[a]}{ENDINGS[e]}")
        for v, a, n, e in parts
    ]
    random.Random(0).shuffle(corpus)
    return corpus


TRAIN, HELD_OUT = pairs()[:220], pairs()[220:]


def recipe(architecture, **training):
    """`attention` has tied embeddings and `lstm` has not, so together they cover both."""
    overrides = {f"training.{key}": value for key, value in training.items()}
    if architecture == "attention":
        # So small a corpus needs made-up tags in most pairs to show each form often enough.
        return load_recipe("tiny", {"training.passes": 14, "spans.synthetic": 0.6} | overrides)
    if architecture == "transformer":
        quick = {"training.passes": 60, "spans.synthetic": 0.6, "training.learning_rate": 0.006}
        quick["training.label_smoothing"] = 0.02  # or it is too sure for a vote to show
        tiny = load_recipe("tiny", quick | overrides)
        return dataclasses.replace(tiny, model=_TRANSFORMER)
    if architecture != "lstm":
        raise LookupError(f"{architecture} needs a toy recipe of its own here.")
    quick = {"passes": 30, "batch_size": 16, "learning_rate": 0.01, "xla": False, "dropout": 0.02}
    quick["average_passes"] = 1
    return load_recipe(
        "lstm_small",
        {f"model.{key}": value for key, value in _LSTM.items()}
        | {f"training.{key}": value for key, value in quick.items()}
        | overrides,
    )


def write_aligned(prefix, corpus):
    for side, language in enumerate(["en", "es"]):
        lines = "".join(pair[side] + "\n" for pair in corpus)
        prefix.with_suffix(f".{language}").write_text(lines, encoding="utf-8")
    return prefix
