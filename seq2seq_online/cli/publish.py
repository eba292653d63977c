"""Write a model with all that a state folder has learnt. Prints the new version's folder."""

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import check_export_dir
from seq2seq_online.cli.shared_flags import define_model, define_path
from seq2seq_online.runtime.state.folder import read_journal, version_for
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.startup import start_tensorflow


def define(flags: absl_flags.FlagValues) -> None:
    define_model(flags, with_state=True)
    define_path(flags, "state_dir", "the state folder whose edits and terms the version holds")
    define_path(flags, "export_dir", "gets the next numbered version, for you alone to read")
    absl_flags.DEFINE_bool("read_only", False, "leave out the update signatures", flags)


def run(flags: absl_flags.FlagValues) -> None:
    with read_journal(flags.state_dir):  # which refuses a folder that has none
        export = version_for(flags.model, flags.state_dir)
    check_export_dir(flags.export_dir)

    start_tensorflow(own_process=True)
    with Translator(export, None, flags.state_dir) as translator:
        print(translator.publish(flags.export_dir, flags.read_only))
