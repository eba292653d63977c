"""Stand-ins for the desktop tools: the requests that each connector's source builds.

No tool is run. They use `http.client`, which sends a path as it is given, as Java and .NET do.
"""

import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, quote_plus


def send(client, method, path, body=None, headers=None):
    """The status, and the body as JSON if it is that."""
    with closing(HTTPConnection(client.url.removeprefix("http://"), timeout=300)) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        content = reply.read().decode()
    is_json = "json" in reply.getheader("content-type", "")
    return reply.status, json.loads(content) if is_json else content


def omegat(client, text, pair="en_US|es", key="", base="/apertium"):
    """The translation, or the status and the message. The bar and the key are sent raw."""
    path = f"{base}/translate?q={quote_plus(text)}&markUnknown=no&langpair={pair}&key={key}"
    status, reply = send(client, "GET", path, headers={"User-Agent": "Java/17.0.15"})
    assert status == 200
    if reply["responseStatus"] != 200:
        return reply["responseStatus"], reply["responseDetails"]
    return reply["responseData"]["translatedText"]


def opus_cat(client, action, method="GET", body=None, headers=None, **given):
    parameters = {
        "tokenCode": "0",
        "srcLangCode": "en",
        "trgLangCode": "es",
        "modelTag": "",
    } | given
    query = "&".join(f"{name}={quote(value)}" for name, value in parameters.items())
    headers = {"Content-Type": "application/json"} | (headers or {})  # on a GET too
    body = None if body is None else json.dumps(body)
    return send(client, method, f"/MtRestService/{action}?{query}", body, headers)


def as_trados_sends(segment):
    """Of a segment written with <b>, </b> and <br/>."""
    words = {"<b>": " TAGPAIRSTART ", "</b>": " TAGPAIREND ", "<br/>": " PLACEHOLDER "}
    return re.sub("|".join(words), lambda tag: words[tag[0]], segment)


def as_trados_shows(translation):
    """Its plugin finds the words between word boundaries, and swallows a space inside a pair."""
    tags = {"TAGPAIRSTART": "<b>", "TAGPAIREND": "</b>", "PLACEHOLDER": "<br/>"}
    words = r"\b(?:PLACEHOLDER|TAGPAIRSTART ?| ?TAGPAIREND)\b"
    return re.sub(words, lambda word: tags[word[0].strip()], translation)


def trados(client, segment, **given):
    status, reply = opus_cat(client, "TranslateJson", input=as_trados_sends(segment), **given)
    assert status == 200, reply
    return as_trados_shows(reply["translation"])
