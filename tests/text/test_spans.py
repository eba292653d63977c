import random

import pytest
import tensorflow as tf

from seq2seq_online.config.settings import SpanSettings
from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar.spans import find_spans
from seq2seq_online.text.masking import Source, from_model, margins, to_model
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.sentences import Cuts, enumerate_pieces
from seq2seq_online.text.spans import SpanFinder, pair_tags

FIND = SpanFinder(SpanSettings())
PROTECTED = [
    *["<b>", "</b>", "<br/>", '<a href="x.html?a>b" title=é>', "<g1>", "<0>", "<!-- a > b -->"],
    *["&amp;", "&#160;", "%s", "%2$d", "%(count)d", "%-5.2f", "%lld", "%@", "%1", "%%", "%d%%"],
    *["{user}", "{}", "{0:>10}", "{{ name }}", "${HOME}", "%{count}", "$USER", "%PRODUCTNAME"],
    *["[X12X]", "https://example.org/Help?id=7", "www.example.org/a_(b)", "ana.p@example.co.uk"],
    *["58", "48213", "1,234.50", "3.5", "10:30", "2001-12-24", "٥٨", "KX-40b", "F5", "x86_64"],
    *["6", "-5", "+3.5 GB/s", "$4", "-$5", "50 %", "5%-10%", "3 m²", "5°F", "<5", "-%d", "9 EUR"],
    *["3D", "ISO-8859-1", "v2.1.0", "\x01", "\0", "IPv6", "sha256", "#ff00aa", "12-AB"],
    *["%1$,d", "%-d", "%'.2f", "%1!s!", "%#@files@", "%appdata%", "$t(common.save)", ":attribute"],
    *["<%= user.name %>", '<a href="{% url "x" %}">', "`git add -A`", "--output-file"],
    *["/usr/share/a.conf", "C:\\Temp\\a.txt", "©", "20€", "→", "🎉", "👩🏽\u200d💻", "❤\ufe0f"],
    *["R&D", "file_name", "getValue", "LibreOffice", "os.path.join()", "docs/setup.md"],
    *["``debug``", ":class:`Path`", "<code>a <b>b</b></code>", "Ctrl+Alt+Del", "yyyy-MM-dd", "-v"],
    *[
        "std::vector",
        "`man <name>`",
        "\033[1m",
        r"\033[0m",
        "&lt;/b&gt;",
        ":smile:",
        "Ctrl-Shift-S",
        "d 'of' MMMM",
        "1\u202f250,50",
        r"\u00e9",
        r"\\server\share",
    ],
]


def decoded(strings):
    return [text.decode() for text in strings.numpy()]


def spans_of(text, find=FIND):
    return [span for span in decoded(find(tf.constant([text])).texts[0]) if span]


def sentences_of(text, most_words=60):
    text = tf.constant([text])
    cuts = Cuts.none(FIND, text).at_lines().at_sentences().at_length(most_words).closed()
    return decoded(cuts.pieces(text, *enumerate_pieces(cuts.counts()))[0])


def masked(source, target):
    found = mask_pairs(FIND, tf.constant([source]), tf.constant([target]))
    return list(zip(decoded(found.source), decoded(found.target), strict=True))


@pytest.mark.parametrize("frame", ["{}", "See {} now", "See ({}).", "¿«{}», sí?"])
def test_each_kind_of_span_is_found_whole(frame):
    assert [spans_of(frame.format(span)) for span in PROTECTED] == [[span] for span in PROTECTED]


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d",
        "the % of you & me, e.g. in the U.S.",
        "Text, the second one-day USB trip",
        "US$ @ home",
        "and/or/else, a half-compatible one -- see:this",
    ],
)
def test_ordinary_text_has_none(text):
    assert spans_of(text) == []


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("Text1, the 2nd 3-day trip", ["1", "2", "3"]),
        ("a 5%-compatible one, 5%s or 5 %(n)d", ["5%", "5%s", "5", "%(n)d"]),
        ("5 más, 2 mètres, 7 l'an, the 1990s, 4 in all", ["5", "2", "7", "1990", "4"]),
        ("pre-1990 - 5 days", ["1990", "5"]),
    ],
)
def test_a_number_takes_its_sign_and_unit_but_no_part_of_a_word(text, spans):
    assert spans_of(text) == spans


def test_a_unit_is_the_same_with_or_without_its_space():
    assert masked("Use 50% or 5cm", "Use 5\u00a0cm o 50 %") == [
        ("Use \x01# or \x02#", "Use \x02 o \x01")
    ]


def test_python_finds_the_bytes_that_the_graph_finds():
    generator = random.Random(0)
    parts = [*PROTECTED, *[" ", "word", "made by Ann Lee", "Don&apos;t", "`a b <c>`_", "**"] * 9]
    texts = ["".join(generator.choices(parts, k=8)) for _ in range(200)]
    in_graph = decoded(tf.strings.reduce_join(FIND.without_units(tf.constant(texts)).texts, 1))
    assert ["".join(span.text for span in find_spans(text)) for text in texts] == in_graph


def test_a_recipe_adds_patterns_or_switches_them_off():
    own = SpanFinder(SpanSettings(patterns=(r"\bAcme\pL*", r"@@\w+@@")))
    assert spans_of("Acmé: AcmeDrive @@x1@@ %s", own) == ["AcmeDrive", "@@x1@@", "%s"]
    assert spans_of("<b>%s</b> 58", SpanFinder(SpanSettings(enabled=False))) == []


@pytest.mark.parametrize(("pattern", "cause"), [("(?<=a)b", "RE2"), ("a*", "empty"), ("(", "RE2")])
def test_a_bad_pattern_is_named(pattern, cause):
    with pytest.raises(ConfigError, match=rf"spans\.patterns.*{cause}"):
        SpanFinder(SpanSettings(patterns=(pattern,)))


@pytest.mark.parametrize(
    ("text", "partners"),
    [
        ("<b><b>a</b></b>", [3, 2, 1, 0]),
        ("</i><b>a<br></b><b>", [0, 3, 2, 1, 4]),
        ("<u><b><i>a</b></i></u>", [5, 1, 2, 3, 4, 0]),
    ],
)
def test_tags_pair_up_unless_they_cross(text, partners):
    found = pair_tags(FIND(tf.constant([text]))).partner[0]
    assert found.numpy().tolist()[: len(partners)] == partners


@pytest.mark.parametrize(
    "parts",
    [
        (" <p><g1> ", "Read <b>this</b>", "</g1></p>\n"),
        ("✅ ", "Sent 🎉 to Acme™", " 👍🏽"),
        ("", "<b>Save</b> and <i>exit</i>", ""),
        ("</b>", "<x1/> was <i>here</i>.", "<br/><u>"),
    ],
)
def test_margins_are_what_goes_round_all_the_text(parts):
    assert tuple(decoded(p)[0] for p in margins(FIND, tf.constant(["".join(parts)]))) == parts


def test_any_text_survives_cutting_and_masking():
    generator = random.Random(0)
    parts = [*PROTECTED, *["<b>", "</b>", " ", "word", "Añó. ", "日本。", "\n", "\r\n", "<"] * 4]
    texts = ["".join(generator.choices(parts, k=generator.randrange(30))) for _ in range(300)]
    whole = tf.constant(texts)
    cuts = Cuts.none(FIND, whole).at_lines().at_sentences().at_length(6).closed()
    owners, places = enumerate_pieces(cuts.counts())
    head, core, tail = margins(FIND, cuts.pieces(whole, owners, places)[0])
    source = Source(FIND, core)
    restored = source.unmask(source.with_slots[:, None], ~source.spans.present)[:, 0]
    joined = tf.strings.unsorted_segment_join(head + restored + tail, owners, len(texts))
    assert decoded(joined) == texts


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained. ", "We stayed in! ", "¿Nobody called?"],
        ["Ask Mr. J. Smith, e.g. On Monday, about version 2.10 vs. Three."],
        ['He said "Stop." ', "<b>Then</b> he left.  ", "58 came."],
        ["\none\r\n\n  ", "two\u2028", "three<br/>", "four\n"],
        ['<a title="One. Two\nThree">Link</a>'],
        ["雨だ。", "家にいた。"],
        ["他说：“下雨了。”", "我们在家。"],
        ["هل تمطر؟ ", "نعم. ", "بقينا في البيت."],
        ["비가 왔다. ", "집에 있었다."],
        ["बारिश हुई। ", "हम घर पर रहे।"],
        ["Name\t", "Size\n", "2. ", "Say no. ", "See No. 12 on 5. Mai\n", "- ", "and so on"],
        ["<![CDATA[Open <b>it</b>]]>", "Then"],
    ],
)
def test_segments_are_cut_at_lines_and_sentences(sentences):
    assert sentences_of("".join(sentences)) == sentences


def test_an_overlong_sentence_is_cut_at_a_comma_if_one_is_near():
    assert sentences_of("word " * 60) == ["word " * 60]
    assert [len(piece.split()) for piece in sentences_of("word " * 150)] == [50, 60, 40]
    assert sentences_of("word " * 40 + "so, " + "word " * 25) == [
        "word " * 40 + "so, ",
        "word " * 25,
    ]


def test_a_pair_shares_its_slots_and_keeps_other_spans_as_text():
    assert masked("{a} has 1,000 <i>new</i> {b}", "{b} <i>nuevos</i>: 1.000 de {a}") == [
        ("\x01 has 1,000\x0e new\x12 \x03", "\x03\x0e nuevos\x12: 1.000 de \x01")
    ]


def test_the_word_after_a_lone_tag_or_a_placeholder_is_read_as_a_word():
    assert masked("Press <x/>Save{0}\u00a0or %dpx", "Pulse <x/>Guardar{0} o %dpx") == [
        ("Press\x07 Save\x05 or \x06#px", "Pulse\x07 Guardar\x05 o \x06px")
    ]


def test_a_pair_is_cut_only_as_far_as_its_sides_agree():
    assert masked("One. Two.\n58", "Uno. Dos.\n58") == [("One.", "Uno."), ("Two.", "Dos.")]
    assert masked("One. Two.\nSix", "Uno y dos.\nSeis") == [
        ("One. Two.", "Uno y dos."),
        ("Six", "Seis"),
    ]
    assert masked("One\ntwo", "Uno dos") == [("One\ntwo", "Uno dos")]


def test_only_a_sentence_in_capitals_is_lowered_and_raised():
    assert masked("KEEP %s CLOSED", "MANTENGA %s ASÍ") == [
        ("Keep \x01 closed", "Mantenga \x01 así")
    ]
    for text in ["Plug in the USB cable.", "HTML", "USB OK"]:
        assert masked(text, text) == [(text, text)]
    folded = tf.constant([True])
    lowered = to_model(FIND, tf.constant(["ASÍ \x0eES\x12"]), folded)
    assert decoded(from_model(FIND, lowered[:, None], folded)[0]) == ["ASÍ \x0eES\x12"]


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("a \x0e b \x12 c", "a \x0eb\x12 c"),
        ("l'\x0e b\x12", "l'\x0eb\x12"),
        ("a\x0e b\x12\x0f c\x13", "a \x0eb\x12 \x0fc\x13"),
        ("a \x12\x0e\x0f b", "a\x12 \x0e\x0fb"),
        ("\x01\x0e \x02\x12", "\x01 \x0e\x02\x12"),
        ("\x0e a\x12 , \x0f b \x13 .", "\x0ea\x12, \x0fb\x13."),
        ("\x0e a\x12 .NET \x0f b\x13 :", "\x0ea\x12 .NET \x0fb\x13 :"),
    ],
)
def test_the_spaces_round_a_stand_in_become_those_of_a_tag(written, wanted):
    find = SpanFinder(SpanSettings(), stand_ins=True)
    assert decoded(from_model(find, tf.constant([[written]]), tf.constant([False]))[0]) == [wanted]
