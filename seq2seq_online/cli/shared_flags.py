"""A verb's flags: absl's, with the kinds that it lacks and those that several verbs take."""

import sys
from pathlib import Path
from typing import Any

from absl import flags as absl_flags

from seq2seq_online.artifact.folder import Export
from seq2seq_online.config.validation import parse_overrides
from seq2seq_online.corpus import Report, Several, paths_of, read_terms
from seq2seq_online.errors import ConfigError
from seq2seq_online.files import expand_home
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.glossaries import check_takes_terms

DATA = "a corpus file, a folder of them, a prefix such as manuals/train, or en.json=fr.json"


class _PathParser(absl_flags.ArgumentParser):
    def parse(self, argument: Any) -> Path:
        if not argument:
            raise ValueError("give a path")
        return expand_home(argument)


class _DataParser(_PathParser):
    """Marks a flag whose values add up to one corpus."""


class _LanguagesParser(absl_flags.ArgumentParser):
    def parse(self, argument: Any) -> tuple[str, ...]:
        codes = tuple(code.strip() for code in argument.split(","))
        if len(codes) != 2 or not all(codes) or codes[0] == codes[1]:
            raise ValueError("give two different language codes, source first, as in en,es")
        return codes


class Flags(absl_flags.FlagValues):
    """A verb's `define` adds its flags, and its `run` reads each as an attribute."""

    def add_bool(self, name: str, text: str) -> None:
        absl_flags.DEFINE_bool(name, False, text, self)

    def add_int(
        self, name: str, default: int | None, text: str, least: int = 1, most: int | None = None
    ) -> None:
        absl_flags.DEFINE_integer(name, default, text, least, most, self)

    def add_text(self, name: str, text: str, default: str | None = None) -> None:
        absl_flags.DEFINE_string(name, default, text, self)

    def add_texts(self, name: str, text: str) -> None:
        """A flag that may be repeated, and gives a list."""
        absl_flags.DEFINE_multi_string(name, [], text, self)

    def add_path(
        self, name: str, text: str, required: bool = False, default: str | None = None
    ) -> None:
        self._add(_PathParser(), name, text, required, default)

    def add_data(self, name: str, text: str, required: bool = False) -> None:
        self._add(_DataParser(), name, f"{text}: {DATA}; repeat the flag to use several", required)

    def add_languages(self, required: bool = False) -> None:
        self._add(_LanguagesParser(), "languages", "source and target, as in en,es", required)

    def add_model(self, with_state: bool = False) -> None:
        which = "its newest without another state folder's edits" if with_state else "its newest"
        self.add_path("model", f"one version, or an export folder to take {which}", required=True)

    def add_models(self) -> None:
        text = "an export folder, or one version, for each language pair (required)"
        serializer: Any = absl_flags.ArgumentSerializer()
        absl_flags.DEFINE_multi(_PathParser(), serializer, "model", None, text, self, required=True)

    def add_pretrained(self, purpose: str) -> None:
        kinds = "a Hugging Face hub name, a folder in that layout, an OPUS-MT zip, or opus-mt"
        self.add_text("pretrained", f"{purpose}: {kinds}")

    def add_glossary(self, purpose: str) -> None:
        self.add_path("glossary", f"{purpose}: TBX, a table or OmegaT's glossary")

    def add_learner(self, text: str = "one of the export's learners") -> None:
        self.add_text("learner", f"{text}; by default, the one chosen at export")
        self.add_set("learning_rate=0.002")

    def add_set(self, example: str) -> None:
        self.add_texts("set", f"KEY=VALUE changes one setting, as in --set={example}")

    def overrides(self) -> dict[str, Any]:
        """What --set gave."""
        return parse_overrides(self.set)

    def _add(
        self, parser: Any, name: str, text: str, required: bool, default: str | None = None
    ) -> None:
        text += " (required)" if required else ""
        absl_flags.DEFINE(
            parser, name, default, text, self, absl_flags.ArgumentSerializer(), required=required
        )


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
        if not isinstance(flag.parser, _DataParser):
            shown = ",".join(map(str, earlier)) if isinstance(earlier, tuple | list) else earlier
            raise ConfigError(
                f"--{flag.name} is given twice, as {shown} and as {argument}. "
                "Give it once, on the command line or in a --flagfile."
            )
        flag.value = Several(tuple(dict.fromkeys([*paths_of(earlier), flag.value])))

    flag.parse = parse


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
