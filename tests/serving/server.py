"""One service of export/compose.yaml, run by the stand-in or by the real binary."""

import json
import shutil
import socket
import subprocess
import time

import grpc
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from seq2seq_online import Translator
from seq2seq_online.artifact.folder import new_version
from tests.serving import deployment

PATIENCE = 600  # seconds; a signature's first call is slow, and more so on a busy machine


class Server:
    """Serves `export_dir` as "manuals", on gRPC and REST ports that outlast a restart."""

    def __init__(self, back_end, export_dir):
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            port, rest = (str(each.getsockname()[1]) for each in (a, b))
        self._ports, self._back_end = {"--port": port, "--rest_api_port": rest}, back_end
        self.address, self.rest = f"127.0.0.1:{port}", f"http://127.0.0.1:{rest}"
        self.export_dir, self.running = export_dir, None

    def restart(self, role="learner"):
        self.stop()
        self.running = self._back_end(deployment.flags(role, self.export_dir.parent) | self._ports)

    def stop(self):
        if self.running:
            self.running.stop()
        self.running = None

    def connect(self, state_dir=None, address=None, **options):
        address = address or self.address
        return Translator.connect(address, "manuals", state_dir, timeout=PATIENCE, **options)

    def curl(self, data, model="manuals"):
        """The HTTP status, and the reply as a strict parser reads it."""
        url = f"{self.rest}/v1/models/{model}:predict"
        command = ["curl", "-sS", "--noproxy", "*", "-w", "%{http_code}", "-d", data, url]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        return int(printed[-3:]), json.loads(printed[:-3], parse_constant=_not_json)

    def swap_to(self, folder):
        """Serves a copy of this version as the next."""
        self.wait_for(new_version(self.export_dir, lambda draft: shutil.copytree(folder, draft)))

    def wait_for(self, version):
        request = GetModelMetadataRequest(
            model_spec={"name": "manuals"}, metadata_field=["signature_def"]
        )
        with grpc.insecure_channel(self.address) as channel:
            for _ in range(50 * PATIENCE):
                reply = PredictionServiceStub(channel).GetModelMetadata(request, timeout=PATIENCE)
                if reply.model_spec.version.value == int(version.name):
                    return
                time.sleep(0.02)
        raise TimeoutError(f"{version} was not loaded.")


def _not_json(word):
    raise ValueError(f"{word} is not JSON.")
