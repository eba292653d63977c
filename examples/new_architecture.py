"""Adds an architecture from outside the package, trains it with `fit`, and translates.

    python examples/new_architecture.py [EXPORT_DIR]

The encoder is a bag of words, which is enough for the made-up corpus here. The embeddings, the
softmax, beam search, the learners and the export come with `Seq2Seq`.
B: sentences, S and T: source and target length, E: embedding, H: width.
"""

import dataclasses
import itertools
import sys

import keras
import tensorflow as tf

import seq2seq_online
from seq2seq_online.config.settings import ModelSettings, Recipe
from seq2seq_online.models import Seq2Seq, register_architecture
from seq2seq_online.models.base import Encoded, lengths
from seq2seq_online.models.layers import Linear, no_noise


@dataclasses.dataclass(frozen=True, kw_only=True)
class BagSettings(ModelSettings):
    """The keys of a recipe's `model` section, beside `architecture` and `embedding`."""

    width: int = 64


class BagModel(Seq2Seq):
    def __init__(self, settings, source_size, target_size):
        embedding, width = settings.embedding, settings.width
        super().__init__(settings, source_size, target_size, width, initializer="glorot_uniform")
        # Every weight is made here, under a name of its own.
        self.reader = Linear(embedding, width, "reader", bias="zeros")
        self.cell = Linear(embedding + 2 * width, width, "cell", bias="zeros")

    def encode(self, source, noise=no_noise):
        """Ids [B, S] -> the decoder's first state. `noise` is the dropout."""
        real = tf.sequence_mask(lengths(source), tf.shape(source)[1], tf.float32)
        words = noise(self.source_embedding.apply(source)) * real[:, :, None]  # [B, S, E]
        meaning = tf.tanh(self.reader.apply(tf.reduce_sum(words, axis=1)))  # [B, H]
        return Encoded(state=(meaning, meaning), context=())

    def stepper(self, context):
        """One step of the decoder, which the search calls with a row for each hypothesis."""

        def step(previous, state):
            hidden, meaning = state
            hidden = tf.tanh(self.cell.apply(tf.concat([previous, hidden, meaning], axis=1)))
            return hidden, (hidden, meaning)  # what the softmax reads, and the next state

        return step

    def force(self, embedded, length, encoded, noise):
        """The same steps along a known target: [T, B, E] -> [T, B, H]."""
        step = self.stepper(encoded.context)
        states = tf.scan(lambda state, previous: step(previous, state)[1], embedded, encoded.state)
        return states[0]


register_architecture("bag", BagSettings, BagModel)

RECIPE = Recipe.from_dict(  # or the same sections in a YAML file
    {
        "model": {"architecture": "bag", "embedding": 32, "width": 64},
        "training": {"passes": 200},  # which `train` needs, and `fit` leaves to its caller
    }
)
VERBS = {"Open": "Abra", "Close": "Cierre", "Save": "Guarde", "Print": "Imprima"}
NOUNS = {"file": "archivo", "menu": "menú", "report": "informe", "drawing": "dibujo"}
PAIRS = [
    (f"{verb} the {noun}.", f"{VERBS[verb]} el {NOUNS[noun]}.")
    for verb, noun in itertools.product(VERBS, NOUNS)
]


def main(export_dir=None):
    keras.utils.set_random_seed(1)
    model = seq2seq_online.build_model(RECIPE, PAIRS, languages=("en", "es"))
    sources, targets = map(list, zip(*PAIRS, strict=True))
    dataset = tf.data.Dataset.from_tensor_slices((sources, targets)).batch(16)
    model.compile(keras.optimizers.Adam(0.01))
    model.fit(dataset.repeat(200), shuffle=False, verbose=0)
    print(*model.translate(["Save the menu.", "Print the report."]), sep="\n")
    if export_dir:
        print(seq2seq_online.export(model, export_dir))


if __name__ == "__main__":
    main(*sys.argv[1:])
