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
from tests import kinds, toy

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
# All that `make test` calls on these exports, beside the default learner.
CALLED = {("lstm", False): ["sgd", "adagrad"], ("attention", True): ["sgd", "adagrad", "pa"]}
# A load or a first call takes seconds, so tests that need the same ones share a process.
# Any other file is a group of its own.
GROUPS = {
    "signatures": ("tests/exporting/", "tests/learners/", "tests/memory/"),
    "server": ("tests/server/", "tests/releases/", "tests/runtime/test_killed_release.py"),
    "serving": ("tests/serving/",),
}
# Long groups go first, so that the workers end together. The manual needs no shared export, and
# keeps one worker busy while the other makes the first.
FIRST = (
    *("signatures", "tests/api/test_manual.py", "server", "serving", "tests/training/"),
    *("tests/models/", "tests/cli/", "tests/runtime/", "tests/api/", "tests/experiments/"),
)
RELEASES = Path(__file__).parent / "releases"
# Each takes many seconds. Most have a neighbour in `make test` that covers the same code.
SLOW = (
    "test_fit_takes_the_step_that_train_takes[attention-one]",
    "test_a_loss_and_metrics_of_keras_get_each_token_s_logits",
    "test_a_mixed_precision_model_is_exported_from_within_a_strategy",
    "test_the_cpp_host_refuses_a_foreign_a_busy_and_a_damaged_state",
    "test_every_signature_declares_one_axis_and_refuses_any_other_rank",
    "test_two_workers_of_which_one_is_killed_resume_to_one_devices_weights",
    "test_a_mirrored_run_records_dev_scores_and_can_be_loaded",
    "test_a_resumed_run_ends_with_an_unbroken_runs_weights",
    "test_a_lengthened_run_takes_the_longer_schedule_and_forgets_the_old_mean",
    "test_a_call_in_a_strategys_scope_uses_that_strategy",
    "test_the_graph_optimiser_keeps_every_guard[pa]",
    "test_the_graph_optimiser_keeps_every_guard[sgd]",
    "test_the_tables_of_several_tasks",
    "test_it_translates_and_scores_as_its_export_does[lstm]",
    "test_a_checkpoint_holds_the_vocabulary_the_weights_and_the_optimiser[lstm]",
    "test_a_mixed_policy_lowers_the_products_and_keeps_the_weights[lstm]",
    "test_the_cpp_host_learns_through_servings_loader_and_shares_pythons_state",
    "test_export_starts_the_memory_with_the_user_s_pairs",
    "test_fit_takes_the_step_that_train_takes[attention-mirrored]",
    "test_the_export_scores_as_the_keras_model_does",
    "test_a_pipe_is_answered_line_by_line_without_noise",
    "test_a_run_that_dies_at_once_resumes_mirrored_without_its_source",
    "test_it_translates_learns_undoes_and_publishes[without signatures]",
    "test_the_training_script_trains_on_two_devices",
    "test_the_winners_flags_give_its_test_result_in_a_fresh_model",
    "test_an_interrupted_carry_opens_for_nobody_and_is_finished_by_another",
    *(f"test_a_refused_update_changes_nothing[('attention',)-{r}]" for r in ("pas", "pa1", "pa2")),
    *(f"test_a_refused_update_changes_nothing[('attention', True)-{r}]" for r in ("pa", "memory")),
    *(
        f"test_its_export_and_state_folder_give_what_they_gave[{version}-lost]"
        for version in ("0.5.0", "0.5.0-pretrained")
    ),
    "test_any_rule_s_correction_replaces_a_stored_translation[adagrad]",
)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if item.name in SLOW or is_exhaustive(item) or kinds.is_exhaustive(item):
            item.add_marker(pytest.mark.exhaustive)
    yield
    items.sort(key=lambda item: [not group_of(item).startswith(start) for start in FIRST])


def group_of(item):
    file = item.nodeid.partition("::")[0]
    return next((name for name, starts in GROUPS.items() if file.startswith(starts)), file)


def is_exhaustive(item):
    """The LSTM under XLA, `fit`, PA or iterations, and PA's variants on other exports."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    is_lstm = given.get("architecture") == "lstm"
    is_other = is_lstm or given.get("kind") in [("lstm",), ("attention", True)]
    is_variant = given.get("learner") in ["pa1", "pa2", "pas"]
    is_slow = "xla" in item.nodeid or item.name.startswith("test_fit_")
    is_slow |= "test_margin" in item.nodeid or given.get("iterations", 1) > 1
    is_lstm_pa = given.get("kind") == ("lstm",) and given.get("learner") == "pa"
    return (is_lstm and is_slow) or (is_other and is_variant) or is_lstm_pa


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
def is_thorough(request):
    """Whether any exhaustive test is to run."""
    return any(item.get_closest_marker("exhaustive") for item in request.session.items)


@pytest.fixture(scope="session")
def export_of(once, run_of, is_thorough):
    def export(architecture, xla=False, every_learner=False):
        learners = None if is_thorough else CALLED.get((architecture, xla))
        settings = LIMITS | {"memory_capacity": CAPACITY}
        options = ExportOptions.from_settings(
            settings, xla=xla, learners=[*LEARNERS] if every_learner else learners
        )
        run, name = run_of(architecture), f"export-{architecture}-{xla}"
        name += "-all" if every_learner else "-few" if learners else ""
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
    return hosts(*kinds.export_for(request.node, architecture))
