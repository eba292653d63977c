import pytest

from seq2seq_online.server import limits
from seq2seq_online.server.dialects.opus_cat import with_tags, with_words
from tests.server.client import unit, wait_until
from tests.server.connectors import (
    as_trados_sends,
    as_trados_shows,
    omegat,
    opus_cat,
    send,
    trados,
)

KEY = "a+b/c%41&d="
BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64)"}
PATHS = [
    "/apertium/translate?q=Open&langpair=en|es&key=",
    "/apertium/1/listPairs",
    "/MtRestService/TranslateJson?input=Open&srcLangCode=en&trgLangCode=es",
    "/mtrestservice/ListSupportedLanguagePairs",
    "/MTRestService/Customize?srcLangCode=en&trgLangCode=es",
]


def test_omegat_gets_a_correction_with_its_tags_from_the_memory_in_its_address(two_memories):
    source, target = "Open the <f0>file</f0> & go<x1/>.", "Abra ya el <f0>fichero</f0> & vaya<x1/>."
    two_memories.data("POST", "/memories/2/content", json=unit(source, target))
    assert omegat(two_memories, source, base="/apertium/2") == target
    assert omegat(two_memories, source) == two_memories.translate(source) != target
    assert send(two_memories, "GET", "/apertium/listPairs")[1]["responseData"] == [
        {"sourceLanguage": "en", "targetLanguage": "es"}
    ]


def test_omegat_is_shown_every_error_and_its_unescaped_key_is_read(start, caplog):
    client = start(api_key=KEY)
    assert omegat(client, "Open the file.", key=KEY) == "Abra el archivo."
    assert omegat(client, "Open the file.", key="wrong")[0] == omegat(client, "Open")[0] == 401
    assert omegat(client, "Open", "en|oci_aran", KEY) == (
        400,
        "This model translates en to es, not en to oci_aran.",
    )
    assert omegat(client, "Open", "en", KEY)[1].startswith("langpair")
    assert omegat(client, "Open", key=KEY, base="/apertium/7")[0] == 404
    assert omegat(client, "word " * 500, key=KEY)[0] == 413
    assert "a+b" not in caplog.text


@pytest.mark.parametrize(
    ("segment", "tagged"),
    [
        ("Click <b>Save</b>.", "Click <g1>Save</g1>."),
        (
            "<b>One <b>two</b></b> and<br/> H<b>2</b>O",
            "<g1>One <g2>two</g2></g1> and<x3/> H<g4>2</g4>O",
        ),
        ("<br/>(<b>“Go”</b>) <g1>", "<x2/>(<g3>“Go”</g3>) <g1>"),
    ],
)
def test_tags_reach_the_model_as_a_jobs_file_has_them(segment, tagged):
    sent = as_trados_sends(segment)
    assert with_tags(sent) == tagged
    shown = as_trados_shows(with_words(tagged, sent))
    assert shown.replace(" ", "") == segment.replace(" ", "")
    assert shown == segment or "H<b>" in segment  # a word must be set off from a letter


def test_words_are_not_joined_where_spaces_were_collapsed():
    assert with_tags("Go TAGPAIRSTART on TAGPAIREND now") == "Go <g1>on</g1> now"


def test_trados_tunes_a_new_tag_and_then_translates_with_it(graph, client):
    source, target = "Open the <b>file</b>.<br/>", "Abra <b>el fichero</b>.<br/>"
    pairs = [("Close the menu.", "Quite el menú."), (source, target), ("Blank", "")]
    first, *rest = ({"Source": as_trados_sends(s), "Target": as_trados_sends(t)} for s, t in pairs)
    body = {"Input": rest, "Validation": [first], "UniqueNewSegments": ["x" * limits.BODY_BYTES]}
    assert "No memory is called Acme" in opus_cat(client, "CheckModelStatus", modelTag="Acme")[1]
    assert opus_cat(client, "Customize", "POST", body, modelTag="Acme") == (200, "")
    wait_until(lambda: not client.services.imports.unfinished)
    assert opus_cat(client, "GetLanguagePairModelTags") == (200, ["default", "Acme"])
    assert (
        opus_cat(client, "CheckModelStatus", modelTag="Acme")[1] == "Ready: en to es, memory Acme."
    )
    assert trados(client, source, modelTag="Acme") == target
    assert trados(client, "Close the menu.", modelTag="acme") == "Quite el menú."
    assert trados(client, "Close the menu.", modelTag="Unknown") == "Cierre el menú."
    assert opus_cat(client, "Customize", "POST", {"Input": []}, modelTag="Other")[0] == 400
    assert len(client.data("GET", "/memories")) == 2


def test_memoq_wordfast_and_the_others_are_answered_in_their_own_ways(client):
    source, target = "Open the file.", "Abra el archivo."
    both = (200, {"translation": target, "Translation": target})
    memoq = {"srcLangCode": "eng", "trgLangCode": "spa-ES", "modelTag": '""', "tokenCode": ""}
    assert opus_cat(client, "TranslateJson", input=source, **memoq) == both
    assert opus_cat(client, "TranslatePost", "POST", input=source, srcLangCode="en-US") == both
    assert opus_cat(client, "Translate", input=source) == (200, target)
    assert opus_cat(client, "ListSupportedLanguagePairs") == (200, ["en-es"])
    assert opus_cat(client, "PreOrderBatch", "POST", [source]) == (200, "")
    assert opus_cat(client, "GetLanguagePairModelTags", trgLangCode="de") == (200, [])
    status, reply = opus_cat(client, "TranslateJson", input=source, trgLangCode="ger")
    assert (status, reply["translation"]) == (400, "") and "not en to ger" in reply["Message"]


def test_a_memorys_key_opens_only_that_memory_whatever_the_tag_or_address(graph, start):
    client = start(api_key=KEY)
    client.headers["MMT-ApiKey"] = KEY
    client.data("POST", "/memories", json={"name": "B"})
    key = client.data("POST", "/memories/2/keys")["key"]
    client.data("POST", "/memories/1/content", json=unit("Open the file.", "Es un secreto."))
    assert opus_cat(client, "GetLanguagePairModelTags", tokenCode=key) == (200, ["B"])
    assert trados(client, "Open the file.", tokenCode=key, modelTag="default") == "Abra el archivo."
    assert trados(client, "Open the file.", tokenCode=KEY) == "Es un secreto."
    assert omegat(client, "Open the file.", key=key, base="/apertium/1")[0] == 404


def test_clients_without_a_key_need_the_flag_and_get_no_memory_that_has_keys(graph, start):
    assert opus_cat(start(api_key=KEY), "TranslateJson", input="Open")[0] == 401
    assert (
        opus_cat(start(api_key=KEY, keyless="10.0.0.0/8"), "TranslateJson", input="Open")[0] == 401
    )
    client = start(api_key=KEY, keyless="127.0.0.1")
    assert trados(client, "Open the file.") == "Abra el archivo."
    assert client.error("GET", "/memories")[0] == omegat(client, "Open")[0] == 401
    assert send(client, "GET", "/MtRestService/../memories")[0] == 404
    assert opus_cat(client, "TranslateJson", input="Open", tokenCode="wrong")[0] == 401
    # Over plain HTTP, a picture in another site's page sends nothing else that tells.
    assert opus_cat(client, "TranslateJson", input="Open", headers=BROWSER)[0] == 403
    client.headers["MMT-ApiKey"] = KEY
    client.data("POST", "/memories", json={"name": "B"})
    assert opus_cat(client, "GetLanguagePairModelTags")[1] == ["default", "B"]
    client.data("POST", "/memories/2/keys")
    assert opus_cat(client, "GetLanguagePairModelTags")[1] == ["default"]
    client.data("POST", "/memories/1/keys")
    assert opus_cat(client, "TranslateJson", input="Open")[0] == 401


@pytest.mark.parametrize("keyless", [None, "127.0.0.1"])
def test_no_other_origin_gets_an_answer(start, keyless):
    client = start(keyless=keyless)
    foreign = [
        {"Origin": "http://a.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "a.example"},
    ]
    for path in PATHS:
        method = "POST" if "Customize" in path else "GET"
        assert [send(client, method, path, headers=each)[0] for each in foreign] == [403] * 3
