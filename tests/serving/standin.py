"""A stand-in for tensorflow_model_server, on loopback.

It runs the real SavedModel, and follows Serving's source for the model config, the newest version,
warm-up records, deadlines, status codes and REST's columnar JSON. Like Serving, it runs gRPC calls
side by side, and goes on with one whose caller has gone. It does not batch.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import get_model_metadata_pb2, predict_pb2
from tensorflow_serving.apis import prediction_service_pb2_grpc as service
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from seq2seq_online.runtime.replicas.replica import ReadWriteLock
from tests.serving import session

GRPC_CODES = {code.value[0]: code for code in grpc.StatusCode}
LONGEST_MESSAGE = 1024  # where Serving cuts a gRPC error
POLL_SECONDS = 0.02


class StandIn(service.PredictionServiceServicer):
    def __init__(self, flags):
        text = Path(flags["--model_config_file"]).read_text()
        (self.config,) = text_format.Parse(text, ModelServerConfig()).model_config_list.config
        self.version, self.lock, self.stopping = None, ReadWriteLock(), threading.Event()
        self._load_newest()
        self.grpc = grpc.server(
            ThreadPoolExecutor(4), options=[("grpc.max_receive_message_length", -1)]
        )
        service.add_PredictionServiceServicer_to_server(self, self.grpc)
        self.grpc.add_insecure_port(f"127.0.0.1:{flags['--port']}")
        self.grpc.start()
        self.http = HTTPServer(("127.0.0.1", int(flags["--rest_api_port"])), Rest)
        self.http.standin = self
        self.threads = [
            threading.Thread(target=self.http.serve_forever, args=[POLL_SECONDS], daemon=True),
            threading.Thread(target=self._poll, daemon=True),
        ]
        for thread in self.threads:
            thread.start()

    def stop(self):
        self.stopping.set()
        self.grpc.stop(grace=None).wait()
        self.http.shutdown()
        self.http.server_close()
        for thread in self.threads:
            thread.join()

    def _poll(self):
        while not self.stopping.wait(POLL_SECONDS):
            self._load_newest()

    def _load_newest(self):
        base = Path(self.config.base_path)
        version = max(int(child.name) for child in base.iterdir() if child.name.isdecimal())
        if version != self.version:
            with self.lock.writing():  # versions share a Session
                self.servable = session.load(base / str(version))
                for request in session.warmup_requests(base / str(version)):
                    self.servable.predict(request)
                self.version = version

    def find(self, name):
        if name != self.config.name:
            message = f"Servable not found for request: Latest({name})"
            raise tf.errors.NotFoundError(None, None, message)
        return self.servable

    def Predict(self, request, context):
        try:
            with self.lock.reading():
                timeout_in_ms = max(1, int(min(1000 * context.time_remaining(), 2**31 - 1)))
                outputs = self.find(request.model_spec.name).predict(request, timeout_in_ms)
        except tf.errors.OpError as error:
            context.abort(GRPC_CODES[error.error_code], _message(error)[:LONGEST_MESSAGE])
        tensors = {name: tf.make_tensor_proto(value) for name, value in outputs.items()}
        return predict_pb2.PredictResponse(outputs=tensors)

    def GetModelMetadata(self, request, context):
        if list(request.metadata_field) != ["signature_def"]:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "Metadata field is not supported")
        try:
            signatures = self.find(request.model_spec.name).graph.signature_def
        except tf.errors.OpError as error:
            context.abort(GRPC_CODES[error.error_code], error.message)
        reply = get_model_metadata_pb2.GetModelMetadataResponse(
            model_spec={"name": self.config.name, "version": {"value": self.version}}
        )
        reply.metadata["signature_def"].Pack(
            get_model_metadata_pb2.SignatureDefMap(signature_def=signatures)
        )
        return reply


class Rest(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, reply = 200, {"outputs": self._predict(body)}
        except tf.errors.OpError as error:
            status = 404 if isinstance(error, tf.errors.NotFoundError) else 400
            reply = {"error": _message(error)}
        self.send_response(status)
        self.end_headers()
        # Like Serving, this writes NaN and Infinity as bare words.
        self.wfile.write(json.dumps(reply, default=bytes.decode, ensure_ascii=False).encode())

    def _predict(self, body):
        standin, name = self.server.standin, body.get("signature_name", "")
        servable = standin.find(self.path.removeprefix("/v1/models/").removesuffix(":predict"))
        specs = servable.signature(name).inputs
        inputs = {k: tf.make_tensor_proto(v, specs[k].dtype) for k, v in body["inputs"].items()}
        request = predict_pb2.PredictRequest(model_spec={"signature_name": name}, inputs=inputs)
        with standin.lock.reading():
            outputs = {key: value.tolist() for key, value in servable.predict(request).items()}
        return outputs if len(outputs) > 1 else outputs.popitem()[1]

    def log_message(self, *arguments):
        pass


def _message(error):
    """What the runtime said, without the traceback that Python's Session adds."""
    return getattr(error.__context__, "message", error.message)
