"""The order of a sweep, with a stand-in for the model. tests/cli/test_study.py has the real one."""

import csv
import json
import shutil

import pytest
import sacrebleu
import yaml

from seq2seq_online.corpus import Pair
from seq2seq_online.errors import Error
from seq2seq_online.experiments.sweep.grid import load_grid
from seq2seq_online.experiments.sweep.report import sweep_summary, write_sweep
from seq2seq_online.experiments.sweep.study import run_sweep
from tests import toy
from tests.experiments.stand_in import DAWDLES, DIES, INTERRUPTS, OVERFLOWS, RAMBLES, StandIn

CLIENT = [Pair(source, target.replace(" el ", " su ")) for source, target in toy.pairs()]
DEV, TEST = CLIENT[:30], CLIENT[30:54]


@pytest.fixture
def sweep(export, tmp_path):
    toy.write_aligned(tmp_path / "dev", DEV)
    toy.write_aligned(tmp_path / "test", TEST)
    task = {"model": str(export), "dev": "dev", "test": "test"}

    def run(rates, jobs=1, dev_only=False, **more):
        grid = {"learners": {"sgd": {"learning_rate": rates}}, "tasks": {"toy": task}} | more
        (tmp_path / "grid.yaml").write_text(yaml.safe_dump(grid, sort_keys=False))
        StandIn.calls.clear()
        run.grid = load_grid(str(tmp_path / "grid.yaml"))
        return run_sweep(run.grid, tmp_path / "out", jobs, StandIn, dev_only)

    run.task = task
    return run


def bleu_when_learnt_after(edits, pairs):
    references = [pair.target for pair in pairs]
    hypotheses = [text.replace(" su ", " el ") for text in references[:edits]] + references[edits:]
    return sacrebleu.corpus_bleu(hypotheses, [references]).score


def rates_run(pairs):
    """One for each pass over `pairs`."""
    passes = [learner for learner, sources in StandIn.calls if sources[0] == pairs[0].source]
    return [learner and learner.settings["learning_rate"] for learner in passes]


def test_each_cell_starts_afresh_and_only_the_choice_meets_test(sweep):
    (found,) = sweep([0.125, 0.5, 0.25])
    assert [trial.bleu for trial in found.trials] == [
        bleu_when_learnt_after(edits, DEV) for edits in (8, 2, 4)
    ]
    assert found.winner.choice.settings["learning_rate"] == 0.5
    assert found.tests["sgd"].adapted_bleu == bleu_when_learnt_after(2, TEST)
    assert (rates_run(DEV), rates_run(TEST)) == ([None, 0.125, 0.5, 0.25], [None, 0.5])
    assert [len(sources) for learner, sources in StandIn.calls if not learner] == [30, 24]


def test_a_model_is_loaded_once_and_a_learner_is_used_before_it_is_timed(sweep, monkeypatch):
    closed = []
    monkeypatch.setattr(StandIn, "close", lambda self: closed.append(self))
    sweep([0.25, 0.5], tasks={"toy": sweep.task, "short": sweep.task | {"dev_segments": 9}})
    assert len(closed) == 1
    first = next(sources[0] for learner, sources in StandIn.calls if learner)
    assert first not in dict(CLIENT)
    assert rates_run(TEST) == [None, 0.5]  # which the tasks share


def test_a_stopped_sweep_resumes_and_a_wider_grid_runs_only_what_is_new(sweep):
    with pytest.raises(KeyboardInterrupt):
        sweep([0.5, INTERRUPTS, 0.25])
    (first,) = sweep([0.5, 0.25])
    assert (rates_run(DEV), rates_run(TEST)) == ([0.25], [0.5])
    assert (sweep([0.5, 0.25]), StandIn.calls) == ([first], [])
    sweep([0.125, 0.25, 0.5, 0.50])
    assert (rates_run(DEV), rates_run(TEST)) == ([0.125], [])


def test_test_stays_unseen_until_it_is_asked_for(sweep, tmp_path):
    study = sweep([0.25, 0.5], dev_only=True)
    assert (rates_run(DEV), rates_run(TEST)) == ([None, 0.25, 0.5], [])
    page = write_sweep(study, sweep.grid.limits, tmp_path / "out").read_text(encoding="utf-8")
    for text in (page, sweep_summary(study)):
        assert "--set=learning_rate=0.5" in text and "on test" not in text.lower()
    sweep([0.25, 0.5])
    assert (rates_run(DEV), rates_run(TEST)) == ([], [None, 0.5])


def test_a_cell_is_known_by_the_contents_of_its_model_and_text(sweep, export, tmp_path):
    sweep([0.5])
    sweep.task["model"] = str(moved := shutil.copytree(export, tmp_path / "moved"))
    sweep([0.5])
    assert StandIn.calls == []
    toy.write_aligned(tmp_path / "dev", [*DEV[:-1], CLIENT[-1]])
    sweep([0.5])
    assert (rates_run(DEV), rates_run(TEST)) == ([None, 0.5], [])
    with next(moved.glob("variables/*.data*")).open("ab") as weights:
        weights.write(b"\0")
    sweep([0.5])
    assert rates_run(TEST) == [None, 0.5]


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: json.dumps(record)[:-9],
        lambda record: "[]",
        lambda record: json.dumps(record | {"adapted": record["adapted"] * 2}),
        lambda record: json.dumps(record | {"refused": None}),
        lambda record: json.dumps(record | {"translate_ms": []}),
    ],
)
def test_a_damaged_cell_is_named_and_run_again(sweep, tmp_path, capsys, damage):
    (before,) = sweep([0.5])
    for path in (tmp_path / "out/cells").glob("sgd-*"):
        path.write_text(damage(json.loads(path.read_bytes())))
    (after,) = sweep([0.5])
    assert (rates_run(DEV), after.winner.bleu) == ([0.5], before.winner.bleu)
    assert f"{path} is damaged" in capsys.readouterr().err


def test_a_diverging_cell_is_recorded_and_the_rest_go_on(sweep):
    (found,) = sweep([RAMBLES, OVERFLOWS, 0.25])
    outcomes = [(trial.verdict, trial.segments) for trial in found.trials]
    assert outcomes == [("diverged", 10), ("diverged", 1), ("ok", 30)]
    assert found.winner is found.trials[2]
    assert (sweep([RAMBLES, OVERFLOWS, 0.25]), StandIn.calls) == ([found], [])
    (patient,) = sweep([RAMBLES], diverged_below=0)
    assert (patient.trials[0].segments, patient.winner) == (30, None)
    assert "No learner beat the static system" in sweep_summary([patient])


def test_the_cap_on_time_judges_stored_cells_afresh(sweep, tmp_path):
    sweep([0.25, 0.5])
    for path in (tmp_path / "out/cells").glob("sgd-*"):
        record = json.loads(path.read_bytes())
        cost = [1000 * record["settings"]["learning_rate"]] * len(record["adapted"])
        path.write_text(json.dumps(record | {"update_ms": cost, "translate_ms": cost}))
    (found,) = sweep([0.25, 0.5], max_ms=600)
    assert [trial.verdict for trial in found.trials] == ["ok", "too slow"]
    assert (rates_run(DEV), rates_run(TEST)) == ([], [0.25])


def test_a_hopelessly_slow_cell_is_given_up(sweep, tmp_path):
    (found,) = study = sweep([DAWDLES], max_ms=1)
    assert (found.trials[0].verdict, found.trials[0].segments, found.tests) == ("too slow", 1, {})
    assert "too slow at segment 1" in write_sweep(study, sweep.grid.limits, tmp_path).read_text()


def test_processes_give_the_same_scores_and_a_death_loses_no_finished_cell(sweep):
    with pytest.raises(Error, match="fewer --jobs"):
        sweep([DIES], jobs=2)
    (found,) = sweep([0.125, 0.5, 0.25], jobs=2)
    assert [trial.bleu for trial in found.trials] == [
        bleu_when_learnt_after(edits, DEV) for edits in (8, 2, 4)
    ]
    assert StandIn.calls == []


def test_the_tables_of_several_tasks(sweep, tmp_path):
    learners = {"sgd": {"learning_rate": [0.125, RAMBLES], "iterations": [1, 4]}}
    other = sweep.task | {"learners": {"adagrad": {"learning_rate": 0.25}}}
    study = sweep([], learners=learners, tasks={"toy": sweep.task, "año 2": other})
    page = write_sweep(study, sweep.grid.limits, out := tmp_path / "out")

    static, sgd, adagrad = (f"{bleu_when_learnt_after(edits, TEST):.1f}" for edits in (24, 2, 4))
    lines = (out / "tables.md").read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    assert ["toy", static, sgd, "–"] in rows and ["año 2", static, "–", adagrad] in rows
    assert ["100", "diverged at segment 10", "diverged at segment 10"] in rows

    def records(name):
        with (out / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    slow, rambling, _ = records("dev_grid.csv")
    assert float(slow["iterations=1"]) == bleu_when_learnt_after(8, DEV)
    assert float(slow["iterations=4"]) == bleu_when_learnt_after(2, DEV)
    assert rambling["iterations=1"] == "diverged"
    assert [row["chosen"] == "True" for row in records("dev_cells.csv")] == [0, 1, 0, 0, 1]
    scores = [f"{float(row['BLEU']):.1f}" for row in records("test_scores.csv")]
    assert scores == [static, sgd, static, adagrad]

    whole = json.loads((out / "sweep.json").read_bytes())
    flags = whole["tasks"]["toy"]["winner"]["export_flags"]
    assert (whole["format_version"], flags[0], flags[-1]) == (
        1,
        "--learner=sgd",
        "--set=iterations=4",
    )
    assert page.read_text(encoding="utf-8").count("data:image/png") == 4
    for path in ("toy/gain.png", "toy/time.png", "año 2/adagrad/report.html"):
        assert (out / "tasks" / path).stat().st_size > 10_000


def test_chinese_is_scored_as_chinese_when_a_cell_runs_and_when_it_is_read_back(
    sweep, export, tmp_path
):
    path = shutil.copytree(export, tmp_path / "zh-model") / "assets.extra/metadata.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"languages": ["en", "zh"]}))
    (tmp_path / "a.tsv").write_text(
        "请先保存这个文件\t请先保存这个文件\n" * 4, "utf-8"
    )  # it copies
    sweep.task.update(model="zh-model", dev="a.tsv", test="a.tsv")
    for _ in range(2):
        (found,) = sweep([0.5])
        assert (found.static_dev.static_bleu, found.trials[0].bleu) == pytest.approx((100, 100))
