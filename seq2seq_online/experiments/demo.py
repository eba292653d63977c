"""The demo: a model post-edits a real product's messages, and learns from each correction."""

import gc
import hashlib
import re
import shlex
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sacrebleu.metrics import CHRF

from seq2seq_online.api.data import path_of
from seq2seq_online.api.exporting import export
from seq2seq_online.artifact.folder import Export, versions
from seq2seq_online.config.settings import Recipe, load_recipe
from seq2seq_online.corpus import Pair
from seq2seq_online.experiments import demo_data
from seq2seq_online.experiments.demo_data import NEW_PROJECT, TRAINING_PROJECTS, Project
from seq2seq_online.experiments.report import summary, write_report
from seq2seq_online.experiments.simulate import Simulation, simulate
from seq2seq_online.formats.units import Languages
from seq2seq_online.runs.run import Run, sole_trainer
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow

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
_MOST_CHARACTERS = 75  # so that an example fits a terminal


def pretrained_demo(folder: Path, source: str, languages: Languages) -> str:
    """Returns what to show."""
    own = folder / "-".join([_folder_name(source), *languages])
    document = demo_data.recurring_stretch(folder, languages)
    if not _reuses(own / "model"):
        print(f"Fetching {source}, and exporting it as one SavedModel", file=sys.stderr)
        export(pretrained=source, languages=languages, export_dir=own / "model", own_process=True)
        gc.collect()  # its weights and graph, before the export is loaded beside them
    origin = Export.find(own / "model").metadata["origin"]["pretrained"]
    note = (
        f"These are the {len(document)} sentences in a row whose source words recur most, so "
        f"other text gains less. The model is {origin['name']} "
        f"({origin['licence'] or 'no licence stated'})."
    )
    return _post_edit(own, document, note, [NEW_PROJECT])


def training_demo(folder: Path, languages: Languages, recipe: Recipe | None = None) -> str:
    """Trains on four products' messages, and post-edits a fifth's. Returns what to show."""
    own = folder / "-".join(["from-scratch", *languages])
    document = demo_data.first_messages(folder, languages)
    if not _reuses(own / "model"):
        pairs = demo_data.training_pairs(folder, languages)
        start_tensorflow(own_process=True)
        from seq2seq_online.training.loop import train

        print("Training a small model, which takes a few minutes", file=sys.stderr)
        recipe = recipe or load_recipe("attention_small", _QUICK)
        with sole_trainer(own / "run"):
            run = Run.start_or_resume(own / "run", recipe, languages, pairs)
            if not train(run, pairs, max_minutes=_MOST_MINUTES).ended:
                print("This machine is slow, so the demo goes on with what it has", file=sys.stderr)
        print("Exporting it as one SavedModel", file=sys.stderr)
        export(run.folder, own / "model")
    note = (
        "A model this small only shows the mechanism: train on your own memory for usable "
        "translations."
    )
    return _post_edit(own, document, note, [*TRAINING_PROJECTS, NEW_PROJECT])


def _folder_name(source: str) -> str:
    """Another for each model, even for one that takes another's place on disk."""
    path = path_of(source, "pretrained").resolve()
    if not path.exists():
        return source.replace("/", "_")
    files = [file for file in (path, *sorted(path.glob("*"))) if file.is_file()]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"local-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:8]}"


def _reuses(model: Path) -> bool:
    if found := bool(versions(model)):
        print(f"Reusing the model in {model}", file=sys.stderr)
    return found


def _post_edit(
    folder: Path, document: Sequence[Pair], note: str, projects: Sequence[Project]
) -> str:
    model = folder / "model"
    print(f"Post-editing {len(document)} messages of OpenStack {NEW_PROJECT.name}", file=sys.stderr)
    start_tensorflow(own_process=True)
    with Translator.load(model) as translator:
        simulation = simulate(translator, document)
    plot = write_report(simulation, folder / "simulation")

    serve = ["serve", f"--model={model}", f"--state_dir={folder / 'state'}"]
    command = shlex.join([sys.executable, "-m", "seq2seq_online", *serve])
    credits = ", ".join(f"{project.name} ({project.licence})" for project in projects)
    caveat = (
        f"The examples are the clearest that this run had; the BLEU covers every segment. {note} "
        f"The text is the work of the authors and translators of {credits}."
    )
    return "\n\n".join(
        [
            *(_show(example, simulation) for example in best_examples(simulation, 3)),
            f"{summary(simulation)}\nmodel         {model}\nplot          {plot}",
            textwrap.fill(caveat, 92, break_on_hyphens=False),
            f"Post-edit with it yourself, on the page that this serves:\n{command}",
        ]
    )


class Example(NamedTuple):
    """A place where a correction visibly helped a later suggestion."""

    word: str
    corrected: int  # the segment whose correction brought the word
    helped: int  # a later one, with another source, where only the adapted system has it


def best_examples(simulation: Simulation, most: int) -> list[Example]:
    """Those whose later suggestion gained the most chrF, each about another word."""
    metric, sources = CHRF(), [pair.source for pair in simulation.pairs]
    corrections: dict[str, int] = {}
    gains: dict[Example, float] = {}
    segments = zip(simulation.static, simulation.adapted, simulation.references, strict=True)
    for index, (static, adapted, reference) in enumerate(segments):
        if len(reference) > _MOST_CHARACTERS:
            continue
        wanted, suggested = _words(reference), _words(adapted)
        for word in sorted(((wanted & suggested) - _words(static)) & corrections.keys()):
            if sources[index].lower() not in map(str.lower, sources[:index]):
                before, after = (metric.sentence_score(h, [reference]) for h in (static, adapted))
                gains[Example(word, corrections[word], index)] = after.score - before.score
        corrections = dict.fromkeys(wanted - suggested, index) | corrections

    chosen: list[Example] = []
    for example in sorted(gains, key=gains.__getitem__, reverse=True):
        if gains[example] > 0 and not any(set(example) & set(other) for other in chosen):
            chosen.append(example)
    return chosen[:most]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{5,}", text.lower()))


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
