"""Write a run or a pretrained model as one SavedModel that translates and learns.

Prints the new version's folder.
"""

from absl import flags as absl_flags

from seq2seq_online.api.exporting import export
from seq2seq_online.cli.shared_flags import (
    DATA,
    define_glossary,
    define_languages,
    define_path,
    define_pretrained,
    define_set,
)
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.learners import DEFAULT_LEARNER, LEARNERS


def define(flags: absl_flags.FlagValues) -> None:
    trained = "what `train` wrote, or a .keras file; A,B,C makes an ensemble"
    define_path(flags, "run_dir", trained, required=False)
    define_pretrained(flags, "in place of --run_dir, and with --languages")
    define_languages(flags, required=False)
    best = "take the weights with the best dev BLEU, not the newest"
    absl_flags.DEFINE_bool("best", False, best, flags)
    define_path(flags, "export_dir", "gets a numbered version: 1, then 2, and so on")
    absl_flags.DEFINE_enum("learner", DEFAULT_LEARNER, list(LEARNERS), "what `update` uses", flags)
    others = "those that get a signature too; by default all, but for a Transformer no other"
    absl_flags.DEFINE_list("learners", None, others, flags)
    define_set(flags, "learning_rate=0.002")
    define_path(flags, "memory", f"pairs that it remembers from the start: {DATA}", required=False)
    define_glossary(flags, "terms that it obeys from the start")
    absl_flags.DEFINE_bool("read_only", False, "leave out the update signatures", flags)
    absl_flags.DEFINE_bool(
        "xla", False, "faster, for hosts that have XLA; not for a Transformer", flags
    )


def run(flags: absl_flags.FlagValues) -> None:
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
        settings=parse_overrides(flags.set),
        memory=flags.memory or None,
        glossary=flags.glossary,
        read_only=flags.read_only,
        xla=flags.xla,
        best=flags.best,
        own_process=True,
    )
    print(version)
