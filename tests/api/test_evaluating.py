"""`evaluate`, from Python and as a verb, against sacrebleu and the formula of perplexity."""

import json
import math

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER

from seq2seq_online import ConfigError, Translator, cli, evaluate, load_model
from seq2seq_online.metrics import corpus_scores
from tests import toy

# Some references are wrong, so that no figure is at the end of its scale.
PAIRS = [*toy.HELD_OUT[:6], ("Open the file.", "Cierre ya el menú."), ("Save the menu.", "Guarde.")]
SOURCES, TARGETS = map(list, zip(*PAIRS, strict=True))
TOO_LONG = [("Open the file.", "ñ" * 700), ("file " * 1700, "Abra el archivo.")]  # tokens, bytes


@pytest.fixture(scope="module")
def model(run_of):
    return load_model(str(run_of("attention").folder))


@pytest.fixture(scope="module")
def figures(model):
    return evaluate(model, iter(PAIRS))


def assert_same(ours, theirs):
    assert ours == theirs | {"perplexity": pytest.approx(theirs["perplexity"], rel=1e-4)}


def test_the_figures_are_sacrebleus_and_the_formulas(figures, hosts):
    host = hosts("attention")
    translations = [t.decode() for t in host("serving_default", source=SOURCES)["translation"]]
    for name, metric in {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}.items():
        assert 0 < figures[name] == metric.corpus_score(translations, [TARGETS]).score < 100
        assert figures["signatures"][name] == str(metric.get_signature())
    scored = host("score", source=SOURCES, target=TARGETS)
    wanted = math.exp(-scored["log_prob"].sum() / scored["tokens"].sum())
    assert figures["perplexity"] == pytest.approx(wanted, rel=1e-4)
    assert (figures["pairs"], figures["tokens"]) == (8, scored["tokens"].sum())


def test_a_run_and_its_export_give_the_same_figures(figures, export, graph):
    assert_same(evaluate(export.parent, PAIRS), figures)


@pytest.mark.exhaustive
def test_a_translator_is_measured_with_its_edits_and_learns_nothing(figures, export, graph):
    with Translator.load(export) as translator:
        translator.learn(*PAIRS[-2])
        assert evaluate(translator, PAIRS)["bleu"] > figures["bleu"]
        assert translator.status().step == 1


def test_long_pairs_are_left_out_of_the_perplexity_alone(figures, model, export, graph):
    for each in (model, export):
        found = evaluate(each, [*PAIRS[:3], *TOO_LONG, *PAIRS[3:]], beam_size=1)
        assert (found["pairs"], found["too_long"], found["tokens"]) == (10, 2, figures["tokens"])
        assert found["perplexity"] == pytest.approx(figures["perplexity"], rel=1e-4)
        assert found["bleu"] < figures["bleu"]
        assert evaluate(each, TOO_LONG[:1])["perplexity"] is None


def test_the_verb_prints_json_or_text(figures, run_of, export, graph, tmp_path, capsys):
    data = f"--data={toy.write_aligned(tmp_path / 'test', PAIRS)}"
    assert cli.run(["evaluate", f"--run_dir={run_of('attention').folder}", data, "--json"]) == 0
    assert_same(json.loads(capsys.readouterr().out), figures | {"format_version": 1})

    assert cli.run(["evaluate", f"--model={export}", data]) == 0
    lines = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines())
    names = "BLEU", "chrF", "TER", "perplexity"
    assert lines == {name: f"{figures[name.lower()]:.2f}" for name in names} | {"pairs": "8"}


def test_the_verb_takes_exactly_one_model(export, capsys):
    for flags in ([], [f"--model={export}", "--run_dir=run"]):
        assert cli.run(["evaluate", "--data=test", *flags]) == 2
        assert "either --model" in capsys.readouterr().err


def test_only_a_run_has_best_weights(model, export):
    for each in (model, export):
        with pytest.raises(ConfigError, match="Only a run folder"):
            evaluate(each, PAIRS, best=True)


def test_chinese_is_scored_with_its_own_tokenizers():
    ours, theirs = ["请打开这个文件夹。"], ["请关闭这个文件夹。"]
    found = corpus_scores(ours, theirs, "zh-CN")
    ter = TER(normalized=True, asian_support=True)
    assert found["BLEU"].score == BLEU(tokenize="zh").corpus_score(ours, [theirs]).score > 0
    assert found["TER"].score == ter.corpus_score(ours, [theirs]).score < 100
    assert "tok:zh" in found["BLEU"].signature
