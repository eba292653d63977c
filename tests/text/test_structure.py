"""How labels, messages, wrapped lines and numbers are taken apart and put together."""

import random
import unicodedata

import pytest
import tensorflow as tf

from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.grammar.spans import mark_of
from seq2seq_online.text.labels import Label, label_of
from seq2seq_online.text.messages import PluralForms, for_language
from seq2seq_online.text.numbers import Separators, localised
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.plain import simplified, wrapped_like
from seq2seq_online.text.spans import SpanFinder

FIND = SpanFinder(SpanSettings())
FILES = "{n, plural, one {# file} other {# files}}"


def applied(function, *columns):
    return [text.decode() for text in function(*map(tf.constant, columns)).numpy()]


def masked(source, target):
    found = mask_pairs(FIND, tf.constant([source]), tf.constant([target]))
    return [
        (a.decode(), b.decode()) for a, b in zip(*(side.numpy() for side in found[:2]), strict=True)
    ]


def test_a_label_loses_its_mark_and_a_name_keeps_its_underscore():
    labels = ["&Save", "E&xit", "P_roperties", "Do _not Empty Trash", "Show hi_dden files", "Sa~ve"]
    labels += ["Save a_s…", "Show/_Hide", " _Open %s", "O&K", "_Año"]
    others = ["R&D", "file_name", "Enter the file_name", "Set max_size", "_in italics_", "a=1&b=2"]
    others += [
        "Terms &amp; more",
        "You & me",
        "Use the _id field.",
        "~/bin",
        "Remove _id",
        "Cannot open ~a",
        "&1 Recent",
        "Go to {a_b}",
    ]
    found = label_of(FIND, tf.constant(labels + others))
    bare = ["".join(c for c in text if c not in "&_~") for text in labels]
    assert [text.decode() for text in found.text.numpy()] == bare + others
    assert [mark.decode() for mark in found.mark.numpy()] == list(map(mark_of, labels + others))


@pytest.mark.parametrize(
    ("letter", "text", "wanted"),
    [
        ("S", "Usar sin ver", "Usar &sin ver"),
        ("a", "Guardar", "Gu&ardar"),
        ("s", "%s <s>Él</s>", "%s <s>É&l</s>"),
        ("S", "Сохранить", "&Сохранить"),
        ("s", "保存…", "保存(&S)…"),
    ],
)
def test_the_mark_goes_on_its_own_letter_if_it_can_and_never_in_a_span(letter, text, wanted):
    label = Label(*(tf.constant([each]) for each in ("", "&", letter)))
    assert applied(lambda text: label.marked(FIND, text), [text]) == [wanted]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("_Save as:", "Guardar c_omo :"),
        ("Save &as…", "Guardar como(&A)..."),
        ("Save\xad as", "Guardar como"),
    ],
)
def test_a_label_is_learnt_without_its_mark_and_ending(source, target):
    assert masked(source, target) == [("Save as", "Guardar como")]


@pytest.mark.parametrize(
    ("language", "source", "wanted"),
    [
        ("ja", FILES, "{n, plural, other {# files}}"),
        ("ru", FILES, "{n, plural, one {# file} few {# files} many {# files} other {# files}}"),
        (
            "de",
            f"Done. See {FILES} now. Go.",
            "Done. {n, plural, one {See # file now.} other {See # files now.}} Go.",
        ),
        ("de", f"Run #1 has {FILES}", f"Run #1 has {FILES}"),
        (
            "de",
            f"Got {FILES} in {FILES}.",
            "{n, plural, one {Got # file} other {Got # files}} "
            "{n, plural, one {in # file.} other {in # files.}}",
        ),
        (
            "hi",
            "{n, plural, one {A file} other {# files}}",
            "{n, plural, =1 {A file} one {# files} other {# files}}",
        ),
        ("de", "{n, selectordinal, one {#st} other {#th}}", "{n, selectordinal, other {#th}}"),
        (
            "ja",
            "{g, select, one {a} other {" + FILES + "}}",
            "{g, select, one {a} other {{n, plural, other {# files}}}}",
        ),
        ("ja", "{n, plural, one {broken}", "{n, plural, one {broken}"),
    ],
)
def test_a_message_gets_whole_sentences_and_the_language_s_forms(language, source, wanted):
    forms = PluralForms.of(language)
    assert applied(
        lambda text: for_language(FIND, text, forms, tf.constant(["", ""])), [source, "No"]
    ) == [wanted, "No"]


def test_a_message_takes_the_branches_that_a_prefix_has_begun():
    prefixes = ["{n, plural, =0 {No {a} de {b}} one {# x} other {", "Hay {n, plural, one {"]
    forms, source = PluralForms.of("fr"), f"See {FILES}"
    assert applied(
        lambda text, typed: for_language(FIND, text, forms, typed), [source] * 2, prefixes
    ) == [
        "{n, plural, =0 {See # files} one {See # file} other {See # files}}",
        "See {n, plural, one {# file} many {# files} other {# files}}",
    ]


def test_each_branch_is_learnt_with_the_source_for_its_count():
    source = "Found {n, plural, one {a file} other {# files}}."
    target = "{n, plural, other {Hay # x.} =1 {Hay un y.} one {Hay # y.} few {Hay # z.}}"
    assert masked(source, target) == [
        ("Found \x01# files.", "Hay \x01 x."),
        ("Found a file.", "Hay un y."),
        ("Found \x01#1 files.", "Hay \x01 y."),
        ("Found \x01# files.", "Hay \x01 z."),
    ]


def test_a_count_is_shown_as_a_number_is_and_a_name_is_not():
    shown = [
        masked(f"Zip {span} files", f"{span} x")[0][0] for span in ["58", "%d", "{count}", "%s"]
    ]
    assert shown == ["Zip \x01# files"] * 3 + ["Zip \x01 files"]
    assert masked("%d file was saved", "%d x")[0][0] == masked("1 file was saved", "1 x")[0][0]


def test_decomposed_text_is_composed_as_unicode_has_it():
    generator = random.Random(0)
    letters = "aéñüçőệΐйが한글 ǖ"
    texts = ["x" + "".join(generator.choices(letters, k=12)) for _ in range(50)]
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    assert applied(lambda text: simplified(FIND, text), decomposed) == texts


def test_only_a_sentence_is_joined_across_lines():
    joined = [
        "Open the\nFile menu",
        "Select all cells\r\n   that you want\n   to copy, then\nstop.",
    ]
    kept = [
        "red\ngreen\nblue",
        "Open it all.\nthen go",
        "Choose one of these\n- red",
        "Open it now\n\nand go",
    ]
    kept += [
        "add  adds a file\nrm   removes it",
        "Run ```a b c\nd e f``` now",
        "Open a file\nClose it",
    ]
    found = applied(lambda text: simplified(FIND, text), joined + kept)
    assert found == [" ".join(text.split()) for text in joined] + kept


def test_a_long_translation_is_wrapped_as_its_source_was_but_not_in_a_span():
    text = "palabra " * 9 + '<a href="x" title="a b">y</a> ' + "palabra " * 12 + "fin"
    (wrapped,) = applied(lambda *both: wrapped_like(FIND, *both), [text], ["a b c\r\n  d e"])
    assert wrapped.replace("\r\n  ", " ") == text and wrapped.count("\r\n  ") >= 1
    assert '<a href="x" title="a b">' in wrapped


def test_quantities_are_localised_but_no_version_date_or_code():
    changed = {
        "It costs 1,250.50 euros.": "It costs 1.250,50 euros.",
        "Add $3.50, 2.5 GB or 1.5 hours": "Add $3,50, 2,5 GB or 1,5 hours",
    }
    kept = [
        "Get version 2.10 files",
        "Use Python 3.11 tools",
        "Go to 2.10",
        "On 1.2.2024 v1.5 10.0.0.1",
    ]
    separators = Separators.of("en"), Separators.of("es-ES")
    found = applied(lambda text: localised(FIND, text, *separators), [*changed, *kept])
    assert found == [*changed.values(), *kept]
