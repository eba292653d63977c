import json
import os
import subprocess
import sys
from types import SimpleNamespace

import keras
import pytest
import tensorflow as tf

from seq2seq_online import ConfigError, startup

PROGRAM = """
import os
from seq2seq_online import ConfigError
from seq2seq_online.startup import start_tensorflow
try:
    start_tensorflow(own_process={})
except ConfigError as error:
    print(error)
else:
    import keras
    growth = os.environ["TF_FORCE_GPU_ALLOW_GROWTH"]
    print(keras.backend.backend(), keras.layers.Dense(1).dtype, growth)
"""


def started(folder, own_process):
    (folder / "keras.json").write_text(json.dumps({"backend": "jax", "floatx": "float16"}))
    settings = os.environ | {"KERAS_HOME": str(folder), "KERAS_BACKEND": "torch"}
    settings.pop("TF_FORCE_GPU_ALLOW_GROWTH", None)
    program = [sys.executable, "-c", PROGRAM.format(own_process)]
    return subprocess.check_output(program, env=settings, text=True, stderr=subprocess.DEVNULL)


def test_a_command_ignores_the_users_keras_settings_and_shares_a_gpu(tmp_path):
    assert started(tmp_path, own_process=True) == "tensorflow float32 true\n"


def test_a_library_names_a_backend_that_it_cannot_use(tmp_path):
    said = started(tmp_path, own_process=False)
    assert "torch" in said and "Set KERAS_BACKEND=tensorflow" in said


@pytest.mark.parametrize(("setting", "value"), [("backend", "jax"), ("floatx", "float64")])
def test_a_library_names_the_setting_of_a_keras_that_is_running(monkeypatch, setting, value):
    monkeypatch.setattr(keras.config, setting, lambda: value)
    with pytest.raises(ConfigError, match=f"{setting} is {value}"):
        startup.start_tensorflow()


def test_gpus_are_named_and_so_is_a_driver_without_one(tmp_path, monkeypatch):
    """With stand-ins for the driver and for TensorFlow's list of devices."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(startup, "_NVIDIA_DEVICES", [driver := tmp_path / "nvidiactl"])
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: gpus)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", vars)
    gpus = []
    assert startup.gpu_notice() == ""
    driver.touch()
    assert "`gpu` extra" in startup.gpu_notice()
    gpus += [SimpleNamespace(device_name=name) for name in ("A10", "L4")]
    assert startup.gpu_notice() == "GPUs: A10, L4"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert startup.gpu_notice() == ""


FREEING = """
from seq2seq_online.startup import return_freed_memory, start_tensorflow
start_tensorflow(own_process=True, for_clients=True)
import tensorflow as tf
from seq2seq_online.server.store.pool import resident_bytes
tensors = [tf.fill([1_000_000], float(n)) for n in range(50)]
before = resident_bytes()
del tensors[:-1]
return_freed_memory()
print(before - resident_bytes())
"""


@pytest.mark.exhaustive
def test_a_process_for_clients_gives_freed_tensors_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", FREEING])) > 0.9 * 49 * 4_000_000


CROWDED = """
import os, threading, time
from seq2seq_online.startup import start_tensorflow
start_tensorflow(own_process=True, for_clients=True)
import tensorflow as tf
steps = [tf.Variable(0, dtype=tf.int64) for _ in range(os.cpu_count())]

def loop(step):
    return tf.while_loop(lambda n: n >= 0, lambda _: [step.assign_add(1)], [step.read_value()])

for step in steps:
    endless = tf.function(loop, autograph=False).get_concrete_function(step)
    threading.Thread(target=endless, args=[step]).start()
    while not step.numpy():
        time.sleep(0.01)
threading.Timer(20, os._exit, [1]).start()
tf.function(lambda x: tf.matmul(x, x), autograph=False)(tf.ones([9, 9]))
os._exit(0)
"""


@pytest.mark.exhaustive
def test_a_short_call_passes_as_many_endless_ones_as_there_are_cores():
    subprocess.run([sys.executable, "-c", CROWDED], check=True, timeout=300)
