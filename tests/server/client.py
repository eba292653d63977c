"""Plain HTTP calls to a test's server."""

import time

import requests

from seq2seq_online.runtime.state.folder import read_journal

EN_ES = {"source": "en", "target": "es"}


class Client(requests.Session):
    def __init__(self, url, key=None):
        super().__init__()
        self.url, self.trust_env = url, False
        self.headers["MMT-ApiKey"] = key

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


def files_with(word, folder):
    """Those that hold it anywhere, in their bytes or in their path."""
    return [
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if word in path.name or (path.is_file() and word.encode() in path.read_bytes())
    ]


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.005)
