"""Finding the source and the target among a table's column names or a record's keys."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

from babel import Locale, localedata

from seq2seq_online.corpus.languages import best_matches, parse
from seq2seq_online.corpus.units import Languages
from seq2seq_online.errors import CorpusError

ROLES = (
    {"source", "src", "original", "msgid", "origen"},
    {"target", "tgt", "trg", "translation", "msgstr", "destino", "traduccion"},
)
_FILLERS = {"text", "texto", "segment", "sentence", "string", "term"}.union(*ROLES)
_FILLER = re.compile(rf"(?<![^\W_])(?:{'|'.join(sorted(_FILLERS))})(?![^\W_])")
_CODE = re.compile(r"[a-z]{2,3}([-_][a-z]{4})?([-_]([a-z]{2}|\d{3}))?")


def find_columns(labels: Sequence[str], languages: Languages, place: str) -> tuple[int, int] | None:
    """The positions of the source and the target, or None unless the labels name both."""
    meanings = [_meaning(label, languages) for label in labels]
    found = []
    for side, matches in enumerate(best_matches([code for code, _ in meanings], languages)):
        found.append(matches or [i for i, meaning in enumerate(meanings) if meaning == ("", side)])
    if not all(found):
        return None
    for language, matches in zip(languages, found, strict=True):
        if len(matches) > 1:
            raise CorpusError(
                f"{place}: {labels[matches[0]]!r} and {labels[matches[1]]!r} could both be "
                f"{language}. Rename one, or use full codes (es-MX) here and in the languages."
            )
    return found[0][0], found[1][0]


def resembles_header(labels: Sequence[str], languages: Languages) -> bool:
    """True of `en, de` and `key, en`, but not of `English, Inglés`, which is a translation."""
    codes = [code for label in labels if (code := _meaning(label, languages)[0])]
    return len(set(codes)) > 1 or (len(codes) == 1 and any(best_matches(codes, languages)))


@lru_cache(maxsize=1024)
def _meaning(label: str, languages: Languages) -> tuple[str, int | None]:
    """The language code that a label gives, or else the side (0 or 1) that it names."""
    text = _fold(label)
    if rest := _FILLER.sub("", text).strip(" _-:*"):
        name, _, bracket = rest.replace("[", "(").partition("(")
        return _code(bracket.strip(" )]"), name.strip(" _-"), languages), None
    words = set(_FILLER.findall(text))
    return "", next((side for side in (1, 0) if words & ROLES[side]), None)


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
    return bracket if code and re.match(f"{re.escape(code)}[-_]", bracket) else code


@cache
def _names(languages: Languages) -> dict[str, str]:
    """The code of each language by its name in English and in the two languages of the pair."""
    locales = ["en", *(language.language for language in map(parse, languages) if language)]
    return {
        _fold(name): code
        for locale in locales
        if locale and localedata.exists(locale)
        for code, name in Locale(locale).languages.items()
    }


def _fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold().strip())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
