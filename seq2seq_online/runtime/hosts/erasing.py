"""Removes withdrawn edits from a state folder for good.

Each step can be repeated, and the ids go last. So the same call finishes one that was killed.
"""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from seq2seq_online.artifact.folder import DRAFT, Export, sync
from seq2seq_online.errors import ConfigError, StateError
from seq2seq_online.runtime.hosts.restoring import RestorePoints
from seq2seq_online.runtime.results import Erased, Status
from seq2seq_online.runtime.state.folder import SNAPSHOTS, StateFolder
from seq2seq_online.runtime.state.journal import Journal

_log = logging.getLogger(__name__)


def erase_withdrawn(
    ids: Sequence[str] | None,
    export: Export,
    folder: StateFolder,
    points: RestorePoints,
    replay: Callable[[], object],
) -> Erased:
    """Those of `ids`, or all, with any withdrawn copies of their texts under other ids.

    `replay` finishes the withdrawal. It is slow, so the texts are removed before it.
    """
    journal, wanted = folder.journal, set(ids or ())
    withdrawn = journal.withdrawn_changes()
    pairs = {entry.texts[:2] for entry in withdrawn if ids is None or entry.names & wanted}
    gone = [entry for entry in withdrawn if entry.texts[:2] in pairs]
    if left := points.prune():
        raise StateError(f"{left[0]} cannot be removed. Remove it, and erase again.")
    if folder.path and (folder.path / SNAPSHOTS).exists():
        sync(folder.path / SNAPSHOTS)
    journal.set_pending(*(e for e in journal.pending if ids is not None and not e.names & wanted))
    journal.blank(gone)
    replay()
    erased_ids = {entry.id for entry in gone}
    holders = [
        path
        for path, status in _versions(export, journal).items()
        if journal.had_any(status, erased_ids)
    ]
    journal.drop_blanks(erased_ids)
    erased = Erased([entry.edit for entry in gone if not entry.kind], holders)
    erased.terms = [entry.term for entry in gone if entry.kind]
    return erased


def _versions(export: Export, journal: Journal) -> dict[Path, Status]:
    """Those beside `export`, and wherever the journal, or one carried into it, was published."""
    found = export.relatives()
    for export_dir in journal.export_dirs():
        try:
            export_dir.stat()  # or a missing folder would pass for an empty one
            found += Export.all_in(export_dir)
            for draft in export_dir.glob(f"{DRAFT}*"):
                _log.warning("%s is an unfinished version, and may hold the text.", draft)
        except (OSError, ConfigError):
            _log.warning(
                "%s was published to, and cannot be searched now. Its versions may hold the text, "
                "unless they were deleted.",
                export_dir,
            )
    found.sort(key=lambda each: (each.folder.parent, len(each.folder.name), each.folder.name))
    return {version.folder.resolve(): Status(*version.learnt) for version in found}
