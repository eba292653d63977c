"""Try a grid of learners and settings on dev, and report each learner's best on test."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.errors import ConfigError
from seq2seq_online.experiments.sweep.grid import TaskPaths, load_grid, shipped_grids
from seq2seq_online.files import check_output


def define(flags: Flags) -> None:
    config = f"a YAML file, or a shipped grid: {', '.join(shipped_grids())} (required)"
    absl_flags.DEFINE_string("config", None, config, flags, required=True)
    flags.add_path("model", "an export; with --dev and --test, it replaces the grid's tasks")
    flags.add_data("dev", "the document to choose on")
    flags.add_data("test", "the document to report on")
    flags.add_path("output_dir", "for the tables and figures; run again to resume", required=True)
    flags.add_set("max_ms=500, or dev_segments=300")
    flags.add_bool("dev_only", "stop before test, while the grid is still being shaped")
    flags.add_int("jobs", 1, "processes that try settings side by side", most=256)


def run(flags: Flags) -> None:
    paths = [flags.model, flags.dev, flags.test]
    if any(paths) and not all(paths):
        raise ConfigError("--model, --dev and --test go together. Give all three, or none.")
    task = TaskPaths(*paths) if all(paths) else None
    grid = load_grid(flags.config, task, flags.overrides())
    flags.output_dir.mkdir(0o700, parents=True, exist_ok=True)  # it will hold the user's text
    check_output(flags.output_dir / "sweep.json", inputs=())

    from seq2seq_online.experiments.sweep.report import sweep_summary, write_sweep
    from seq2seq_online.experiments.sweep.study import run_sweep

    study = run_sweep(grid, flags.output_dir, flags.jobs, dev_only=flags.dev_only)
    page = write_sweep(study, grid.limits, flags.output_dir)
    print(f"{sweep_summary(study)}\n\ntables  {page.with_name('tables.md')}\nreport  {page}")
