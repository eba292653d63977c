"""Every op of an export against those that the stock Serving binary links.

Its rules are in tensorflow_serving/model_servers/BUILD. `server_lib` links TensorFlow's
`//tensorflow/core:tensorflow`, which is the op libraries of `core/ops:ops` with `all_kernels`, and
tensorflow-text's `ops_lib`. The main program adds `xla_cpu_jit`. Each op library has a generated
module in the wheel, which lists its ops.
"""

import importlib
from pathlib import Path

import pytest
import tensorflow as tf
import tensorflow_text
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.framework.kernels import get_all_registered_kernels

from tests import tiers
from tests.serving.session import graph_of

# Left out, since the binary lacks some of their kernels: cudnn_rnn, debug, experimental_dataset,
# nccl, script (Python functions) and tpu. So is batch, the only one whose ops differ between
# TensorFlow 2.22 and the 2.21 of the image in export/compose.yaml.
CORE = """
    array audio bitwise boosted_trees candidate_sampling checkpoint clustering collective
    composite_tensor control_flow count ctc data_flow dataset decode_proto encode_proto filesystem
    functional image io linalg list logging lookup manip map math nn optional parsing ragged_array
    ragged_conversion ragged_math random random_index_shuffle resource_variable rnn sdca sendrecv
    set sparse special_math spectral state stateful_random stateless_random string summary sync
    training uniform_quant
"""
TEXT = """
    boise_offset_converter byte_splitter constrained_sequence_op fast_bert_normalizer
    fast_sentencepiece_tokenizer fast_wordpiece_tokenizer mst_ops ngrams_op normalize_ops
    phrase_tokenizer regex_split_ops sentence_breaking_ops sentencepiece_tokenizer
    split_merge_from_logits_tokenizer split_merge_tokenizer state_based_sentence_breaker_op
    trimmer_ops unicode_script_tokenizer utf8_binarize_op whitespace_tokenizer
    whitespace_tokenizer_v2 wordpiece_tokenizer
"""


@pytest.fixture(scope="module")
def linked():
    """The ops of those libraries that have a kernel for the CPU."""
    core = [*(f"{name}_ops" for name in CORE.split()), "stateless_random_ops_v2"]
    modules = [importlib.import_module(f"tensorflow.python.ops.gen_{name}") for name in core]
    folder = Path(tensorflow_text.__file__).parent / "python/ops"
    modules += [tf.load_op_library(str(folder / f"_{name}.so")) for name in TEXT.split()]
    kernels = get_all_registered_kernels().kernel
    on_cpu = {k.op for k in kernels if k.device_type in ("CPU", "DEFAULT") and not k.label}
    return on_cpu & {name for module in modules for name in vars(module)}


def nodes_of(export):
    graph = graph_of(export)
    functions = graph.graph_def.library.function
    names = {function.signature.name for function in functions}
    nodes = [*graph.graph_def.node, *(node for each in functions for node in each.node_def)]
    return [node for node in nodes if node.op not in names]


def test_the_list_leaves_out_what_the_binary_lacks(linked):
    assert not linked & {"EagerPyFunc", "PyFunc", "CudnnRNNV3", "NcclAllReduce", "XlaSort"}


def test_serving_has_every_op_for_a_cpu(linked, export_of, architecture, request):
    export = export_of(*tiers.export_for(request.node, architecture))
    nodes = nodes_of(export)
    ops = {node.op for node in nodes}
    assert "SentencepieceTokenizeOp" in ops and ops - linked == set()
    assert not [node.name for node in nodes if "GPU" in node.device.upper()]


def test_an_xla_export_adds_only_xlas_own_ops(linked, export_of):
    ops = {node.op for node in nodes_of(export_of("attention", True))}
    assert ops - linked - vars(gen_xla_ops).keys() == set()
