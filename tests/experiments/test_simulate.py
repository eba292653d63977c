import json

import pytest
import sacrebleu

from seq2seq_online import Translator
from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.demo import Example, best_examples
from seq2seq_online.experiments.report import summary, write_report
from seq2seq_online.experiments.simulate import Simulation, simulate
from seq2seq_online.metrics import running_bleu
from tests import toy
from tests.reloading import Reloading

# This client says "informe" wherever the training data said "archivo".
DOCUMENT = [
    Pair(source, target.replace("archivo", "informe"))
    for source, target in toy.pairs()
    if "file" in source
][:16]
HELD_OUT = [pair for pair in toy.pairs() if "file" in pair.source][16:19]
TOO_LONG = Pair("Open the file.", "el " * 400)


@pytest.fixture(scope="module")
def simulation(export, hosts):
    with pytest.MonkeyPatch.context() as patch:
        Reloading(hosts("attention"), patch)
        with Translator.load(export, settings={"learning_rate": 0.01}) as translator:
            return simulate(translator, [*DOCUMENT, TOO_LONG], HELD_OUT)


def test_each_hypothesis_is_made_before_its_reference_is_seen(simulation, hosts):
    host = hosts("attention")
    assert simulation.static[:-1] == host.translate(*(pair.source for pair in DOCUMENT))
    others = [pair.source for pair in HELD_OUT]
    assert simulation.held_out.static == host.translate(*others)
    for pair, hypothesis in zip(DOCUMENT, simulation.adapted, strict=False):
        assert host.translate(pair.source) == [hypothesis]
        host.update(*pair, simulation.learner.name, **simulation.learner.settings)
    assert "archivo" in simulation.adapted[0] and "informe" in simulation.adapted[-2]
    assert simulation.held_out.adapted == host.translate(*others) != simulation.held_out.static


def test_the_report_can_be_checked_with_sacrebleu(simulation, tmp_path):
    assert write_report(simulation, tmp_path).read_bytes().startswith(b"\x89PNG")
    result = json.loads((tmp_path / "result.json").read_text())
    for system in ("static", "adapted"):
        lines = (tmp_path / f"{system}.txt").read_text(encoding="utf-8").splitlines()
        assert (
            result[f"{system}_bleu"] == sacrebleu.corpus_bleu(lines, [simulation.references]).score
        )
    assert result["adapted_bleu"] > result["static_bleu"]
    assert result["refused"] == {"17": "TOO_LONG"}
    assert "1, refused as TOO_LONG" in summary(simulation)


def test_running_bleu_is_corpus_bleu_of_each_beginning(simulation):
    hypotheses, references = simulation.static, simulation.references
    wanted = [sacrebleu.corpus_bleu(hypotheses[:n], [references[:n]]).score for n in range(1, 18)]
    assert running_bleu(hypotheses, references, "es") == pytest.approx(wanted)


def test_an_example_is_a_corrected_word_used_for_a_new_source():
    pairs = [Pair("flavor", "el sabor"), Pair("flavor", "el sabor"), Pair("a flavor", "un sabor")]
    static, adapted = ["el gusto", "el gusto", "un gusto"], ["el gusto", "el sabor", "un sabor"]
    assert best_examples(Simulation(pairs, None, static, adapted), 3) == [Example("sabor", 0, 2)]
    assert best_examples(Simulation(pairs, None, static, static), 3) == []
