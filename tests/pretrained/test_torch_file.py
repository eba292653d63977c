"""PyTorch itself wrote the two files in recorded/, through benchmarks/parity.py."""

import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from seq2seq_online.pretrained.torch_file import TorchFile
from tests.pretrained import made_up

RECORDED = Path(__file__).parent / "recorded"
FORMATS = ["zipped.bin", "old.bin"]


def with_bin(folder, content):
    (made_up.write_marian(folder) / "model.safetensors").unlink()
    return made_up.write_files(folder, {"pytorch_model.bin": content})


def repickled(change):
    changed = io.BytesIO()
    with zipfile.ZipFile(RECORDED / "zipped.bin") as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(".pkl") else old.read(name))
    return changed.getvalue()


@pytest.mark.parametrize("name", FORMATS)
def test_every_view_and_precision_is_read(name):
    file = TorchFile(io.BytesIO((RECORDED / name).read_bytes()))
    table = np.arange(12.0).reshape(3, 4)
    expected = {
        "table": table,
        "tied": table,
        "transposed": table.T,
        "corner": table[1:, 2:],
        "half": table / 4,
        "brain": table / 4,
        "parameter": table + 1,
        "counts": np.arange(3),
    }
    np.testing.assert_equal({name: file.read(name).astype(float) for name in file.names}, expected)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_cut_short_is_damaged(name, tmp_path, refusal):
    whole = (RECORDED / name).read_bytes()
    assert "has no tensor model.shared.weight" in refusal(with_bin(tmp_path, whole))
    for length in 0, 3, 200, len(whole) - 1:
        (tmp_path / "pytorch_model.bin").write_bytes(whole[:length])
        assert "pytorch_model.bin is damaged" in refusal(tmp_path)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickle_that_would_run_something_is_refused_unrun(zipped, tmp_path, refusal):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    hostile = pickle.dumps({"model.shared.weight": Hostile()})
    said = refusal(with_bin(tmp_path, repickled(lambda _: hostile) if zipped else hostile))
    assert "mkdir" in said
    assert "model.safetensors" in said
    assert not (tmp_path / "ran").exists()


def test_a_view_cannot_reach_past_its_storage():
    shape, taller = b"K\x03K\x04\x86", b"K\x63K\x04\x86"  # (3, 4) and (99, 4)
    file = TorchFile(io.BytesIO(repickled(lambda pickled: pickled.replace(shape, taller))))
    with pytest.raises(ValueError, match="outside its storage"):
        file.read("table")
