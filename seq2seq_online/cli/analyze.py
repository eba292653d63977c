"""Report BLEU by source length and word rarity, thought vectors and attention, with pictures."""

from seq2seq_online.api.data import reported
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.corpus import iter_pairs, read_pairs, reporting
from seq2seq_online.experiments.analysis import analyze, count_words
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: Flags) -> None:
    flags.add_model()
    flags.add_data("data", "a test set", required=True)
    flags.add_path("output_dir", "for report.html, its pictures and analysis.json", required=True)
    flags.add_data("train", "the training pairs, to judge a word's rarity by, in place of --data")


def run(flags: Flags) -> None:
    export = Export.find(flags.model)
    pairs = reported(read_pairs, flags.data, export.languages)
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
