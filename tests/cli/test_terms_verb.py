"""`terms`, and `--glossary` on `export` and `simulate`."""

import json
import shutil
from pathlib import Path

import pytest

import seq2seq_online
from seq2seq_online import ConfigError, Term, Translator, read_terms
from tests import toy

EDITS = [(f"{a} the file.", f"{b} el informe.") for a, b in toy.VERBS.items()][:3]
INFORME = Term("file", "informe")


@pytest.fixture(autouse=True)
def workplace(graph, export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(export, "model/1")
    toy.write_aligned(Path("edits"), EDITS)
    Path("terms.csv").write_text("file,informe\n")


def test_what_is_proposed_from_a_memory_is_a_glossary(run):
    Path("shown.tsv").write_text(shown := run("terms --model=model --data=edits"))
    assert shown.splitlines()[1].startswith("file\tinforme\tuse\t3\t3\t3\tarchivo\t")
    assert run("terms --model=model --data=edits --output=found.tbx") == "proposed: 1\n"
    assert read_terms("found.tbx", "en,es") == read_terms("shown.tsv", "en,es") == [INFORME]
    assert Path("found.tbx").stat().st_mode & 0o077 == 0


def test_a_state_folders_edits_are_compared_with_the_model_before_them(run):
    command = "terms --model=model --state_dir=state"
    with Translator.load("model", "state") as translator:
        translator.learn_all(EDITS)
        translator.publish("model")
    assert "file\tinforme\tuse\t3" in run(command)
    assert "holds later edits" in run("terms --model=model/2 --state_dir=state", 2)
    run("learn --model=model --state_dir=state --glossary=terms.csv")
    assert "informe" not in run(command)
    assert run(f"{command} --list") == "en\tes\tkind\nfile\tinforme\tuse\n"
    assert run("terms --model=model --list") == "en\tes\tkind\n"


def test_mistakes_are_named_before_any_work(run, run_of):
    assert "--data or --state_dir" in run("terms --model=model", 2)
    assert "holds no journal" in run("terms --model=model --state_dir=nowhere", 2)
    assert ".tbx" in run("terms --model=model --data=edits --output=a.xlsx", 2)
    assert "also the input" in run("terms --model=model --data=terms.csv --output=terms.csv", 2)
    Path("bad.tbx").write_text("<martif>\n<text></martif>")
    for command in (
        f"export --run_dir={run_of('attention').folder} --export_dir=out",
        "export --pretrained=nowhere --languages=en,es --export_dir=out",
        "simulate --model=model --data=edits --output_dir=out",
    ):
        assert "line 2" in run(f"{command} --glossary=bad.tbx", 2)
    with pytest.raises(ConfigError, match="Term 1"):
        seq2seq_online.export(run_of("attention").folder, "out", terms=[("file", "")])
    assert not Path("out").exists()


@pytest.mark.exhaustive
def test_a_simulation_obeys_a_glossary_and_says_how_often(run):
    toy.write_aligned(Path("job"), [*EDITS[:2], ("Move the file.", "Mueva el archivo.")])
    shown = run("simulate --model=model --data=job --glossary=terms.csv --output_dir=out")
    assert Path("out/static.txt").read_text().count("informe") == 3
    terms = json.loads(Path("out/result.json").read_text())["terms"]
    for use in terms["static"], terms["adapted"]:
        assert (use["honoured"], use["in_reference"], use["used_percent"]) == (3, 2, 100)
    assert "3 of 3 (100.0%)" in shown and "2 of 2 (100.0%)" in Path("out/report.html").read_text()


@pytest.mark.exhaustive
def test_an_export_holds_its_glossary_and_the_terms_given_beside_it(run_of, monkeypatch):
    folder, more = run_of("attention").folder, [("menu", "cuadro")]
    version = seq2seq_online.export(
        folder, Path("out").absolute(), glossary="terms.csv", terms=more, read_only=True
    )
    monkeypatch.undo()  # so that it is really loaded
    with Translator.load(version) as translator:
        assert translator.terms() == [INFORME, Term("menu", "cuadro")]
        assert translator.translate(["Open the file."]) == ["Abra el informe."]
