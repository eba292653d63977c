"""Finding the source and the target among a table's column names or a record's keys."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from babel import Locale, localedata

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.languages import UNMISTAKABLE, agrees, best_matches, parse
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
_OFFICE_LANGUAGES = ("de", "es", "fr", "it", "ja", "nl", "pl", "pt", "ru", "zh")
# What people and Windows call a language, beside its names and their first three letters.
_NICKNAMES = {
    "en": "enu",
    "es": "castellano castilian esn sp",
    "ja": "jp",
    "ko": "kr",
    "pt-BR": "ptb",
    "zh-Hans": "chs cn",
    "zh-Hant": "cht",
}
_ANY_REGION = {"neutral", "neutro", "international", "internacional", "standard", "castilian"}
# No header has these, though they or their translations (`In, En`) may be codes of languages.
_SMALL_WORDS = {"at", "by", "in", "inside", "into", "of", "on", "within"}
_WORDS_IF_CAPITALISED = {"am", "an", "as", "be", "he", "is", "it", "my", "no", "or", "so", "to"}


class Columns(NamedTuple):
    source: int
    target: int
    by_language: bool = False  # the target's label names its language, and not just its role


class _Meaning(NamedTuple):
    code: str = ""  # the language that a label names,
    side: int | None = None  # or else its side: 0 or 1


_NOTHING = _Meaning()


def find_columns(labels: Sequence[str], languages: Languages, place: str) -> Columns | None:
    """The positions of the source and the target, or None unless the labels name both."""
    each = ((i, _meaning(label, languages)) for i, label in enumerate(labels) if label)
    meanings = [(i, meaning) for i, meaning in each if meaning != _NOTHING]
    if not meanings:
        return None
    named = best_matches([meaning.code for _, meaning in meanings], languages)
    sources, targets = (
        [meanings[match][0] for match in matches]
        or [i for i, meaning in meanings if meaning.side == side]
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
    return _meaning(label, languages) != _NOTHING or label.strip().lower() == "text"


def resembles_header(labels: Sequence[str], languages: Languages) -> bool:
    """Whether a first row that `find_columns` cannot read is unsafe to take for a pair.

    True of `en, de`, `key, en` and `Our translation, Theirs`, but not of `English, Inglés` or
    `Target folder, Carpeta de destino`, where one cell translates the other.
    """
    english = [
        label
        for label, code in zip(labels, languages, strict=False)
        if agrees((code, ""), ("en", ""))
    ]
    if len(labels) == 2 and any(map(_is_small_word, english)):
        return list(map(_fold, labels)) == ["to", "from"]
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


def _is_small_word(label: str) -> bool:
    word = label.strip()
    return word.lower() in _SMALL_WORDS or (
        word.istitle() and word.lower() in _WORDS_IF_CAPITALISED
    )


def _meaning(label: str, languages: Languages) -> _Meaning:
    return _NOTHING if len(label) > _LONGEST_LABEL else _short_label(label, languages)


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
    code = code or _short_names(languages).get(text, "") or _with_region(text, languages)
    if name and (territory := _territories().get(bracket)) and code.isalpha() and bracket != code:
        return f"{code}-{territory}"
    return bracket if code and re.match(f"{re.escape(code)}[-_]", bracket) else code


def _with_region(text: str, languages: Languages) -> str:
    """The code for `Spanish - MX`, `US English` or `Spanish, Mexico`."""
    words = [word for word in _words(text) if word not in ("de", "do", "for")]
    for name, region in (words[:1], words[1:]), (words[-1:], words[:-1]):
        if code := _names(languages).get("".join(name)):
            place = " ".join(region)
            if place in _ANY_REGION:
                return code
            if territory := _territories().get(place) or _adjectives().get(place):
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
    """The code of each language by its name in English and in the two languages of the pair.

    Those two have their names in other common languages too, since a third party may head a sheet.
    """
    ours = _bare_codes(languages)
    abroad = {
        _fold(Locale(locale).languages[code]): code
        for locale in _OFFICE_LANGUAGES
        for code in ours
        if code in Locale(locale).languages
    }
    names = {
        _fold(name): code
        for locale in ("en", *ours)
        if localedata.exists(locale)
        for code, name in Locale(locale).languages.items()
    }
    nicknames = {
        name: code
        for code, text in _NICKNAMES.items()
        for name in text.split()
        if code.partition("-")[0] in ours
    }
    return abroad | names | nicknames


@cache
def _short_names(languages: Languages) -> dict[str, str]:
    """`ESP` and `Ing.`: the start of a name of one of the pair, in English or in either of them."""
    ours = _bare_codes(languages)
    starts = {
        (_fold(Locale(locale).languages.get(code, ""))[:3], code)
        for locale in ("en", *ours)
        if localedata.exists(locale)
        for code in ours
    }
    counts = Counter(start for start, _ in starts)
    clear = {start: code for start, code in starts if len(start) == 3 and counts[start] == 1}
    return clear | {f"{start}.": code for start, code in clear.items()}


def _bare_codes(languages: Languages) -> list[str]:
    return [found.language for found in map(parse, languages) if found and found.language]


@cache
def _adjectives() -> dict[str, str]:
    """`Colombian`, `Chilean`, `Peruvian`: those that are made of a territory's name."""
    return {
        name + ending: code
        for name, code in _territories().items()
        if len(name) > 3
        for ending in ("n", "an", "ian", "vian")
    }


@cache
def _territories() -> dict[str, str]:
    """Each territory's code, by itself and by its name in English, Spanish or Portuguese."""
    names = [pair for locale in ("es", "pt", "en") for pair in Locale(locale).territories.items()]
    by_name = {" ".join(_words(name)): str(code) for code, name in names}
    by_code = {code.lower(): code for code in by_name.values()}
    return by_name | by_code | {"uk": "GB", "usa": "US", "latam": "419"}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _fold(text))


def _fold(text: str) -> str:
    text = _CAMEL_HUMP.sub("_", text).casefold().strip()
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
