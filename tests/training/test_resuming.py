"""A run knows its own settings, saves at a signal, and can be lengthened or moved."""

import json
import re
import shlex
import shutil
import signal
import tarfile
from pathlib import Path

import numpy as np
import pytest

from seq2seq_online import ConfigError, TrainingError, cli, train
from seq2seq_online.runs.history import History
from seq2seq_online.runs.run import Run
from seq2seq_online.training import loop, progress
from seq2seq_online.training.interruption import Interruption
from tests import toy
from tests.training.miniature import PAIRS, SETTINGS, script_dev, start, stored

TESTS = Path(__file__).parents[1]
# Ten steps a pass, at a constant rate.
STORY = {"training.passes": 2, "training.warmup": 0, "training.decay": 0, "training.dev_steps": 4}


def flags_of(folder, settings=None):
    data = toy.write_aligned(folder / "train", PAIRS)
    dev = toy.write_aligned(folder / "dev", toy.HELD_OUT[:3])
    return [
        *["train", "--config=lstm_small", "--languages=en,es", f"--train={data}", f"--dev={dev}"],
        f"--run_dir={folder / 'my run'}",
        *(f"--set={key}={value}" for key, value in (SETTINGS | STORY | (settings or {})).items()),
    ]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as patch:
        script_dev(patch, [1, 2, 3, 9, 5, 6])
        assert cli.run(flags_of(folder)) == 0
    return Run.open(folder / "my run")


def losses(run):
    return [scores.get("train_loss") for scores in History(run.scores).passes]


def test_dev_is_scored_within_a_pass_and_can_be_the_best_there(unbroken):
    assert [scores["step"] for scores in History(unbroken.scores).passes] == [4, 8, 10, 14, 18, 20]
    about = {"run": "my run", "corpus_digest": unbroken.corpus_digest}
    assert unbroken.origin() == about | {"step": 20, "dev_bleu": 6}
    assert unbroken.origin(best=True) == about | {"step": 14, "dev_bleu": 9}


def test_sigterm_saves_and_the_command_that_it_prints_ends_as_an_unbroken_run(
    unbroken, tmp_path, monkeypatch, capsys
):
    script_dev(monkeypatch, [1, 2, 3, 9, 5, 6])
    rate = loop.learning_rate

    def signalling(settings, step, total):
        if step == 12:
            signal.raise_signal(signal.SIGTERM)
        return rate(settings, step, total)

    monkeypatch.setattr(loop, "learning_rate", signalling)
    with pytest.raises(SystemExit) as exit:
        cli.run(flags_of(tmp_path))
    said = capsys.readouterr().err
    assert exit.value.code == 143 and "Stopped by SIGTERM, and saved step 13 of 20" in said

    monkeypatch.setattr(progress, "_LINE_EVERY", 0)
    assert cli.run(shlex.split(said.rpartition("seq2seq-online")[2])) == 0
    assert re.search(r"\nstep 15 of 20: pass 2, loss .* left\n", capsys.readouterr().err)
    run = Run.open(tmp_path / "my run")
    assert losses(run) == losses(unbroken)
    np.testing.assert_equal(stored(run.checkpoints), stored(unbroken.checkpoints))


def test_ctrl_c_waits_for_the_save_unless_it_comes_twice():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    for presses, wanted in {1: ["saved"], 2: []}.items():
        done = []
        with pytest.raises(KeyboardInterrupt), Interruption():
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            done.append("saved")
        assert done == wanted
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


def test_a_finished_run_that_is_lengthened_ends_as_one_that_was_longer(
    unbroken, tmp_path, monkeypatch
):
    script_dev(monkeypatch, [1, 2, 3, 9, 5, 6])
    assert cli.run(flags_of(tmp_path, {"training.passes": 1})) == 0
    train(run_dir=tmp_path / "my run", settings={"training.passes": 2})
    run = Run.open(tmp_path / "my run")
    assert run.recipe == unbroken.recipe
    np.testing.assert_equal(stored(run.checkpoints), stored(unbroken.checkpoints))


def test_a_lengthened_run_takes_the_longer_schedule_and_forgets_the_old_mean(tmp_path, monkeypatch):
    settings = {"training.average_passes": 2, "training.decay": 1, "training.warmup": 0}
    loop.train(start(tmp_path, settings), PAIRS)
    rates, ends, take_step = [], {}, loop.TrainingStep.__call__

    def spy(self, batch, rate, step):
        rates.append(rate)
        loss = take_step(self, batch, rate, step)
        ends[step + 1] = [weight.numpy() for weight in self.weights.values()]
        return loss

    monkeypatch.setattr(loop.TrainingStep, "__call__", spy)
    model = train(data=PAIRS, run_dir=tmp_path, settings={"training.passes": 3})
    peak = model.recipe.training.learning_rate
    assert rates == pytest.approx([peak * left / 30 for left in range(20, 0, -1)])
    means = model.network.named_variables().values()
    for mean, second, third in zip(means, ends[20], ends[30], strict=True):
        np.testing.assert_allclose(mean.numpy(), (second + third) / 2, atol=1e-6)


def test_more_passes_give_a_stalled_run_its_patience_again(tmp_path):
    history = History(tmp_path / "scores.jsonl")
    for n, bleu in enumerate([9, 8, 7, 6, 5], 1):
        history.passes.append({"pass": n, "step": 10 * n, "dev_bleu": bleu, "dev_loss": 1})
        assert (history.has_stalled(2), history.has_stalled(2, since=30)) == (n >= 3, n >= 5)


@pytest.mark.parametrize(
    "change", [{"accumulation": 2}, {"checkpoint_steps": 7}, {"xla": True}, {"passes": 2.5}]
)
def test_a_run_takes_and_keeps_a_change_that_leaves_its_batches_alone(unbroken, tmp_path, change):
    folder = shutil.copytree(unbroken.folder, tmp_path / "run")
    start(folder, STORY | {f"training.{key}": value for key, value in change.items()})
    assert change.items() <= vars(Run.open(folder).recipe.training).items()


@pytest.mark.parametrize("change", [{"training.passes": 1}, {"training.batch_size": 3}])
def test_a_run_refuses_any_other_change_and_stays_as_it_was(unbroken, change):
    with pytest.raises(TrainingError, match=f"{next(iter(change))} was"):
        train(run_dir=unbroken.folder, settings=change)
    assert Run.open(unbroken.folder) == unbroken


def test_a_run_that_was_not_trained_from_files_asks_for_its_data(tmp_path):
    with pytest.raises(ConfigError, match=r"does not name the files .* Give --train\.$"):
        train(run_dir=start(tmp_path).folder)


def test_a_fine_tune_takes_the_recipe_of_its_start_which_can_be_its_best(
    unbroken, tmp_path, monkeypatch, capsys
):
    script_dev(monkeypatch, [91.6, 91.1, 90.2])
    data = toy.write_aligned(tmp_path / "new", toy.HELD_OUT[:12])
    flags = [f"--init_from={unbroken.folder}", f"--train={data}", f"--dev={data}"]
    assert cli.run(["train", f"--run_dir={tmp_path / 'run'}", *flags]) == 0
    run = Run.open(tmp_path / "run")
    assert (run.recipe, run.languages) == (unbroken.recipe, unbroken.languages)
    assert (run.origin(best=True)["dev_bleu"], run.origin()["dev_bleu"]) == (91.6, 90.2)
    np.testing.assert_equal(stored(run.best, "weights"), stored(unbroken.checkpoints, "weights"))
    assert "Nothing has beaten the start's dev BLEU of 91.6" in capsys.readouterr().err


@pytest.mark.parametrize(("release", "version"), [("0.1.0", 1), ("0.2.0", 2)])
def test_a_released_run_opens_and_resumes_with_the_weights_that_it_had(
    tmp_path, monkeypatch, release, version
):
    """tests/releases checks the scores of these weights against those that the release gave."""
    with tarfile.open(TESTS / f"releases/{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    run = Run.open(tmp_path / "run")
    assert json.loads((run.folder / "run.json").read_bytes())["format_version"] == version
    had, before = stored(run.checkpoints, "weights"), History(run.scores).passes
    script_dev(monkeypatch, [0])
    firsts, take_step = [], loop.TrainingStep.__call__

    def spy(self, *arguments):
        if not firsts:
            firsts.append({name: weight.numpy() for name, weight in self.weights.items()})
        return take_step(self, *arguments)

    monkeypatch.setattr(loop.TrainingStep, "__call__", spy)
    train(data=toy.TRAIN, run_dir=run.folder, settings={"training.passes": 31})
    resumed = {
        f"weights/{name.replace('/', '.S')}/.ATTRIBUTES/VARIABLE_VALUE": value
        for name, value in firsts[0].items()
    }
    np.testing.assert_equal(resumed, had)
    *earlier, added = History(run.scores).passes
    assert earlier == before and added.get("dev_set") == before[-1].get("dev_set")
    assert added["train_loss"] == pytest.approx(before[-1]["train_loss"], abs=0.2)
    assert Run.open(run.folder).corpus_digest == run.corpus_digest
