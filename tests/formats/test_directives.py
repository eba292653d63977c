"""Seeded strings of every syntax, against the verdicts of the real msgfmt."""

import random

import pytest

from seq2seq_online.corpus import Job
from seq2seq_online.documents.review import Review
from seq2seq_online.formats.directives import SYNTAXES
from tests.formats.msgfmt import DIRECTIVES, complaints, entry, garbled, needs_msgfmt, sentence
from tests.formats.test_po import HEADER, TEMPLATE_HEADER

pytestmark = needs_msgfmt
# Every version of gettext since 0.21 judges these alike. For others the strictest one counts.
EXACT = "c objc python java csharp javascript php perl perl-brace sh awk lua tcl qt kde".split()  # noqa: SIM905


@pytest.mark.parametrize("size", [60, pytest.param(2000, marks=pytest.mark.exhaustive)])
def test_what_msgfmt_rejects_is_a_fault_and_nothing_else_is(tmp_path, size):
    generator, text, cases, line = random.Random(0), [HEADER], [], HEADER.count("\n") + 1
    for number, flag in enumerate(list(DIRECTIVES) * size):
        source = sentence(generator, flag, f"w{number}")
        target, is_strict = garbled(generator, flag, source), generator.random() < 0.6
        text.append(entry(flag, source, "" if is_strict else source, [target, source]))
        lines = range(line, line := line + text[-1].count("\n"))
        cases.append((lines, flag, source, target, is_strict))
    (tmp_path / "a.po").write_text("".join(text), encoding="utf-8")
    rejected = complaints(tmp_path / "a.po")
    assert len(rejected) > len(cases) / 10
    for lines, flag, *case in cases:
        is_rejected, fault = any(map(rejected.get, lines)), SYNTAXES[flag].fault(*case)
        if is_rejected or flag in EXACT:
            assert is_rejected == bool(fault), (flag, case, fault)


@pytest.mark.parametrize("language", ["es", "ru", "ja", "ar"])
def test_a_template_compiles_whatever_is_filled_in_or_confirmed(tmp_path, language):
    generator, entries = random.Random(language), []
    for number, flag in enumerate(list(DIRECTIVES) * 5):
        start, end, other = generator.choices(["", "", "\n", "\n "], k=3)
        plural = sentence(generator, flag, f"{flag} w{number}s") + generator.choice([end, other])
        singular = start + sentence(generator, flag, f"{flag} w{number}") + end
        is_plural = generator.random() < 0.3
        entries.append(entry(flag, singular, start + plural if is_plural else "", ["", ""]))

    def translated(text):
        flag = next(word for word in text.split() if word in DIRECTIVES)
        return garbled(generator, flag, text) + generator.choice([*[""] * 20, "\0", "\4", "\n"])

    template, output = tmp_path / "a.pot", tmp_path / "a.po"
    template.write_text(TEMPLATE_HEADER + "".join(entries), encoding="utf-8")
    report = Job(template, output).fill(lambda texts: [*map(translated, texts)], ("en", language))
    assert report.used > 40 and report.skipped.total() > 20
    assert not complaints(output, "--use-fuzzy")

    review = Review(template, ("en", language))
    texts = [translated(passage.source) for passage in review.passages]
    output.write_bytes(review.finish(dict(enumerate(texts))))
    assert 60 < len(review.written) < len(texts)
    assert not complaints(output)
