"""Reads a run's vocabularies, and the weights in its checkpoints."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import tensorflow as tf

from seq2seq_online.errors import ModelError
from seq2seq_online.models import Seq2Seq, build_network, on_one_device
from seq2seq_online.runs.run import Run
from seq2seq_online.text.codec import Codec, tokenizer_of

_DAMAGE = OSError, RuntimeError, ValueError, LookupError, TypeError, tf.errors.OpError


def read_vocabularies(run: Run) -> tuple[bytes, bytes]:
    """The source's and the target's. Each is tried on its own, to name a damaged one."""
    for path in dict.fromkeys(run.vocabularies):
        try:
            tokenizer_of(run.recipe.vocabulary, path.read_bytes())
        except _DAMAGE as error:
            raise ModelError(f"{path} is missing or damaged. Restore it from a backup.") from error
    source, target = run.vocabularies
    return source.read_bytes(), target.read_bytes()


def load_codec(run: Run) -> Codec:
    return Codec.of(run.recipe, read_vocabularies(run))


def load_model(run: Run, best: bool = False) -> tuple[Seq2Seq, Codec]:
    """The newest weights of a run, or those with the `best` dev BLEU, and its tokenizers."""
    run.check_trained(best)
    codec = load_codec(run)
    model = build_network(on_one_device(run.recipe.model), codec.source.size, codec.target.size)
    load_weights(model, run, best)
    return model, codec


def load_weights(model: Seq2Seq, run: Run, best: bool) -> None:
    checkpoint = tf.train.Checkpoint(weights=model.named_variables())
    restore(checkpoint, run, run.best if best else run.checkpoints)


def restore(checkpoint: tf.train.Checkpoint, run: Run, folder: Path) -> None:
    try:
        newest = tf.train.latest_checkpoint(folder)
        if newest is None:
            raise ValueError("its files are missing")
        _check_vocabularies(run, checkpoint.weights, dict(tf.train.list_variables(newest)))
        checkpoint.read(newest).expect_partial().assert_existing_objects_matched()
    except (tf.errors.OpError, ValueError, AssertionError, IndexError) as error:
        raise ModelError(
            f"The newest checkpoint in {folder} is damaged, or does not fit the run's "
            f"recipe and vocabulary ({first_line(error)}). Restore the run from a backup."
        ) from error


def _check_vocabularies(
    run: Run, weights: Mapping[str, tf.Variable], shapes: Mapping[str, Sequence[int]]
) -> None:
    for side, path in zip(("source", "target"), run.vocabularies, strict=True):
        if stored := shapes.get(f"weights/{side}_embedding.Stable/.ATTRIBUTES/VARIABLE_VALUE"):
            shape = weights[f"{side}_embedding/table"].shape
            axis = int(shape[0] == run.recipe.model.embedding == stored[0])  # 1 if kept by column
            size, trained = shape[axis], stored[axis]
            if size != trained:
                raise ModelError(
                    f"{path} does not fit the checkpoint: it has {size:,} entries, and the model "
                    f"was trained with {trained:,}. Restore the vocabulary from a backup."
                )


def first_line(error: Exception) -> str:
    return str(error).strip().splitlines()[0]
