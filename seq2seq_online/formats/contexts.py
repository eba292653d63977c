"""Finding what tells two uses of one source apart: a message's context, or a resource's key."""

import re
from collections.abc import Sequence

from seq2seq_online.formats.units import tidy

# Names of columns and JSON keys, without their separators, in order of preference.
_LABELS = (
    "context",
    "msgctxt",
    "contexto",
    "resname",
    "key",
    "clave",
    "keyname",
    "resourcekey",
    "resourceid",
    "stringkey",
    "stringid",
    "identifier",
)
_COUNTING_WORDS = {"seg", "segment", "unit", "trans", "row", "line", "para", "sent", "msg", "item"}


def key_in(identifier: str) -> str:
    """The id if it names a resource (`menu.open`), and "" if it only numbers one (`tu7`, a hash).

    A number says where a unit stands in one file, so it would tie together unrelated units.
    """
    tokens = (token.rstrip("0123456789") for token in re.split(r"[\W_]+", identifier.lower()))
    words = {token for token in tokens if token.isalpha() and not re.fullmatch("[a-f]+|..?", token)}
    return identifier if words - _COUNTING_WORDS else ""


def first_context(candidates: Sequence[str | None], source: str) -> str:
    """The first that says something. Many tools use the source itself as its key."""
    tidied = (tidy(candidate or "") for candidate in candidates)
    return next((context for context in tidied if context and context != tidy(source)), "")


def context_in(fields: dict[str, str], source: str) -> str:
    """The context among a row's other fields, whose names have been through `field_name`."""
    return first_context([*map(fields.get, _LABELS), key_in(fields.get("id", ""))], source)


def field_name(label: str) -> str:
    return re.sub(r"[\W_]+", "", label.lower())
