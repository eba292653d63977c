"""Gives the quantities of a source the separators of the target language."""

import re
from typing import NamedTuple

import tensorflow as tf
from babel import UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from seq2seq_online.errors import ConfigError
from seq2seq_online.grammar import patterns
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.strings import contains, full_match, replace

# What a version or a section's number follows: such a word, or a name.
_BEFORE_LABEL = (
    r"(?:\b(?i:v|ver|version|release|build|section|chapter|figure|fig|table|step|page|item|no)\.?"
    r"|[^.!?\s]\s+\p{Lu}\pL*)\s*$"
)
_COUNTED = r"^\s(?:\p{Ll}{3,}s|percent|per cent|[mb]illion)\b"


class Separators(NamedTuple):
    group: str
    decimal: str

    @classmethod
    def of(cls, language: str) -> "Separators":
        locale = language.replace("-", "_")
        try:
            return cls(get_group_symbol(locale), get_decimal_symbol(locale))
        except (UnknownLocaleError, ValueError):
            raise ConfigError(
                f"CLDR has no separators for {language!r}. Leave localise_numbers out."
            ) from None


def localised(find: SpanFinder, text: tf.Tensor, ours: Separators, theirs: Separators) -> tf.Tensor:
    """[B]. "2.10" could be a version, so it needs a unit, a currency or a plural beside it."""
    spans = find(text, None)
    group = r"[\xa0\x{202f}]" if ours.group.isspace() else re.escape(ours.group)
    fraction = rf"{re.escape(ours.decimal)}\d+"
    grouped, decimal = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{fraction})?", rf"\d+{fraction}"
    is_bare = full_match(spans.texts, decimal)
    is_counted = contains(spans.literals[:, 1:], _COUNTED)
    is_counted &= ~contains(spans.literals[:, :-1], _BEFORE_LABEL)
    is_quantity = full_match(spans.texts, patterns.AMOUNT.replace("NUMBER", f"{grouped}|{decimal}"))
    new = replace(spans.texts, rf"(\d){group}(\d)", "\\1\0\\2")
    new = replace(replace(new, re.escape(ours.decimal), theirs.decimal), "\0", theirs.group)
    return spans.joined(tf.where(is_quantity & (~is_bare | is_counted), new, spans.texts))
