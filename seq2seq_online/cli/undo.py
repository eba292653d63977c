"""Withdraw an edit, a term, a glossary's terms, or everything, as if it had never been learnt."""

from absl import flags as absl_flags

from seq2seq_online.cli.shared_flags import define_model, define_path
from seq2seq_online.errors import ConfigError
from seq2seq_online.runtime.results import TermChange
from seq2seq_online.runtime.state.folder import read_journal, version_for
from seq2seq_online.runtime.translator import Translator, check_known
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags, with_state=True)
    define_path(flags, "state_dir", "the state folder that learnt the edit")
    id = "an id that `history` shows; a term's, up to its colon, stands for all that came with it"
    absl_flags.DEFINE_multi_string("id", [], id, flag_values=flags)
    absl_flags.DEFINE_bool("all", False, "withdraw every edit and term, back to the base", flags)


def run(flags: absl_flags.FlagValues) -> None:
    if bool(flags.id) == flags.all:
        raise ConfigError("Give either --id, with an id that `history` shows, or --all.")
    with read_journal(flags.state_dir) as journal:
        export = version_for(flags.model, flags.state_dir)  # first: the id may be another pair's
        check_known(flags.id, journal)

    start_tensorflow(own_process=True)
    with Translator(export, None, flags.state_dir) as translator:
        undone = translator.reset() if flags.all else translator.undo(*flags.id)
    terms = sum(isinstance(each, TermChange) for each in undone)
    print(f"undone: {len(undone)}" + (f"\nof which terms: {terms}" if terms else ""))
