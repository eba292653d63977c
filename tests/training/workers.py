"""Runs `train` as two workers, and prints each one's exit status and standard error as JSON.

    python -m tests.training.workers STEP,STEP FLAG...

Each worker is killed at its STEP, if it comes to that, or is sent $FATAL_SIGNAL. Workers listen
on every interface, so run this in a network namespace that has only loopback.
"""

import json
import os
import subprocess
import sys
import tempfile

DOOMED = """
import os, signal, sys
from seq2seq_online import cli
from seq2seq_online.runs import history

fatal_step, opened = int(sys.argv.pop(1)), history.History.__init__

def arm(*arguments):  # by now the command has started TensorFlow in its own way
    loop = sys.modules["seq2seq_online.training.loop"]
    rate = loop.learning_rate

    def fatal_rate(settings, step, total):
        if step == fatal_step:
            os.kill(os.getpid(), signal.Signals[os.environ.get("FATAL_SIGNAL", "SIGKILL")])
        return rate(settings, step, total)

    loop.learning_rate = fatal_rate
    opened(*arguments)

history.History.__init__ = arm
cli.main()
"""


def main(fatal_steps, *flags):
    addresses = json.loads(subprocess.check_output(["ip", "-json", "address", "show", "up"]))
    assert [each["ifname"] for each in addresses if each] == ["lo"]
    cluster = {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}
    workers = []
    for index, step in enumerate(fatal_steps.split(",")):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        said = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [sys.executable, "-c", DOOMED, step, "train", *flags]
        environment = os.environ | {"TF_CONFIG": config}
        workers.append((subprocess.Popen(command, env=environment, stderr=said), said))
    try:
        for process, said in workers:
            status = process.wait(timeout=400)
            said.seek(0)
            print(json.dumps([status, said.read()]))
    finally:
        for process, _ in workers:
            process.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
