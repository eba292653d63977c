import random

import pytest
from lxml import etree

from seq2seq_online.corpus import Job, Reason, read_pairs, survey
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")
VERSION_1 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="urn:sdl">
<file source-language="en-US" target-language="es-ES"><body>{}</body></file></xliff>"""
VERSION_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en">
<file id="f">{}</file></xliff>"""
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
TWO_SENTENCES = (
    '<source>Go. Stop.</source><seg-source><mrk mtype="seg" mid="1">Go.</mrk> '
    '<mrk mtype="seg" mid="2">Stop.</mrk></seg-source>'
)


def unit(content, attributes=""):
    return f"<trans-unit{attributes and ' '}{attributes}>{content}</trans-unit>"


def two_targets(first, second, attributes=""):
    marks = f'<mrk mtype="seg" mid="1">{first}</mrk> <mrk mtype="seg" mid="2">{second}</mrk>'
    return f"<target{attributes and ' '}{attributes}>{marks}</target>"


def shout(texts):
    return [text.replace("Go", "GO").replace("Stop", "STOP") for text in texts]


@pytest.fixture
def save(tmp_path):
    def save(body, frame=VERSION_1):
        (tmp_path / "a.xlf").write_text(frame.format(body), "utf-8")
        return tmp_path / "a.xlf"

    return save


def filled(path, translate=shout):
    output = path.with_name("out.xlf")
    report = Job(path, output).fill(translate, EN_ES)
    return etree.tostring(etree.parse(output), encoding="unicode"), report


@pytest.mark.parametrize(
    ("on_unit", "on_target", "reviewed"),
    [
        ("", "", True),
        ("", 'state="new"', False),
        ("", 'state="needs-review-l10n"', False),
        ("", 'state-qualifier="leveraged-mt"', False),
        ("", 'state="translated" state-qualifier="mt-suggestion"', True),
        ('approved="no"', "", False),
        ('approved="no"', 'state="translated"', True),
    ],
)
def test_unreviewed_targets_are_used_only_on_request(save, on_unit, on_target, reviewed):
    path = save(
        unit("<source>No</source><target>No</target>")
        + unit(f"<source>Go</source><target {on_target}>Ve</target>", on_unit)
    )
    assert survey(path, EN_ES).skipped == ({} if reviewed else {Reason.UNREVIEWED: 1})
    assert read_pairs(path, EN_ES, keep_unreviewed=True) == [("No", "No"), ("Go", "Ve")]


def test_proposals_comments_and_deletions_are_not_text(save):
    target = '<mrk mtype="x-sdl-deleted">Anda</mrk><mrk mtype="x-comment">Ve</mrk> <x id="9"/>'
    proposal = "<alt-trans><target>Para</target></alt-trans>"
    path = save(
        unit(f'<source>Go <x id="9"/></source><target>{target}</target>')
        + unit(f"<source>Stop</source>{proposal}")
    )
    assert read_pairs(path, EN_ES) == [("Go <x1/>", "Ve <x1/>")]


def test_half_translated_unit_gives_only_its_translated_sentences(save):
    path = save(unit(TWO_SENTENCES + two_targets("", "Para.")))
    assert read_pairs(path, EN_ES) == [("Stop.", "Para.")]


def test_indentation_between_sentences_is_a_space(save):
    path = save(unit(TWO_SENTENCES + two_targets("Ve.", "Para.").replace("> <", ">\n\t\t<")))
    assert read_pairs(path, EN_ES) == [("Go. Stop.", "Ve. Para.")]


def test_declared_languages_decide_the_direction(save):
    path = save(unit("<source>Go</source><target>Ve</target>"))
    assert read_pairs(path, ("es", "en")) == [("Ve", "Go")]
    with pytest.raises(CorpusError, match="en-US to es-ES"):
        read_pairs(path, ("en", "de"))
    with pytest.raises(CorpusError, match="is en-US to es-ES, but the model is es to en"):
        Job(path, None).fill(shout, ("es", "en"))


def test_unit_without_a_source_is_placed(save):
    with pytest.raises(CorpusError, match=r"a\.xlf, unit 1 \(line 2\): has no <source>"):
        Job(save(unit("<target>Ve</target>")), None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "<source> Go </source><note>n</note>",
            f"<source> Go </source><target {REVIEW}> GO </target><note>n</note>",
        ),
        (
            '<source>Go</source><target state="new">Go</target>',
            f"<source>Go</source><target {REVIEW}>GO</target>",
        ),
        (TWO_SENTENCES, TWO_SENTENCES + two_targets("GO.", "STOP.", REVIEW)),
        (
            TWO_SENTENCES + two_targets("Ve.", ""),
            TWO_SENTENCES + two_targets("Ve.", "STOP.", REVIEW),
        ),
    ],
)
def test_filled_targets_are_marked_and_not_learnt_from(save, tmp_path, before, after):
    text, report = filled(save(unit(before)))
    assert (text, report.used) == (VERSION_1.format(unit(after)), 1)
    with pytest.raises(CorpusError, match=r"unreviewed: 1.*--keep_unreviewed"):
        read_pairs(tmp_path / "out.xlf", EN_ES)


def test_locked_and_translated_units_stay_as_they_were(save):
    body = (
        unit('<source>Go</source><target state="new">Ve</target><!-- mine -->')
        + unit("<source><![CDATA[Go]]></source>", 'translate="no"')
        + f'<group translate="no">{unit("<source>Go</source>")}</group>'
        + unit('<source>Go</source><target state="final"/>')
        + unit('<source><x id="1"/></source>')
    )
    path = save(body)
    _, report = filled(path)
    assert body in path.with_name("out.xlf").read_text()
    assert report.skipped == {Reason.TRANSLATED: 1, Reason.LOCKED: 3, Reason.NO_TEXT: 1}


def test_trados_sentences_become_drafts(save, tmp_path):
    first = '<sdl:seg id="1" conf="Translated" locked="true"/>'
    statuses = f'<sdl:seg-defs>{first}<sdl:seg id="2"/></sdl:seg-defs>'
    path = save(unit(TWO_SENTENCES + two_targets("Ve.", "") + statuses))
    assert read_pairs(path, EN_ES) == [("Go.", "Ve.")]
    text, _ = filled(path)
    assert two_targets("Ve.", "STOP.") in text
    assert '<sdl:seg id="2" conf="Draft" origin="mt"' in text
    with pytest.raises(CorpusError, match="unreviewed: 1"):
        read_pairs(tmp_path / "out.xlf", EN_ES)


def test_version_2(save, tmp_path):
    codes = '<pc id="1" dataRefStart="d">{}</pc><ph id="2"/><mrk id="3" translate="no">Go</mrk>'
    path = save(
        f'<unit id="u"><segment><source>{codes.format("Go")}</source></segment>'
        "<ignorable><source> </source></ignorable>"
        "<segment><source>Stop</source><target>Para</target></segment></unit>",
        VERSION_2,
    )
    text, _ = filled(path)
    assert f"<target>{codes.format('GO')}</target>" in text
    assert 'trgLang="es"' in text
    assert read_pairs(tmp_path / "out.xlf", EN_ES) == [("Stop", "Para")]


@pytest.mark.parametrize(
    "translation",
    [
        "<g1>a</g1> <g2>b</g2> %s",
        "<g1>a</g1> <g2>b</g2> <x3/><x3/> %s",
        "<g1>a<g2></g1>b</g2> <x3/> %s",
        "</g1>a<g1> <g2>b</g2> <x3/> %s",
        "<g1>a</g1> <g2>b</g2> <x3/><x4/> %s",
        "<g1>a</g1> <g2>b</g2> <x3/> %d",
        "<g1>a</g1> <g2>b</g2> <x3/> %s\0",
        " ",
    ],
)
def test_damaged_translation_leaves_the_unit_untouched(save, translation):
    body = unit('<source><g id="a">a</g> <bx id="b"/>b<ex id="b"/> <x id="c"/> %s</source>')
    text, report = filled(save(body), lambda texts: [translation])
    assert (text, report.skipped) == (VERSION_1.format(body), {Reason.DAMAGED: 1})


def test_codes_move_with_their_words_and_look_alikes_stay_text(save):
    source = '<g id="a">red</g> <ph id="b">&lt;br&gt;</ph> &lt;x1/&gt;'
    answers = {"<g2>red</g2> <x3/> <x1/>": "<x1/> <x3/> & <g2>rojo</g2>"}
    text, _ = filled(save(unit(f"<source>{source}</source>")), lambda texts: [answers[texts[0]]])
    assert '>&lt;x1/&gt; <ph id="b">&lt;br&gt;</ph> &amp; <g id="a">rojo</g></target>' in text


def random_content(generator, depth=3):
    parts = [generator.choice(["word", "ñ &amp; &lt;", "&lt;g1&gt; a", "a\n\tb", "日本"])]
    for _ in range(generator.randrange(depth + 1)):
        n, inside = generator.getrandbits(30), random_content(generator, depth - 1)
        shapes = [
            f'<g id="{n}">{inside}</g>',
            f'<bpt id="{n}">[</bpt>{inside}<ept id="{n}">]</ept>',
            f'<bx id="{n}"/><g id="g{n}">{inside}<ex id="{n}"/></g>',
            f'<ph id="{n}">[<sub>alt</sub>]</ph>{inside}',
        ]
        parts.append(generator.choice(shapes))
    return "".join(parts)


@pytest.mark.parametrize("seed", range(10))
def test_copying_the_text_copies_the_codes(save, tmp_path, seed):
    content = random_content(random.Random(seed))
    text, _ = filled(save(unit(f"<source>{content}</source>")), list)
    assert f"<target {REVIEW}>{content}</target>" in text
    [(source, target)] = read_pairs(tmp_path / "out.xlf", EN_ES, keep_unreviewed=True)
    assert source == target
