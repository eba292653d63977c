import pytest

from seq2seq_online import Term
from seq2seq_online.terms.proposals import PostEdit, propose_terms
from tests import toy

FICHERO = Term("file", "fichero")
FILES = [pair for pair in toy.pairs() if "file" in pair.source]
OTHERS = [pair for pair in toy.pairs() if "file" not in pair.source]


def changed(pairs, old="archivo", new="fichero"):
    return [PostEdit(source, target, target.replace(old, new)) for source, target in pairs]


def proposed(edits, languages=("en", "es"), **options):
    edits = [PostEdit(*edit) for edit in edits]
    return [each.term for each in propose_terms(edits, languages, **options)]


@pytest.mark.parametrize(("count", "others"), [(3, 0), (2, 10), (40, 200)])
def test_a_word_changed_the_same_way_is_proposed_alone_with_its_counts(count, others):
    edits = changed(FILES[:count] + OTHERS[:others])
    (proposal,) = propose_terms(edits, ("en", "es"))
    assert proposal[:5] == (FICHERO, count, count, count, "archivo")
    assert proposal.example in edits[:count]


def test_one_correction_is_not_enough_however_often_it_recurs():
    assert proposed(changed([FILES[0]] * 3 + OTHERS[:9])) == []
    long = "Always check twice whether every remote backup {} holds the file"
    ours = "Compruebe siempre dos veces si cada copia remota {} contiene el archivo"
    twins = [(long.format(word), ours.format(word)) for word in ("A1", "B2")]
    assert proposed(changed(twins + OTHERS[:9])) == []
    assert proposed(changed([twins[0], *FILES[:1], *OTHERS[:9]])) == [FICHERO]


def test_a_translation_that_the_translator_does_not_keep_to_is_no_term():
    assert proposed(changed(FILES[:3]) + changed(FILES[3:6], new="documento")) == []
    assert proposed(changed(FILES[:3]) + changed(FILES[3:9], new="archivo")) == []
    assert proposed(changed(FILES[:3]) + changed(FILES[:3], new="archivo")) == []  # taken back


def test_known_terms_and_rare_changes_can_be_left_out():
    edits = changed(FILES[:3])
    assert proposed(edits, known=[Term("Files", "expedientes")]) == []
    assert proposed(edits, known=[Term("file", "archivo", "forbid")]) == [FICHERO]
    assert proposed(edits, least=4) == []


def test_forms_count_together_and_the_plainest_is_proposed():
    edits = [
        ("Layers", "Couches", "Calques"),
        ("Hide the <b>layer</b>", "Masquer la <b>couche</b>", "Masquer le <b>calque</b>"),
        ("Delete _Layer %s", "Supprimer la _Couche %s", "Supprimer le _Calque %s"),
    ]
    (proposal,) = propose_terms([PostEdit(*edit) for edit in edits], ("en", "fr"))
    assert (proposal.term, proposal.changed) == (Term("layer", "calque"), 3)


@pytest.mark.parametrize(
    ("source", "machine", "target"),
    [
        ("toolbox", "toolbox", "caja de herramientas"),
        ("plug-in", "enchufe", "complemento"),
        ("word processor", "procesador de palabras", "editor"),
        ("Wilber", "Guillermo", "Wilber"),
    ],
)
def test_a_phrase_a_compound_and_a_name_are_proposed_whole(source, machine, target):
    edits = [
        (f"{ours} {source}.", f"{theirs} {machine}.", f"{theirs} {target}.")
        for ours, theirs in toy.VERBS.items()
    ]
    assert proposed(edits) == [Term(source, target)]


def test_small_words_endings_and_placeholders_are_no_terms():
    for old, new in (" el ", " su "), ("archivo", "archivos"):
        assert proposed(changed(FILES, old, new)) == []
    edits = [(f"{a} {{name}}", f"{b} {{nombre}}", f"{b} {{name}}") for a, b in toy.VERBS.items()]
    assert proposed(edits) == proposed([]) == proposed([("", "", "")]) == []
