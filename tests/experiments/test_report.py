import json

import lxml.html
import pytest
import sacrebleu

from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.pages import as_csv
from seq2seq_online.experiments.report import details, write_report
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.runtime.learner_choice import LearnerChoice

MARKUP = "<script>alert('&lt;')</script>"
PAIRS = [
    Pair("Same.", "Todo sigue igual que antes."),
    Pair("A little better.", "Todo sigue algo mejor."),
    Pair(MARKUP, f"Mucho\nmejor {MARKUP}"),
    Pair("Worse.", "Esto sigue yendo peor."),
]
STATIC = [PAIRS[0].target, "Todo queda algo mejor.", f"Nada de eso vale {MARKUP}", PAIRS[3].target]
ADAPTED = [*(pair.target for pair in PAIRS[:3]), "Esto va yendo peor."]
SGD = LearnerChoice("sgd", {"learning_rate": 0.1}, is_default=False)
TIMES = [10.0, 20.0, 30.0, 130.0], [1.0, 2.0, 3.0, 4.0]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    other = Simulation(PAIRS[3:], None, STATIC[3:], ADAPTED[3:])
    write_report(Simulation(PAIRS, SGD, STATIC, ADAPTED, *TIMES, held_out=other), folder)
    return folder


def test_the_result_can_be_checked_from_the_text_files(folder):
    result = json.loads((folder / "result.json").read_bytes())
    scorers = {"BLEU": sacrebleu.BLEU(), "chrF": sacrebleu.CHRF(), "TER": sacrebleu.TER()}
    for prefix, part in {"": result, "held_out_": result["held_out"]}.items():
        static, adapted, references = (
            (folder / f"{prefix}{name}.txt").read_text(encoding="utf-8").splitlines()
            for name in ("static", "adapted", "reference")
        )
        for name, scorer in scorers.items():
            before, after = (scorer.corpus_score(h, [references]).score for h in (static, adapted))
            reported = [part["metrics"][name][key] for key in ("static", "adapted", "change")]
            assert reported == pytest.approx([before, after, after - before])
    assert result["held_out"]["metrics"]["BLEU"]["change"] < 0
    assert result["translate_ms"] == pytest.approx({"mean": 47.5, "p50": 25, "p95": 115})
    # "todo", "sigue" and "mejor" come a second time, and the static system has only the first.
    assert result["recall"]["R1"] == {"static": 100 / 3, "adapted": 100, "words": 3}


def test_the_page_stands_alone_and_shows_the_largest_changes_as_text(folder):
    page = lxml.html.fromstring((folder / "report.html").read_bytes())
    assert [link[:15] for _, _, link, _ in page.iterlinks()] == ["data:image/png;"]
    assert not page.xpath("//script")
    sources = page.xpath("//td[.='source']/following-sibling::td/text()")
    assert sources == [MARKUP, "A little better.", "Worse."]
    assert page.xpath("//mark/text()") == ["Nada", "de", "eso", "vale", "queda", "va"]


def test_a_static_run_shows_one_system_and_no_earlier_runs_forgetting(tmp_path):
    (tmp_path / "held_out_adapted.txt").touch()
    simulation = Simulation(PAIRS, None, STATIC, STATIC, TIMES[0])
    write_report(simulation, tmp_path)
    assert not list(tmp_path.glob("held_out*"))
    assert "TER" in details(simulation) and "adapted" not in details(simulation)


def test_a_spreadsheet_is_given_no_formula():
    assert as_csv([{"name": "=1+1", "gain": -1.5}]) == b"name,gain\r\n'=1+1,-1.5\r\n"
