"""Write a model with all that a state folder has learnt. Prints the new version's folder."""

from seq2seq_online.api.loading import open_translator
from seq2seq_online.artifact.folder import check_export_dir
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.runtime.state.folder import read_journal, version_for


def define(flags: Flags) -> None:
    flags.add_model(with_state=True)
    flags.add_path("state_dir", "has the edits and terms for the new version", required=True)
    flags.add_path("export_dir", "gets the next version, for you alone to read", required=True)
    flags.add_bool("read_only", "leave out the signatures that learn")


def run(flags: Flags) -> None:
    with read_journal(flags.state_dir):  # which refuses a folder that has none
        export = version_for(flags.model, flags.state_dir)
    check_export_dir(flags.export_dir)

    with open_translator(export, state_dir=flags.state_dir) as translator:
        print(translator.publish(flags.export_dir, flags.read_only))
