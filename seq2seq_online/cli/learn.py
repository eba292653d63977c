"""Learn the pairs of a reviewed file, or the terms of a glossary, into a state folder.

If the model refuses one, none is learnt. If it is interrupted, run it again.
"""

import sys
from collections import Counter
from collections.abc import Iterable

from absl import flags as absl_flags
from tqdm import tqdm

from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import (
    DATA,
    define_glossary,
    define_learner,
    define_model,
    define_path,
    read_glossary,
)
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import Report, Translation, read_translations
from seq2seq_online.errors import ConfigError, CorpusError, RefusedError
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.results import Edit
from seq2seq_online.runtime.state.folder import version_for
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags, with_state=True)
    define_path(flags, "state_dir", "keeps the edits and terms; made if it is missing")
    define_path(flags, "data", f"the post-edits, in order: {DATA}", required=False)
    define_glossary(flags, "terms to store")
    absl_flags.DEFINE_bool("keep_unreviewed", False, "use unreviewed targets too", flags)
    absl_flags.DEFINE_bool("relearn_withdrawn", False, "learn pairs that were undone too", flags)
    define_learner(flags)


def run(flags: absl_flags.FlagValues) -> None:
    if not (flags.data or flags.glossary):
        raise ConfigError("Give --data, with post-edits, or --glossary, with terms, or both.")
    export, report = version_for(flags.model, flags.state_dir), Report("read")
    learner = LearnerChoice.of(export, flags.learner, parse_overrides(flags.set))
    terms = read_glossary(flags.glossary, export)
    pairs = flags.data and read_translations(
        flags.data, export.languages, keep_unreviewed=flags.keep_unreviewed, report=report
    )

    start_tensorflow(own_process=True)
    with Translator(export, learner, flags.state_dir) as translator:
        added = translator.add_terms(terms) if terms else []
        if flags.data:
            try:
                _learn_pairs(translator, pairs, report, export, flags)
            except RefusedError as error:
                if added:
                    translator.undo(added[0].call)
                message = f"{flags.data}, {error.reason} Nothing was learnt ({error.code})."
                raise CorpusError(message) from None
    if flags.glossary:
        print(f"terms added: {len(added)}\nterms known already: {len(terms) - len(added)}")
    if added:
        print(f"id of these terms: {added[0].call}")


def _learn_pairs(
    translator: Translator,
    pairs: Iterable[Translation],
    report: Report,
    export: Export,
    flags: absl_flags.FlagValues,
) -> None:
    skipped: Counter[str] = Counter()
    with tqdm(desc="learning", unit="pair", delay=5, mininterval=1) as shown:

        def progress(done: int, total: int) -> None:
            shown.total = total
            shown.update(done - shown.n)

        try:
            learnt = translator.learn_all(
                pairs,
                progress,
                skipped=lambda pair: skipped.update([pair.reason]),
                relearn_withdrawn=flags.relearn_withdrawn,
            )
        except KeyboardInterrupt:
            shown.close()
            print("Interrupted. Run the same command again to go on.", file=sys.stderr)
            raise
    if report.skipped:
        print(report, file=sys.stderr)
    report_doubtful(learnt, export)
    print(f"learnt: {len(learnt)}\nknown already: {skipped['known']}")
    if skipped["withdrawn"]:
        print(f"withdrawn earlier: {skipped['withdrawn']}")


def report_doubtful(edits: Iterable[Edit], export: Export) -> None:
    for edit in edits:
        if edit.doubtful:
            print(
                f"doubtful: {edit.target[:40]!r} does not look like {export.languages[1]}, so it "
                f"is kept for its own source only. Its id is {edit.id!r}.",
                file=sys.stderr,
            )
