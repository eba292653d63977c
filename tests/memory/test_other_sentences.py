"""What an edit must not do to the translations of other sentences."""

import random
import re
import string

import pytest

from tests import toy

FIGURES = [
    "6",
    "9",
    "-5",
    "+5",
    "15",
    "2.5",
    "5 cm",
    "5 mm",
    "8 GB",
    "40%",
    "$7",
    "7€",
    "%s",
    "{n}",
]
FIGURE = re.compile(r"%s|\{n\}|(?<!\w)[-+$]?\d[\d.]*(?<!\.)(?: (?:cm|mm|GB)|[%€])?|[\d$%€{}+]")
GERMAN = {"Open": "Öffnen", "Close": "Schließen", "Save": "Speichern", "Print": "Drucken"}


def with_figures(text, figures):
    first, *rest = text.rstrip(".").split()
    return " ".join([first, *figures[:1], *rest, *figures[1:]]) + "."


@pytest.mark.parametrize("seed", range(2))
def test_no_edits_to_other_sentences_change_a_digit_sign_unit_or_placeholder(host, seed):
    generator = random.Random(seed)
    pairs = generator.sample(toy.TRAIN, 8)
    watched = [with_figures(s, generator.sample(FIGURES, n % 3)) for n, (s, _) in enumerate(pairs)]
    for turn in range(24):
        # Nearly the same words, with other figures, which the translator keeps, changes or adds to.
        source, target = generator.choice(pairs)
        ours, theirs = (generator.sample(FIGURES, generator.randint(0, 2)) for _ in range(2))
        edit = with_figures(source, ours), with_figures(target, generator.choice([ours, theirs]))
        host.update(f"{edit[0][:-1]} too.", edit[1], "memory", learning_rate=0.05)
        if turn % 6 == 5:
            for source, text in zip(watched, host.translate(*watched), strict=True):
                assert sorted(FIGURE.findall(text)) == sorted(FIGURE.findall(source)), text


@pytest.mark.parametrize(
    ("learnt", "asked"), [("6", "9"), ("5 cm", "5 mm"), ("5", "-5"), ("$7", "7€")]
)
def test_a_figure_is_the_source_s_own(host, learnt, asked):
    host.update(f"Move the file {learnt} now.", f"Mueva el archivo {learnt} ahora.")
    (text,) = host.translate(f"Move the file {asked} now.")
    assert FIGURE.findall(text) == [asked]


@pytest.mark.parametrize("wording", ["recibo", "cuadro nuevo", "escrito"])
def test_the_word_in_which_two_sources_differ_is_not_taken_from_the_neighbour(host, wording):
    others = ["Save the small menu now.", "Save the small drawing now."]
    before = host.translate(*others)
    assert before == ["Guarde el menú pequeño ahora.", "Guarde el dibujo pequeño ahora."]
    host.update("Save the small report now.", f"Guarde el {wording} pequeño ahora.")
    assert host.translate(*others) == before


@pytest.mark.parametrize("target", ["File", "Archivo", "Recibo"])
def test_a_one_word_entry_does_not_replace_a_sentence(host, target):
    host.update("File", target)
    for text in host.translate("Open the file.", "Open the new file now."):
        assert text.startswith("Abra el ") and text.endswith("."), text


def test_edits_in_another_language_are_flagged_and_kept_but_teach_nothing_else(host):
    generator, sources = random.Random(0), [source for source, _ in toy.HELD_OUT]
    before, weights = host.translate(*sources), host.weights()

    def keys():
        return "".join(generator.choices(string.ascii_lowercase, k=generator.randint(4, 8)))

    edits = {f"{verb} the file.": f"{word} Sie die Datei." for verb, word in GERMAN.items()}
    edits |= {source: " ".join(keys() for _ in range(4)) for source, _ in toy.TRAIN[:8]}
    edits = {source: target for source, target in edits.items() if source not in sources}
    assert all(host.update(*edit)["doubtful"][0] for edit in edits.items())
    assert host.translate(*edits) == list(edits.values())
    assert host.translate(*sources) == before
    assert all((value == weights[name]).all() for name, value in host.weights().items())


@pytest.mark.parametrize(
    "edit",
    [
        ("Open the new file.", "Abra el fichero nuevo."),
        ("file", "fichero"),
        ("Open the Zorblat Pro file.", "Abra el archivo Zorblat Pro."),
        ("Why was my job lost?", "¿Por qué se perdió mi trabajo?"),
    ],
)
def test_a_new_word_a_name_or_a_new_subject_is_not_doubtful(host, edit):
    assert not host.update(*edit)["doubtful"][0]
