"""A faulty network between a client and a gRPC server, on loopback."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread

import grpc
from tensorflow_serving.apis.predict_pb2 import PredictRequest


class Relay(grpc.GenericRpcHandler):
    """`faults` maps a signature to what befalls its next calls, and `seen` lists every call.

    A fault is "lose request", "lose reply", "reset" (the caller is cut off, and the server goes
    on), "stall" (no answer until the deadline), a status code and message to answer with, or a
    function that runs before the request is passed on. A blank edit just passes.
    """

    def __init__(self, upstream):
        self.upstream, self.faults, self.seen = upstream, {}, []
        self.server = grpc.server(ThreadPoolExecutor(4), handlers=[self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def service(self, call):
        return grpc.unary_unary_rpc_method_handler(
            lambda request, context: self._pass_on(call.method, request, context)
        )

    def _pass_on(self, method, request, context):
        fault = None
        if method.endswith("/Predict") and not is_blank(PredictRequest.FromString(request)):
            self.seen.append(PredictRequest.FromString(request).model_spec.signature_name)
            if waiting := self.faults.get(self.seen[-1]):
                fault = waiting.pop(0)
        if callable(fault):
            fault()
        if isinstance(fault, tuple):
            context.abort(*fault)
        if fault == "stall" and context.add_callback((ended := Event()).set):
            ended.wait()
        if fault in ("lose request", "stall"):
            context.abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")
        if fault == "reset":
            Thread(target=self._send, args=[method, request]).start()
            context.abort(grpc.StatusCode.UNAVAILABLE, "Connection reset by peer")
        try:
            reply = self._send(method, request)
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())
        if fault == "lose reply":
            context.abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")
        return reply

    def _send(self, method, request):
        with grpc.insecure_channel(self.upstream) as channel:
            return channel.unary_unary(method)(request)


def is_blank(request):
    return "target" in request.inputs and request.inputs["target"].string_val == [b""]
