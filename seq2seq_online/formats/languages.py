"""Matching the language codes found in files with those that were asked for."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from seq2seq_online.formats.units import Languages

if TYPE_CHECKING:
    from langcodes import Language

# Codes of widely translated languages that are seldom anything else in a name or a header.
UNMISTAKABLE = frozenset(
    "bg de en es fi fr hu ja ko lt lv nb nl pl pt ro ru sk sl sv th zh".split()  # noqa: SIM905
)


@cache
def parse(code: str) -> "Language | None":
    """Reads BCP 47 tags and POSIX locales (`sr_RS.UTF-8@latin`); None for anything else."""
    import langcodes  # slow to import, and plain corpora never need it

    tag = re.split("[.@]", code.strip())[0]
    try:
        language = langcodes.Language.get(tag)
    except ValueError:
        return None
    if code.endswith("@latin"):
        language = language.update_dict({"script": "Latn"})
    return language if language.language and langcodes.tag_is_valid(language.language) else None


def best_matches(codes: Sequence[str], languages: Languages) -> tuple[list[int], list[int]]:
    """For the source and for the target, the positions of the codes that suit it best."""
    sides = []
    for wanted, other in languages, languages[::-1]:
        ranks = [_rank(code, wanted) for code in codes]
        # Between en-US and en-GB, a code belongs only to the side that it suits better.
        ranks = [r if r > _rank(code, other) else 0 for r, code in zip(ranks, codes, strict=True)]
        best = max(ranks, default=0)
        sides.append([index for index, rank in enumerate(ranks) if rank == best > 0])
    return sides[0], sides[1]


def agrees(declared: Languages, languages: Languages) -> bool:
    """Whether a file's source and target suit `languages`. What it does not declare, does."""
    return all(
        not code or _rank(code, wanted) >= max(1, _rank(code, other)) or parse(code) is None
        for code, wanted, other in zip(declared, languages, languages[::-1], strict=True)
    )


def describe(declared: Languages) -> str:
    return " to ".join(code or "?" for code in declared)


def name_of(languages: Languages) -> str:
    """As a pair is written in an address or a folder's name: `en-pt_BR`."""
    return "-".join(re.sub(r"\W", "_", code) for code in languages)


@cache
def _rank(code: str, wanted: str) -> int:
    """2 for the same code, 1 for another variety of the language, 0 for no match."""
    if code.lower() == wanted.lower():
        return 2
    found, asked = parse(code), parse(wanted)
    if found is None or asked is None or found.language != asked.language:
        return 0
    if found == asked:
        return 2
    if not all(language.script or language.territory for language in (found, asked)):
        return 1
    return int(found.maximize().script == asked.maximize().script)  # zh-TW is not zh-CN
