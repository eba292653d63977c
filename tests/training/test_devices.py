"""Whole runs on several devices and workers, against the same run on one device."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import seq2seq_online
from seq2seq_online.errors import ConfigError
from seq2seq_online.runs.history import History
from seq2seq_online.runs.run import Run
from seq2seq_online.training.cluster import find_place
from seq2seq_online.training.devices import choose_strategy
from seq2seq_online.training.loop import train
from tests import toy
from tests.pretrained import made_up
from tests.training import miniature

# Nine pairs in batches of two: one batch leaves a replica with nothing.
PAIRS = toy.TRAIN[:9]
SETTINGS = {"training.passes": 2, "training.batch_size": 2, "training.dropout": 0}
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def trained(folder, strategy, settings=SETTINGS):
    run = miniature.start(folder, settings, PAIRS)
    assert train(run, PAIRS, strategy=choose_strategy(strategy)).ended
    return run


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("one"), "one")


def assert_same(run, other):
    ours, theirs = (miniature.stored(each.checkpoints, "weights") for each in (run, other))
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5, err_msg=name)
    ours, theirs = ([s["train_loss"] for s in History(r.scores).passes] for r in (run, other))
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_nine_pairs_in_batches_of_four_on_two_replicas(tmp_path):
    """They are dealt 3, 3 and 3. The workers below, and `test_step`, have the empty replica."""
    settings = SETTINGS | {"training.batch_size": 4}
    assert_same(*(trained(tmp_path / name, name, settings) for name in ("one", "mirrored")))


def test_a_run_with_a_layer_a_device_equals_the_plain_one(on_one_device, tmp_path):
    spread = SETTINGS | {"model.model_parallel": True}
    with pytest.raises(ConfigError, match="--strategy=one"):
        trained(tmp_path, "mirrored", spread)
    assert_same(trained(tmp_path, "one", spread), on_one_device)


def two_workers(tmp_path, config="lstm_small", settings=miniature.SETTINGS | SETTINGS):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("workers listen on every interface, and `unshare -rn` or `ip` is not at hand")
    flags = [
        *[f"--config={config}", "--languages=en,es", f"--run_dir={tmp_path / 'run'}"],
        f"--train={toy.write_aligned(tmp_path / 'train', PAIRS)}",
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]

    def workers(fatal_steps, *more):
        program = [sys.executable, "-m", "tests.training.workers", fatal_steps, *flags, *more]
        printed = subprocess.check_output([*ISOLATED, *program], cwd=Path(toy.__file__).parents[1])
        return map(json.loads, printed.splitlines())

    return workers


@pytest.mark.exhaustive
def test_sigterm_to_one_worker_makes_both_save_and_stop(tmp_path, monkeypatch):
    monkeypatch.setenv("FATAL_SIGNAL", "SIGTERM")
    (status, said), other = two_workers(tmp_path)("-1,6")
    assert (status, other) == (143, [143, ""]), said
    assert "saved step 7 of 10" in said and Run.open(tmp_path / "run").origin()["step"] == 7


def test_two_workers_of_which_one_is_killed_resume_to_one_devices_weights(on_one_device, tmp_path):
    workers = two_workers(tmp_path)
    (status, said), (killed, _) = workers("-1,7")
    assert (status, killed, "Traceback" in said) == (2, -9, False), said
    assert "A worker has stopped" in said.splitlines()[-1]

    (status, said), other = workers("-1,-1", f"--dev={tmp_path / 'train'}")
    assert (status, other) == (0, [0, ""]), said
    assert "from step 5 of 10" in said and "dev_bleu" in said
    assert_same(Run.open(tmp_path / "run"), on_one_device)


@pytest.mark.exhaustive
def test_two_workers_fine_tune_a_pretrained_model_as_one_device_does(tmp_path):
    source = made_up.write_marian(tmp_path / "marian")
    settings = SETTINGS | {"training.optimizer": "sgd", "training.learning_rate": 0.1}
    workers = two_workers(tmp_path, "fine_tune", settings)
    (status, said), other = workers("-1,-1", f"--pretrained={source}")
    assert (status, other) == (0, [0, ""]), said

    how = {"pretrained": source, "settings": settings, "strategy": "one"}
    seq2seq_online.train("fine_tune", PAIRS, "en,es", run_dir=tmp_path / "one", **how)
    assert_same(Run.open(tmp_path / "run"), Run.open(tmp_path / "one"))


@pytest.mark.parametrize(
    ("jobs", "task", "is_chief"),
    [
        (["worker"], ("worker", 0), True),
        (["worker"], ("worker", 1), False),
        (["chief", "worker"], ("worker", 0), False),
        (["chief", "worker"], ("chief", 0), True),
    ],
)
def test_tf_config_names_the_chief(monkeypatch, jobs, task, is_chief):
    cluster = {job: ["127.0.0.1:1", "127.0.0.1:2"] for job in jobs}
    config = {"cluster": cluster, "task": dict(zip(["type", "index"], task, strict=True))}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    assert (find_place("auto"), find_place("one")) == ((True, is_chief), (False, True))


@pytest.mark.parametrize("text", ["", "{", "[]", '{"cluster": {"worker": []}, "task": {}}'])
def test_a_bad_tf_config_is_named(monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(ConfigError, match="needs TF_CONFIG"):
        find_place("multi_worker")
