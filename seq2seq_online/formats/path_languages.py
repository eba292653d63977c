"""The languages that a file's name and folders give it: `fr/LC_MESSAGES/os.po`, `app.de.xlf`.

Many short words are also language codes, so each needs as much support as it is doubtful:

- A common language counts in the file's name and in the nearest folder.
- A locale (`zh_TW`), or a code that is hardly ever anything else (`fr`, but not `it` or `pt`),
  counts up to three folders above the file.
- Any other (`os`, `id`, `German`), and any folder further up, counts only in a place for languages:
  above `LC_MESSAGES`, in a folder such as `locales`, or beside its like in another language.

A home folder, and all above it, never counts.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from os.path import abspath, isdir
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.formats.aligned import prefix_of
from seq2seq_online.formats.languages import UNMISTAKABLE, agrees, best_matches, describe, parse
from seq2seq_online.formats.units import Languages

_COMMON = {*UNMISTAKABLE, "ar", "ca", "cs", "da", "el", "he", "hi", "it", "tr", "uk", "vi"}
_FAR_REACHING = {"de", "es", "fr", "ja", "ko", "nl", "ru", "zh"}
_REACH = 3  # folders
_ALIASES = {"zh_CN", "zh_TW", "zh_HK", "zh_SG", "sr_RS", "no_NO"}  # in use, though not CLDR's names
_HOMES = {"home", "Users"}
_LANGUAGE_FOLDERS = {"locale", "locales", "lang", "langs", "languages", "i18n", "l10n", "po"}
_LOCALE = r"[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?(?:@[a-z]+)?"
_TWO_LOCALES = re.compile(rf"({_LOCALE})[-_2]({_LOCALE})", re.IGNORECASE | re.ASCII)


class _Claim(NamedTuple):
    codes: tuple[str, ...]  # one language, or the two of `en-fr`
    supported: bool  # it stands in a place for languages
    rank: int  # among equally supported claims, the lowest wins


def languages_in(path: Path) -> tuple[str, ...]:
    """One code, two for a name such as `en-fr.tsv`, or none."""
    if code := gettext_folder(path):
        return (code,)
    claims = list(_claims(Path(abspath(path))))  # noqa: PTH100 (a link's own name counts)
    return min(claims, key=lambda claim: (not claim.supported, claim.rank)).codes if claims else ()


def other_language(path: Path, languages: Languages) -> str:
    """The language that the path names, if that is neither of `languages`; or else ""."""
    others = (code for code in languages_in(path) if not _is_one_of(code, languages))
    return next(others, "")


class Direction(NamedTuple):
    """How a PO or Qt file stands to the languages that were asked for."""

    is_reversed: bool  # its translations are in our source language
    language: str  # of its translations
    mismatch: str  # what it is instead, if it suits neither direction


def direction_of(declared: Languages, path: Path, languages: Languages) -> Direction:
    """Such a file is named for the language of its translations. Its sources are mostly English."""
    source, target = declared
    found = describe(declared)
    if not target:
        named = languages_in(path)
        target = named[0] if len(named) == 1 else other_language(path, languages)
        found = f"its path says {target}" if target else found
    if agrees((source, target), languages):
        return Direction(False, target or languages[1], "")
    suits = agrees((source or "en", target), languages[::-1])
    return Direction(True, target or languages[0], "" if suits else found)


def gettext_folder(path: Path) -> str:
    """The name of the folder above `LC_MESSAGES`, which Sphinx fills with subfolders."""
    folders = Path(abspath(path)).parents  # noqa: PTH100
    names = (folder.parent.name for folder in folders if folder.name == "LC_MESSAGES")
    return next(filter(parse, names), "")


def _is_one_of(code: str, languages: Languages) -> bool:
    # Each is tried alone, since `en` suits both of en-US and en-GB and so is neither's best.
    return any(best_matches([code], (wanted, ""))[0] for wanted in languages)


def _claims(path: Path) -> Iterator[_Claim]:
    stem = prefix_of(path).name
    start, codes = _ending(stem)
    if codes:
        is_word = start.endswith(("-", "_", " "))  # as likely `acerca_de` as `messages_de`
        others = (prefix_of(file).name for file in _beside(path))
        endings = (_ending(name) for name in others if name.startswith(start))
        supported = (not is_word and path.parent.name.lower() in _LANGUAGE_FOLDERS) or any(
            before == start and found != codes and _is_sure(found) for before, found in endings
        )
        if supported or _is_sure(codes) or codes[0] in _COMMON:
            sure = _is_sure(codes) and not is_word
            yield _Claim(codes, supported, 0 if supported or sure else _REACH + 1)
    for distance, (inside, folder) in enumerate(pairwise([path, *path.parents]), 1):
        if folder.parent.name in _HOMES:
            return
        if codes := _folder_codes(folder.name):
            twins = (
                _folder_codes(other.name)
                for other in _beside(folder)
                if isdir(other if distance == 1 else other / inside.name)  # noqa: PTH112 (no error)
            )
            supported = folder.parent.name.lower() in _LANGUAGE_FOLDERS or any(
                found != codes and _is_sure(found) for found in twins
            )
            if supported or distance <= _reach(folder.name, codes):
                yield _Claim(codes, supported, distance)


def _reach(name: str, codes: tuple[str, ...]) -> int:
    """How far above a file a folder of this name counts, without any support."""
    if name.lower() in _by_english_name():
        return 0
    if name.startswith("values-") or name.endswith(".lproj"):
        return 1
    if len(codes) == 2 or "_" in codes[0] or codes[0] in _FAR_REACHING:
        return _REACH
    return int(codes[0] in _COMMON)


def _beside(path: Path) -> list[Path]:
    try:
        return list(path.parent.iterdir())
    except OSError:  # a folder may let us through without letting us list it
        return []


def _is_sure(codes: tuple[str, ...]) -> bool:
    return len(codes) == 2 or any(code in UNMISTAKABLE or "_" in code for code in codes)


def _ending(stem: str) -> tuple[str, tuple[str, ...]]:
    """Splits `messages_pt_BR` into `messages_` and its codes, which are as long as they can be."""
    for boundary in re.finditer(r"^|[-_. ]", stem):
        if codes := _codes(stem[boundary.end() :]):
            return stem[: boundary.end()], codes
    return stem, ()


def _folder_codes(name: str) -> tuple[str, ...]:
    if android := re.fullmatch(r"values-(?:b\+([\w+]+)|([a-z]{2,3})(?:-r([A-Z]{2}))?)", name):
        name = "-".join(filter(None, android.groups())).replace("+", "-")
    code = _by_english_name().get(name.lower())
    return (code,) if code else _codes(re.sub(r"\.(?:lproj|xcloc|UTF-8)$", "", name))


@cache
def _codes(text: str) -> tuple[str, ...]:
    if locale := _locale(text):
        return (locale,)
    if found := _TWO_LOCALES.fullmatch(text):
        pair = _locale(found[1]), _locale(found[2])
        if all(code.partition("_")[0] in _COMMON for code in pair):
            return pair
    return ()


def _locale(text: str) -> str:
    """`pt_BR` for `pt-br`; "" unless software is translated into such a language or variety."""
    if not re.fullmatch(_LOCALE, text, re.IGNORECASE | re.ASCII):
        return ""
    from babel import localedata
    from babel.core import get_global

    name, at, modifier = text.partition("@")
    language, *rest = re.split("[-_]", name)
    parts = [language.lower(), *(part.title() if len(part) == 4 else part.upper() for part in rest)]
    code = "_".join(parts)
    if rest and len(rest[-1]) == 2 and rest[-1].isupper() == language.isupper():
        # `pt-br` is a variety, but `en-de` is two languages: English is not official in Germany.
        spoken = get_global("territory_languages").get(parts[-1], {})
        official = {"official", "de_facto_official"}
        if parts[-1].lower() in _COMMON and not any(
            tongue.partition("_")[0] == parts[0] and facts["official_status"] in official
            for tongue, facts in spoken.items()
        ):
            return ""
    return code + at + modifier if localedata.exists(code) or code in _ALIASES else ""


@cache
def _by_english_name() -> dict[str, str]:
    from babel import Locale

    names = Locale("en").languages
    return {names[code].lower(): code for code in _COMMON}
