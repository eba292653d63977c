"""Calls the signatures of a model in TensorFlow Serving, over gRPC."""

import math
import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

from seq2seq_online.errors import ConfigError, Error, ModelError, RefusedError, UnavailableError
from seq2seq_online.runtime.hosts.in_process import REFUSAL, as_input
from seq2seq_online.startup import start_tensorflow

DEFAULT_TIMEOUT = 60.0  # seconds for one call, with its retries
# An update that gets no answer must be waited out, so it is given less time, until one needs more.
UPDATE_SECONDS = 15.0
MOST_ROWS = 32  # in one request: a reader refuses more (export/batching.config)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0  # seconds before a retry
_NO_SIGNATURE = re.compile(r'Serving signature key "(\w+)" not found')
_QUEUED = "timeout exceeded while waiting in batching queue"
_CHANNEL_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.enable_http_proxy": 0,  # or the text would go, unencrypted, to the host in $https_proxy
    # By itself gRPC waits up to two minutes before it looks for a restarted server.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
}


class _Unanswered(NamedTuple):
    """An update that the server may still be running."""

    expected_state: str
    seconds: float  # that it was given
    signature: str
    inputs: dict[str, list[Any]]


class ServingModel:
    """The newest version of `model` at `address`. Connects at the first call; safe for threads.

    A read is retried until `timeout`. An update is sent once, by one thread at a time. After an
    UnavailableError it may have been applied, or still be running: call `await_update`, and
    `status` then tells which.
    """

    def __init__(self, address: str, model: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not isinstance(address, str) or not address or address.startswith(("http:", "https:")):
            raise ConfigError(f"Give Serving's gRPC address as HOST:PORT, not {address!r}.")
        if not isinstance(model, str) or not model:
            raise ConfigError(f"Give the model's name in Serving, not {model!r}.")
        if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise ConfigError(f"The timeout must be a positive number of seconds, not {timeout!r}.")
        start_tensorflow()  # Serving's messages are built on TensorFlow's
        try:
            import grpc
            from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub
        except ImportError as error:
            raise ConfigError(
                "Calling TensorFlow Serving needs tensorflow-serving-api. "
                "In the project's folder, run: pip install '.[serving]'"
            ) from error

        self.address, self.model, self.timeout = address, model, timeout
        self._channel = grpc.insecure_channel(address, list(_CHANNEL_OPTIONS.items()))
        self._service = PredictionServiceStub(self._channel)
        self._signatures: dict[str, Any] = {}
        self._update_seconds = min(timeout, UPDATE_SECONDS)
        self._unanswered: _Unanswered | None = None

    def call(self, signature: str, **inputs: list[Any]) -> dict[str, Any]:
        """Takes and returns a list for each input and output, with an item for each row."""
        if signature.startswith("update"):
            return self._update(signature, inputs)
        outputs: dict[str, list[Any]] = {}
        for start in range(0, max(1, *map(len, inputs.values())), MOST_ROWS):
            part = {name: values[start : start + MOST_ROWS] for name, values in inputs.items()}
            for name, values in self._predict(signature, part, self.timeout, retries=True).items():
                outputs.setdefault(name, []).extend(values)
        return outputs

    def await_update(self) -> None:
        """Returns when an update that got no answer has been applied, or no longer can be.

        Serving goes on with a call whose connection is lost, and the graph has no lock: a second
        copy, sent too soon, could pass the check of the state before the first has written.
        """
        if not (sent := self._unanswered):
            return
        if self._is_in(sent.expected_state):
            # Serving cancels a run when its time is up, but counts that time only once the
            # signature is prepared. So we count from the refusal of a blank edit.
            if sent.inputs:
                blank = sent.inputs | {"source": [""], "target": [""]}
                with suppress(RefusedError):
                    self._predict(sent.signature, blank, self.timeout, retries=True)
            cancelled = time.monotonic() + sent.seconds + _LONGEST_PAUSE
            while self._is_in(sent.expected_state) and time.monotonic() < cancelled:
                time.sleep(_FIRST_PAUSE)
        self._unanswered = None

    def assume_update(self, expected_state: str) -> None:
        """Has `await_update` wait for an update that an earlier process may have left running."""
        self._unanswered = _Unanswered(expected_state, self._update_seconds, "", {})

    def close(self) -> None:
        self._channel.close()

    def _is_in(self, state: str) -> bool:
        return self.call("status", ping=[0])["state"][0].decode() == state

    def _update(self, signature: str, inputs: dict[str, list[Any]]) -> dict[str, Any]:
        self._inputs_of(signature, time.monotonic() + self.timeout)
        seconds, began = self._update_seconds, time.monotonic()
        if expected_state := inputs["expected_state"][0]:  # else nothing would show its end
            self._unanswered = _Unanswered(expected_state, seconds, signature, inputs)
        try:
            outputs = self._predict(signature, inputs, seconds, retries=False)
        except (RefusedError, ModelError):
            self._unanswered = None
            raise
        except UnavailableError:
            if time.monotonic() - began > 0.9 * seconds:  # the server's clock may end it first
                self._update_seconds = self.timeout
            raise
        self._unanswered = None
        return outputs

    def _predict(
        self, signature: str, inputs: dict[str, list[Any]], seconds: float, retries: bool
    ) -> dict[str, Any]:
        import tensorflow as tf
        from tensorflow_serving.apis.predict_pb2 import PredictRequest

        deadline = time.monotonic() + seconds
        specs = self._inputs_of(signature, deadline)
        request = PredictRequest(
            model_spec={"name": self.model, "signature_name": signature},
            inputs={
                name: tf.make_tensor_proto([as_input(value) for value in values], specs[name].dtype)
                for name, values in inputs.items()
            },
        )
        reply = self._send(self._service.Predict, request, deadline, retries)
        return {name: tf.make_ndarray(value).tolist() for name, value in reply.outputs.items()}

    def _inputs_of(self, signature: str, deadline: float) -> Any:
        """Serving converts no types, so 1 must be sent as a float where the graph takes one."""
        from tensorflow_serving.apis import get_model_metadata_pb2 as messages

        if signature not in self._signatures:  # a later version may have brought it
            request = messages.GetModelMetadataRequest(
                model_spec={"name": self.model}, metadata_field=["signature_def"]
            )
            reply = self._send(self._service.GetModelMetadata, request, deadline, retries=True)
            found = messages.SignatureDefMap.FromString(reply.metadata["signature_def"].value)
            self._signatures = self._signatures | dict(found.signature_def)
        if signature not in self._signatures:
            raise self._lacks(signature)
        return self._signatures[signature].inputs

    def _send(self, method: Any, request: Any, deadline: float, retries: bool) -> Any:
        import grpc

        pause = _FIRST_PAUSE
        while True:
            try:
                return method(request, timeout=deadline - time.monotonic())
            except grpc.RpcError as error:
                failure = self._explain(error.code().name, error.details() or "")
            in_time = time.monotonic() + pause + _FIRST_PAUSE < deadline
            if not (retries and in_time and isinstance(failure, UnavailableError)):
                raise failure
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _explain(self, code: str, details: str) -> Error:
        server, cause = f"TensorFlow Serving at {self.address}", " ".join(details.split())
        if code == "INVALID_ARGUMENT" and (refusal := REFUSAL.search(details)):
            return RefusedError(*refusal.groups())
        if code == "FAILED_PRECONDITION" and (missing := _NO_SIGNATURE.search(details)):
            return self._lacks(missing[1])  # which an earlier version had
        if code == "DEADLINE_EXCEEDED" or (code == "RESOURCE_EXHAUSTED" and _QUEUED in details):
            return UnavailableError(
                f"{server} did not answer in {self.timeout:g} s. Try again, or allow it longer."
            )
        if code in ("UNAVAILABLE", "CANCELLED"):  # the latter from a server that is stopping
            return UnavailableError(
                f"{server} is unavailable ({cause}). Check that it runs, on this gRPC port. "
                f"The port opens only once the model has loaded: if that takes over "
                f"{self.timeout:g} s, allow it longer."
            )
        if code == "NOT_FOUND" and "Servable not found" in details:
            return ModelError(
                f"{server} has no model {self.model!r}. Give the name in its model config, "
                "and see in its log whether the model loaded."
            )
        return ModelError(f"{server} failed to run {self.model!r} ({code}: {cause}).")

    def _lacks(self, signature: str) -> ModelError:
        return ModelError(
            f"The model {self.model!r} at {self.address} has no signature {signature!r}. "
            "Serve an export of seq2seq-online; to learn, one made without --read_only."
        )
