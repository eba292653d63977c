"""Trains the recipes on public corpora and scores them. docs/quality.md has the results.

    python benchmarks/quality.py table CORPORA WORK [--only=manuals,multi30k,eutrans]
    python benchmarks/quality.py claims CORPORA WORK [--members=3]
    python benchmarks/quality.py MODEL DATA

`table` gives test BLEU against each target, and exits with status 1 if one is missed. `claims`
tests the LSTM paper's on EuTrans: reversed against forward source, beam 1, 2 and 12, and an
ensemble against its members. CORPORA holds NAME/{train,dev,test}.LANGUAGE[.gz]. Runs are kept as
WORK/NAME, and a second call resumes or reuses them. Both take --set, as `train` does.

With a MODEL, it measures BLEU on DATA and how the model copes with awkward text.
The last line of standard output is one JSON object.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from awkward import awkward_text

from seq2seq_online import Translator
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.corpus import read_pairs
from seq2seq_online.metrics import bleu
from seq2seq_online.startup import start_tensorflow


class Task(NamedTuple):
    recipe: str
    languages: str
    targets: dict[str, float]  # the least BLEU on each corpus's test set
    lowercase: bool = False


TASKS = {
    "manuals": Task("attention_small", "en,es", {"manuals": 46, "new_product": 27}),
    "multi30k": Task("attention_small", "en,fr", {"multi30k": 55}, lowercase=True),
    "eutrans": Task("lstm_small", "es,en", {"eutrans": 90}),
}
BEAMS = [1, 2, 12]  # the LSTM paper's


def command(*arguments: str) -> None:
    program = [sys.executable, "-m", "seq2seq_online", *arguments]
    if status := subprocess.run(program, stdout=sys.stderr).returncode:
        sys.exit(status)


def train(corpus: Path, run_dir: Path, settings: Sequence[str]) -> float | None:
    """Returns the minutes that it took, unless an earlier call did some of the work."""
    task, is_new, start = TASKS[corpus.name], not run_dir.exists(), time.perf_counter()
    command(
        "train",
        *(f"--config={task.recipe}", f"--languages={task.languages}", f"--run_dir={run_dir}"),
        *(f"--{split}={corpus / split}" for split in ("train", "dev")),
        *(f"--set={setting}" for setting in settings),
    )
    return round((time.perf_counter() - start) / 60, 1) if is_new else None


@contextmanager
def exported(*runs: Path) -> Iterator[Translator]:
    with tempfile.TemporaryDirectory() as folder:
        members = ",".join(map(str, runs))
        command("export", f"--run_dir={members}", f"--export_dir={folder}", "--read_only")
        with Translator.load(folder) as translator:
            yield translator


def score(translator: Translator, data: Path, beam: int, lowercase: bool = False) -> float:
    fold = str.lower if lowercase else str
    sources, targets = zip(*read_pairs(data, translator.languages), strict=True)
    best = [fold(found[0].text) for found in translator.search(sources, beam_size=beam)]
    result = round(bleu(best, list(map(fold, targets))), 2)
    print(f"{data}, beam {beam}: BLEU {result}", file=sys.stderr)
    return result


def table(corpora: Path, work: Path, names: list[str], settings: list[str]) -> dict[str, Any]:
    rows = {}
    for name in names:
        task, minutes = TASKS[name], train(corpora / name, work / name, settings)
        with exported(work / name) as translator:
            for test, target in task.targets.items():
                found = score(translator, corpora / test / "test", DEFAULT_BEAM, task.lowercase)
                rows[test] = {"bleu": found, "target": target, "training_minutes": minutes}
    return rows


def claims(corpora: Path, work: Path, members: int, settings: list[str]) -> dict[str, Any]:
    """The first member is the table's run. The members' spread shows what a seed alone changes."""
    corpus, figures = corpora / "eutrans", {}
    changes = {"eutrans": [], "eutrans_forward": ["model.reverse_source=false"]}
    changes |= {f"eutrans_seed{n}": [f"training.seed={n}"] for n in range(2, members + 1)}
    for name, changed in changes.items():
        train(corpus, work / name, settings + changed)
    systems = {name: [work / name] for name in changes}
    systems["ensemble"] = [work / name for name in changes if name != "eutrans_forward"]
    for name, runs in systems.items():
        with exported(*runs) as translator:
            figures[name] = {f"beam_{n}": score(translator, corpus / "test", n) for n in BEAMS}
    return figures


def from_corpora(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what")
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(TASKS))
    parser.add_argument("--members", type=int, default=3)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    if not set(given.only) <= TASKS.keys() or given.members < 2:
        parser.error(f"--only takes some of {','.join(TASKS)}, and --members 2 or more")
    start_tensorflow(own_process=True)
    if given.what == "claims":
        print(json.dumps(claims(given.corpora, given.work, given.members, given.set)))
    else:
        rows = table(given.corpora, given.work, given.only, given.set)
        print(json.dumps(rows))
        sys.exit(any(row["bleu"] < row["target"] for row in rows.values()))


def from_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    given = parser.parse_args()
    start_tensorflow(own_process=True)
    print(json.dumps(awkward_text(given.model, given.data)))


def main() -> None:
    measure = from_corpora if sys.argv[1:2] in (["table"], ["claims"]) else from_model
    measure(argparse.ArgumentParser(usage=__doc__))


if __name__ == "__main__":
    main()
