"""Learn the pairs of a reviewed file, or the terms of a glossary, into a state folder.

If the model refuses one, none is learnt. If it is interrupted, run it again.
"""

import sys
from collections import Counter
from collections.abc import Iterable

from tqdm import tqdm

from seq2seq_online.api.loading import open_translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags, read_glossary
from seq2seq_online.corpus import Report, Translation, read_translations
from seq2seq_online.errors import ConfigError, CorpusError, RefusedError
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.results import Edit
from seq2seq_online.runtime.state.folder import version_for
from seq2seq_online.runtime.translator import Translator


def define(flags: Flags) -> None:
    flags.add_model(with_state=True)
    flags.add_path("state_dir", "keeps the edits and terms; made if it is missing", required=True)
    flags.add_data("data", "the post-edits, in order")
    flags.add_glossary("terms to store")
    flags.add_bool("keep_unreviewed", "use unreviewed targets too")
    flags.add_bool("relearn_withdrawn", "learn pairs that were undone too")
    flags.add_learner()


def run(flags: Flags) -> None:
    if not (flags.data or flags.glossary):
        raise ConfigError("Give --data, with post-edits, or --glossary, with terms, or both.")
    export, report = version_for(flags.model, flags.state_dir), Report("read")
    learner = LearnerChoice.of(export, flags.learner, flags.overrides())
    terms = read_glossary(flags.glossary, export)
    pairs = flags.data and read_translations(
        flags.data, export.languages, keep_unreviewed=flags.keep_unreviewed, report=report
    )

    with open_translator(export, learner, flags.state_dir) as translator:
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
    flags: Flags,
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
