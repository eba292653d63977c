"""Write a run as one SavedModel that translates and learns. Prints the new version's folder."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import define_path, define_set
from seq2seq_online.errors import ConfigError
from seq2seq_online.export_folder import check_not_a_pattern
from seq2seq_online.exporting.options import ExportOptions
from seq2seq_online.learners import DEFAULT_LEARNER, LEARNERS
from seq2seq_online.settings import parse_overrides
from seq2seq_online.startup import start_tensorflow
from seq2seq_online.training.run import Run


def define(flags: absl_flags.FlagValues) -> None:
    define_path(flags, "run_dir", "the folder that `train` wrote")
    define_path(flags, "export_dir", "gets a numbered version: 1, then 2, and so on")
    absl_flags.DEFINE_enum("learner", DEFAULT_LEARNER, list(LEARNERS), "what `update` uses", flags)
    define_set(flags, "learning_rate=0.002")
    absl_flags.DEFINE_bool("read_only", False, "leave out the update signatures", flags)
    absl_flags.DEFINE_bool("xla", False, "faster, for hosts that have XLA", flags)


def run(flags: absl_flags.FlagValues) -> None:
    settings = parse_overrides(flags.set)
    options = ExportOptions.from_settings(settings, flags.learner, flags.read_only, flags.xla)
    training_run = Run.open(flags.run_dir)
    training_run.check_trained()
    check_not_a_pattern(flags.export_dir)
    if flags.export_dir.is_file() or (flags.export_dir / "saved_model.pb").exists():
        raise ConfigError(
            f"{flags.export_dir} cannot hold numbered versions. Give a new folder as "
            "--export_dir, or the one above the versions."
        )
    flags.export_dir.mkdir(parents=True, exist_ok=True)

    start_tensorflow(own_process=True)
    from seq2seq_online.exporting.saved_model import export_run

    print(export_run(training_run, flags.export_dir, options))
