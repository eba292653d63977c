"""Report BLEU by source length and word rarity, thought vectors and attention, with pictures."""

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import DATA, define_model, define_path
from seq2seq_online.corpus import iter_pairs, read_pairs, reporting
from seq2seq_online.experiments.analysis import analyze, count_words
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags)
    define_path(flags, "data", f"a test set: {DATA}")
    define_path(flags, "output_dir", "for report.html, its pictures and analysis.json")
    rarity = "the training pairs, in which words are counted; else they are counted in --data"
    define_path(flags, "train", rarity, required=False)


def run(flags: absl_flags.FlagValues) -> None:
    export = Export.find(flags.model)
    with reporting(flags.data) as report:
        pairs = read_pairs(flags.data, export.languages, report=report)
    counts = None
    if flags.train:
        with reporting(flags.train) as report:
            training = iter_pairs(flags.train, export.languages, report=report)
            counts = count_words(training, export.languages[0])
    flags.output_dir.mkdir(0o700, parents=True, exist_ok=True)  # it will hold the user's text

    start_tensorflow(own_process=True)
    from seq2seq_online.experiments.analysis_report import write_analysis

    with Translator(export, learner=None) as translator:
        analysis = analyze(translator, pairs, counts)
    page = write_analysis(analysis, flags.output_dir)
    print(f"segments  {len(pairs)}\nBLEU      {analysis.bleu:.1f}\nreport    {page}")
