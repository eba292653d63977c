"""A Transformer that was trained elsewhere, and so has never seen a slot.

It is shown a token of its own for each: a number for a number, a capital for a placeholder, square
brackets for a pair of tags, and its unknown token for a character that it cannot spell. When it
writes such a stand-in, the probability goes to what that stands for. Where several things have one
stand-in, as two start tags have, they share it by how much the aligning head looks at each.
B: sentences, Q: hypotheses or target tokens of each, S: source tokens, M: borrowers, V: vocabulary.
"""

import tensorflow as tf

from seq2seq_online.config.settings import TransformerSettings
from seq2seq_online.graph import Nest, dimensions, under_xla
from seq2seq_online.models.base import Begun, Encoded, Step
from seq2seq_online.models.layers import Noise, no_noise
from seq2seq_online.models.products import batch_product
from seq2seq_online.models.transformer.model import Transformer
from seq2seq_online.models.transformer.stack import Pass
from seq2seq_online.text.subwords import PAD

# The output bias of a token that the model lacks. Only a stand-in or the memory brings one out.
RARELY = -20.0
_MOST_BORROWERS = 32  # different ones in a sentence. There are 22 slots.
_UNSEEN = 1e-3  # the attention that every source token is taken to have, at least
_UNCLAIMED = 1e-4  # and that which leaves a stand-in as itself where the source does not have it


class StandIns:
    """Those of the sentences `source` [B, S].

    `table` has five ids for each source id. The first two are how a translation writes that token,
    with a space before it and without, and the next two are their stand-ins. A form that does not
    exist is PAD. The last is 0 or 1: the form that the source id itself has. So " \\x01" may have
    (" \\x01", "\\x01", " X", "X", 0), and an ordinary " file" has (" file", PAD, " file", PAD, 0).
    A token whose stand-in is another token is called a borrower.
    """

    def __init__(self, table: tf.Tensor, source: tf.Tensor) -> None:
        rows = tf.cast(tf.gather(table, source), tf.int32)
        own, form = rows[:, :, :2], rows[:, :, 4]
        # A slot that comes round again keeps its first stand-in, so that a target's has only one.
        alike = tf.reduce_all(tf.equal(own[:, :, None], own[:, None]), axis=3)  # [B, S, S]
        first = tf.argmax(tf.cast(alike, tf.int32), axis=2, output_type=tf.int32)
        native = tf.gather(rows[:, :, 2:4], first, batch_dims=1)
        self.source = tf.where(tf.equal(form, 0), native[:, :, 0], native[:, :, 1])

        sentences, length = dimensions(source)
        borrows = tf.reduce_any(tf.not_equal(own, native), axis=2)
        leads = tf.cast(borrows & tf.equal(first, tf.range(length)), tf.int32)
        most = length if under_xla() else tf.reduce_max(tf.reduce_sum(leads, axis=1))
        chosen, places = tf.math.top_k(leads, tf.clip_by_value(most, 1, _MOST_BORROWERS))
        count = 2 * dimensions(places)[1]

        def of_borrowers(ids: tf.Tensor) -> tf.Tensor:
            """[B, S, 2] -> [B, 2M], with PAD in spare places."""
            taken = tf.gather(ids, places, batch_dims=1) * chosen[:, :, None]
            return tf.reshape(taken, [sentences, count])

        def holds(ids: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
            """[B, S, 2M]: whether either form of each source token is each of `wanted`."""
            found = tf.reduce_any(tf.equal(ids[..., None], wanted[:, None, None]), axis=2)
            return tf.cast(found & tf.not_equal(source, PAD)[:, :, None], tf.float32)

        self._own, self._native = of_borrowers(own), of_borrowers(native)
        # The cells of the softmax that change: each borrower's, and then each stand-in's.
        self._cells = tf.concat([self._own, self._native], axis=1)
        rivals = holds(native, self._native)
        claims = [holds(own, self._own), holds(own, self._native), rivals, rivals]
        self._claims = tf.concat(claims, axis=2)
        self._unclaimed = tf.repeat([0.0, _UNCLAIMED, _UNCLAIMED, _UNCLAIMED], count)
        before = tf.range(2 * count) < tf.range(2 * count)[:, None]
        repeated = tf.equal(self._cells[:, :, None], self._cells[:, None]) & before
        is_new = ~tf.reduce_any(repeated, axis=2) & tf.tile(tf.not_equal(self._native, PAD), [1, 2])
        self._is_new = is_new[:, None]

    def shown(self, ids: tf.Tensor) -> tf.Tensor:
        """What the decoder reads for target ids [B, Q]."""
        found = tf.where(tf.equal(ids[:, :, None], self._own[:, None]), self._native[:, None], PAD)
        native = tf.reduce_max(found, axis=2)
        return tf.where(tf.equal(native, PAD), ids, native)

    def passed_on(self, log_probs: tf.Tensor, alignment: tf.Tensor) -> tf.Tensor:
        """`log_probs` [B, Q, V] once the borrowers have their shares, by `alignment` [B, Q, S]."""
        sentences, rows, size = dimensions(log_probs)
        looks = batch_product(tf.stop_gradient(alignment) + _UNSEEN, self._claims) + self._unclaimed
        claimed, total = tf.split(looks, 2, axis=2)
        flat = tf.reshape(log_probs, [-1])
        first = tf.reshape(tf.range(sentences * rows) * size, [sentences, rows, 1])
        cells = first + self._cells[:, None]
        lenders = first + tf.tile(self._native, [1, 2])[:, None]
        wanted = tf.gather(flat, lenders) + tf.math.log(tf.maximum(claimed, _UNCLAIMED) / total)
        changes = tf.where(self._is_new, wanted - tf.gather(flat, cells), 0.0)
        flat = tf.tensor_scatter_nd_add(flat, cells[..., None], changes)
        return tf.reshape(flat, [sentences, rows, size])


class ImportedTransformer(Transformer):
    def __init__(self, settings: TransformerSettings, source_size: int, target_size: int) -> None:
        # Source ids past the target's vocabulary are only ever read through their stand-ins.
        super().__init__(settings, target_size, target_size)
        fixed = {"initializer": "zeros", "dtype": "int64", "trainable": False}
        self.stand_ins = self.add_weight((source_size, 5), name="stand_ins", **fixed)
        self.prompt = self.add_weight((settings.prompt_tokens,), name="prompt", **fixed)

    def encode(self, source: tf.Tensor, noise: Noise = no_noise) -> Encoded:
        prompt = tf.tile(tf.cast(self.prompt.value, tf.int32)[None], [dimensions(source)[0], 1])
        return super().encode(tf.concat([prompt, self._stand_ins(source).source], axis=1), noise)

    def begin(self, source: tf.Tensor) -> Begun:
        own = super().begin(source)

        def step_for(sentences: tf.Tensor) -> Step:
            stand_ins, count = self._stand_ins(tf.gather(source, sentences)), tf.size(sentences)
            advance = own.step_for(sentences)

            def step(previous: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
                shown = stand_ins.shown(tf.reshape(previous, [count, -1]))
                (log_probs, alignment), state = advance(tf.reshape(shown, [-1]), state)
                size = log_probs.shape[1]
                log_probs = stand_ins.passed_on(
                    tf.reshape(log_probs, [count, -1, size]),
                    tf.reshape(alignment, [count, -1, dimensions(source)[1]]),
                )
                return (tf.reshape(log_probs, [-1, size]), alignment), state

            return step

        def along(target: tf.Tensor) -> tuple[Nest, Nest]:
            stand_ins = self._stand_ins(source)
            (log_probs, alignment), state = own.along(stand_ins.shown(target))
            return (stand_ins.passed_on(log_probs, alignment), alignment), state

        return Begun(own.state, step_for, along)

    def token_losses(
        self,
        source: tf.Tensor,
        target: tf.Tensor,
        noise: Noise = no_noise,
        smoothing: float = 0.0,
    ) -> tf.Tensor:
        log_probs = self.logits(source, target, noise)
        losses = -tf.gather(log_probs, target, batch_dims=2)
        if smoothing:  # over the model's own tokens: it is not to learn to write the others
            is_own = tf.cast(self.output_bias.value > RARELY / 2, tf.float32)
            spread = tf.linalg.matvec(log_probs, is_own / tf.reduce_sum(is_own))
            losses = (1 - smoothing) * losses - smoothing * spread
        return tf.where(tf.equal(target, PAD), 0.0, losses)

    def logits(self, source: tf.Tensor, target: tf.Tensor, noise: Noise = no_noise) -> tf.Tensor:
        return self.predict_along(source, target, noise)[0]

    def cross_attention(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        """For each layer, every head's attention to the sentence: [B, H, T, S]."""
        read = self._read(source, self._stand_ins(source).shown(target), no_noise)
        return [weights[..., self.settings.prompt_tokens :] for weights in read.attention]

    def predict_along(
        self, source: tf.Tensor, target: tf.Tensor, noise: Noise = no_noise
    ) -> list[tf.Tensor]:
        stand_ins = self._stand_ins(source)
        log_probs, alignment = super().predict_along(source, stand_ins.shown(target), noise)
        return [stand_ins.passed_on(log_probs, alignment), alignment]

    def _alignment(self, read: Pass) -> tf.Tensor:
        """Over the sentence alone, without the prompt."""
        weights = super()._alignment(read)[:, :, self.settings.prompt_tokens :]
        return tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=2, keepdims=True))

    def _stand_ins(self, source: tf.Tensor) -> StandIns:
        return StandIns(tf.convert_to_tensor(self.stand_ins.value), source)
