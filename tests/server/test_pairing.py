"""Which of two uploaded files is the source, and what the download is called. No model runs."""

import io

import pytest
from starlette.datastructures import UploadFile

from seq2seq_online.errors import CorpusError
from seq2seq_online.server.editing.paired_files import download_name, received
from seq2seq_online.server.replies import RequestError

EN_ES = "en", "es"
ENGLISH, SPANISH = '{"a": "Open"}', '{"a": "Abrir"}'


def sent(**files):
    fields = {
        field: UploadFile(io.BytesIO(text.encode()), filename=name)
        for field, (name, text) in files.items()
    }
    return received(fields, "file", EN_ES)


def arb(locale):
    return f'{{"@@locale": "{locale}", "a": "Text"}}'


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        (("en.json", ENGLISH), ("es.json", SPANISH)),
        (("app.json", ENGLISH), ("app.es-MX.json", SPANISH)),
        (("app.properties", "a=Open"), ("app_es.properties", "a=Abrir")),
        (("en.yml", "a: Open"), ("es.yaml", "")),
        (("app.arb", arb("en")), ("app.arb", arb("es"))),
    ],
)
def test_a_name_or_a_declared_language_tells_the_source_in_either_order(source, translation):
    wanted = source[0], source[1].encode(), translation[0], translation[1].encode()
    assert sent(file=source, other=translation) == sent(file=translation, other=source) == wanted


@pytest.mark.parametrize(
    "names", [("a.json", "a.json"), ("menu.en.json", "help.es.json"), ("es.json", "es-MX.json")]
)
def test_in_doubt_nothing_is_guessed_but_the_caller_may_say(names):
    with pytest.raises(RequestError, match="Nothing tells"):
        sent(file=(names[0], ENGLISH), other=(names[1], SPANISH))
    assert (
        sent(file=("a.json", ENGLISH), translation=(names[1], SPANISH)).content == ENGLISH.encode()
    )


@pytest.mark.parametrize(
    ("source", "translation", "message"),
    [
        (("es.json", SPANISH), None, "es.json: its name or content says es"),
        (("es.json", SPANISH), ("en.json", ENGLISH), "Give the en file as the source"),
        (("a.json", SPANISH), ("en.json", ENGLISH), "en.json: its name or content says en"),
        (("a.arb", arb("en")), ("a.arb", arb("de")), r"a.arb \(the translation\): .* says de"),
        (("a.json", ENGLISH), ("a.json", ENGLISH), "only a copy"),
        (("a.json", ENGLISH), ("a.yml", "a: Abrir"), "a.yml: is not of the format of a.json"),
        (("a.txt", "Open"), ("b.txt", "Abrir"), "a.txt: only .json"),
        (("a.json", ENGLISH), ("a.json", "{\n,"), r"^a.json \(the translation\), line 2"),
    ],
)
def test_a_wrong_file_is_refused_by_its_own_name(source, translation, message):
    with pytest.raises(CorpusError, match=message):
        sent(file=source, **{"translation": translation} if translation else {})


@pytest.mark.parametrize(
    ("name", "translation", "wanted"),
    [
        ("en.json", None, "es.json"),
        ("en.json", "es-MX.json", "es-MX.json"),
        ("strings.xml", None, "strings.xml"),
        ("app.POT", None, "app.po"),
        ("app.en.xlf", None, "app.en.xlf"),
    ],
)
def test_the_downloads_name(name, translation, wanted):
    assert download_name(name, translation, EN_ES) == wanted
