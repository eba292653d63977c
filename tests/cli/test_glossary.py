"""--glossary on `learn` and `translate`, and terms in `history`, `undo`, `erase` and `carry`."""

import shutil
from pathlib import Path

import polib
import pytest

from seq2seq_online import Translator, cli
from tests.runtime.released import contents, open_to_others

STATE = "--model=model --state_dir=state"
LEARN = f"learn {STATE} --glossary=terms.tsv"
GLOSSARY = "file\tinforme\nmenu\tdibujo\n"


@pytest.fixture(autouse=True)
def workplace(graph, export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(export, "model/1")
    Path("terms.tsv").write_text(GLOSSARY)
    Path("edits.tsv").write_text("Save the file.\tGuarde el recibo.\n")
    Path("in.txt").write_text("Open the file.\nOpen the menu.\n")


@pytest.fixture
def run(capsys):
    def printed(command, status=0):
        assert cli.run(command.split()) == status
        return capsys.readouterr()

    return printed


def rows(run, flags="--state_dir=state"):
    return [line.split("\t") for line in run(f"history {flags}").out.splitlines()]


def test_a_glossary_is_learnt_once_listed_and_withdrawn(run):
    translate = f"translate {STATE} --input=in.txt"
    *counts, named = run(f"{LEARN} --data=edits.tsv").out.splitlines()
    assert counts == ["learnt: 1", "known already: 0", "terms added: 2", "terms known already: 0"]
    assert run(LEARN).out == "terms added: 0\nterms known already: 2\n"
    assert run(translate).out == "Abra el informe.\nAbra el dibujo.\n"
    file, menu, edit = rows(run)
    assert (file[2:], len(edit)) == (["file", "informe", "", "term: use"], 4)
    assert rows(run, "--state_dir=state --terms") == [file, menu]

    assert run(f"undo {STATE} --id={file[0]}").out == "undone: 1\nof which terms: 1\n"
    assert "--terms" in run("history --state_dir=state --output=memory.tsv").err
    assert "dibujo" not in Path("memory.tsv").read_text()
    run("history --state_dir=state --terms --output=kept.tbx")
    assert not open_to_others(Path("kept.tbx"))
    lines = run("translate --model=model --input=in.txt --glossary=kept.tbx").out
    assert lines == "Abra el archivo.\nAbra el dibujo.\n"

    assert run(f"erase {STATE} --id={named.split()[-1]}").out.startswith("erased: 2\n")
    assert [row[:4] for row in rows(run)] == [edit]
    assert not any(b"dibujo" in data for data in contents(Path("state")).values())


@pytest.mark.exhaustive
def test_a_broken_file_of_either_kind_stores_nothing(run):
    assert "--data" in run(f"learn {STATE}", 2).err
    Path("broken.tbx").write_text("<martif><text><body><termEntry>")
    assert "broken.tbx" in run(f"learn {STATE} --data=edits.tsv --glossary=broken.tbx", 2).err
    assert not Path("state").exists()
    run("translate --model=model --input=in.txt --glossary=terms.tsv --output=terms.tsv", 2)
    assert Path("terms.tsv").read_text() == GLOSSARY
    Path("edits.tsv").write_text(f"{'file ' * 400}\t{'archivo ' * 400}\n")
    assert "Nothing was learnt" in run(f"{LEARN} --data=edits.tsv", 2).err
    assert rows(run) == []


def test_a_job_keeps_a_translators_own_text_and_reports_the_term_that_it_lacks(run):
    run(f"learn {STATE} --data=edits.tsv")
    template = polib.POFile()
    template.extend(polib.POEntry(msgid=source) for source in ["Open the file.", "Save the file."])
    template.save("in.pot")
    report = run(f"translate {STATE} --input=in.pot --output=out.po --glossary=terms.tsv").err
    filled = [entry.msgstr for entry in polib.pofile("out.po")]
    assert filled == ["Abra el informe.", "Guarde el recibo."]
    assert report.count('It lacks "informe", the term for "file".') == 1
    Path("in.txt").write_text("Save the file.\n")
    assert "line 1, term: " in run(f"translate {STATE} --input=in.txt --glossary=terms.tsv").err
    assert len(rows(run)) == 1


@pytest.mark.exhaustive
def test_carry_takes_terms_as_terms_and_only_to_a_model_that_can_hold_them(run, small_export):
    run(f"{LEARN} --data=edits.tsv")
    run(f"undo {STATE} --id={rows(run)[1][0]}")
    refusal = run(f"carry --model={small_export} --state_dir=state --output_dir=new", 2).err
    assert "takes no terms" in refusal and not Path("new").exists()
    summary = run(f"carry {STATE} --output_dir=new").out
    assert summary == "new: 1 edits, 0 withdrawn, 0 refused, 1 terms\n"
    assert rows(run, "--state_dir=new") == rows(run)
    with Translator.load("model", "new") as translator:
        assert translator.terms() == [("file", "informe", "use")] and translator.edit_count == 1
