"""Stores a tiny run, export and state folder with their outputs, for later releases to open.

Run it for each release, as `python -m tests.releases.make VERSION`, and again with `--pretrained`.
Never remake an old one.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from seq2seq_online import Term, Translator
from tests import toy
from tests.pretrained.recordings import TRAINED

HERE = Path(__file__).parent
PAIRS = toy.HELD_OUT[:4]
TERMS = [
    Term("file", "informe"),
    Term("panel", "cuadro", "forbid"),
    Term("receipt", "menú"),  # which is then removed
    Term("menu", "recibo"),  # and undone
]
SOURCES_OF_TERMS = [f"Open the {term.source}." for term in TERMS]
SETTINGS = {
    "model.embedding": 12,
    "model.encoder": 8,
    "model.decoder": 16,
    "model.alignment": 8,
    "model.maxout": 12,
    "vocabulary.size": 380,
    "spans.synthetic": 0,
    "training.passes": 30,
    "training.learning_rate": 0.02,
    "training.average_passes": 1,
}


def make_model(checkout, folder, scratch, pretrained):
    def command(verb, *flags):
        program = [sys.executable, "-m", "seq2seq_online", verb, *flags]
        return subprocess.check_output(program, cwd=checkout, text=True).splitlines()

    train = toy.write_aligned(scratch / "train", toy.TRAIN)
    data = toy.write_aligned(scratch / "data", PAIRS)
    run, model = f"--run_dir={folder}/run", f"--model={folder}/export"
    recipe = ["--config=tiny", *(f"--set={key}={value}" for key, value in SETTINGS.items())]
    if pretrained:
        recipe = [f"--pretrained={shutil.copy(TRAINED, scratch)}"]
    command("train", f"--train={train}", "--languages=en,es", run, *recipe)
    for older in sorted(folder.glob("run/checkpoints/ckpt-*"))[:-2]:  # two files a checkpoint
        older.unlink()
    command("export", run, f"--export_dir={folder}/export", "--learners=adagrad")
    return {
        "translations": command("translate", model, f"--input={data}.en"),
        "log_probs": [float(line.split()[0]) for line in command("score", model, f"--data={data}")],
    }


def make_state(folder, rate):
    model, state = folder / "export", folder / "state"
    sources, targets = zip(*PAIRS, strict=True)
    with Translator.load(model, state) as translator:
        translator.learn(sources[1], "Un eror.", id="withdrawn")
        translator.learn(sources[1], targets[1], id="capítulo 1:1")
        translator.undo("withdrawn")
    settings = {"learning_rate": rate, "iterations": 10}
    with Translator.load(model, state, learner="adagrad", settings=settings) as translator:
        translator.learn(sources[0], "Abra el dibujo.", id="capítulo 1:2")
        added = translator.add_terms(TERMS)
        translator.undo(added[-1].id)
        translator.remove_terms(["receipt"])
        return {
            "translations": translator.translate(sources),
            "log_probs": [score.log_prob for score in translator.score(sources, targets)],
            "history": [[*edit[:6], edit.time.isoformat()] for edit in translator.history()],
            "terms": translator.terms(),
            "term_history": [[*t[:4], t.time.isoformat()] for t in translator.term_history()],
            "with_terms": {s: translator.translate([s])[0] for s in SOURCES_OF_TERMS},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    parser.add_argument(
        "--checkout", default=HERE.parents[1], help="the code that trains and exports"
    )
    parser.add_argument("--pretrained", action="store_true", help="tune a tiny Marian model")
    arguments = parser.parse_args()
    stem = arguments.version + "-pretrained" * arguments.pretrained
    with tempfile.TemporaryDirectory() as name:
        scratch, folder = Path(name), Path(name, "kept")
        expected = {
            "pairs": PAIRS,
            "base": make_model(arguments.checkout, folder, scratch, arguments.pretrained),
        }
        expected["learnt"] = make_state(folder, 0.0005 if arguments.pretrained else 0.02)
        with tarfile.open(HERE / f"{stem}.tar.xz", "x:xz") as archive:
            for part in ("run", "export", "state"):
                archive.add(folder / part, part)
    text = json.dumps(expected, indent=1, ensure_ascii=False) + "\n"
    (HERE / f"{stem}.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
