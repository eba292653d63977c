"""Fits the gate of the memory's vote, and writes it into the package.

    python benchmarks/fit_gate.py RUN_DIR GENERAL DATA [DATA ...]

Each DATA is a development document, in order. The run's attention model learns one after the other
with the default learner. GENERAL, from the model's own subject, is read after the first and is not
learnt: it shows when not to trust another subject's wording. Before each segment, the cues along
its reference are kept, and the gate is then fitted to make those references likely.
T: target tokens, J: entries.
"""

import argparse
import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from seq2seq_online.config.settings import DecodingSettings, MemorySettings
from seq2seq_online.corpus import Pair, read_pairs
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.exporting.state import State
from seq2seq_online.exporting.translating import fixing, pair_reader
from seq2seq_online.exporting.updating import Updates
from seq2seq_online.learners import LEARNERS, load_rule
from seq2seq_online.learners.descent import Descent
from seq2seq_online.learners.gradients import PairGradients
from seq2seq_online.memory import gate
from seq2seq_online.memory.cues import CUES, Cues
from seq2seq_online.memory.entries import FACTS, LINKS
from seq2seq_online.memory.gate import Gate
from seq2seq_online.memory.memory import Memory
from seq2seq_online.memory.vote import cast_votes
from seq2seq_online.models.base import lengths, shifted
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run

HIDDEN, PASSES, RATE = 16, 8, 0.01
RESTRAINT = 1.0  # chosen on dev, by BLEU and the recall of new words
# These are 0 for a model without attention.
NEED_ATTENTION = {*LINKS, "covered", "in_context", "has_origin", "has_origins"}


class Example(NamedTuple):
    facts: Any  # [FACTS, 1, J]
    cues: Any  # [CUES, T, J]
    may_vote: Any  # [T, J]
    right: Any  # [T, J]: 1 where the entry's token is the reference's
    probability: Any  # [T]: the model's own, of the reference's token


def collect(run: Run, pairs: Sequence[tuple[Pair, bool]]) -> list[Example]:
    """From each pair, and whether to learn it."""
    model, codec = load_model(run)
    memory = Memory(model, codec, MemorySettings().memory_capacity)
    read = pair_reader(Decoder(model, codec, DecodingSettings()))
    rule: Any = load_rule("memory")
    descent, gradients = Descent(rule, model.named_variables()), PairGradients(model, xla=False)
    learn = Updates(read, State(""), memory).by_descent("memory", descent, gradients, True)
    update = fixing(learn, expected_state="", context="", **vars(LEARNERS["memory"]))

    @tf.function(input_signature=[tf.TensorSpec([1, None], tf.int32)] * 2, autograph=False)
    def example(source: tf.Tensor, target: tf.Tensor) -> Example:
        entries, _ = memory.recall(source)
        log_probs, attention = model.predict_along(source, target)
        cues = Cues(entries, tf.size(target), codec.target.size)
        seen, may_vote, _ = cues.along(shifted(target), log_probs, attention)
        right = tf.cast(tf.equal(target[0, :, None], entries.ids[0]), tf.float32)
        own = tf.gather(log_probs[0], target[0], batch_dims=1)
        return Example(entries.facts, seen, may_vote, right, tf.exp(own))

    examples = []
    for pair, is_learnt in pairs:
        texts = [tf.constant([text]) for text in pair]
        for piece in zip(*read(*texts)[:2], strict=True):
            examples.append(example(*(ids[None, : lengths(ids[None])[0]] for ids in piece)))
        if is_learnt:
            update(*texts)
    return examples


def token_losses(weights: Gate, example: Example) -> tf.Tensor:
    votes = weights.weigher(example.facts, tf.size(example.probability))(example.cues)
    votes = cast_votes(votes, example.may_vote)
    raised = example.probability + tf.reduce_sum(votes * example.right, axis=1)
    return tf.math.log1p(tf.reduce_sum(votes, axis=1)) - tf.math.log(raised + 1e-20)


def fit(examples: Sequence[Example], unused: set[str], hidden: int = HIDDEN) -> Gate:
    """Maximum likelihood, one sentence a step. The `unused` inputs get weights of 0."""
    generator = np.random.default_rng(0)
    masks = Gate(*(np.float32([n not in unused for n in names]) for names in (FACTS, CUES)), 1)
    shapes = [(hidden, len(FACTS)), (hidden, len(CUES)), (1, hidden)]
    start = Gate(*(generator.normal(0, 0.2, shape).astype(np.float32) for shape in shapes))
    start.from_facts[0, FACTS.index("real")], start.output[0, 0] = 4, -2  # the votes start faint
    variables = Gate(*map(tf.Variable, start))
    rate = keras.optimizers.schedules.CosineDecay(RATE, PASSES * len(examples))
    optimizer = keras.optimizers.Adam(rate, beta_1=0.95)
    optimizer.build(variables)

    def masked() -> Gate:
        return Gate(*(weights * mask for weights, mask in zip(variables, masks, strict=True)))

    specs = Example(*(tf.TensorSpec([None] * len(part.shape)) for part in examples[0]))

    @tf.function(input_signature=[specs], autograph=False)
    def improve(example: Example) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(token_losses(masked(), example))
            loss += 1e-3 * sum(map(tf.nn.l2_loss, variables))
        optimizer.apply(tape.gradient(loss, variables), variables)

    step: Callable[[Example], None] = improve.get_concrete_function()
    for turn in range(PASSES):
        for example in random.Random(turn).sample(examples, len(examples)):
            step(example)
    return Gate(*(weights.numpy() for weights in masked()))


def restrained(weights: Gate) -> Gate:
    """Adds a unit that lowers the votes for short words and punctuation.

    By likelihood alone they crowd out the words that only the model knows.
    """
    unit = np.zeros([1, len(FACTS)], np.float32)
    unit[0, FACTS.index("real")], unit[0, FACTS.index("word_bytes")] = 1.5, -1.2
    return Gate(
        np.concatenate([weights.from_facts, unit]),
        np.pad(weights.from_cues, [[0, 1], [0, 0]]),
        np.pad(weights.output, [[0, 0], [0, 1]], constant_values=-RESTRAINT),
    )


def write(gates: dict[str, Gate]) -> None:
    """One line for each input, with its weight in each hidden unit."""
    blocks = []
    for kind, fitted in gates.items():
        weights = restrained(fitted)
        rows = np.concatenate([weights.from_facts.T, weights.from_cues.T, weights.output])
        named = zip([*FACTS, *CUES, "output"], rows.astype(float).round(3) + 0.0, strict=True)
        lines = ",\n".join(f'  "{name}": {json.dumps(row.tolist())}' for name, row in named)
        blocks.append(f' "{kind}": {{\n{lines}\n }}')
    text = "{\n" + ",\n".join(blocks) + "\n}\n"
    Path(gate.__file__).with_name(gate.WEIGHTS_FILE).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("general", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    arguments = parser.parse_args()
    run = Run.open(arguments.run_dir)
    documents = [(data, True) for data in arguments.data]
    documents.insert(1, (arguments.general, False))
    pairs = [
        (pair, learnt) for data, learnt in documents for pair in read_pairs(data, run.languages)
    ]
    examples = collect(run, pairs)
    write(
        {"with_attention": fit(examples, set()), "without_attention": fit(examples, NEED_ATTENTION)}
    )


if __name__ == "__main__":
    main()
