"""Models are trained and exported once for the whole test run, whichever worker asks first."""

import fcntl
import functools
import os
import tarfile
from pathlib import Path

import pytest

from seq2seq_online.config.settings import ARCHITECTURES
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.learners import LEARNERS
from seq2seq_online.runs.run import Run
from seq2seq_online.startup import start_tensorflow
from tests import tiers, toy

# What XLA compiles here runs a few times, so the time to compile is all that counts.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes"
start_tensorflow(own_process=True)

import tensorflow as tf  # noqa: E402

from seq2seq_online.exporting.saved_model import export_runs  # noqa: E402
from seq2seq_online.training.loop import train  # noqa: E402
from tests.importing import toy as imported_toy  # noqa: E402

tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
# It takes seconds over each graph. Every test that starts a process runs with it, as users do.
tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})

LIMITS = {"max_bytes": 1000, "max_source_tokens": 150, "max_target_tokens": 120}
CAPACITY = 40
# A load or a first call takes seconds, so tests that need the same ones share a process.
# Any other file is a group of its own.
GROUPS = {
    "signatures": ("tests/exporting/", "tests/learners/", "tests/memory/"),
    "server": ("tests/server/", "tests/releases/", "tests/runtime/test_killed_release.py"),
    "serving": ("tests/serving/",),
}
# Long groups go first, so that the workers end together. Training needs no export, and keeps one
# worker busy while the other makes the first.
FIRST = (
    *("signatures", "tests/training/", "server", "serving"),
    *("tests/models/", "tests/cli/", "tests/runtime/", "tests/api/", "tests/experiments/"),
)
RELEASES = Path(__file__).parent / "releases"


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if tiers.is_exhaustive(item):
            item.add_marker(pytest.mark.exhaustive)
    yield
    items.sort(key=lambda item: [not group_of(item).startswith(start) for start in FIRST])


def group_of(item):
    file = item.nodeid.partition("::")[0]
    return next((name for name, starts in GROUPS.items() if file.startswith(starts)), file)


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
            if architecture == "imported":
                return imported_toy.write_run(folder)
            recipe = toy.recipe(architecture)
            train(Run.start_or_resume(folder, recipe, ("en", "es"), toy.TRAIN), toy.TRAIN)

        return Run.open(once(f"run-{architecture}", make))

    return run


@pytest.fixture(scope="session")
def export_of(once, run_of):
    def export(architecture, xla=False, every_learner=False):
        settings = LIMITS | {"memory_capacity": CAPACITY}
        options = ExportOptions.from_settings(
            settings, xla=xla, learners=[*LEARNERS] if every_learner else None
        )
        run, name = run_of(architecture), f"export-{architecture}-{xla}"
        name += "-all" if every_learner else ""
        return once(name, lambda to: export_runs([run], to, options)) / "1"

    return export


@pytest.fixture(scope="session", params=[*sorted(ARCHITECTURES), "imported"])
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


@pytest.fixture(scope="session")
def release_of(once):
    """The folder of what an earlier release stored. Tests copy what they would change."""

    def release(version):
        with tarfile.open(RELEASES / f"{version}.tar.xz") as archive:
            return once(f"release-{version}", lambda to: archive.extractall(to, filter="data"))

    return release


@pytest.fixture(scope="session")
def small_export(release_of):
    """For tests that would pass with any export, and must really load one."""
    return release_of("0.1.0") / "export/1"


@pytest.fixture(scope="session")
def released_hosts(release_of):
    """Each earlier release's export, loaded once."""
    from tests.host import Host

    return functools.cache(lambda version: Host(release_of(version) / "export/1"))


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
def host(hosts, architecture, request):
    return hosts(*tiers.export_for(request.node, architecture))
