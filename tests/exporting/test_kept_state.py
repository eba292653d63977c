"""`KeptState` of export/python_host.py. tests/serving/test_examples.py runs its twin in C++."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tests import toy
from tests.host import KeptState, Refused

A, B = ("Open the file.", "Abra el informe."), ("Close the file.", "Cierre el menú.")


@pytest.fixture
def host(hosts):
    return hosts("attention")


def holds(host, wanted):
    return all(map(np.array_equal, host.everything(), wanted))


def test_a_restarted_host_goes_on_as_one_that_never_stopped(host, tmp_path):
    exported, edits = host.loaded.memory.records.numpy().size, [*toy.TRAIN[:24], A]
    for edit in edits:
        host.update(*edit)
    unbroken = host.everything()
    host.keep(tmp_path, *edits[:-1])
    assert host.loaded.memory.records.numpy().size > exported
    host.keep(tmp_path, A)
    host.keep(tmp_path)
    assert holds(host, unbroken)
    assert [path.name for path in tmp_path.iterdir()] == ["saved-25"]


def test_only_its_owner_can_read_a_state(host, tmp_path):
    host.keep(tmp_path / "state", A)
    modes = [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")]
    assert modes == [0] * 5


@pytest.mark.parametrize("name", ["label", "variables.index", "variables.data-00000-of-00001"])
def test_a_damaged_state_is_refused_and_changes_nothing(host, tmp_path, name):
    exported = host.everything()
    host.keep(tmp_path, A)
    host.restore()
    file = tmp_path / "saved-1" / name
    whole = file.read_bytes()
    flipped = [
        whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for place in (0, len(whole) // 3, len(whole) // 2, len(whole) - 1)
    ]
    for content in [*flipped, whole[:-1], b"", None]:
        file.unlink() if content is None else file.write_bytes(content)
        with pytest.raises(Refused, match=r"damaged|another export"):
            KeptState(host.loaded, tmp_path)
        assert holds(host, exported)


def test_a_save_that_fails_leaves_the_last_one(host, tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    host.keep(tmp_path, A)
    saved = host.everything()
    with closing(KeptState(host.loaded, tmp_path)) as kept, monkeypatch.context() as patch:
        host.update(*B)
        patch.setattr(Path, "write_text", full_disk)
        with pytest.raises(Refused, match="No space"):
            kept.save()
    host.keep(tmp_path)
    assert holds(host, saved)


def test_what_a_killed_save_leaves_is_passed_over_and_cleared(host, tmp_path):
    host.keep(tmp_path, A, B)
    saved = host.everything()
    for left in ".draft", "saved-1":  # half written, and half removed
        (shutil.copytree(tmp_path / "saved-2", tmp_path / left) / "variables.index").unlink()
    host.keep(tmp_path)
    assert holds(host, saved)
    host.keep(tmp_path, A)
    assert [path.name for path in tmp_path.iterdir()] == ["saved-3"]


def test_a_folder_that_would_lose_edits_is_refused(host, tmp_path):
    with closing(KeptState(host.loaded, tmp_path)), pytest.raises(Refused, match="in use"):
        KeptState(host.loaded, tmp_path)
    with pytest.raises(Refused, match="cannot read a path"):
        KeptState(host.loaded, tmp_path / "client [1]")
    (tmp_path / "journal.sqlite").touch()
    with pytest.raises(Refused, match="holds other files"):
        KeptState(host.loaded, tmp_path)
