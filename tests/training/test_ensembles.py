"""An ensemble of two runs on words, from the command line to its signatures."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

from seq2seq_online import cli
from seq2seq_online.errors import ModelError
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.exporting.saved_model import export_runs
from seq2seq_online.runs.loading import load_model
from seq2seq_online.runs.run import Run
from seq2seq_online.text.subwords import END
from seq2seq_online.training.loop import train
from tests import equations
from tests.host import Host
from tests.training.miniature import PAIRS, start

WORDS = {"vocabulary.unit": "words", "spans.enabled": True, "model.init_range": 1}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    runs = [start(tmp_path_factory.mktemp("run"), WORDS | {"training.seed": n}) for n in (1, 2)]
    for run in runs:
        train(run, PAIRS)
    return runs


@pytest.fixture(scope="module")
def ensemble(runs, tmp_path_factory):
    folder, members = tmp_path_factory.mktemp("export"), ",".join(str(run.folder) for run in runs)
    assert cli.run(["export", f"--run_dir={members}", f"--export_dir={folder}"]) == 0
    return Host(folder / "1")


def test_it_is_read_only_and_scores_with_its_members_mean(runs, ensemble):
    assert not [name for name in ensemble.loaded.signatures if name.startswith("update")]

    def ids(path, words):
        return [*(260 + json.loads(path.read_bytes()).index(word) for word in words), END]

    source = ids(runs[0].vocabularies[0], [" Open", " the", " <unk>"])
    target = ids(runs[0].vocabularies[1], [" Abra", " <unk>"])
    sums = [
        [equations.log_prob(m.settings, m.named_variables(), source, target[:n]) for n in (1, 2, 3)]
        for m in (load_model(run)[0] for run in runs)
    ]
    wanted = np.log(np.exp(np.diff(sums, prepend=0)).mean(axis=0)).sum()
    scored = ensemble("score", source=["Open the zebra"], target=["Abra cebra"])
    assert (scored["log_prob"][0], scored["tokens"][0]) == (pytest.approx(wanted, abs=1e-4), 3)


def test_a_prefix_of_unknown_words_comes_back_as_it_was(ensemble):
    found = ensemble.decode(["Open the file."], prefix="Abra la ñandú ceb")
    assert found["translations"][0, 0].decode().startswith("Abra la ñandú ceb")


def test_runs_that_read_text_differently_are_refused(runs, tmp_path):
    other = Run.open(shutil.copytree(runs[1].folder, tmp_path / "run"))
    unknown, *words = json.loads(other.vocabularies[1].read_bytes())
    other.vocabularies[1].write_text(json.dumps([unknown, *reversed(words)]))
    french = dataclasses.replace(runs[1], languages=("en", "fr"))
    for run, problem in ((other, "vocabularies"), (french, "languages")):
        with pytest.raises(ModelError, match=f"different {problem}"):
            export_runs([runs[0], run], tmp_path / "export", ExportOptions.from_settings({}))
    assert not (tmp_path / "export").exists()
