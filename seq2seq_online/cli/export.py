"""Write a run or a pretrained model as one SavedModel that translates and learns.

Prints the new version's folder.
"""

from absl import flags as absl_flags

from seq2seq_online.api.exporting import export
from seq2seq_online.cli.shared_flags import Flags
from seq2seq_online.learners import DEFAULT_LEARNER, LEARNERS


def define(flags: Flags) -> None:
    flags.add_path("run_dir", "what `train` wrote, or a .keras file; A,B,C makes an ensemble")
    flags.add_pretrained("in place of --run_dir, and with --languages")
    flags.add_languages()
    flags.add_bool("best", "take the weights with the best dev BLEU, not the newest")
    flags.add_path("export_dir", "gets a numbered version: 1, then 2, and so on", required=True)
    absl_flags.DEFINE_enum("learner", DEFAULT_LEARNER, list(LEARNERS), "how it learns edits", flags)
    others = "other learners to include; by default all, or for a Transformer none"
    absl_flags.DEFINE_list("learners", None, others, flags)
    flags.add_set("learning_rate=0.002")
    flags.add_data("memory", "pairs that it remembers from the start")
    flags.add_glossary("terms that it obeys from the start")
    flags.add_bool("read_only", "leave out the signatures that learn")
    flags.add_bool("xla", "faster, for hosts that have XLA; not for a Transformer")


def run(flags: Flags) -> None:
    models = flags.run_dir
    if models and not models.exists():  # a folder's own name may hold a comma
        models = str(models).split(",")
    version = export(
        models,
        flags.export_dir,
        pretrained=flags.pretrained,
        languages=flags.languages,
        learner=flags.learner,
        learners=flags.learners,
        settings=flags.overrides(),
        memory=flags.memory or None,
        glossary=flags.glossary,
        read_only=flags.read_only,
        xla=flags.xla,
        best=flags.best,
        own_process=True,
    )
    print(version)
