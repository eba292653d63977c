"""What every format in the table promises. Each has a module of the same name in `samples`, with:

FIRST, a file that has "Open the file"; SECOND, the same with "Brand new text" added in the middle;
BROKEN and BROKEN_LINE, or None; DEEP, or None; and `texts(bytes)`, by the format's own parser.
"""

import codecs
import random
from importlib import import_module

import pytest

from seq2seq_online.corpus import Reason, Report, read_translations
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats import splicing
from seq2seq_online.formats.kinds import MONOLINGUAL
from seq2seq_online.monolingual import loading
from tests.monolingual.helping import EN_DE, shouted, translated, unchanged

SAVED = {
    "as typed": lambda text: text.encode(),
    "Notepad": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last break": lambda text: text.rstrip("\n").encode(),
}


@pytest.fixture(params=sorted(MONOLINGUAL))
def name(request):
    return f"texts{request.param}"


@pytest.fixture
def sample(name):
    module = MONOLINGUAL[name.removeprefix("texts")].rpartition(".")[2]
    return import_module(f"tests.monolingual.samples.{module}")


@pytest.mark.parametrize("saved", SAVED)
def test_a_translation_that_changes_nothing_gives_the_same_bytes(tmp_path, name, sample, saved):
    content = SAVED[saved](sample.FIRST)
    output, report = translated(tmp_path, name, content, unchanged)
    assert output == content and report.used > 1


def test_only_text_changes_and_the_formats_own_parser_reads_it(tmp_path, name, sample):
    output, report = translated(tmp_path, name, sample.FIRST)
    before, after = sample.texts(sample.FIRST.encode()), sample.texts(output.encode())
    assert "OPEN THE FILE" in after and not report.skipped[Reason.DAMAGED]
    assert [text.lower().split() for text in after] == [text.lower().split() for text in before]


def test_any_characters_of_a_translation_read_back(tmp_path, name, sample):
    pieces = [*"""'"\\:#&*_[]<>=;,-@?!|`é日😀 """, "a", "yes", "null", "1", "--", "]]>", "*/"]
    for seed in range(25):
        chosen = random.Random(seed).choices(pieces, k=6)
        text = " ".join("".join([*chosen, "z"]).split())
        path = tmp_path / name
        path.write_text(sample.FIRST)
        file = loading.File(path)
        texts = (each for node in file.outline.root.walk() for each in node.texts)
        own = next(each for each in texts if each.value == "Open the file")
        own.translation = text
        output = splicing.spliced(file.content, own.splices())
        assert text in sample.texts(file.encoded(output))


@pytest.mark.parametrize("saved", SAVED)
def test_a_second_release_gains_only_what_is_missing(tmp_path, name, sample, saved):
    def by_a_person(source):
        return translated(tmp_path, name, source)[0].replace("OPEN THE FILE", "Datei laden")

    existing, wanted = (SAVED[saved](by_a_person(each)) for each in (sample.FIRST, sample.SECOND))
    asked = []
    output, report = translated(
        tmp_path, name, sample.SECOND.encode(), lambda s: asked.extend(s) or shouted(s), existing
    )
    assert asked == ["Brand new text"] and report.used == 1
    assert output == wanted
    assert translated(tmp_path, name, sample.SECOND.encode(), None, output)[0] == output


def test_what_the_source_has_lost_stays_in_the_translation(tmp_path, name, sample):
    existing = translated(tmp_path, name, sample.SECOND)[0]
    assert translated(tmp_path, name, sample.FIRST, None, existing)[0] == existing


def test_a_file_and_its_translation_are_read_as_pairs(tmp_path, name, sample):
    (_, report), again = translated(tmp_path, name, sample.FIRST), Report()
    pairs = read_translations(f"{tmp_path / name}={tmp_path / 'out' / name}", EN_DE, report=again)
    assert ("Open the file", "OPEN THE FILE") in [pair[:2] for pair in pairs]
    assert [pair.target for pair in pairs] == shouted([pair.source for pair in pairs])
    assert len(pairs) + again.skipped[Reason.COPY] == report.used


def test_a_text_that_cannot_be_translated_is_reported_and_left(tmp_path, name, sample):
    output, report = translated(tmp_path, name, sample.FIRST, lambda sources: [""] * len(sources))
    assert output == sample.FIRST and report.skipped[Reason.DAMAGED] > 1


def test_bad_input_is_refused_with_its_place_and_nothing_is_written(tmp_path, name, sample):
    cases = {"over 16 MiB": " " * (splicing.MOST_BYTES + 1), "Office document": "PK\x03\x04"}
    cases |= {rf"line {sample.BROKEN_LINE}\b": sample.BROKEN, "nested over": sample.DEEP}
    for message, content in cases.items():
        if content:
            with pytest.raises(CorpusError, match=message):
                translated(tmp_path, name, content)
            assert not list((tmp_path / "out").iterdir())


def test_a_broken_translation_is_not_written_over(tmp_path, name, sample):
    existing = (sample.BROKEN or "PK\x03\x04").encode()
    with pytest.raises(CorpusError, match=f"out/{name}"):
        translated(tmp_path, name, sample.FIRST, existing=existing)
    assert (tmp_path / "out" / name).read_bytes() == existing


def test_too_many_parts_are_refused(tmp_path, name, sample, monkeypatch):
    monkeypatch.setattr(splicing, "MOST_PARTS", 2)
    with pytest.raises(CorpusError, match="over 2 parts"):
        translated(tmp_path, name, sample.FIRST)
