"""What the search promises holds for any weights, so these models are untrained, or worse."""

import random
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online.decoding.spelling import free_characters
from seq2seq_online.decoding.units import INITIALS, Units, founded_initials
from seq2seq_online.runs.loading import load_model
from tests import syntaxes
from tests.importing.toy import VARIANTS, imported
from tests.wayward import HABITS, Wayward, bytes_of

VALUES = ["{user}", "%(n)d", "%2$s", "48213", "3.14", "KX-40b", "[X12X]", "https://a.org/b?c=7"]
IN_TURN = ["%s", "%i", "{}"]


# Imported vocabularies whose stand-ins take no space before them, and that have none to offer.
POOR = [pytest.param(name, marks=pytest.mark.exhaustive) for name in ("unspaced", "small letters")]


@pytest.fixture(scope="module", params=["attention", "imported", *POOR])
def wayward(run_of, request):
    if request.param in VARIANTS:
        _, model = imported(request.param)
        return Wayward(model.plain_network(), model.codec)
    return Wayward(*load_model(run_of(request.param)))


def marked_up(generator, values, depth=0):
    parts = ["Open"]
    for _ in range(generator.randint(1, 4)):
        name = generator.choice(["b", "i", f"g{generator.randrange(9)}"])
        choices = ["the file", f"<{name}/>", values.pop() if values else "now"]
        if depth < 2 and generator.random() < 0.4:
            choices = [f"<{name}>{marked_up(generator, values, depth + 1)}</{name}>"]
        parts.append(generator.choice(choices))
    generator.shuffle(parts)
    return " ".join(parts)


def tree(text):
    """What each pair of tags holds, in no order."""

    def contents(element):
        own = " ".join([element.text or "", *(child.tail or "" for child in element)])
        values = [value for value in VALUES + IN_TURN for _ in range(own.count(value))]
        return element.tag, sorted(values), sorted(map(contents, element))

    return contents(ElementTree.fromstring(f"<all>{re.sub(r'[^ -~]', '_', text)}</all>"))


@pytest.mark.parametrize("habit", HABITS)
def test_every_span_comes_back_once_in_its_tags_and_outside_words(wayward, habit):
    generator = random.Random(habit)
    wayward.favour(HABITS[habit], len(habit))
    sources = [
        marked_up(generator, generator.choices(VALUES + IN_TURN, k=9)) + " 77" for _ in range(40)
    ]
    in_turn = "|".join(map(re.escape, IN_TURN))
    for source, texts in zip(sources, wayward(sources), strict=True):
        assert texts
        for text in texts:
            assert tree(text) == tree(source), text
            assert re.findall(in_turn, text) == re.findall(in_turn, source)
            assert sorted(re.findall(r"[0-9]+", text)) == sorted(re.findall(r"[0-9]+", source))
            assert not re.search(r"[A-Za-z0-9](<[^>]*>)+[A-Za-z0-9]", text), text
            for value in VALUES:
                assert not re.search(f"[A-Za-z]{re.escape(value)}|{re.escape(value)}[A-Za-z]", text)


@pytest.mark.parametrize("habit", HABITS)
def test_output_is_plain_text_on_one_line_and_never_empty(wayward, habit):
    wayward.favour(HABITS[habit])
    for texts in wayward(["The shop opens early.", "The lighthouse keeper was unreachable."]):
        assert texts
        for text in texts:
            assert text == text.strip(" ") != ""
            assert not re.search("[\0-\x08\n-\x1f\x7f-\x9f\u2581\ufdd1\ufffd]|<unk>", text)


@pytest.mark.parametrize("habit", ["none", "slots", "syntax", "signs"])
def test_no_digit_sign_or_currency_is_lost_or_made_up(wayward, habit):
    wayward.favour(HABITS[habit])
    sources = {"Open the file": [], "Open 6 files": ["6"], "Move -5 cm or $4": ["$4", "-5 cm"]}
    for figures, texts in zip(sources.values(), wayward(list(sources)), strict=True):
        assert texts
        for text in texts:
            assert sorted(re.findall(r"(?<!\w)-?\$?[0-9]+(?: cm)?", text, re.ASCII)) == figures, (
                text
            )
            assert not re.search("[+%€£°±−≤]", text), text


@pytest.mark.parametrize("wayward", ["imported", *POOR], indirect=True)
@pytest.mark.parametrize("habit", [rb" ?[][]", rb" ?[0-9]+", rb" ?[JKXZ]", b"", rb" [\0-\x1b]| "])
def test_no_stand_in_reaches_the_output_and_tags_alone_are_no_translation(wayward, habit):
    spellings = wayward.codec.target.spellings.numpy()
    wayward.favour(token for token, text in enumerate(spellings) if re.fullmatch(habit, text))
    sources = ["Open <b>the</b> <i>21 files</i>, 7 menus", "Open <b>the</b> file", "a <x/>{n} Ωμ b"]
    for source, texts in zip(sources, wayward(sources), strict=True):
        assert texts
        for text in texts:
            spans = r"<.*?>|\{n\}|[0-9]+|Ωμ"
            assert sorted(re.findall(spans, text)) == sorted(re.findall(spans, source)), text
            assert not re.search("[][\0-\x08\n-\x1f\ufdd1]", text), text
            assert re.sub("<.*?>", "", text).strip(), text


@pytest.mark.parametrize("habit", ["none", "the unknown", "spaces"])
def test_a_prefix_holds_inside_a_word_a_tag_or_a_character_s_place(wayward, habit):
    wayward.favour(HABITS[habit])
    source = 'Open <a href="x">the file</a> of Zoë, {name} 21 ‽'
    target = 'Ça\xa0ß <a href="x">œu\u0301vre…</a> {name} 日 21 ‽'
    prefixes = [target[:length] for length in range(len(target) + 1)]
    for prefix, texts in zip(prefixes, wayward([source] * len(prefixes), prefixes), strict=True):
        assert texts, prefix
        for text in texts:
            assert text.startswith(prefix)
            spans = sorted(re.findall(r'<a href="x">|</a>|\{name\}|21', text))
            assert spans == ["21", "</a>", '<a href="x">', "{name}"], text


def test_only_languages_that_write_months_in_digits_may_gain_some():
    assert free_characters(["en", "es-MX"]) == b""
    assert free_characters(["source", "sr@latin"]) == b""
    assert free_characters(["en", "ja_JP"]) == free_characters(["zh-Hant", "en"]) == b"0123456789"


def test_tags_round_the_whole_source_stay_round_the_whole_output(wayward):
    wayward.favour([])
    (bare,), (wrapped,) = wayward(["Read this first.", " <g1>Read this first.</g1>\n"], beam=1)
    assert wrapped == f" <g1>{bare}</g1>\n"


def test_tags_that_pair_across_sentences_keep_their_order(wayward):
    wayward.favour(HABITS["slots"])
    for text in wayward(["Open <b>the <i>file. Save</i> the</b> menu <u>now.\nPrint</u> it"])[0]:
        assert re.findall("<.*?>", text) == ["<b>", "<i>", "</i>", "</b>", "<u>", "</u>"]


@pytest.mark.parametrize("words", [[b" el"], [b" el", b" archivo"]])
def test_output_does_not_loop_but_may_repeat(wayward, words):
    wayward.favour(map(wayward.token, words))
    ((text,),) = wayward(["Open the new file now"], beam=1)
    assert re.search(r"(\b\w+\b ).*\1", text)
    assert not re.search(r"( [\w ]+?)\1{4}", f" {text}")


@pytest.mark.parametrize("habit", ["none", "ending", "slots"])
def test_a_prefix_that_breaks_the_rules_still_gets_the_other_spans(wayward, habit):
    wayward.favour(HABITS[habit])
    source = "Open <b>%s</b> and <i>%d 58</i> now"
    prefixes = ["<i>Ab<b>ra ", "58", "%d <b>", "Abra <", "Abra 5", "x<i>y</i>z"]
    for prefix, texts in zip(prefixes, wayward([source] * 6, prefixes), strict=True):
        assert texts
        for text in texts:
            assert text.startswith(prefix)
            assert [
                text.count(span) for span in ["<b>", "</b>", "<i>", "</i>", "%s", "%d", "58"]
            ] == [1] * 7


@pytest.mark.parametrize(
    ("source", "prefix"),
    [
        ("Open %s. Close it.", "Abra esto. "),
        ("Open <b>the file</b>. Close it.", "Abra <b>el archivo. "),
        ("Open the file. Close the %s window.", "Abra el archivo y cierre la ventana %s."),
        ("Set it to five. Open the %s file.\nStop <b>it</b>.", "Ponga 5. Abra el archivo %s"),
        ("Open %s\nand <b>close</b> it.", "Abra\n"),
    ],
)
def test_a_prefix_with_other_sentences_than_its_source_gets_each_span_once(wayward, source, prefix):
    wayward.favour([])
    (texts,) = wayward([source], [prefix])
    assert texts
    for text in texts:
        assert text.startswith(prefix)
        assert text.count("\n") == source.count("\n")
        assert sorted(re.findall("%s|</?b>", text)) == sorted(re.findall("%s|</?b>", source))


@pytest.mark.parametrize("habit", HABITS)
def test_spans_that_touch_words_come_back_once(wayward, habit):
    wayward.favour(HABITS[habit])
    source = "{0}Open{1} the<x/>file&nbsp;of &quot;Ann&quot; 21st <b>%sDone</b>, %dpx 🎉"
    spans = r"\{\d\}|<x/>|&\w+;|21|</?b>|%[sd]|🎉"
    (texts,) = wayward([source])
    assert texts
    for text in texts:
        assert sorted(re.findall(spans, text)) == sorted(re.findall(spans, source)), text


@pytest.mark.parametrize("habit", ["none", "ending", "slots", "markup"])
@pytest.mark.parametrize("syntax", syntaxes.ALL)
def test_a_string_of_each_syntax_is_still_valid(wayward, syntax, habit):
    build, outline = syntaxes.ALL[syntax]
    generator = random.Random(f"{syntax} {habit}")
    wayward.favour(HABITS.get(habit, bytes_of(b"'\"()[]*_`#\\|&~:. ")), len(habit))
    sources = [build(generator) for _ in range(8)]
    for source, texts in zip(sources, wayward(sources, beam=2), strict=True):
        assert texts
        for text in texts:
            assert outline(text) == outline(source), (source, text)


def test_what_a_program_parses_and_what_the_model_cannot_read_come_back(wayward):
    wayward.favour([])
    whole = ["MMM d, yyyy", "F j, Y", "Ctrl+Shift+S", "<Primary>q", "ltr", "cart.checkout.button"]
    whole += [
        "日本語",
        "Привет, мир",
        "file_name",
        "*.tar.gz",
        "en-US",
        "Home.Title",
        ".. image:: a b.png",
        "dd/MM/yyyy HH:mm",
    ]
    assert [texts[0] for texts in wayward(whole)] == whole
    within = {
        "Created by Ayşe Doğançay.": "Ayşe Doğançay",
        "Written by John van der Berg": "John van der Berg",
        "Run 'tool help' to see more.": "'tool help'",
        "Call <code>open the file</code> now": "<code>open the file</code>",
        'Open <b translate="no">a <i>File</i></b> now': '<b translate="no">a <i>File</i></b>',
        "Open docs/setup.md or setup.py": "docs/setup.md",
    }
    for kept, texts in zip(within.values(), wayward(list(within)), strict=True):
        assert [text.count(kept) for text in texts] == [1] * len(texts) != []


def test_a_prefix_holds_in_a_label_a_message_and_a_name(wayward):
    wayward.favour([])
    message = "{n, plural, one {# file} other {# files}}"
    sources = ["&Save it", "&Save it", "Name…", message, "Made by John Smith today"]
    prefixes = ["G&ua", "Gua", "Nombre...", "{n, plural, one {# arch", "De John Smith "]
    marked, unmarked, ended, plural, named = (texts[0] for texts in wayward(sources, prefixes))
    assert marked.startswith("G&ua") and marked.count("&") == 1
    assert unmarked.startswith("Gua") and unmarked.count("&") == 1
    assert ended == "Nombre..."
    assert plural.startswith(prefixes[3]) and syntaxes.message_outline(
        plural
    ) == syntaxes.message_outline(message)
    assert named.count("John Smith") == 1


def test_a_unit_s_symbol_follows_a_number_only_to_shorten_a_word(wayward):
    spellings = wayward.codec.target.spellings.numpy().tolist()
    units, literals = Units(spellings), tf.constant([["", " files"], ["", "-gigabyte"]])

    def is_made_up(text):
        ids = wayward.codec.target.tokenize_exactly(tf.constant([f"\x01{text}"]))[0][0].numpy()
        tails = tf.zeros([2], tf.int32)
        for token in ids:
            tails = units.advance(tails, [token] * 2, [spellings[token].endswith(b"\x01")] * 2)
        return units.is_made_up(tails, founded_initials(literals)).numpy().tolist()

    assert is_made_up(" GB") == is_made_up(" GiB") == [True, False]
    assert is_made_up(" cm") == [True, True]
    for text in ["", " em", " min", " s", " cms", " de cm", " GB GB"]:
        assert is_made_up(text) == [False, False], text


def test_a_symbol_may_come_from_elsewhere_in_the_source_or_from_another_script():
    every = INITIALS.decode()
    for literals, expected in [
        (["It costs USD ", "."], "u"),
        (["Size in MB:\n", " files"], "fm"),
        (["The USDA has ", " élèves"], ""),
        (["Размер: ", " ГБ"], every),
        (["距离", "公里"], every),
        (["Размер: ", "."], ""),
        (["No span"], ""),
    ]:
        (founded,) = founded_initials(tf.constant([literals])).numpy()
        assert "".join(np.array(list(every))[founded]) == expected, literals
