import json
import shutil
import subprocess
import sys
from pathlib import Path

import polib
import pytest
from lxml import etree

from seq2seq_online import Translator, cli
from seq2seq_online.runtime.hosts.in_process import InProcessModel
from seq2seq_online.runtime.state.folder import claimed
from tests import toy
from tests.cli.test_mistakes import WITHOUT_TENSORFLOW
from tests.runtime.released import open_to_others

PAIRS = [("Open the file.", "Abra el informe."), ("Save <b>it</b> & go.", "Guarde <b>el</b> menú.")]
LEARN = "learn --model=model --state_dir=state"


@pytest.fixture(autouse=True)
def workplace(graph, export, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(export, "model/1")
    toy.write_aligned(Path("reviewed"), PAIRS)


def test_learn_translate_publish_and_undo(run):
    Path("in.txt").write_text("Open the file.\n")
    translate = "translate --model=model --input=in.txt"
    learn = f"{LEARN} --data=reviewed"
    assert run(learn) == "learnt: 2\nknown already: 0\n"
    assert run(learn) == "learnt: 0\nknown already: 2\n"
    assert run(translate) == "Abra el archivo.\n"
    assert run(f"{translate} --state_dir=state") == "Abra el informe.\n"
    assert run("publish --model=model --state_dir=state --export_dir=model") == "model/2\n"
    assert run(translate) == "Abra el informe.\n"

    rows = [line.split("\t") for line in run("history --state_dir=state").splitlines()]
    assert [tuple(row[2:]) for row in rows] == PAIRS
    assert run(f"undo --model=model --state_dir=state --id={rows[0][0]}") == "undone: 1\n"
    assert run(learn) == "learnt: 0\nknown already: 1\nwithdrawn earlier: 1\n"
    assert run("undo --model=model --state_dir=state --all") == "undone: 1\n"
    assert run(f"{translate} --state_dir=state") == "Abra el archivo.\n"
    assert run("history --model=model --state_dir=state") == ""


def test_an_empty_state_folder_translates_without_anybodys_edits_and_stays_empty(run):
    run(f"{LEARN} --data=reviewed")
    run("publish --model=model --state_dir=state --export_dir=model")
    Path("empty").mkdir()
    translated = run("translate --model=model --state_dir=empty --input=reviewed.en")
    assert translated.startswith("Abra el archivo.\n") and not any(Path("empty").iterdir())


def test_contexts_are_learnt_listed_written_and_used_in_a_job(run):
    wordings = {"menu": "Abrir", "status": "Abierto"}
    for name in "reviewed.po", "job.po":
        catalogue = polib.POFile()
        for context, target in wordings.items():
            text = "" if name == "job.po" else target
            catalogue.append(polib.POEntry(msgctxt=context, msgid="Open", msgstr=text))
        catalogue.save(name)
    run(f"{LEARN} --data=reviewed.po")
    rows = [line.split("\t") for line in run("history --state_dir=state").splitlines()]
    assert {row[4]: row[3] for row in rows} == wordings
    run("history --state_dir=state --output=edits.tmx")
    assert run(f"{LEARN} --data=edits.tmx") == "learnt: 0\nknown already: 2\n"
    run("translate --model=model --state_dir=state --input=job.po --output=done.po")
    assert {entry.msgctxt: entry.msgstr for entry in polib.pofile("done.po")} == wordings


def test_the_wording_with_the_later_date_wins(run):
    unit = """<tu changedate="{}0101T000000Z"><tuv xml:lang="en"><seg>Open the file.</seg></tuv>
        <tuv xml:lang="es"><seg>{}</seg></tuv></tu>"""
    units = unit.format(2025, "Abra el informe.") + unit.format(2019, "Abra el dibujo.")
    Path("dated.tmx").write_text(f'<tmx version="1.4"><header/><body>{units}</body></tmx>')
    run(f"{LEARN} --data=dated.tmx")
    translated = run("translate --model=model --state_dir=state --input=reviewed.en")
    assert translated.startswith("Abra el informe.\n")


def test_learn_names_a_doubtful_edit(capsys, monkeypatch):
    call = InProcessModel.call

    def doubting_stand_in(model, signature, **inputs):
        reply = call(model, signature, **inputs)
        if signature == "update_pairs":
            reply["doubtful"] = [target == PAIRS[0][1] for target in inputs["target"]]
        return reply

    monkeypatch.setattr(InProcessModel, "call", doubting_stand_in)
    assert cli.run(f"{LEARN} --data=reviewed".split()) == 0
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "doubtful" in line]
    assert PAIRS[0][1] in line


def test_what_history_writes_is_its_owners_alone(run):
    run(f"{LEARN} --data=reviewed")
    Path("earlier.tsv").touch(0o644)
    for output in "edits.tmx", "earlier.tsv", "edits":
        run(f"history --state_dir=state --output={output}")
    assert open_to_others(*map(Path, ["edits.tmx", "earlier.tsv", "edits.en", "edits.es"])) == []


@pytest.mark.parametrize(
    "command", ["translate", "learn --data=reviewed", "undo --all", "publish --export_dir=out"]
)
def test_a_folder_in_use_is_refused_before_tensorflow_is_imported(command):
    Translator.load("model", "state").close()
    arguments = [*command.split(), "--model=model", "--state_dir=state"]
    with claimed(Path("state")):
        program = [sys.executable, "-c", WITHOUT_TENSORFLOW, *arguments]
        outcome = subprocess.run(program, capture_output=True, text=True, input="")
    assert outcome.returncode == 2 and "is in use" in outcome.stderr


def test_a_correction_of_several_lines_is_translated_as_one(run):
    Path("in.txt").write_text("Open the file.\n")
    Path("wrapped.csv").write_text('en,es\nOpen the file.,"Abra el\ninforme."\n')
    run(f"{LEARN} --data=wrapped.csv")
    assert run("translate --model=model --input=in.txt --state_dir=state") == "Abra el informe.\n"


def test_learn_takes_another_learner_and_settings(run, graph):
    for pair in PAIRS:
        graph.host.update(*pair, learner="adagrad", learning_rate=0.02)
    wanted = graph.host.everything()
    run(f"{LEARN} --data=reviewed --learner=adagrad --set=learning_rate=0.02 --set=clip_norm=0")
    assert graph.holds(wanted)


def test_history_as_a_translation_memory_carries_the_edits_across(run, graph):
    wanted = graph.after_importing(*PAIRS)
    run(f"{LEARN} --data=reviewed")
    assert run("history --state_dir=state --output=edits.tmx") == "written: 2\nskipped: 0\n"
    units = etree.parse("edits.tmx").iter("tu")
    assert [tuple(seg.text for seg in unit.iter("seg")) for unit in units] == PAIRS
    run("learn --model=model --state_dir=new --data=edits.tmx")
    assert graph.holds(wanted)


def test_history_keeps_an_edit_to_a_line_and_says_what_tmx_cannot_hold(run):
    odd = "a\tb\nc\\n", "\x1b[2J"
    with Translator.load("model", "state") as translator:
        translator.learn(*odd, id="x\ty")
        translator.learn(*PAIRS[0])
    id, _, *texts = run("history --state_dir=state").split("\n")[0].split("\t")
    assert [id, *texts] == [r"x\ty", r"a\tb\nc\\n", r"\x1b[2J"]
    assert run("history --state_dir=state --output=e.tmx").startswith("written: 1\nskipped: 1\n")
    run("history --state_dir=state --output=e.jsonl")
    assert tuple(json.loads(Path("e.jsonl").read_text().split("\n")[0]).values()) == odd


@pytest.mark.parametrize(
    ("last_line", "named"),
    [(json.dumps({"source": "a", "target": "el " * 200}), "pair 2"), ('{"source": "a"', "line 2")],
)
def test_a_broken_unit_is_named_and_nothing_is_learnt(run, last_line, named):
    run(f"{LEARN} --data=reviewed")
    before = run("history --state_dir=state")
    Path("job.jsonl").write_text(f'{{"source": "Go.", "target": "Vaya."}}\n{last_line}\n')
    assert f"job.jsonl, {named}" in run(f"{LEARN} --data=job.jsonl", 2)
    assert run("history --state_dir=state") == before


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("history --state_dir=typo", "typo holds no journal"),
        ("publish --model=model --state_dir=typo --export_dir=out", "typo holds no journal"),
        ("undo --model=model --state_dir=typo --all", "typo holds no journal"),
        ("translate --model=model --state_dir=typo --input=reviewed.en --output=out", "typo holds"),
        ("translate --model=model --state_dir=model --input=reviewed.en", "model holds no journal"),
        ("undo --model=model --state_dir=state", "--id"),
        ("undo --model=model --state_dir=state --id=17", "'17'"),
        ("history --state_dir=state --output=edits.xlsx", ".tmx"),
        ("learn --model=model --state_dir=reviewed.en --data=reviewed", "reviewed.en"),
        ("learn --model=model --state_dir=new --data=missing.tsv", "missing.tsv"),
        ("learn --model=model --state_dir=new --data=reviewed --learner=adam", "adam"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_made(run, command, named):
    Translator.load("model", "state").close()
    before = sorted(Path().iterdir())
    assert named in run(command, 2)
    assert sorted(Path().iterdir()) == before
