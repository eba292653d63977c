"""Plain HTTP calls to a test's server."""

import requests

from seq2seq_online.runtime.state.folder import read_journal

EN_ES = {"source": "en", "target": "es"}


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **{"timeout": 300} | options)

    def data(self, method, path, **options):
        reply = self.request(method, path, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()["data"]

    def error(self, method, path, **options):
        """The status and the message."""
        reply = self.request(method, path, **options)
        assert reply.json()["status"] == reply.status_code != 200
        return reply.status_code, reply.json()["error"]["message"]

    def translate(self, text, **fields):
        return self.data("GET", "/translate", params={"q": text} | EN_ES | fields)["translation"]


def unit(source, target, tuid=None):
    return {"sentence": source, "translation": target, "tuid": tuid} | EN_ES


def texts(edits):
    return [(edit.source, edit.target) for edit in edits]


def journalled(state_dir):
    with read_journal(state_dir) as journal:
        return texts(journal.entries())
