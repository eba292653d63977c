"""Builds the papers' recipes at full size, and takes a few real steps with each.

    python benchmarks/papers.py [--steps=3] [RECIPE...]

The corpus is made up, with enough words to fill the vocabularies. Nothing but the length of the
run differs from the recipe. The last line of standard output is one JSON object.
"""

import argparse
import json
import math
import tempfile
from pathlib import Path

from made_up import train, write_corpus

from seq2seq_online.config.settings import load_recipe
from seq2seq_online.runs.history import History
from seq2seq_online.runs.run import Run
from seq2seq_online.startup import start_tensorflow

LENGTH = 25  # about that of a WMT14 sentence


def measure(name: str, steps: int, scratch: Path) -> dict[str, float]:
    recipe = load_recipe(name)
    words = max(recipe.vocabulary.sizes)
    batches = math.ceil(words / LENGTH / recipe.training.batch_size) + steps
    corpus = write_corpus(scratch / "train", batches * recipe.training.batch_size, words, LENGTH)
    dev = write_corpus(scratch / "dev", 1, words, 4)
    flags = f"--config={name}", f"--dev={dev}", f"--set=training.passes={(steps - 0.01) / batches}"
    figures = train(corpus, scratch / "run", *flags)

    start_tensorflow(own_process=True)
    import tensorflow as tf

    run = Run.open(scratch / "run")
    shapes = {n: s for n, s in tf.train.list_variables(run.checkpoints) if n.startswith("weights/")}
    (scores,) = History(run.scores).passes
    return figures | {
        "parameters": sum(map(math.prod, shapes.values())),
        "biases": sum(math.prod(shape) for name, shape in shapes.items() if "bias" in name),
        "steps": scores["step"],
        "train_loss": round(scores["train_loss"], 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("recipes", nargs="*", default=["sutskever_2014", "bahdanau_2014"])
    parser.add_argument("--steps", type=int, default=3)
    arguments, figures = parser.parse_args(), {}
    for name in arguments.recipes:
        with tempfile.TemporaryDirectory() as scratch:
            figures[name] = measure(name, arguments.steps, Path(scratch))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
