"""The results of experiments that a release stored still open, and still mean what they meant.

`results/VERSION.tar.xz` holds `grid.yaml`, its two documents, and what that release wrote for these
commands, without the pictures and pages. They ran in a folder beside its stored export:

    sweep --config=grid.yaml --output_dir=sweep
    simulate --model=../export --data=test --held_out=dev --output_dir=simulate
    analyze --model=../export --data=test --output_dir=analyze
"""

import json
import tarfile
from pathlib import Path

import pytest

from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.analysis import Analysis, Group, Point
from seq2seq_online.experiments.analysis_report import write_analysis
from seq2seq_online.experiments.report import result
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.experiments.sweep.grid import load_grid
from seq2seq_online.experiments.sweep.records import record_files
from seq2seq_online.experiments.sweep.study import run_sweep

HERE = Path(__file__).parent


@pytest.fixture(scope="module", params=sorted(path.name for path in HERE.glob("results/*.xz")))
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    for name, place in (request.param, folder), (f"results/{request.param}", folder / "results"):
        with tarfile.open(HERE / name) as archive:
            archive.extractall(place, filter="data")
    return folder / "results"


def check_kept(now, stored):
    """Keys may have been added, and sacrebleu's version may have moved."""
    if isinstance(stored, dict):
        for key in stored:
            check_kept(now[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(now, stored, strict=True):
            check_kept(*pair)
    elif isinstance(stored, str):
        assert now.partition("|version:")[0] == stored.partition("|version:")[0]
    else:
        assert now == pytest.approx(stored)


def test_its_sweep_resumes_without_a_model_and_reports_the_same(results, monkeypatch):
    monkeypatch.chdir(results)
    grid = load_grid("grid.yaml")
    study = run_sweep(grid, Path("sweep"), opener=lambda _: pytest.fail("A cell ran again."))
    now = json.loads(record_files(study, grid.limits)["sweep.json"])
    check_kept(now, json.loads(Path("sweep/sweep.json").read_bytes()))


def test_its_simulations_texts_give_the_scores_that_it_stored(results):
    stored = json.loads((results / "simulate/result.json").read_bytes())
    static, adapted, references = (
        (results / f"simulate/{name}.txt").read_text("utf-8").splitlines()
        for name in ("static", "adapted", "reference")
    )
    pairs = [Pair("", reference) for reference in references]
    now = result(Simulation(pairs, None, static, adapted, [1.0], language="es"))
    now = json.loads(json.dumps(now))
    assert stored.keys() <= now.keys()
    for key in ("format_version", "static_bleu", "adapted_bleu", "metrics", "recall"):
        check_kept(now[key], stored[key])


def test_its_analysis_has_the_layout_that_is_written_today(results, tmp_path):
    stored = json.loads((results / "analyze/analysis.json").read_bytes())
    groups = ([Group(**group) for group in stored[key]] for key in ("by_length", "by_rarity"))
    points = [Point(**point) for point in stored["thought_vectors"]]
    analysis = Analysis(stored["bleu"], *groups, False, points, stored["explained_variance"], [])
    write_analysis(analysis, tmp_path)
    check_kept(json.loads((tmp_path / "analysis.json").read_bytes()), stored)
