"""Finds the attention head that best shows which source word a pretrained model is translating.

No checkpoint says which that is, and a mean over heads is much worse. So the model reads lists of
names whose translations are known: those of countries and languages, from the Unicode CLDR.
"""

import contextlib
import random

import babel
import numpy as np
import tensorflow as tf

from seq2seq_online.keras_model import TranslationModel
from seq2seq_online.text.subwords import END, PAD
from seq2seq_online.text.tokenizer import Tokenizer

_LISTS, _NAMES_A_LIST = 24, 5


def find_aligning_head(model: TranslationModel) -> tuple[int, int]:
    """Its layer and its number there."""
    ours, theirs = map(_names, model.languages)
    keys = random.Random(0).sample(sorted(ours.keys() & theirs.keys()), _LISTS * _NAMES_A_LIST)
    source, source_places = _lists(model.codec.source, [ours[key] for key in keys])
    target, target_places = _lists(model.codec.target, [theirs[key] for key in keys])
    is_right = (target_places[:, :, None] == source_places[:, None]) & (source_places[:, None] > 0)
    attention = model.network.cross_attention(tf.constant(source), tf.constant(target))
    merits = np.einsum("lbhts,bts->lh", np.stack(attention), is_right)
    # An early layer follows a list well, but has yet to choose what comes next in a sentence.
    merits[: len(merits) // 2] = 0
    layer, head = np.unravel_index(np.argmax(merits), merits.shape)
    return int(layer), int(head)


def _names(language: str) -> dict[str, str]:
    """English stands in where the CLDR has none: a model copies a name that it does not know."""
    locales = [babel.Locale("en")]
    with contextlib.suppress(ValueError, babel.UnknownLocaleError):
        locales.append(babel.Locale.parse(language.replace("-", "_")))
    return {
        key: name
        for locale in locales
        for key, name in (*locale.territories.items(), *locale.languages.items())
        if len(key) == 2
    }


def _lists(tokenizer: Tokenizer, names: list[str]) -> list[np.ndarray]:
    """Ids [lists, L], and for each the number from 1 of the name that it is part of, or 0."""
    ids, counts = (each.numpy() for each in tokenizer.tokenize(tf.constant([*names, "a,"])))
    comma = ids[-1, counts[-1] - 1]
    rows: list[list[tuple[int, int]]] = [[] for _ in range(_LISTS)]
    for number in range(len(names)):
        row, place = divmod(number, _NAMES_A_LIST)
        rows[row] += [(token, place + 1) for token in ids[number, : counts[number]]]
        rows[row].append((comma if place + 1 < _NAMES_A_LIST else END, 0))
    width = max(map(len, rows))
    padded = np.array([row + [(PAD, 0)] * (width - len(row)) for row in rows], np.int32)
    return [padded[:, :, 0], padded[:, :, 1]]
