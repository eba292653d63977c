"""Try a grid of learners and settings on dev, and report each learner's best on test."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import DATA, define_path, define_set
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.errors import ConfigError
from seq2seq_online.experiments.sweep.grid import TaskPaths, load_grid, shipped_grids
from seq2seq_online.files import check_output


def define(flags: absl_flags.FlagValues) -> None:
    config = f"a YAML file, or a shipped grid: {', '.join(shipped_grids())} (required)"
    absl_flags.DEFINE_string("config", None, config, flags, required=True)
    model = "an export; with --dev and --test it is one task, in place of the grid's"
    define_path(flags, "model", model, required=False)
    define_path(flags, "dev", f"the document to choose on: {DATA}", required=False)
    define_path(flags, "test", "the document to report on", required=False)
    define_path(flags, "output_dir", "for the tables and figures; run again, the sweep resumes")
    define_set(flags, "max_ms=500, or dev_segments=300")
    dev_only = "stop before test, while the grid is still being shaped"
    absl_flags.DEFINE_bool("dev_only", False, dev_only, flags)
    jobs = "processes that run cells side by side"
    absl_flags.DEFINE_integer("jobs", 1, jobs, lower_bound=1, upper_bound=256, flag_values=flags)


def run(flags: absl_flags.FlagValues) -> None:
    paths = [flags.model, flags.dev, flags.test]
    if any(paths) and not all(paths):
        raise ConfigError("--model, --dev and --test go together. Give all three, or none.")
    task = TaskPaths(*paths) if all(paths) else None
    grid = load_grid(flags.config, task, parse_overrides(flags.set))
    flags.output_dir.mkdir(0o700, parents=True, exist_ok=True)  # it will hold the user's text
    check_output(flags.output_dir / "sweep.json", inputs=())

    from seq2seq_online.experiments.sweep.report import sweep_summary, write_sweep
    from seq2seq_online.experiments.sweep.study import run_sweep

    study = run_sweep(grid, flags.output_dir, flags.jobs, dev_only=flags.dev_only)
    page = write_sweep(study, grid.limits, flags.output_dir)
    print(f"{sweep_summary(study)}\n\ntables  {page.with_name('tables.md')}\nreport  {page}")
