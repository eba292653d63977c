"""Move a whole state folder, or a server's, to a new model.

Every memory, edit, term, id, withdrawal and document goes into a new folder, and the old one is
left as it is. Stop whatever uses it first. If this is interrupted, run it again.
Of a server's several language pairs, the model's is moved, and the others are copied unchanged.
"""

import sys

from seq2seq_online.cli.learn import report_doubtful
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.runtime.carrying import Carry
from seq2seq_online.runtime.learner_choice import LearnerChoice
from seq2seq_online.runtime.state.folder import unedited_version
from seq2seq_online.startup import start_tensorflow


def define(flags: Flags) -> None:
    flags.add_path("model", "the new model: an export folder, or one version", required=True)
    flags.add_path("state_dir", "the old state folder, which is only read", required=True)
    flags.add_path("output_dir", "the new state folder", required=True)
    flags.add_learner()


def run(flags: Flags) -> None:
    export = unedited_version(flags.model)
    learner = LearnerChoice.of(export, flags.learner, flags.overrides())
    carry = Carry(export, learner, flags.state_dir, flags.output_dir)
    if carry.is_done:
        print(f"{flags.output_dir}: carried already")
        return

    start_tensorflow(own_process=True)
    for memory in carry.run():
        for entry, error in memory.refused:
            edit = f"{entry.id!r} ({entry.source[:40]!r})"
            print(f"{memory.folder}: the new model refuses {edit}: {error}", file=sys.stderr)
        report_doubtful((entry.edit for entry in memory.doubtful), export)
        counts = (
            f"{memory.edits} edits, {memory.withdrawn} withdrawn, {len(memory.refused)} refused"
        )
        print(f"{memory.folder}: {counts}" + (f", {memory.terms} terms" if memory.terms else ""))
    for place in carry.copied:
        print(f"{flags.output_dir / place}: of another language pair, copied unchanged")
