import json
import signal
import subprocess
import sys

import polib
import pytest

from seq2seq_online import cli
from seq2seq_online.exporting import saved_model
from tests import toy

COMMAND = [sys.executable, "-m", "seq2seq_online"]
SOURCES, TARGETS = map(list, zip(*toy.HELD_OUT[:3], strict=True))


@pytest.fixture
def run(capsys):
    def succeed(verb, **flags):
        arguments = [f"--{name}={value}" for name, value in flags.items()]
        assert cli.run([verb, *arguments]) == 0
        return capsys.readouterr()

    return succeed


@pytest.mark.exhaustive
def test_the_main_job_from_a_tsv_file(run, tmp_path):
    memory = tmp_path / "memory.tsv"
    memory.write_text("".join(f"{s}\t{t}\n" for s, t in toy.TRAIN[:100]), encoding="utf-8")
    document = toy.write_aligned(tmp_path / "document", toy.HELD_OUT)
    folder, model, report = tmp_path / "run", tmp_path / "model", tmp_path / "report"

    trained = run("train", config="tiny", train=memory, languages="en,es", run_dir=folder)
    assert (trained.out, "pass 20 of 20" in trained.err) == ("", True)
    exported = run("export", run_dir=folder, export_dir=model, learner="sgd", learners="sgd")
    assert exported.out == f"{model}/1\n"
    printed = run("simulate", model=model, data=document, held_out=document, output_dir=report).out
    assert "adapted BLEU" in printed and "| held out | before | after |" in printed
    result = json.loads((report / "result.json").read_text())
    assert (result["learner"], result["static_bleu"] > 80) == ("sgd", True)


def test_export_makes_the_chosen_learner_the_default(run, run_of, tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr(saved_model, "export_members", lambda *each: given.extend(each) or "m/1")
    flags = {"learner": "sgd", "learners": "pa", "set": "learning_rate=0.5"}
    printed = run("export", run_dir=run_of("attention").folder, export_dir=tmp_path, **flags).out
    _, folder, options = given
    assert (printed, folder, options.learner) == ("m/1\n", tmp_path, "sgd")
    assert set(options.learners()) == {"sgd", "pa"} and options.learning.learning_rate == 0.5


def test_simulate_prints_and_stores_its_figures(run, export, graph, tmp_path):
    data = toy.write_aligned(tmp_path / "document", toy.HELD_OUT[:3])
    flags = {"data": data, "held_out": data, "output_dir": tmp_path, "learner": "sgd"}
    printed = run("simulate", model=export, **flags).out
    assert "adapted BLEU" in printed and "| held out | before | after |" in printed
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["learner"], result["static_bleu"] > 80) == ("sgd", True)


def test_translate_keeps_one_line_for_each(run, export, graph, tmp_path):
    lines = [SOURCES[0], "", "   ", SOURCES[1], "file " * 400]
    (tmp_path / "in.txt").write_text("\r\n".join(lines), encoding="utf-8-sig")
    printed = run("translate", model=export, input=tmp_path / "in.txt", output=tmp_path / "out.txt")
    *translations, _ = (tmp_path / "out.txt").read_text(encoding="utf-8").splitlines()
    assert translations == [TARGETS[0], "", "", TARGETS[1]]
    assert printed.err == "line 5 was cut at a length limit\n"


def test_translate_names_each_line_with_a_problem(run, export, graph, tmp_path):
    (tmp_path / "a.tsv").write_text("Open the %s file.\tAbra el archivo.\n")
    (tmp_path / "in.txt").write_text(f"{SOURCES[0]}\nOpen the %s file.\n")
    model = {"model": export, "state_dir": tmp_path / "state"}
    run("learn", **model, data=tmp_path / "a.tsv")
    printed = run("translate", **model, input=tmp_path / "in.txt", output=tmp_path / "out.txt")
    assert printed.err == "line 2, placeholder: It lacks %s.\n"


@pytest.mark.parametrize(("name", "first"), [("a.vtt", "Go"), ("a.txt", "WEBVTT")])
def test_a_structured_file_is_translated_only_if_called_plain(
    run, export, graph, tmp_path, capsys, name, first
):
    (tmp_path / name).write_text(f"{first}\n{SOURCES[0]}\n")
    flags = {"model": export, "input": tmp_path / name, "output": tmp_path / "out.txt"}
    assert cli.run(["translate", *(f"--{key}={value}" for key, value in flags.items())]) == 2
    assert f"{name}: looks like WebVTT" in capsys.readouterr().err
    assert not flags["output"].exists()
    run("translate", **flags, plain=True)
    assert flags["output"].read_text().splitlines()[1] == TARGETS[0]


def test_translate_keeps_lone_carriage_returns_and_composes_accents(run, export, graph, tmp_path):
    lines = "Open the file.\rClose the caf\u00e9.\nOpen the file.\nClose the cafe\u0301.\n"
    (tmp_path / "in.txt").write_bytes(lines.encode())
    run("translate", model=export, input=tmp_path / "in.txt", output=tmp_path / "out.txt")
    both, first, second, _ = (tmp_path / "out.txt").read_bytes().split(b"\n")
    assert both == first + b"\r" + second


def test_translate_fills_a_template_but_not_with_a_cut_translation(run, export, graph, tmp_path):
    template = polib.POFile()
    template.extend(polib.POEntry(msgid=source) for source in [SOURCES[0], "file " * 400])
    template.save(str(tmp_path / "job.pot"))
    printed = run("translate", model=export, input=tmp_path / "job.pot", output=tmp_path / "es.po")
    filled = [(entry.msgstr, entry.fuzzy) for entry in polib.pofile(str(tmp_path / "es.po"))]
    assert filled == [(TARGETS[0], True), ("", False)]
    assert printed.err.startswith("filled: 1\nskipped: 1\n")


def test_translate_completes_a_folder_with_what_a_pair_of_files_taught(
    run, export, graph, tmp_path
):
    (english := tmp_path / "en.json").write_text('{"a": "Open the file."}')
    (spanish := tmp_path / "es.json").write_text('{"a": "Abra el fichero."}')
    run("learn", model=export, state_dir=tmp_path / ".state", data=f"{english}={spanish}")
    english.write_text('{"a": "Open the file.", "b": "Open the file."}')
    run("translate", model=export, state_dir=tmp_path / ".state", input=tmp_path, output=tmp_path)
    assert json.loads(spanish.read_text()) == dict.fromkeys("ab", "Abra el fichero.")


def test_corpus_counts_and_converts(run, tmp_path):
    data = toy.write_aligned(tmp_path / "memory", [toy.HELD_OUT[0], ("Untranslated.", "")])
    printed = run("corpus", data=data, languages="en,es", output=tmp_path / "memory.jsonl")
    assert printed.out.startswith("used: 1\nskipped: 1\n")
    assert json.loads((tmp_path / "memory.jsonl").read_bytes()) == toy.HELD_OUT[0]._asdict()


def test_n_best_is_in_moses_format(run, export, graph, tmp_path):
    source = toy.write_aligned(tmp_path / "in", toy.HELD_OUT[:2]).with_suffix(".en")
    printed = run("translate", model=export, input=source, n_best=2).out
    rows = [line.split(" ||| ") for line in printed.splitlines()]
    assert [row[0] for row in rows] == ["0", "0", "1", "1"]
    assert [rows[0][1], rows[2][1]] == TARGETS[:2]
    assert float(rows[0][3]) > float(rows[1][3])


def test_score_prints_a_line_a_pair_and_names_a_refused_one(run, export, graph, tmp_path, capsys):
    pairs = [*toy.HELD_OUT[:2], ("Open the file.", "")]
    printed = run("score", model=export, data=toy.write_aligned(tmp_path / "a", pairs)).out
    wanted = graph.host("score", source=[p[0] for p in pairs], target=[p[1] for p in pairs])
    rows = [line.split("\t") for line in printed.splitlines()]
    assert [float(row[0]) for row in rows] == pytest.approx(wanted["log_prob"], abs=1e-3)
    assert [int(row[1]) for row in rows] == wanted["tokens"].tolist()

    data = toy.write_aligned(tmp_path / "b", [*pairs, ("a", "el " * 400), *pairs])
    assert cli.run(["score", f"--model={export}", f"--data={data}"]) == 2
    assert "pair 4: TOO_LONG" in capsys.readouterr().err


def test_simulating_without_a_learner_is_the_static_system(run, export, graph, tmp_path):
    data = toy.write_aligned(tmp_path / "document", toy.HELD_OUT[:3])
    printed = run("simulate", model=export, data=data, output_dir=tmp_path, learner="none").out
    assert "static BLEU   100.0" in printed and "adapted" not in printed


def test_a_pipe_is_answered_line_by_line_without_noise(export):
    def interruptible():  # a test run in the background hands down an ignored SIGINT
        signal.signal(signal.SIGINT, signal.default_int_handler)

    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, "translate", f"--model={export}"], preexec_fn=interruptible, **pipes
    ) as process:
        for source, target in toy.HELD_OUT[:3]:
            process.stdin.write(f"{source}\n".encode())
            process.stdin.flush()
            assert process.stdout.readline().decode() == f"{target}\n"
        process.send_signal(signal.SIGINT)  # while it waits for more
        assert process.wait() == 130
        assert process.communicate() == (b"", b"")
