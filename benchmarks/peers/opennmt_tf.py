"""OpenNMT-tf's side: its attention GRU with random weights. Runs in its own virtualenv.

Each call is one `tf.function` with variable shapes. Its XLA option fails on this decoder.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import opennmt
import tensorflow as tf
import tensorflow_addons as tfa
from worker import serve

Pairs = list[list[str]]
_TOKENS = {
    "tokens": tf.TensorSpec([None, None], tf.string),
    "length": tf.TensorSpec([None], "int32"),
}


class OpenNMT:
    def __init__(self, size: dict[str, int], words: list[str], length: int, beam: int) -> None:
        """Its translations have exactly `length` of the `words`."""
        cell = {"num_layers": 1, "cell_class": tf.keras.layers.GRUCell, "dropout": 0.0}
        self._length = length
        self._model = opennmt.models.SequenceToSequence(
            opennmt.inputters.WordEmbedder(size["embedding"]),
            opennmt.inputters.WordEmbedder(size["embedding"]),
            opennmt.encoders.RNNEncoder(num_units=size["encoder"], bidirectional=True, **cell),
            opennmt.decoders.AttentionalRNNDecoder(
                num_units=size["decoder"],
                bridge_class=lambda: opennmt.layers.DenseBridge(tf.tanh),
                attention_mechanism_class=tfa.seq2seq.BahdanauAttention,
                **cell,
            ),
        )
        entries = ["<blank>", "<s>", "</s>", *words]
        # It adds one more itself, for unknown words.
        entries += [f"<spare{n}>" for n in range(len(entries), size["vocabulary"] - 1)]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "vocabulary.txt")
            path.write_text("\n".join(entries) + "\n", encoding="utf-8")
            self._model.initialize(
                {"source_vocabulary": str(path), "target_vocabulary": str(path)},
                params={
                    "beam_width": beam,
                    "minimum_decoding_length": length,
                    "maximum_decoding_length": length,
                },
            )
        self._model.create_variables()
        self._search = self._model.serve_function()
        self._adagrad, self._adam = self._step("Adagrad"), self._step("Adam")

    def parameters(self) -> int:
        return self._model.count_params()

    def translate(self, sources: list[str]) -> list[str]:
        found = self._search(_tokens(sources))
        if (found["length"].numpy() != self._length).any():
            raise RuntimeError(f"expected translations of {self._length} words")
        return [b" ".join(best).decode() for best in found["tokens"].numpy()[:, 0]]

    def learn(self, source: str, target: str) -> float:
        return float(self._adagrad(_tokens([source]), _tokens([target])))

    def prepare(self, batches: list[Pairs]) -> None:
        self._batches = [list(map(_tokens, zip(*pairs, strict=True))) for pairs in batches]

    def train(self, batch: int) -> float:
        return float(self._adam(*self._batches[batch]))

    def _step(self, optimizer_name: str) -> Callable[..., tf.Tensor]:
        model = self._model
        optimizer = opennmt.optimizers.make_optimizer(optimizer_name, 0.001)

        @tf.function(input_signature=[_TOKENS, _TOKENS])
        def step(source: dict[str, tf.Tensor], target: dict[str, tf.Tensor]) -> tf.Tensor:
            features = model.features_inputter.make_features(features=dict(source))
            labels = model.labels_inputter.make_features(features=dict(target))
            return tf.debugging.check_numerics(model.train(features, labels, optimizer), "the loss")

        return step


def _tokens(sentences: list[str]) -> dict[str, tf.Tensor]:
    rows = [sentence.split() for sentence in sentences]
    return {"tokens": tf.constant(rows), "length": tf.constant([len(row) for row in rows])}


if __name__ == "__main__":
    serve(OpenNMT)
