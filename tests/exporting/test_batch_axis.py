"""An input of the wrong rank is refused by name, though no host checks the declared shapes."""

from contextlib import closing

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from tests.serving.session import graph_of

REFUSAL = "BAD_SETTING: .*the batch axis"


def ones(dtype, shape):
    return tf.fill(shape, "Open the file.") if dtype == tf.string else tf.ones(shape, dtype)


def check_refusals(host, names):
    before = host.everything()
    for name in names:
        function = host.loaded.signatures[name]
        specs = function.structured_input_signature[1]
        sound = {key: ones(spec.dtype, [1]) for key, spec in specs.items()}
        for shape in [], [1, 1]:
            wrong = {key: ones(spec.dtype, shape) for key, spec in specs.items()}
            for inputs in [wrong, *(sound | {key: wrong[key]} for key in specs)]:
                with pytest.raises(tf.errors.InvalidArgumentError, match=REFUSAL):
                    function(**inputs)
    assert all(map(np.array_equal, host.everything(), before))


def test_every_signature_declares_one_axis_and_refuses_any_other_rank(hosts):
    host = hosts("attention")
    check_refusals(host, host.loaded.signatures)
    inputs = [each.inputs.values() for each in graph_of(host.folder).signature_def.values()]
    assert {str(tf.TensorShape(info.tensor_shape)) for each in inputs for info in each} == {
        "(None,)"
    }


@pytest.mark.exhaustive
def test_so_do_those_of_an_xla_export(hosts):
    check_refusals(hosts("attention", True), ["warm_up", "warm_up_learning", "serving_default"])


NAMES = ["status", "encode"]
NAMES += [pytest.param(n, marks=pytest.mark.exhaustive) for n in ("serving_default", "update")]


@pytest.mark.parametrize("name", NAMES)
def test_the_graph_optimiser_keeps_the_check(hosts, optimised, name):
    check_refusals(hosts("attention"), [name])


@pytest.fixture(scope="module")
def optimising_session(export):
    with tf.Graph().as_default():
        session = tf.compat.v1.Session(config=tf.compat.v1.ConfigProto())
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(export))
    with closing(session):
        yield session, graph.signature_def


@pytest.mark.parametrize("name", NAMES)
def test_a_session_refuses_a_scalar(optimising_session, name):
    session, signatures = optimising_session
    inputs, outputs = signatures[name].inputs.values(), signatures[name].outputs.values()
    # Like C++ and Serving, and unlike `Session.run`, a callable does not look at the shapes.
    options = CallableOptions(feed=[i.name for i in inputs], fetch=[o.name for o in outputs])
    call = session._make_callable_from_options(options)
    with pytest.raises(tf.errors.InvalidArgumentError, match=REFUSAL):
        call(*(np.array(ones(tf.as_dtype(info.dtype), []).numpy()) for info in inputs))
