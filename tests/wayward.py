"""A stand-in for a bad model, and its habits."""

import numpy as np
import tensorflow as tf

from seq2seq_online.config.settings import DecodingSettings
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.exporting.terms import preload
from seq2seq_online.terms.matching import Matcher
from seq2seq_online.text.slots import SLOTS
from seq2seq_online.text.subwords import END, FIRST_BYTE, UNKNOWN


class Wayward:
    """Stands in for a bad model: the toy model's weights, shaken, with chosen tokens favoured."""

    def __init__(self, model, codec, terms=()):
        self.model, self.codec = model, codec
        matcher = Matcher(codec.find_spans, ("en", "es")) if terms else None
        if matcher:
            preload(matcher, terms)
        decoder = Decoder(
            self.model,
            self.codec,
            DecodingSettings(max_target_tokens=60),
            languages=("en", "es"),
            matcher=matcher,
        )
        specs = [tf.TensorSpec([None], kind) for kind in (tf.string, tf.string, tf.int32)]
        self._search = tf.function(
            lambda source, prefix, beam: decoder.translate(decoder.prepare(source, prefix), beam),
            input_signature=specs,
            autograph=False,
        )

    def favour(self, tokens, seed=0):
        generator = np.random.default_rng(seed)
        for weight in self.model.trainable_weights:
            weight.assign(generator.normal(0, 0.3, weight.shape))
        bias = np.zeros(self.codec.target.size)
        bias[list(tokens)] = 12
        self.model.output_bias.assign(bias)

    def token(self, spelling):
        return self.codec.target.spellings.numpy().tolist().index(spelling)

    def __call__(self, sources, prefixes=None, beam=3):
        found = self._search(sources, prefixes or [""] * len(sources), [beam] * len(sources))
        rows = zip(found.translations.numpy(), found.count.numpy(), strict=True)
        return [[text.decode() for text in texts[:count]] for texts, count in rows]


def bytes_of(text):
    return [FIRST_BYTE + byte for byte in text]


HABITS = {
    "none": [],
    "ending": [END],
    "slots": bytes_of(SLOTS.encode()),
    "spaces": [*bytes_of(b" "), END],
    "syntax": bytes_of(b"<>%{}&0123456789s"),
    "broken characters": bytes_of(range(0x80, 0x100)),
    "signs": bytes_of("-+$€£°±−≤".encode()),
    "line breaks": bytes_of(b"\n\r\0"),
    "controls": bytes_of("\x85\x9b".encode()),
    "the unknown": [UNKNOWN],
}
