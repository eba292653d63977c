import random
import zipfile

import pytest
from lxml import etree

from seq2seq_online.corpus import Job, Reason, read_pairs, read_translations, survey
from seq2seq_online.documents.review import Review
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
        unit("<source>Yes</source><target>Sí</target>")
        + unit(f"<source>Go</source><target {on_target}>Ve</target>", on_unit)
    )
    assert survey(path, EN_ES).skipped == ({} if reviewed else {Reason.UNREVIEWED: 1})
    assert read_pairs(path, EN_ES, keep_unreviewed=True) == [("Yes", "Sí"), ("Go", "Ve")]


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
    text, _ = filled(save(unit(f"<source>{content}</source>", 'xml:space="preserve"')), list)
    assert f"<target {REVIEW}>{content}</target>" in text
    [(source, target)] = read_pairs(tmp_path / "out.xlf", EN_ES, keep_unreviewed=True)
    assert source == target


def offered(path, languages=EN_ES):
    return [(each.source, each.draft) for each in Review(path, languages).passages]


def confirmed(path, *texts, languages=EN_ES):
    output = path.with_stem("done")
    output.write_bytes(Review(path, languages).finish(dict(enumerate(texts))))
    return output


def segment(source, target=None, attributes=""):
    target = "" if target is None else f"<target>{target}</target>"
    return f"<segment {attributes}><source>{source}</source>{target}</segment>"


def in_unit(*segments, attributes=""):
    return f'<unit id="u" {attributes}>{"".join(segments)}</unit>'


YES = unit('<source>Yes</source><target state="final">Sí</target>')
TOOLS = VERSION_1.replace(
    'xmlns:sdl="urn:sdl"',
    'xmlns:mq="MQXliff" xmlns:m="http://www.memsource.com/mxlf/2.0" xmlns:o="urn:o" m:level="2"',
)
QT = VERSION_1.replace('sdl="urn:sdl"', 'trolltech="urn:trolltech:names:ts:document:1.0"')
MEMOQ_DRAFTS = "PreTranslated PartiallyEdited MachineTranslated AssembledFromFragments Rejected"
MEMOQ_CONFIRMED = "ManuallyConfirmed Reviewer1Confirmed Proofread"


@pytest.mark.parametrize(
    ("frame", "on_unit", "on_target", "reviewed"),
    [
        *((TOOLS, f'mq:status="{status}"', "", False) for status in MEMOQ_DRAFTS.split()),
        *((TOOLS, f'mq:status="{status}"', "", True) for status in MEMOQ_CONFIRMED.split()),
        (TOOLS, 'mq:status="MachineTranslated"', 'state="translated"', False),
        (TOOLS, 'm:confirmed="0"', "", False),
        (TOOLS, 'm:confirmed="3"', "", True),
        (TOOLS, "", 'state="translated" state-qualifier="leveraged-mt"', False),
        (TOOLS, "", 'state-qualifier="leveraged-tm"', False),
        (TOOLS, "", 'state-qualifier="x-fuzzy-forward"', False),
        (TOOLS, "", 'state-qualifier="exact-match"', True),
        (TOOLS, "", 'state="x-draft"', False),
        (QT, "", "", False),
        (QT, 'approved="yes"', "", True),
    ],
)
def test_a_tools_own_state_decides_what_is_learnt_and_offered(
    save, frame, on_unit, on_target, reviewed
):
    path = save(YES + unit(f"<source>Go</source><target {on_target}>Ve</target>", on_unit), frame)
    assert (("Go", "Ve") in read_pairs(path, EN_ES)) == reviewed
    assert offered(path) == ([] if reviewed else [("Go", "Ve")])
    assert filled(path)[1].used == 0


@pytest.mark.parametrize(
    ("on_unit", "content"),
    [
        ('mq:locked="locked"', ""),
        ('m:locked="true"', ""),
        ('o:locked="yes"', ""),
        ("", '<target o:locked="true"/>'),
        ("", '<target state-qualifier="x-manual-notrans"/>'),
        ("", '<o:segment-metadata><o:status lock_status="locked"/></o:segment-metadata>'),
    ],
)
def test_a_tools_lock_is_honoured(save, on_unit, content):
    free = unit("<source>Stop</source>", 'o:locked="false"')
    path = save(unit(f"<source>Go</source>{content}", on_unit) + free, TOOLS)
    assert filled(path)[1].skipped == {Reason.LOCKED: 1}
    assert offered(path) == [("Stop", "")]


@pytest.mark.parametrize(
    ("name", "frame", "before", "drafted", "done"),
    [
        (
            "a.mqxliff",
            TOOLS,
            'mq:status="NotStarted"',
            '"MachineTranslated"',
            '"ManuallyConfirmed"',
        ),
        ("a.mxliff", TOOLS, 'm:confirmed="0"', '"0" m:trans-origin="mt"', 'm:confirmed="2"'),
        ("a.txlf", TOOLS, "", REVIEW, '<target state="translated">'),
        ("a.xlf", QT, "", REVIEW, 'approved="yes"'),
    ],
)
def test_filled_and_confirmed_units_get_their_tools_state(
    tmp_path, name, frame, before, drafted, done
):
    (path := tmp_path / name).write_text(frame.format(unit("<source>Go</source><target/>", before)))
    Job(path, path, overwrite=True).fill(shout, EN_ES)
    assert drafted in path.read_text() and offered(path) == [("Go", "GO")]
    path = confirmed(path, "Ve")
    assert done in path.read_text() and read_pairs(path, EN_ES) == [("Go", "Ve")]
    assert ("state=" in path.read_text()) == (not before)


def test_memoqs_zip_is_filled_and_keeps_its_skeleton(tmp_path):
    path = tmp_path / "a.mqxlz"
    with zipfile.ZipFile(path, "w") as archive:
        content = TOOLS.format(unit("<source>Go</source>", 'mq:status="NotStarted"'))
        archive.writestr("document.mqxliff", content)
        archive.writestr("skeleton.xml", b"\0bones")
    Job(path, path, overwrite=True).fill(shout, EN_ES)
    path = confirmed(path, "Ve")
    assert read_pairs(path, EN_ES) == [("Go", "Ve")]
    assert zipfile.ZipFile(path).read("skeleton.xml") == b"\0bones"
    with pytest.raises(CorpusError, match="keeps the format"):
        Job(path, tmp_path / "b.mqxliff")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(CorpusError, match="not a whole zip file"):
        Job(path, None)


def test_phrases_codes_are_tags_and_go_back_as_they_came(save):
    path = save(unit("<source>{1>Go&lt;1} {b>on&lt;b}{2}</source>", 'm:confirmed="0"'), TOOLS)
    assert offered(path) == [("<g1>Go</g1> <g2>on</g2><x3/>", "")]
    path = confirmed(path, "<x3/><g2>Sigue</g2> <g1>ya</g1>")
    assert etree.parse(path).findtext(".//{*}target") == "{2}{b>Sigue<b} {1>ya<1}"
    assert read_pairs(path, EN_ES)[0].target == "<x3/><g2>Sigue</g2> <g1>ya</g1>"


def test_copies_headers_and_what_is_not_to_be_translated_are_not_learnt(save):
    path = save(
        unit("<source>A: b</source><target>A: c</target>", 'restype="x-gettext-domain-header"')
        + unit("<source>Acme</source><target>ACME</target>", 'translate="no"')
        + unit('<source>Go <x id="1"/></source><target>Go <x id="1"/></target>')
        + unit('<source>No</source><target state="translated">No</target>')
    )
    assert read_pairs(path, EN_ES, keep_unreviewed=True) == [("No", "No")]
    assert survey(path, EN_ES).skipped == dict.fromkeys(
        [Reason.HEADING, Reason.LOCKED, Reason.UNTRANSLATED], 1
    )
    assert offered(path) == [("Go <x1/>", "")]
    assert '>GO <x id="1"/></target>' in filled(path)[0]


@pytest.mark.parametrize(
    ("source", "target"),
    [("5 MB", "5\u00a0MB"), ('<x id="d"/>/<x id="m"/>', '<x id="m"/>/<x id="d"/>')],
)
def test_a_target_that_differs_only_in_spaces_or_codes_is_no_copy(save, source, target):
    path = save(unit(f"<source>{source}</source><target>{target}</target>"))
    assert filled(path)[1].skipped == {Reason.TRANSLATED: 1}


def test_a_sentence_that_trados_copied_is_untranslated(save):
    copied = '<sdl:seg id="2" conf="Draft" origin="source"/>'
    statuses = f'<sdl:seg-defs><sdl:seg id="1" conf="Translated"/>{copied}</sdl:seg-defs>'
    path = save(unit(TWO_SENTENCES + two_targets("Ve.", "Stop.") + statuses))
    assert read_pairs(path, EN_ES) == [("Go.", "Ve.")]
    assert two_targets("Ve.", "STOP.") in filled(path)[0]


def test_a_segment_without_a_state_is_a_draft_only_where_others_have_one(save):
    stateless = in_unit(segment("Go", "Ve"))
    path = save(stateless + in_unit(segment("Yes", "Sí", 'state="final"')), VERSION_2)
    assert (read_pairs(path, EN_ES), offered(path)) == ([("Yes", "Sí")], [("Go", "Ve")])
    path = confirmed(save(stateless + in_unit(segment("Yes")), VERSION_2), "Sí")
    assert read_pairs(path, EN_ES) == [("Go", "Ve"), ("Yes", "Sí")]


def test_text_inside_a_code_is_a_segment_of_its_own(save):
    picture = '<ph id="1">&lt;img alt="<sub>{} <g id="2">on</g></sub>"&gt;</ph>'
    path = save(
        unit(f"<source>Stop {picture.format('Go')}</source>")
        + unit(f"<source>{picture.format('Stop')}</source>")
    )
    text, report = filled(path)
    assert f">STOP {picture.format('GO')}</target>" in text and report.used == 2
    assert f">{picture.format('STOP')}</target>" in text
    assert offered(path.with_name("out.xlf")) == [
        ("Stop <x1/>", "STOP <x1/>"),
        ("Go <g1>on</g1>", "GO <g1>on</g1>"),
        ("Stop <g1>on</g1>", "STOP <g1>on</g1>"),
    ]


def test_codes_that_cannot_be_reordered_keep_their_order(save):
    fixed = 'canCopy="no" canDelete="no" canReorder'
    source = f'<pc id="1" {fixed}="firstNo">Go</pc> <pc id="2" {fixed}="no">on</pc><ph id="3"/>'
    path = save(in_unit(segment(source)), VERSION_2)
    assert offered(path) == [("<x1>Go<x2> <x3>on<x4><x5/>", "")]  # which the model never swaps
    assert filled(path, lambda _: ["<x3>ya<x4> <x1>Ve<x2><x5/>"])[1].used == 0
    text, _ = filled(path, lambda _: ["<x5/><x1>Ve<x2> <x3>ya<x4>"])
    assert f'<ph id="3"/><pc id="1" {fixed}="firstNo">Ve</pc> <pc id="2"' in text


def test_text_between_protecting_marks_is_unchanged_across_segments(save):
    start, end = '<sm id="{}" translate="no"/>', '<em startRef="{}"/>'
    first = f"{start.format(1)}Go{end.format(1)} {{}} {start.format(2)}Go"
    last = f"Go{end.format(2)} {{}}"
    sources = first.format("Stop"), "Go", last.format("Stop")
    text, report = filled(save(in_unit(*map(segment, sources)), VERSION_2))
    assert f"<target>{first.format('STOP')}</target>" in text
    assert f"<target>{last.format('STOP')}</target>" in text
    assert report.skipped == {Reason.NO_TEXT: 1}


def test_a_correction_with_protected_text_is_learnt_as_a_job_asks_for_it(save):
    name = '<mrk mtype="protected">Acme</mrk>'
    path = save(
        unit(f"<source>Go {name}</source><target>Ve {name}</target>")
        + unit(f"<source>Go {name}</source><target>Ve Acme</target>")
        + unit(f"<source>Go {name}</source>")
    )
    assert read_pairs(path, EN_ES) == [("Go <x1/>", "Ve <x1/>"), ("Go <g1>Acme</g1>", "Ve Acme")]
    assert offered(path) == [("Go <x1/>", "")]


SIZES = 'xmlns:s="urn:oasis:names:tc:xliff:sizerestriction:2.0" s:sizeRestriction'


@pytest.mark.parametrize(
    ("frame", "body", "lengths"),
    [
        (TOOLS, unit("<source>Save as</source>", 'maxwidth="8"'), [8]),
        (TOOLS, unit("<source>Save as</source>", 'maxwidth="8" size-unit="pixel"'), [None]),
        (TOOLS, f'<group maxwidth="8" size-unit="char">{unit("<source>A</source>")}</group>', [8]),
        (TOOLS, unit("<source>Save as</source>", 'mq:maxlengthchars="9"'), [9]),
        (TOOLS, unit("<source>Save as</source>", 'mq:maxlengthchars="-1"'), [None]),
        (TOOLS, unit(TWO_SENTENCES, 'maxwidth="18"'), [6, 10]),
        (VERSION_2, in_unit(segment("Save as"), attributes=f'{SIZES}="2,8"'), [8]),
        (VERSION_2, in_unit(segment("Save as"), attributes=f'{SIZES}="*"'), [None]),
        (VERSION_2, in_unit(segment("Go"), segment("Stop"), attributes=f'{SIZES}="9"'), [3, 6]),
    ],
)
def test_size_restrictions_become_a_passages_length(save, frame, body, lengths):
    assert [each.max_length for each in Review(save(body, frame), EN_ES).passages] == lengths


@pytest.mark.parametrize(("limit", "fits"), [('maxwidth="5"', "añadí"), ('maxbytes="5"', "suma")])
def test_a_translation_that_is_too_long_is_flagged_but_written(save, limit, fits):
    path = save(unit('<source><g id="1">add</g></source>', limit))
    (passage,) = Review(path, EN_ES).passages
    assert passage.problems(f"<g1>{fits}</g1>") == []
    assert [each.kind for each in passage.problems(f"<g1>{fits}ñ</g1>")] == ["length"]
    assert filled(path, lambda _: [f"<g1>{fits}ñ</g1>"])[1].used == 1


@pytest.mark.parametrize(
    ("attributes", "written", "read"),
    [
        ("", "Go on, <!-- why -->\n\tand stop.", "Go on, and stop."),
        ("", "Go on,\n   and stop.", "Go on, and stop."),
        ("", "先に\n   進む", "先に進む"),
        ("", "Go on.\nStop.\n\n  Go.", "Go on.\nStop.\n\n  Go."),
        ('xml:space="preserve"', "Go on,\n   and stop.", "Go on,\n   and stop."),
    ],
)
def test_indentation_is_a_space_unless_it_is_preserved(save, attributes, written, read):
    source = f"<source>\n  {written}\n</source>"
    both = unit(f"{source}<target>¡{written}</target>", attributes)
    path = save(both + unit(source, attributes))
    assert read_pairs(path, EN_ES) == [(read, f"¡{read}")]
    assert offered(path) == [(f"\n  {read}\n", "")]


def plural(save, language, *targets, states=("translated",) * 3):
    sources = ["One file", *["%d files"] * 2]
    forms = (
        unit(f'<source>{source}</source><target state="{state}">{target}</target>', f'id="1[{n}]"')
        for n, (source, target, state) in enumerate(zip(sources, targets, states, strict=False))
    )
    frame = VERSION_1.replace('"es-ES"', f'"{language}" original="app.po"')
    return save(f'<group restype="x-gettext-plurals">{"".join(forms)}</group>', frame)


def test_plural_forms_are_paired_with_the_source_that_has_their_placeholders(save):
    path = plural(save, "ja", "%d 個", "")
    assert read_pairs(path, ("en", "ja")) == [("%d files", "%d 個")]
    assert offered(path, ("en", "ja")) == []
    path = plural(save, "es", "Un archivo", "%d archivos")
    assert read_pairs(path, EN_ES) == [("One file", "Un archivo"), ("%d files", "%d archivos")]


def test_a_singular_may_show_its_count_as_the_plural_does(save):
    singular, several = Review(plural(save, "es", "", ""), EN_ES).passages
    assert singular.problems("Un archivo") == singular.problems("%d archivo") == []
    assert singular.paired("%d archivo")[0] == "%d files"
    assert any(each.breaks for each in several.problems("Varios archivos"))


def test_each_plural_form_is_a_segment_that_finds_its_own_correction(save):
    forms, languages = ("%d файл", "%d файла", "%d файлов"), ("en", "ru")
    learnt = read_translations(plural(save, "ru", *forms), languages)
    memory = {(source, context): target for source, target, context in learnt}
    passages = Review(plural(save, "ru", "", "", ""), languages).passages
    assert tuple(memory[each.source, each.context] for each in passages) == forms


@pytest.mark.parametrize(
    ("language", "targets"), [("es", ["Uno", "%d más"]), ("ja", ["%d 個", ""])]
)
def test_a_fuzzy_plural_is_a_draft_in_all_its_forms(save, language, targets):
    path = plural(save, language, *targets, states=["final", "needs-translation"])
    languages, drafts = ("en", language), list(filter(None, targets))
    assert [draft for _, draft in offered(path, languages)] == drafts
    path = confirmed(path, *drafts, languages=languages)
    assert [pair.target for pair in read_pairs(path, languages)] == drafts


def test_po2xliffs_plural_is_approved_once_all_its_forms_are(save):
    path = plural(save, "es", "", "", states=["new", "new"])
    path.write_text(path.read_text().replace("document:1.2", "document:1.1"))
    for texts, approved in (["Uno"], None), (["Uno", "%d más"], "yes"):
        assert etree.parse(confirmed(path, *texts)).find(".//{*}group").get("approved") == approved


def test_a_stored_document_keeps_the_segments_that_it_was_given(save):
    path = save(
        unit("<source>Go</source><target>Go</target>")
        + unit("<source>Run</source><target>[NAB: NOT TRANSLATED]</target>")
        + unit("<source>Go</source><target>Ir</target>", 'mq:status="MachineTranslated"')
        + unit("<source>Go</source>", 'id="4" o:locked="yes"')
        + unit('<source>Go\n  on<ph id="1"><sub>Stop</sub></ph></source>', 'id="5"'),
        TOOLS,
    )
    review = Review(path, EN_ES, as_before=True)
    assert [each.source for each in review.passages] == ["Go", "Go\n  on<x1/>", "Run"]
    root = etree.fromstring(review.finish({0: "Ve", 1: "Sigue<x1/>", 2: "Corre"}))
    assert [each.text for each in root.iter("{*}target")] == ["Go", "Corre", "Ir", "Ve", "Sigue"]
