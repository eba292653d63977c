"""Finding the source and the target among a table's column names or a record's keys."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from babel import Locale, localedata

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.languages import UNMISTAKABLE, best_matches, parse
from seq2seq_online.formats.units import Languages

_ENGLISH_ROLES = (
    "source src original origin msgid",
    "target tgt trg translation translations translated localized localised destination msgstr",
)
_OTHER_ROLES = (
    "origen origem origine originale quelle quelltext ausgangstext bron оригинал 原文",
    "destino traduccion traducido traducao traduction cible traduzione ziel zieltext ubersetzung "
    "vertaling перевод 译文 譯文 訳文",
)
_ROLES = [set(f"{a} {b}".split()) for a, b in zip(_ENGLISH_ROLES, _OTHER_ROLES, strict=True)]
_TEXTS = {"text", "texto", "texte", "segment", "sentence", "string", "term"}
_FILLER = re.compile(rf"(?<![^\W_])(?:{'|'.join(sorted(_TEXTS.union(*_ROLES)))})(?![^\W_])")
_CODE = re.compile(r"[a-z]{2,3}([-_][a-z]{4})?([-_]([a-z]{2}|\d{3}))?")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LONGEST_LABEL = 60


class Columns(NamedTuple):
    source: int
    target: int
    by_language: bool = False  # the target's label names its language, and not just its role


class _Meaning(NamedTuple):
    code: str = ""  # the language that a label names,
    side: int | None = None  # or else its side: 0 or 1


def find_columns(labels: Sequence[str], languages: Languages, place: str) -> Columns | None:
    """The positions of the source and the target, or None unless the labels name both."""
    meanings = [_meaning(label, languages) for label in labels]
    if all(meaning == _Meaning() for meaning in meanings):
        return None
    named = best_matches([meaning.code for meaning in meanings], languages)
    sources, targets = (
        matches or [i for i, meaning in enumerate(meanings) if meaning.side == side]
        for side, matches in enumerate(named)
    )
    if targets and not sources:  # as in `Text, Translation`
        sources = [i for i, label in enumerate(labels) if _fold(label) == "text"]
    if not (sources and targets):
        return None
    for language, matches in zip(languages, (sources, targets), strict=True):
        if len(matches) > 1:
            raise CorpusError(
                f"{place}: {labels[matches[0]]!r} and {labels[matches[1]]!r} could both be "
                f"{language}. Rename one, or use full codes (es-MX) here and in the languages."
            )
    return Columns(sources[0], targets[0], bool(named[1]))


def can_name_a_side(label: str, languages: Languages) -> bool:
    return _meaning(label, languages) != _Meaning() or label.strip().lower() == "text"


def resembles_header(labels: Sequence[str], languages: Languages) -> bool:
    """Whether a first row that `find_columns` cannot read is unsafe to take for a pair.

    True of `en, de`, `key, en` and `Our translation, Theirs`, but not of `English, Inglés` or
    `Target folder, Carpeta de destino`, where one cell translates the other.
    """
    meanings = [_meaning(label, languages) for label in labels if label.strip()]
    codes = [meaning.code for meaning in meanings if meaning.code]
    if len(set(codes)) > 1 or (len(codes) == 1 and any(best_matches(codes, languages))):
        return True
    if codes and any(meaning.side is not None for meaning in meanings):
        return True
    first, second = (_sides_mentioned(label, languages) for label in labels[:2])
    if (first, second) == ({1}, {0}) or list(map(_fold, labels[:2])) == ["to", "from"]:
        return True
    is_short = all(len(_words(label)) <= 3 for label in labels[:2])
    return is_short and ((first == {1} and 1 not in second) or (second == {0} and 0 not in first))


def is_in_one_tongue(labels: Sequence[str], languages: Languages) -> bool:
    """True of `es, en`, which can only be a header. `English, Español` may be a pair."""
    english = {*" ".join(_ENGLISH_ROLES).split(), *_names(("en", "en"))}

    def is_foreign(word: str) -> bool:
        known = word in _names(languages) or any(word in role for role in _ROLES)
        return known and word not in english

    return len({any(map(is_foreign, _words(label))) for label in labels}) == 1


def names_other_languages(labels: Sequence[str], languages: Languages) -> bool:
    """True of `en, de` and `English, German` in a table that should hold English and Spanish."""
    codes = {code for label in labels if (code := _meaning(label, languages).code)}
    ours = {code for code in codes if any(best_matches([code], languages))}
    written = {_fold(label) for label in labels}
    # Not `In, En` or `It, Es`, whose words happen to be codes.
    others = {code for code in codes - ours if code[:2] in UNMISTAKABLE or code not in written}
    return len(ours) == len(others) == 1 and is_in_one_tongue(labels, languages)


def _meaning(label: str, languages: Languages) -> _Meaning:
    return _Meaning() if len(label) > _LONGEST_LABEL else _short_label(label, languages)


@lru_cache(maxsize=1024)
def _short_label(label: str, languages: Languages) -> _Meaning:
    text = _fold(label)
    if rest := _FILLER.sub("", text).strip(" _-:*"):
        name, _, bracket = rest.replace("[", "(").partition("(")
        return _Meaning(_code(bracket.strip(" )]"), name.strip(" _-"), languages))
    words = set(_FILLER.findall(text))
    return _Meaning(side=next((side for side in (1, 0) if words & _ROLES[side]), None))


def _code(bracket: str, name: str, languages: Languages) -> str:
    """The code for `es_MX`, `Spanish`, `Spanish (Mexico)`, `Spanish (es-MX)` or `(es)`."""
    text = name or bracket
    code = _names(languages).get(text, "")
    if text in map(str.lower, languages):
        code = text
    elif not code and _CODE.fullmatch(text) and (language := parse(text)):
        # Most three-letter words are also the code of some small language.
        known = len(language.language or "") == 2
        code = text if known or any(best_matches([text], languages)) else ""
    code = code or _with_region(text, languages)
    return bracket if code and re.match(f"{re.escape(code)}[-_]", bracket) else code


def _with_region(text: str, languages: Languages) -> str:
    """The code for `Spanish - MX`, `US English` or `Spanish, Mexico`."""
    words = _words(text)
    for name, region in (words[:1], words[1:]), (words[-1:], words[:-1]):
        code = _names(languages).get("".join(name))
        if code and (territory := _territories().get(" ".join(region))):
            return f"{code}-{territory}"
    return ""


def _sides_mentioned(label: str, languages: Languages) -> set[int]:
    """The sides whose role or language is among the words of a short label."""
    words = _words(label)
    if len(label) > _LONGEST_LABEL or label.rstrip().endswith((".", "?", "!", "…")):
        return set()
    codes = [_names(languages).get(word, "") for word in words]
    codes += [word for word in re.findall(r"\b[A-Z]{2}\b", label) if not label.isupper()]
    named = best_matches(codes, languages)
    return {side for side in (0, 1) if named[side] or _ROLES[side].intersection(words)}


@cache
def _names(languages: Languages) -> dict[str, str]:
    """The code of each language by its name in English and in the two languages of the pair."""
    locales = ["en", *(language.language for language in map(parse, languages) if language)]
    names = {
        _fold(name): code
        for locale in locales
        if locale and localedata.exists(locale)
        for code, name in Locale(locale).languages.items()
    }
    return names | ({"castellano": "es"} if "es" in locales else {})


@cache
def _territories() -> dict[str, str]:
    """The code of each territory, by that code and by its name in English."""
    names = {str(code): name for code, name in Locale("en").territories.items()}
    by_name = {" ".join(_words(name)): code for code, name in names.items()}
    return by_name | {code.lower(): code for code in names} | {"uk": "GB", "latam": "419"}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _fold(text))


def _fold(text: str) -> str:
    text = _CAMEL_HUMP.sub("_", text).casefold().strip()
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
