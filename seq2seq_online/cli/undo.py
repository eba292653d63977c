"""Withdraw an edit, a term, a glossary's terms, or everything, as if it had never been learnt."""

from seq2seq_online.api.loading import open_translator
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.errors import ConfigError
from seq2seq_online.runtime.results import TermChange
from seq2seq_online.runtime.state.folder import read_journal, version_for
from seq2seq_online.runtime.translator import check_known


def define(flags: Flags) -> None:
    flags.add_model(with_state=True)
    flags.add_path("state_dir", "the state folder that learnt the edit", required=True)
    id = "an id that `history` shows; a term's, up to its colon, stands for all that came with it"
    flags.add_texts("id", id)
    flags.add_bool("all", "withdraw every edit and term")


def run(flags: Flags) -> None:
    if bool(flags.id) == flags.all:
        raise ConfigError("Give either --id, with an id that `history` shows, or --all.")
    with read_journal(flags.state_dir) as journal:
        export = version_for(flags.model, flags.state_dir)  # first: the id may be another pair's
        check_known(flags.id, journal)

    with open_translator(export, state_dir=flags.state_dir) as translator:
        undone = translator.reset() if flags.all else translator.undo(*flags.id)
    terms = sum(isinstance(each, TermChange) for each in undone)
    print(f"undone: {len(undone)}" + (f"\nof which terms: {terms}" if terms else ""))
