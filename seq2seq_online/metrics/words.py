"""What stands for a word in each language, since not every script puts spaces between them."""

import re
from contextlib import suppress
from functools import cache

import langcodes

CHINESE = ("Hans", "Hant", "Hani")
UNSPACED = (*CHINESE, "Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")


@cache
def script_of(language: str) -> str:
    """The ISO 15924 code of the language's usual script; "" for a code that is no language."""
    with suppress(ValueError):
        return langcodes.Language.get(re.split("[.@]", language)[0]).maximize().script or ""
    return ""


def split_words(text: str, language: str) -> list[str]:
    """Without spaces to go by, each character is a word, but for runs of ASCII."""
    return re.findall(r"[!-~]+|\S", text) if script_of(language) in UNSPACED else text.split()
