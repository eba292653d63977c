"""Made-up checkpoints with chosen pieces, and one that is imported and taught the toy corpus."""

import dataclasses
import random
import string
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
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


def checkpoint(layout="t5", **options):
    with tempfile.TemporaryDirectory() as folder, mock.patch.multiple(made_up, **SMALL):
        source = made_up.WRITERS[layout](Path(folder), **{"cutter": cutter} | options)
        return read_checkpoint(source, made_up.LANGUAGES)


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


def write_run(folder, steps=250):
    """A run whose model is imported, and so has stand-ins and an imported vocabulary."""
    drawn = checkpoint("marian", tags=["spa", "fra"])
    kernels = [weight for name, weight in drawn.blocks.items() if name.endswith("kernel")]
    for weight in [drawn.source_table, *kernels]:
        weight *= 0.4  # or it would learn slowly
    model = import_model(drawn, made_up.LANGUAGES)
    codec, settings = model.codec, dataclasses.replace(model.recipe.training, xla=False)
    generator = random.Random(0)
    pairs = toy.TRAIN * 4 + [_marked_up(pair, generator) for pair in toy.TRAIN * 4]
    masked = mask_pairs(codec.find_spans, *map(tf.constant, zip(*pairs, strict=True)))
    ids = [with_end(*codec[side].tokenize(masked[side])).numpy() for side in (0, 1)]
    learn = TrainingStep(model.network, settings, tf.distribute.get_strategy())
    for step, rows in enumerate(np.random.default_rng(0).choice(len(ids[0]), [steps, 32])):
        batch = Batch(*(side[rows][:, side[rows].any(axis=0)] for side in ids))
        learn(batch, 0.01 * min(1, (step + 1) / 20, 2 - 2 * step / steps), step)

    run = Run.start_or_resume(folder, model.recipe, model.languages, toy.TRAIN)
    for path, vocabulary in zip(run.vocabularies, model._text.vocabularies, strict=True):
        path.write_bytes(vocabulary)
    weights = tf.train.Checkpoint(weights=model.network.named_variables())
    tf.train.CheckpointManager(weights, run.checkpoints, 1).save(steps)
