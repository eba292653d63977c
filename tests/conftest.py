"""Models are trained and exported once for the whole test run, whichever worker asks first."""

import fcntl
import os

import pytest

from seq2seq_online.config.settings import ARCHITECTURES
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.runs.run import Run
from seq2seq_online.startup import start_tensorflow
from tests import toy

# What XLA compiles here runs a few times, so the time to compile is all that counts.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes"
start_tensorflow(own_process=True)

import tensorflow as tf  # noqa: E402

from seq2seq_online.exporting.saved_model import export_runs  # noqa: E402
from seq2seq_online.training.loop import train  # noqa: E402

tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
# It takes seconds over each graph. Every test that starts a process runs with it, as users do.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})

LIMITS = {"max_bytes": 1000, "max_source_tokens": 150, "max_target_tokens": 120}
CAPACITY = 40
# These call every signature of every export. A first call takes seconds, so they share a process.
EVERY_SIGNATURE = ("tests/exporting/", "tests/learners/", "tests/memory/")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        file = item.nodeid.partition("::")[0]
        group = "signatures" if file.startswith(EVERY_SIGNATURE) else file
        item.add_marker(pytest.mark.xdist_group(group))
        if is_exhaustive(item):
            item.add_marker(pytest.mark.exhaustive)


def is_exhaustive(item):
    """The LSTM under XLA or `fit`, and PA's variants on any export but the plain attention one."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    is_lstm = given.get("architecture") == "lstm"
    is_other = is_lstm or given.get("kind") in [("lstm",), ("attention", True)]
    is_variant = given.get("learner") in ["pa1", "pa2", "pas"]
    is_slow = "xla" in item.nodeid or ("test_keras" in item.nodeid and "fit" in item.name)
    return (is_lstm and is_slow) or (is_other and is_variant)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def made(name, make):
        with (shared / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (shared / name).exists():
                make(shared / name)
        return shared / name

    return made


@pytest.fixture(scope="session")
def run_of(once):
    def run(architecture):
        def make(folder):
            recipe = toy.recipe(architecture)
            train(Run.start_or_resume(folder, recipe, ("en", "es"), toy.TRAIN), toy.TRAIN)

        return Run.open(once(f"run-{architecture}", make))

    return run


@pytest.fixture(scope="session")
def export_of(once, run_of):
    def export(architecture, xla=False):
        options = ExportOptions.from_settings(LIMITS | {"memory_capacity": CAPACITY}, xla=xla)
        run = run_of(architecture)
        return (
            once(f"export-{architecture}-{xla}", lambda to: export_runs([run], to, options)) / "1"
        )

    return export


@pytest.fixture(scope="session", params=sorted(ARCHITECTURES))
def architecture(request):
    return request.param


@pytest.fixture(scope="session")
def export(export_of):
    return export_of("attention")


@pytest.fixture(scope="session")
def hosts(export_of):
    """Each export loaded once, and put back to its exported state whenever it is asked for."""
    from tests.host import Host

    loaded = {}

    def host(*key):
        if key not in loaded:
            loaded[key] = Host(export_of(*key))
        loaded[key].restore()
        return loaded[key]

    return host


@pytest.fixture
def optimised():
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


@pytest.fixture
def graph(hosts, monkeypatch):
    """Has `Translator.load` reuse the graph of `export`, which this process has loaded already."""
    from tests.reloading import Reloading

    return Reloading(hosts("attention"), monkeypatch)


@pytest.fixture
def host(hosts, architecture):
    return hosts(architecture)
