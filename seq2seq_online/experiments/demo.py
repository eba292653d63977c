"""The demo: train on four products' messages, then post-edit a fifth's."""

import shlex
import sys
import textwrap
from pathlib import Path

from seq2seq_online.artifact.folder import versions
from seq2seq_online.config.settings import Recipe, load_recipe
from seq2seq_online.experiments.demo_data import LANGUAGES, NEW_PROJECT, DemoData, credits
from seq2seq_online.experiments.examples import Example, best_examples
from seq2seq_online.experiments.report import summary, write_report
from seq2seq_online.experiments.simulate import Simulation, simulate
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.exporting.saved_model import export_runs
from seq2seq_online.runs.run import Run, sole_trainer
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.training.loop import train

# Smaller, on the short messages only. So short a run would not repay compiling it with XLA.
_QUICK = {
    "model.encoder": 96,
    "model.decoder": 192,
    "vocabulary.size": 2500,
    "training.passes": 6,
    "training.average_passes": 1,
    "training.batch_tokens": 600,
    "training.max_tokens": 32,
    "training.buckets": 12,
    "training.learning_rate": 0.0035,
    "training.dropout": 0.08,
    "training.subword_splits": 0.0,
    "training.xla": False,
}
_MOST_MINUTES = 7.0


def run_demo(data: DemoData, folder: Path, recipe: Recipe | None = None) -> str:
    """Returns what to show."""
    model = folder / "model"
    if versions(model):
        print(f"Reusing the model in {model}", file=sys.stderr)
    else:
        print("Training a small model, which takes a few minutes", file=sys.stderr)
        recipe = recipe or load_recipe("attention_small", _QUICK)
        with sole_trainer(folder / "run"):
            run = Run.start_or_resume(folder / "run", recipe, LANGUAGES, data.training)
            if not train(run, data.training, max_minutes=_MOST_MINUTES).ended:
                print("This machine is slow, so the demo goes on with what it has", file=sys.stderr)
        print("Exporting it as one SavedModel", file=sys.stderr)
        export_runs([run], model, ExportOptions())

    print(f"Post-editing the messages of {NEW_PROJECT.name}, which it never saw", file=sys.stderr)
    with Translator.load(model) as translator:
        simulation = simulate(translator, data.document)
    plot = write_report(simulation, folder / "simulation")

    serve = ["serve", f"--model={model}", f"--state_dir={folder / 'state'}"]
    command = shlex.join([sys.executable, "-m", "seq2seq_online", *serve])
    caveat = (
        "The examples are the clearest that this run had; the BLEU covers every segment. A model "
        "this small only shows the mechanism: train on your own memory for usable translations. "
        f"The text is the work of the authors and Spanish translators of {credits()}."
    )
    return "\n\n".join(
        [
            *(_show(example, simulation) for example in best_examples(simulation, 3)),
            f"{summary(simulation)}\nmodel         {model}\nplot          {plot}",
            textwrap.fill(caveat, 92),
            f"Post-edit with it yourself, on the page that this serves:\n{command}",
        ]
    )


def _show(example: Example, simulation: Simulation) -> str:
    corrected, helped = example.corrected, example.helped
    rows = {
        f"segment {corrected + 1}": simulation.pairs[corrected].source,
        "  suggestion": simulation.adapted[corrected],
        "  correction": simulation.pairs[corrected].target,
        f"segment {helped + 1}": simulation.pairs[helped].source,
        "  if static": simulation.static[helped],
        "  now": simulation.adapted[helped],
    }
    return "\n".join(f"{label:14}{text}" for label, text in rows.items())
