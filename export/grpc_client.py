"""Sends one of the requests in requests/ over gRPC. Needs tensorflow-serving-api.

Usage: python grpc_client.py HOST:PORT MODEL REQUEST.json
Prints the outputs as JSON.
"""

import json
import sys
from pathlib import Path

import grpc
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

TIMEOUT = 60  # seconds


def main(address: str, model: str, path: str) -> None:
    example = json.loads(Path(path).read_bytes())
    request = PredictRequest(
        model_spec={"name": model, "signature_name": example["signature_name"]},
        # gRPC converts no types: 1 becomes an int32, and 1.0 a float32.
        inputs={name: tf.make_tensor_proto(rows) for name, rows in example["inputs"].items()},
    )
    direct = [("grpc.enable_http_proxy", 0)]  # never through the host in $https_proxy
    with grpc.insecure_channel(address, direct) as channel:
        try:
            reply = PredictionServiceStub(channel).Predict(request, timeout=TIMEOUT)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")
    outputs = {name: tf.make_ndarray(tensor).tolist() for name, tensor in reply.outputs.items()}
    print(json.dumps(outputs, default=bytes.decode, ensure_ascii=False))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
