"""Writes the requests that TensorFlow Serving runs before it lets a new version answer.

They really run, and one that fails stops the version from loading. So none is an update, and
none holds text that an export's limits could refuse.
"""

from pathlib import Path
from typing import Any

from seq2seq_online.artifact.graph_file import served_signatures

WARMUP = Path("assets.extra/tf_serving_warmup_requests")


def write_warmup(version_folder: Path, metadata: dict[str, Any]) -> None:
    """Adds a request for each signature that only reads, in place of any that were there."""
    import tensorflow as tf

    ping, pair = {"ping": 0}, {"source": "", "target": ""}
    sentence = {"source": "Open the file."}  # a source to translate is cut, never refused
    requests: dict[str, dict[str, Any]] = {
        "status": ping,
        "serving_default": sentence,
        "beam_decode": sentence | {"prefix": "", "beam_size": 1},
        "score": pair,
        "encode": {"source": ""},
    }
    if "beam_decode" in metadata.get("in_context", ()):
        requests["beam_decode_in_context"] = requests["beam_decode"] | {"context": ""}
    if metadata.get("terms"):
        requests["list_terms"] = ping
        requests["beam_decode_with_terms"] = with_terms = requests["beam_decode"] | {"terms": ""}
        requests["beam_decode_with_terms_in_context"] = with_terms | {"context": ""}
    if metadata.get("attention"):
        requests["attention"] = pair
    if metadata["xla"]:
        requests["warm_up"] = ping
        if metadata["learners"]:
            requests["warm_up_learning"] = ping

    # An export that was saved again may lack some.
    served = served_signatures(version_folder)
    requests = {name: inputs for name, inputs in requests.items() if name in served}

    path = version_folder / WARMUP
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)  # it may be a link to another version's
    with tf.io.TFRecordWriter(str(path)) as records:
        for signature, inputs in requests.items():
            tensors = {
                name: tf.make_tensor_proto([value]).SerializeToString()
                for name, value in inputs.items()
            }
            records.write(_prediction_log(signature, tensors))


def _prediction_log(signature: str, tensors: dict[str, bytes]) -> bytes:
    """Serving's PredictionLog, spelt out because its classes come only with an optional package."""
    model_spec = _field(1, _field(3, signature.encode()))
    inputs = (_field(2, _field(1, name.encode()) + _field(2, t)) for name, t in tensors.items())
    return _field(6, _field(1, model_spec + b"".join(inputs)))  # predict_log { request { … } }


def _field(number: int, content: bytes) -> bytes:
    """A protocol buffer's field that holds a string or a message."""
    from google.protobuf.wrappers_pb2 import BytesValue

    length_and_content = BytesValue(value=content).SerializeToString()[1:]
    return bytes([number << 3 | 2]) + length_and_content
