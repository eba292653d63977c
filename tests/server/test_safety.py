"""Who may call, how much they may send, and what they are told."""

import gzip
import http.client
import os
import random
import socket
import sqlite3
import subprocess
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seq2seq_online.errors import StateError
from seq2seq_online.server import limits
from seq2seq_online.server.incoming import access
from seq2seq_online.server.incoming.uploads import as_file
from seq2seq_online.server.routes import monitoring
from seq2seq_online.server.store import records
from tests.server.client import EN_ES, unit

EDIT = unit("Open the file.", "Abra el informe.")
READ_TEACH_DELETE = [
    ("GET", "/editor/history"),
    ("GET", "/metrics"),
    ("POST", "/memories/1/content"),
    ("DELETE", "/memories/2"),
]


def statuses(client, headers):
    return {
        client.request(*call, json=EDIT, headers=headers).status_code for call in READ_TEACH_DELETE
    }


def test_a_page_from_another_origin_cannot_read_teach_or_delete(client, translator):
    client.data("POST", "/memories", json={"name": "Client A"})
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example", "Origin": "http://other.example"},  # DNS rebinding
        {"Host": "127.0.0.1.other.example"},
    ]:
        assert statuses(client, headers) == {403}, headers
    assert (translator.history(), len(client.data("GET", "/memories"))) == ([], 2)
    assert statuses(client, {"Origin": client.url, "Sec-Fetch-Site": "same-origin"}) == {200}
    for host in "localhost:8045", "[::1]:8045":
        assert client.get("/memories", headers={"Host": host}).ok
    linked = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert linked.ok and "frame-ancestors 'none'" in linked.headers["Content-Security-Policy"]


def test_with_a_key_only_the_page_and_health_are_open(start, translator):
    client = start(api_key="sesame")
    for key in None, "", "sesam", "sesame2", "sésame":
        assert statuses(client, {"MMT-ApiKey": key}) == {401}
    assert translator.history() == []
    assert all(client.get(path).ok for path in ["/", "/page/main.js", "/health"])
    assert client.get("/memories", headers={"MMT-ApiKey": "sesame", "Host": "mt.example"}).ok
    assert client.get("/metrics", headers={"Authorization": "Bearer sesame"}).ok


def test_without_a_key_another_account_is_told_to_set_one(start, translator, monkeypatch):
    monkeypatch.setattr(access, "os", SimpleNamespace(geteuid=lambda: os.geteuid() + 1))
    client = start()
    assert statuses(client, {"MMT-ApiKey": "any word"}) == {403}
    assert "SEQ2SEQ_API_KEY" in client.error("GET", "/memories")[1]
    assert translator.history() == [] and client.get("/health").ok
    assert start(api_key="sesame").get("/memories", headers={"MMT-ApiKey": "sesame"}).ok


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run curl as another user")
def test_without_a_key_curl_is_answered_only_for_the_servers_own_user(client):
    command = ["curl", "-qs", "--noproxy", "*", "-w", "%{http_code}", f"{client.url}/memories"]
    for user, status in (0, b"200"), (65534, b"403"):
        assert subprocess.run(command, user=user, capture_output=True).stdout[-3:] == status


@pytest.mark.parametrize(
    ("host", "called"),
    [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")],
)
def test_a_connection_is_our_own_only_while_we_hold_its_other_end(host, called):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with ExitStack() as held:
        try:
            listener = held.enter_context(socket.create_server((host, 0), family=family))
            caller = socket.create_connection((called, listener.getsockname()[1]))
        except OSError:
            pytest.skip("This machine has no IPv6.")
        accepted = held.enter_context(listener.accept()[0])
        ends = accepted.getpeername()[:2], accepted.getsockname()[:2]
        with caller:
            assert access.is_own_account(*ends)
        assert not access.is_own_account(*ends)


def test_the_memories_folder_and_uploads_are_their_owners_alone(start, translator, state_dir):
    def is_private(path):
        return not path.stat().st_mode & 0o077

    client = start(load=lambda folder: Mock(wraps=translator, close=Mock()))
    client.translate("", hints=client.data("POST", "/memories", json={"name": "A"})["id"])
    assert is_private(state_dir / "memories")
    with as_file("a.txt", b"Hi", ".txt") as path:
        assert is_private(path.parent)


def test_an_id_or_a_file_name_never_becomes_a_path(client, state_dir, tmp_path):
    kept = state_dir / "memories" / "2"  # as if its record had been lost
    kept.mkdir(parents=True)
    assert client.data("POST", "/memories", json={"name": "../escaped"})["id"] == 3
    for id in "..", "../2", str(kept), "2", "٣", "9" * 30, "3 OR 1":
        query = {"q": "a", "hints": id} | EN_ES
        assert client.error("GET", "/translate", params=query)[0] == 404
    for id in "%2E%2E", "..%2F..", "2":
        assert client.error("DELETE", f"/memories/{id}")[0] == 404
    client.data("POST", "/editor/documents", files={"file": (f"{tmp_path}/escaped.txt", b"Hi")})
    assert kept.exists() and not list(tmp_path.rglob("escaped*"))


@pytest.mark.parametrize(
    ("path", "kind", "most"),
    [
        ("/translate", "application/json", limits.BODY_BYTES),
        ("/editor/documents", "multipart/form-data; boundary=x", limits.UPLOAD_BYTES),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(client, path, kind, most):
    address = client.url.removeprefix("http://")
    with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request("POST", path, headers={"Content-Type": kind, "Content-Length": most + 1})
        assert connection.getresponse().status == 413


def test_the_other_limits(client, translator):
    chunks = iter([b" " * (limits.BODY_BYTES // 4)] * 5)
    assert client.error("POST", "/translate", data=chunks)[0] == 413
    full = [""] * limits.SEGMENTS_A_CALL
    assert len(client.data("POST", "/translate", json={"q": full} | EN_ES)) == len(full)
    assert client.error("POST", "/translate", json={"q": [*full, ""]} | EN_ES)[0] == 413
    assert client.error("POST", "/editor/suggestions", json={"sources": [*full, ""]})[0] == 413
    packed = {"tmx": gzip.compress(bytes(limits.UPLOAD_BYTES + 1), 1)}
    sent = {"files": packed, "data": {"compression": "gzip"}}
    assert client.error("POST", "/memories/1/content", **sent)[0] == 413
    lines = {"file": ("a.txt", b"a\n" * (limits.SEGMENTS_A_DOCUMENT + 1))}
    assert client.error("POST", "/editor/documents", files=lines)[0] == 413
    assert client.error("POST", "/memories/1/content", json=unit("a" * 2000, "b"))[0] == 413
    assert translator.history() == []


def test_errors_name_their_cause(client):
    for method, path, sent, status, named in [
        ("POST", "/translate", {"data": b"{"}, 400, "not JSON"),
        ("POST", "/translate", {"json": ["a"]}, 400, "object"),
        ("POST", "/translate", {"json": EN_ES}, 400, "q:"),
        ("POST", "/translate", {"json": {"q": "\ud800"} | EN_ES}, 400, "q:"),
        ("GET", "/translate?target=es&source=en&q=caf%E9", {}, 400, "UTF-8"),
        ("POST", "/memories/1/content", {"json": unit("a", " ")}, 400, "EMPTY"),
        ("PUT", "/memories/1/content", {"json": EDIT}, 400, "tuid"),
        ("POST", "/memories/1/content", {"json": {"tmx": "a.tmx"}}, 400, "multipart"),
        ("POST", "/editor/undo", {"json": {"id": "ch9"}}, 404, "ch9"),
        ("GET", "/import-jobs/1", {}, 404, "job"),
        ("GET", "/context-vector", {}, 404, "Not Found"),
        ("DELETE", "/translate", {}, 405, "Method"),
    ]:
        found, message = client.error(method, path, **sent)
        assert (found, named in message) == (status, True), message


def test_no_odd_field_is_a_fault_in_the_server(client):
    generator = random.Random(0)
    odd = [None, True, -1, 1e99, 10**30, "", "\0", "\ud800", "1:", [], [[]], [None], {}, {"a": 1}]
    id = client.data("POST", "/editor/documents", files={"file": ("a.txt", b"Hi")})["id"]
    query = {"q": "", "hints": 1, "context_vector": "", "alt_translations": 1} | EN_ES
    for method, path, fields in [
        ("POST", "/translate", query),
        ("POST", "/memories", {"name": "a", "description": "b"}),
        ("PUT", "/memories/1", {"name": "a", "description": "b"}),
        ("PUT", "/memories/1/content", unit("a", "", "1")),
        ("POST", "/editor/suggestions", {"sources": [""], "prefix": "", "memory": 1}),
        ("POST", "/editor/undo", {"id": "1", "memory": 1}),
        ("PUT", f"/editor/documents/{id}/segments/0", {"target": "", "suggestion": "", "force": 0}),
    ]:
        for name in fields:
            for value in generator.sample(odd, 6):
                reply = client.request(method, path, json=fields | {name: value})
                assert reply.json()["status"] < 500, (path, name, value)


def test_metrics_count_requests_and_edits(client):
    client.data("POST", "/memories/1/content", json=EDIT)
    client.get("/no/such/route")
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert values[("seq2seq_edits",)] == values[("seq2seq_memories_loaded",)] == 1
    assert values["seq2seq_request_seconds_count", "add", "200"] == 1
    assert values["seq2seq_request_seconds_count", "other", "404"] == 1


def test_records_that_are_newer_or_damaged_are_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / records.RECORDS)) as database:
        database.execute(f"PRAGMA user_version = {records.FORMAT_VERSION + 1}")
    with pytest.raises(StateError, match="newer"):
        records.Records(tmp_path)
    (tmp_path / records.RECORDS).write_bytes(b"not a database" * 100)
    with pytest.raises(StateError, match="backup"):
        records.Records(tmp_path)


def test_health_does_not_wait_for_serving_to_restart(start, translator, monkeypatch):
    is_back, calls = threading.Event(), []
    monkeypatch.setattr(monitoring, "HEALTH_SECONDS", 0.05)
    monkeypatch.setattr(translator, "status", lambda: calls.append(1) or is_back.wait())
    client = start(load=None)  # as with --serving
    try:
        assert [client.get("/health").status_code for _ in range(2)] == [502, 502]
        assert len(calls) == 1
    finally:
        is_back.set()
    monkeypatch.setattr(monitoring, "HEALTH_SECONDS", 300)
    assert client.get("/health").ok
