"""Flags that several verbs take, and the kinds of flag that absl lacks."""

import os
import sys
from pathlib import Path
from typing import Any

from absl import flags as absl_flags
from absl.flags import FlagValues

from seq2seq_online.artifact.folder import Export
from seq2seq_online.corpus import Report, Several, paths_of, read_terms
from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.glossaries import check_takes_terms

DATA = "a corpus file, a folder of them, a prefix such as manuals/train, or en.json=fr.json"
_DATA_FLAGS = {"data", "dev", "held_out", "memory", "test", "train"}


class _PathParser(absl_flags.ArgumentParser):
    def parse(self, argument: Any) -> Path:
        if not argument:
            raise ValueError("give a path")
        return Path(os.path.expanduser(argument))  # noqa: PTH111 (which fails on an unknown user)


class _LanguagesParser(absl_flags.ArgumentParser):
    def parse(self, argument: Any) -> tuple[str, ...]:
        codes = tuple(code.strip() for code in argument.split(","))
        if len(codes) != 2 or not all(codes) or codes[0] == codes[1]:
            raise ValueError("give two different language codes, source first, as in en,es")
        return codes


def keep_repeats(flag: Any) -> None:
    """Has a flag that names data collect its values, and any other refuse a second value.

    By itself absl keeps the last, in silence. It calls `parse` for the lines of a --flagfile too.
    """
    if isinstance(flag, absl_flags.MultiFlag):
        return
    parse_one = flag.parse

    def parse(argument: str) -> None:
        is_repeat, earlier = flag.present, flag.value
        parse_one(argument)
        if not is_repeat or flag.value == earlier:
            return
        if flag.name not in _DATA_FLAGS:
            shown = ",".join(map(str, earlier)) if isinstance(earlier, tuple | list) else earlier
            raise ConfigError(
                f"--{flag.name} is given twice, as {shown} and as {argument}. "
                "Give it once, on the command line or in a --flagfile."
            )
        flag.value = Several(tuple(dict.fromkeys([*paths_of(earlier), flag.value])))

    flag.parse = parse


def define_path(
    flags: FlagValues, name: str, text: str, required: bool = True, default: str | None = None
) -> None:
    text += " (required)" if required else ""
    text += "; repeat the flag to use several" if name in _DATA_FLAGS else ""
    serializer: Any = absl_flags.ArgumentSerializer()
    absl_flags.DEFINE(_PathParser(), name, default, text, flags, serializer, required=required)


def define_languages(flags: FlagValues, required: bool = True) -> None:
    text = "source and target language, as in en,es" + (" (required)" if required else "")
    absl_flags.DEFINE(_LanguagesParser(), "languages", None, text, flags, required=required)


def define_pretrained(flags: FlagValues, purpose: str) -> None:
    kinds = "a name on the Hugging Face hub, a folder in that layout, an OPUS-MT zip, or opus-mt"
    absl_flags.DEFINE_string("pretrained", None, f"{purpose}: {kinds}", flags)


def define_model(flags: FlagValues, with_state: bool = False) -> None:
    text = "one version, or an export folder: its newest that holds no other state folder's edits"
    define_path(flags, "model", text if with_state else "one version, or an export folder's newest")


def define_paths(flags: FlagValues, name: str, text: str, required: bool = True) -> None:
    text += " (required)" if required else ""
    serializer: Any = absl_flags.ArgumentSerializer()
    default: Any = None if required else []
    absl_flags.DEFINE_multi(
        _PathParser(), serializer, name, default, text, flags, required=required
    )


def define_glossary(flags: FlagValues, purpose: str) -> None:
    define_path(flags, "glossary", f"{purpose}: TBX, a table or OmegaT's glossary", required=False)


def read_glossary(path: Path | None, export: Export) -> list[Term]:
    """What was skipped goes to standard error."""
    if not path:
        return []
    check_takes_terms(export)
    report = Report("read")
    terms = read_terms(path, export.languages, report=report)
    if report.skipped or not terms:
        print(report, file=sys.stderr)
    return terms


def define_learner(flags: FlagValues) -> None:
    learner = "one of the export's learners; by default, the one chosen at export"
    absl_flags.DEFINE_string("learner", None, learner, flags)
    define_set(flags, "learning_rate=0.002")


def define_set(flags: FlagValues, example: str) -> None:
    text = f"KEY=VALUE changes one setting, as in --set={example}"
    absl_flags.DEFINE_multi_string("set", [], text, flag_values=flags)
