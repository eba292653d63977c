"""Fetch real text, train a small model, and watch it learn from corrections."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import define_path
from seq2seq_online.experiments.demo_data import fetch_demo_data
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    text = "for the text, the model and the plot; a second run reuses them"
    define_path(flags, "output_dir", text, required=False, default="demo")


def run(flags: absl_flags.FlagValues) -> None:
    data = fetch_demo_data(flags.output_dir)

    start_tensorflow(own_process=True)
    from seq2seq_online.experiments.demo import run_demo

    print(run_demo(data, flags.output_dir))
