import gzip
from pathlib import Path

import pytest

from seq2seq_online.corpus import Job, is_job
from seq2seq_online.errors import CorpusError, ModelError

EN_ES = ("en", "es")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.po").write_text('msgid "Go"\nmsgstr ""\n\nmsgid "Go "\nmsgstr ""\n')
    return tmp_path / "a.po"


def test_jobs_are_told_from_plain_text():
    assert is_job(Path("a.XLF")) and is_job(Path("a.pot.gz"))
    assert not is_job(Path("a.txt")) and not is_job(None)


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [
        ("a.po", "a.po", "is also the input"),
        ("a.po", "b.xlf", "keeps the format"),
        ("a.po", "a.po/b.po", "cannot be written"),
        ("a.po", "", "is a folder"),
        ("gone.po", "b.po", "cannot be read"),
        ("a.tmx", "b.tmx", "cannot be pre-translated"),
    ],
)
def test_mistakes_are_refused_on_opening(path, name, output, message):
    with pytest.raises(CorpusError, match=message):
        Job(path.parent / name, path.parent / output)


def test_input_is_replaced_on_request_and_repeats_are_translated_once(path):
    calls = []
    Job(path, path, overwrite=True).fill(lambda texts: calls.append(texts) or ["Ve"], EN_ES)
    assert calls == [["Go"]]
    assert path.read_text().endswith('msgid "Go "\nmsgstr "Ve "\n')


def test_nothing_is_written_when_translation_fails(path):
    with pytest.raises(ModelError, match="0 translations for 1 segments"):
        Job(path, path.with_name("b.po")).fill(lambda texts: [], EN_ES)
    assert list(path.parent.iterdir()) == [path]


def test_gzip_and_standard_output_hold_the_same(path, capsysbinary):
    for output in None, path.with_name("b.po.gz"):
        Job(path, output).fill(lambda texts: ["Ve"], EN_ES)
    content = capsysbinary.readouterr().out
    assert b'msgstr "Ve"' in content
    assert gzip.decompress(output.read_bytes()) == content
