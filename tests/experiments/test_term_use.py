from seq2seq_online import Term
from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.report import details, result
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.experiments.term_use import TermUse, term_use
from seq2seq_online.runtime.results import AppliedTerm

GLOSSARY = [Term("layer", "calque actif"), Term("key", "clé"), Term("key", "touche")]


def test_a_reference_uses_a_term_in_any_form_and_by_any_permitted_target():
    segments = {
        "Les &Calques actifs": [AppliedTerm(*GLOSSARY[0], True)],
        "Le décalque actif": [AppliedTerm(*GLOSSARY[0], True)],
        "Une touche": [
            AppliedTerm(*GLOSSARY[1], False),
            AppliedTerm("key", "clef", "forbid", False),
        ],
        "Rien": [],
    }
    use = term_use(list(segments.values()), list(segments), GLOSSARY, "fr-CA")
    assert use == TermUse(
        4, honoured=2, in_reference=2, used_as_in_reference=1, forbidden_written=1
    )
    assert (use.honoured_percent, use.used_percent, TermUse().used_percent) == (50, 50, None)


def test_a_result_has_the_shares_only_if_there_were_terms():
    texts, reports = ["Une clé"], [[AppliedTerm(*GLOSSARY[1], True)]]
    run = [Pair("A key", "Un code")], None, texts, texts, [1.0]
    assert result(Simulation(*run))["terms"] is None and "terms" not in details(Simulation(*run))
    stored = Simulation(*run, stored_terms=GLOSSARY, static_terms=reports, adapted_terms=reports)
    use = result(stored)["terms"]["static"]
    assert (use["honoured_percent"], use["used_percent"]) == (100, None)
    assert "1 of 1 (100.0%)" in details(stored)
