"""Made-up checkpoints with chosen pieces, and one that is imported and taught the toy corpus."""

import dataclasses
import io
import random
import string
import tempfile
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np
import sentencepiece
import tensorflow as tf
from sentencepiece import sentencepiece_model_pb2

from seq2seq_online.importing import import_model
from seq2seq_online.pretrained.reading import read_checkpoint
from seq2seq_online.runs.run import Run
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.tokenizer import with_end
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.step import TrainingStep
from tests import toy
from tests.pretrained import made_up

CHARACTERS = string.ascii_letters + string.digits + "[]()<>/=.,:;!?%&'\"-"
# As real vocabularies have them, with a space before and without.
STAND_INS = [*"JKXZ[]()", *map(str, [*range(13), 21, 150, 2010])]
SMALL = {"WIDTH": 32, "WIDE": 48, "ENCODER_LAYERS": 1, "DECODER_LAYERS": 1}


def cutter(side, characters=CHARACTERS, stand_ins=STAND_INS):
    """As `made_up.cutter`, with each word of the toy corpus as a piece."""
    columns = {"source": [0], "target": [1], "both": [0, 1]}[side]
    lines = [pair[column] for pair in toy.pairs() for column in columns]
    lines += [made_up.T5_PREFIX] * (side == "both")
    words = sorted({word.strip(".:") for line in lines for word in line.split()})
    starts = [*words, *(word[:4] for word in words), "", *stand_ins]
    pieces = [*(f"▁{start}" for start in starts), *characters, *stand_ins]
    model = sentencepiece_model_pb2.ModelProto.FromString(made_up.cutter(side))
    del model.pieces[3:]  # all but the special symbols
    for rank, piece in enumerate(dict.fromkeys(pieces)):
        model.pieces.add(piece=piece, score=-3 - rank / 100)
    return model.SerializeToString()


def checkpoint(layout, **options):
    with tempfile.TemporaryDirectory() as folder, mock.patch.multiple(made_up, **SMALL):
        source = made_up.WRITERS[layout](Path(folder), **{"cutter": cutter} | options)
        return read_checkpoint(source, made_up.LANGUAGES)


def bpe_cutter(side):
    lines = [pair[side == "target"] for pair in toy.pairs()] + [" ".join(CHARACTERS), CHARACTERS]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type="bpe",
        vocab_size=200,
        character_coverage=1.0,
        minloglevel=2,
    )
    return model.getvalue()


# Each is a layout of `made_up`, and its options.
VARIANTS = {
    "t5": {"layout": "t5"},
    "learnt pieces": {"layout": "marian", "cutter": made_up.cutter, "tags": ["spa", "fra"]},
    "separate": {"layout": "marian", "separate_vocabs": True},
    "bpe": {"layout": "opus_zip", "cutter": bpe_cutter},
    "unspaced": {"layout": "marian", "cutter": partial(cutter, stand_ins=[])},
    "small letters": {
        "layout": "marian",
        "cutter": partial(cutter, characters=string.ascii_lowercase + ".", stand_ins=[]),
    },
}


@cache
def imported(variant):
    """The checkpoint and its model, with random weights. Tests share them."""
    drawn = checkpoint(**VARIANTS[variant])
    return drawn, import_model(drawn, made_up.LANGUAGES)


def _marked_up(pair, generator):
    """With tags round a word, or values after the verb and at the end."""
    sides = [text.rstrip(".").split() for text in pair]
    if generator.random() < 0.5:
        known = (toy.VERBS | toy.NOUNS).items()
        words = generator.choice([each for each in known if each[0] in sides[0]])
        for side, word in zip(sides, words, strict=True):
            side[side.index(word)] = f"<b>{word}</b>"
    else:
        for value in generator.sample(
            ["{a}", "%s", "KX-4", "%d", "7", "58"], generator.randint(1, 4)
        ):
            after_verb = generator.random() < 0.4
            for side in sides:
                side.insert(1 if after_verb else len(side), value)
    return [" ".join(side) + "." for side in sides]


def _guide_the_aligning_head(model):
    """A real model's is found once it is trained. This one's is chosen first, so it is taught."""
    words = toy.VERBS | toy.NOUNS | toy.ADJECTIVES | {"the": "el", "now": "ahora", ".": "."}
    ours, theirs = (
        tf.strings.strip(tokenizer.spellings).numpy().tolist() for tokenizer in model.codec[:2]
    )
    words = {source.strip().encode(): target.strip().encode() for source, target in words.items()}
    meanings = np.array([words.get(text, text) or b"?" for text in ours], object)
    translates = tf.constant(np.array(theirs, object)[:, None] == meanings, tf.float32)

    network, own = model.network, model.network.token_losses

    def losses(source, target, *regularisers):
        right = tf.gather(tf.gather(translates, target), source, axis=2, batch_dims=1)
        astray = -tf.math.log(
            tf.reduce_sum(network.alignments(source, target) * right, axis=2) + 1e-4
        )
        return own(source, target, *regularisers) + tf.where(target > 0, 0.3 * astray, 0.0)

    network.token_losses = losses


def write_run(folder, steps=250):
    """A run whose model is imported, and so has stand-ins and an imported vocabulary."""
    drawn = checkpoint("marian", tags=["spa", "fra"])
    kernels = [weight for name, weight in drawn.blocks.items() if name.endswith("kernel")]
    for weight in [drawn.source_table, *kernels]:
        weight *= 0.4  # or it would learn slowly
    model = import_model(drawn, made_up.LANGUAGES)
    # As in real ones: without these it is so sure of itself that one odd edit upsets it.
    regularised = {"dropout": 0.05, "label_smoothing": 0.1, "xla": False}
    codec, settings = model.codec, dataclasses.replace(model.recipe.training, **regularised)
    generator = random.Random(0)
    pairs = toy.TRAIN * 4 + [_marked_up(pair, generator) for pair in toy.TRAIN * 4]
    masked = mask_pairs(codec.find_spans, *map(tf.constant, zip(*pairs, strict=True)))
    ids = [with_end(*codec[side].tokenize(masked[side])).numpy() for side in (0, 1)]
    _guide_the_aligning_head(model)
    learn = TrainingStep(model.network, settings, tf.distribute.get_strategy())
    for step, rows in enumerate(np.random.default_rng(0).choice(len(ids[0]), [steps, 32])):
        batch = Batch(*(side[rows][:, side[rows].any(axis=0)] for side in ids))
        learn(batch, 0.01 * min(1, (step + 1) / 20, 2 - 2 * step / steps), step)

    run = Run.start_or_resume(folder, model.recipe, model.languages, toy.TRAIN)
    for path, vocabulary in zip(run.vocabularies, model.vocabularies, strict=True):
        path.write_bytes(vocabulary)
    weights = tf.train.Checkpoint(weights=model.network.named_variables())
    tf.train.CheckpointManager(weights, run.checkpoints, 1).save(steps)
