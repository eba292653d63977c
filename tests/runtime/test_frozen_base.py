"""An export with a `base`, as a pretrained model's has. No copy of a client's state holds it."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

from seq2seq_online import Translator
from seq2seq_online.artifact.variables import read_values, state_variables, write_values
from tests import toy

pytestmark = pytest.mark.usefixtures("snapshots_every")

A, B = toy.HELD_OUT[:2]
FROZEN = "base/block.Skernel/.ATTRIBUTES/VARIABLE_VALUE"


def keys_in(folder):
    return {key for key, _ in tf.train.list_variables(str(folder / "variables"))}


@pytest.fixture
def frozen(graph, models):
    """The one variable of a base, which the loaded graph and version 1 are given."""
    loaded, variable = graph.host.loaded, tf.Variable([1.0, 2.0])
    loaded.base, before = {"block/kernel": variable}, getattr(loaded, "base", {})
    tf.train.Checkpoint(loaded).write(str(models / "1/variables/variables"))
    yield variable
    loaded.base = before


def test_a_published_version_holds_the_base_and_no_snapshot_does(models, state, graph, frozen):
    wanted = graph.after(B)
    with Translator.load(models, state) as translator:
        translator.learn(*A, id="a")
        translator.learn(*B, id="b")
        version = translator.publish(models)
    assert FROZEN in keys_in(version / "variables")
    assert [FROZEN in keys_in(path) for path in state.glob("snapshots/*")] == [False, False]
    shutil.rmtree(models / "1")
    with Translator.load(models, state) as translator:
        translator.undo("a")
        assert graph.holds(wanted)


def test_an_undo_reads_no_base_from_a_version(models, graph, frozen):
    wanted = graph.after()
    with Translator.load(models) as translator:
        translator.learn(*A, id="a")
        frozen.assign([3.0, 4.0])
        translator.undo("a")
        assert graph.holds(wanted) and frozen.numpy().tolist() == [3, 4]


def test_a_host_keeps_all_but_the_base(graph, frozen, tmp_path):
    wanted = graph.after(A)
    graph.host.keep(tmp_path / "kept", A)
    graph.host.keep(tmp_path / "kept")
    assert graph.holds(wanted) and FROZEN not in keys_in(tmp_path / "kept/saved-1")


def test_a_state_is_every_other_variable_under_tensorflows_own_key(models, graph, frozen):
    others = keys_in(models / "1/variables") - {FROZEN, "_CHECKPOINTABLE_OBJECT_GRAPH"}
    assert set(state_variables(graph.host.loaded)) == others


def test_zeros_take_no_room_and_all_comes_back_bit_for_bit(tmp_path):
    table, sums = np.zeros(2_400_003, np.int32), np.zeros([300, 700], np.float32)
    table[[0, 77, -1]], sums[299, :3] = [5, -1, 9], [-0.0, 1e-45, 2.5]
    values = {"table": table, "sums": sums, "empty": 0 * table, "dense": np.arange(9)}
    write_values(tmp_path, values)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 2000
    for key, value in read_values(tmp_path, values).items():
        assert (value.dtype, value.shape) == (values[key].dtype, values[key].shape)
        assert value.tobytes() == values[key].tobytes()
