"""The standard client, against a stand-in for the hub that answers without a network."""

import hashlib

import httpx2
import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub.utils import _http

from seq2seq_online.pretrained.reading import read_checkpoint
from tests.pretrained import made_up
from tests.pretrained.made_up import LANGUAGES

NAME, COMMIT = "Helsinki-NLP/opus-mt-en-es", "c0ffee" + "0" * 34


class Hub:
    def __init__(self, folder):
        self.files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.files |= {"pytorch_model.bin": b"", "tf_model.h5": b""}
        self.downloaded = set()
        self.failure = None  # a status, or an error to raise
        self.failing = ""  # in the paths that fail

    def answer(self, request):
        path = request.url.path
        if self.failure and self.failing in path:
            if isinstance(self.failure, Exception):
                raise self.failure
            return httpx2.Response(self.failure)
        if NAME not in path:
            return httpx2.Response(401, headers={"X-Error-Code": "RepoNotFound"})
        if path.startswith("/api/"):
            listed = [{"rfilename": name} for name in self.files]
            return httpx2.Response(200, json={"id": NAME, "siblings": listed})
        name = path.rpartition("/")[2]
        if request.method == "GET":
            self.downloaded.add(name)
        content = self.files[name]
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(content).hexdigest()}
        return httpx2.Response(200, headers=headers, content=content)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(made_up.write_marian(tmp_path / "published"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(_http.time, "sleep", lambda _: None)  # between the client's retries
    transport = httpx2.MockTransport(hub.answer)
    hooks = {"request": [_http.hf_request_event_hook]}
    huggingface_hub.set_client_factory(
        lambda: httpx2.Client(transport=transport, event_hooks=hooks)
    )
    yield hub
    huggingface_hub.set_client_factory(_http.default_client_factory)


def test_opus_mt_downloads_what_it_needs_and_shows_progress(hub, capsys):
    tensors = safetensors.numpy.load(hub.files["model.safetensors"])
    hub.files["model.safetensors"] = safetensors.numpy.save(tensors | {"bulk": np.zeros(500_000)})
    checkpoint = read_checkpoint("opus-mt", ("eng", "es-MX"))
    assert checkpoint.origin == {"name": NAME, "revision": COMMIT, "licence": "cc-by-4.0"}
    assert set(hub.files) - hub.downloaded == {"pytorch_model.bin", "tf_model.h5"}
    shown = capsys.readouterr()
    assert "model.safetensors" in shown.err
    assert "config.json" not in shown.err
    assert not shown.out


def test_a_wrong_language_downloads_no_weights(hub, refusal):
    assert "translates en into es" in refusal(NAME, ("es", "en"))
    assert "model.safetensors" not in hub.downloaded


@pytest.mark.parametrize("failure", [httpx2.ConnectError("no route"), 503])
def test_a_model_in_the_cache_needs_no_hub(failure, hub):
    online = read_checkpoint(NAME, LANGUAGES)
    hub.failure = failure
    assert read_checkpoint(NAME, LANGUAGES).origin == online.origin


def test_offline_mode_uses_the_cache_alone(hub, refusal, monkeypatch):
    online = read_checkpoint(NAME, LANGUAGES)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert read_checkpoint(NAME, LANGUAGES).origin == online.origin
    assert "HF_HUB_OFFLINE is set" in refusal("opus-mt", ("en", "fi"))


def test_half_a_model_in_the_cache_asks_for_the_network(hub, refusal):
    refusal(NAME, ("es", "en"))
    hub.failure = httpx2.ConnectError("no route")
    assert "Try again when online" in refusal(NAME)


@pytest.mark.parametrize("failing", ["", "model.safetensors"])
@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (httpx2.ConnectError("no route"), "(no route). Check the network"),
        (httpx2.ReadTimeout(""), "Check the network"),
        (403, "refused access (403). Set HF_TOKEN"),
        (404, "Check the name"),
        (500, "answered 500. Try again later"),
    ],
)
def test_each_failure_has_its_cure(failure, said, failing, hub, refusal):
    hub.failure, hub.failing = failure, failing
    assert said in refusal(NAME)


def test_a_pair_that_opus_mt_lacks_is_named(hub, refusal):
    assert refusal("opus-mt", ("fi", "sw")).startswith("Helsinki-NLP/opus-mt-fi-sw: no such")
    assert refusal("opus-mt", ("en", "tl")).startswith("Helsinki-NLP/opus-mt-en-tl: no such")


def test_a_file_that_the_hub_lacks_is_named(hub, refusal):
    del hub.files["target.spm"]
    assert "has no target.spm" in refusal(NAME)


@pytest.mark.exhaustive
def test_t5_small_comes_from_the_real_hub():
    checkpoint = read_checkpoint("google-t5/t5-small", ("en", "fr"))
    prompt = "".join(checkpoint.source.pieces[row] for row in checkpoint.prompt)
    assert prompt == "▁translate▁English▁to▁French:"
    assert checkpoint.origin["licence"] == "apache-2.0"
