"""Erase edits, terms, documents or all of a memory's text for good.

Unlike `undo`, this leaves no byte of the text in the state folder, and cannot be taken back. It
says which published versions still hold the text. If it is interrupted, run it again.
"""

from functools import partial
from pathlib import Path
from shlex import quote

from seq2seq_online.api.loading import open_translator
from seq2seq_online.cli.serve import models_by_pair, needing_server_extra
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.errors import ConfigError, StateError
from seq2seq_online.runtime.results import Edit, TermChange
from seq2seq_online.runtime.state.folder import (
    MEMORIES,
    RECORDS,
    check_exists,
    check_not_in_use,
    read_journal,
    root_of,
    version_for,
)
from seq2seq_online.runtime.translator import Translator, check_known
from seq2seq_online.startup import start_tensorflow


def define(flags: Flags) -> None:
    flags.add_models()
    flags.add_path("state_dir", "a state folder, or a server's", required=True)
    flags.add_int("memory", None, "a memory's id, in a server's folder that has several")
    flags.add_texts("id", "an id that `history` shows, or showed before it was undone")
    flags.add_texts("document", "a server's document, by its id, with every edit made in it")
    flags.add_bool("all", "erase every edit, term and document")


def run(flags: Flags) -> None:
    if bool(flags.id or flags.document) == flags.all:
        raise ConfigError("Give either --id or --document, with an id to erase, or --all.")
    check_exists(flags.state_dir)
    folder = flags.state_dir.resolve()
    if root_of(folder) != folder:
        raise ConfigError(
            f"{flags.state_dir} is a server's memory, whose records hold its text too. "
            f"Give --state_dir={folder.parents[1]} --memory={folder.name.partition('.')[0]}."
        )
    if (folder / RECORDS).exists():
        _erase_in_servers_folder(flags)
    else:
        _erase_in_plain_folder(flags)


def _erase_in_plain_folder(flags: Flags) -> None:
    if flags.memory or flags.document or flags.model[1:]:
        raise ConfigError(
            f"{flags.state_dir} is not a server's folder. Leave out --memory, --document and "
            "any second --model."
        )
    with read_journal(flags.state_dir) as journal:
        check_known(flags.id, journal, withdrawn_too=True)
    export = version_for(flags.model[0], flags.state_dir)

    with open_translator(export, state_dir=flags.state_dir) as translator:
        erased = translator.erase_all() if flags.all else translator.erase(*flags.id)
    with read_journal(flags.state_dir) as journal:
        others = journal.changes() + journal.withdrawn_changes()
    gone: list[Edit | TermChange] = [*erased.edits, *erased.terms]
    texts = {text for each in gone for text in (each.source, each.target)}
    alike = {str(other.id) for other in others if {other.source, other.target} & texts}
    _report(len({each.id for each in gone}), erased.versions, [], sorted(alike))


def _erase_in_servers_folder(flags: Flags) -> None:
    parts = flags.state_dir.glob(f"{MEMORIES}/*/")
    if not flags.memory and any(not part.name.startswith("1.") for part in parts):
        raise ConfigError(
            f"{flags.state_dir} has several memories. Name one with --memory: the default is 1."
        )
    try:
        check_not_in_use(flags.state_dir.absolute())
    except StateError as error:
        route = f"POST /memories/{flags.memory or 1}/erase"
        raise StateError(f"{error} A running server erases at {route}.") from error
    (_, model), *others = models_by_pair(flags).items()
    with needing_server_extra("erase"):
        from seq2seq_online.server.incoming.access import Secrets
        from seq2seq_online.server.services import open_services
        from seq2seq_online.server.store.memories import DEFAULT

    load = partial(Translator.load, model)
    loads = {languages: partial(Translator.load, path) for languages, path in others}
    start_tensorflow(own_process=True)
    with (
        load(flags.state_dir) as default,
        open_services(default, load, flags.state_dir, Secrets(), 1, others=loads) as server,
    ):
        memory = server.memories.with_model(flags.memory or DEFAULT)
        if flags.all:
            outcome = server.eraser.erase_all(memory)
        else:
            outcome = server.eraser.erase(memory, flags.id, flags.document)
    _report(len(outcome.ids), outcome.versions, outcome.documents, outcome.edits)


def _report(count: int, versions: list[Path], documents: list[str], edits: list[str]) -> None:
    print(f"erased: {count}")
    for version in versions:
        print(f"still in the published version {version}: publish again, and delete that one")
    if not versions:
        print("no published version holds it")
    for id in documents:
        print(f"still in the file of a document: erase that with --document={id}")
    for id in edits:
        print(f"another edit has the same source or target: erase that with --id={quote(id)}")
