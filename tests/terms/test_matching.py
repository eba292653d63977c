import random

import pytest
import tensorflow as tf

from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.errors import ConfigError
from seq2seq_online.exporting.terms import preload, terms_of_call
from seq2seq_online.terms.glossary import Glossary, Rows
from seq2seq_online.terms.languages import LANGUAGES, Language
from seq2seq_online.terms.matching import Matcher
from seq2seq_online.terms.words import Words, rewritten
from seq2seq_online.text.spans import SpanFinder

TERMS = [
    *[("layer", "capa"), ("active layer", "capa activa"), ("layer mask", "máscara de capa")],
    *[("colors", "colores"), ("entry", "entrada"), ("IT", "TI"), ("Windows", "Windows")],
    *[("Brush", "Pincel"), ("assign", "asignar"), ("3D view", "vista 3D"), ("drop down", "lista")],
    *[("tool", "útil"), ("tool", "herramienta"), ("画像", "imagen")],
]


@pytest.fixture(scope="module")
def matcher():
    """One that puts each target in its source's place, which shows all that it found."""
    matcher = Matcher(SpanFinder(SpanSettings(), stand_ins=True), ("en", "es-MX"))
    preload(matcher, TERMS)
    return matcher


def decoded(strings):
    return [text.decode() for text in strings.numpy()]


def test_a_term_is_found_in_its_forms_and_takes_their_number_and_case(matcher):
    wanted = {
        "Layers and a layer's Layer menu": "Capas and a capa's Capa menu",
        "Two active layers, two entries": "Two capas activas, two entradas",
        "Add layer masks to the layer": "Add máscaras de capa to the capa",
        "ADD A LAYER": "ADD A CAPA",
        "A brush or Brushes": "A pincel or Pinceles",
        "IT has a drop-down, and a 3D view": "TI has a lista, and a vista 3D",
        "この画像を開く": "このimagenを開く",
    }
    assert decoded(matcher(tf.constant(list(wanted)))[0]) == list(wanted.values())


def test_no_term_is_found_in_a_word_a_span_or_another_word_s_form(matcher):
    texts = ["A player, layered", "<code>layer</code> {layer} layer.png layer_id", "one color"]
    texts += ["it opens windows", "It assigns", "active, mask", ""]
    shown, found = matcher(tf.constant(texts))
    assert decoded(shown) == texts and decoded(found.source) == []


def test_several_targets_are_left_to_the_model_and_a_call_s_own_term_outranks_them(matcher):
    own = terms_of_call(matcher, tf.constant(["", "tool\tcosa\r\n\nlayer\tcapa\tforbid"]))
    shown, found = matcher(tf.constant(["A tool"] * 2), own)
    assert decoded(shown) == ["A tool", "A cosa"]
    assert decoded(found.target) == ["útil", "herramienta", "cosa"]
    report = matcher.report(found, tf.constant([["Las herramientas", "Nada"], ["Co&sa", "Cosita"]]))
    assert decoded(report[0]) == ["tool\therramienta\tuse\t1", "tool\tútil\tuse\t0"]
    assert decoded(report[1]) == ["tool\tcosa\tuse\t1", "tool\tcosa\tuse\t0"]


@pytest.mark.parametrize(
    ("language", "plurals"),
    [
        ("es", {"selección": "selecciones", "luz de fondo": "luces de fondo", "papel": "papeles"}),
        ("fr", {"canal alpha": "canaux alphas", "jeu de clés": "jeux de clés", "prix": "prix"}),
        ("en", {"entry": "entries", "text box": "text boxes", "status": "statuses"}),
    ],
)
def test_a_plural_is_made_as_the_language_does_and_has_its_singular_s_stems(language, plurals):
    rules, singulars = LANGUAGES[language], tf.constant(list(plurals))
    assert decoded(made := rewritten(singulars, rules.plural)) == list(plurals.values())
    assert decoded(Words.of(made, rules).stems) == decoded(Words.of(singulars, rules).stems)


def test_a_language_that_is_not_listed_still_finds_its_cases():
    forms = tf.constant(["таблица", "таблицами", "Таблицу"])
    assert len(set(decoded(Words.of(forms, Language()).stems))) == 1


def test_a_glossary_holds_what_a_dictionary_would_however_its_rows_are_batched():
    generator, glossary, held = random.Random(0), Glossary(), {}
    for _ in range(25):
        rows = [
            (generator.choice(["cat", "Cat", "cats"]), generator.choice(targets), kind)
            for kind in generator.choices(["use", "use", "forbid", "remove"], k=4)
            for targets in [["x", "y", ""] if kind == "remove" else ["x", "y"]]
        ]
        for source, target, kind in rows:
            if kind != "remove":
                held[source, target] = kind
                continue
            gone = [k for k in held if k[0].lower() == source.lower() and target in ("", k[1])]
            held = {key: value for key, value in held.items() if key not in gone}
        columns = Rows(*map(tf.constant, zip(*rows, strict=True)))
        glossary.write(glossary.after(columns, LANGUAGES["en"]))
        assert sorted(decoded(glossary.lines)) == sorted(
            f"{a}\t{b}\t{c}" for (a, b), c in held.items()
        )


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (("a", " "), "needs a source and a target"),
        (("a\tb", "c"), "no tab"),
        (("a", "b", "ban"), "use or forbid"),
    ],
)
def test_a_bad_term_is_refused_with_its_cause(matcher, term, cause):
    with pytest.raises(ConfigError, match=cause):
        preload(matcher, [term])
