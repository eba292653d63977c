"""Clients' language codes, against the models' pairs."""

import re
from collections.abc import Sequence

from seq2seq_online.formats.languages import agrees, best_matches, describe, parse
from seq2seq_online.formats.units import Languages
from seq2seq_online.server.replies import RequestError

# Weblate looks for these languages in the list only under the names that ModernMT gives them.
_ALIASES = {"fa": "pes", "pt": "pt-PT", "zh": "zh-CN", "zh-Hans": "zh-CN", "zh-Hant": "zh-TW"}


def codes(languages: Languages) -> list[str]:
    """With the bare language too, since Weblate would not ask an es-ES model for es."""
    source, target = (_names(code) for code in languages)
    bare = [names[0].partition("-")[0] for names in (source, target)]
    listed = [*source, *target] if bare[0] == bare[1] else [*source, bare[0], *target, bare[1]]
    return list(dict.fromkeys(listed))


def suits(asked: Languages, languages: Languages) -> bool:
    """Any variety in the model's script does, and so does "", which leaves it open."""
    source, target = (
        own if code in _names(own) else code for code, own in zip(asked, languages, strict=True)
    )
    is_known = all(code in ("", *languages) or parse(code) for code in (source, target))
    in_script = all(map(_is_in_script_of, (source, target), languages))
    return is_known and in_script and agrees((source, target), languages)


def sides_of(given: Sequence[str], languages: Languages) -> tuple[list[int], list[int]]:
    """As `best_matches`, for codes that may be ModernMT's."""
    own = {name: code for code in languages for name in _names(code)}
    return best_matches([own.get(code, code) for code in given], languages)


def is_own_variety(code: str, own: str) -> bool:
    """Whether a translation that Weblate files under `code` is in just what the model writes.

    A bare language stands for its usual script and country: `zh` is `zh_Hans`, but not `zh_Hant`.
    """
    return _names(code)[0] in _names(own) or (
        _variety(code) is not None and _variety(code) == _variety(own)
    )


def pair_for(asked: Languages, pairs: Sequence[Languages], teaching: bool = False) -> Languages:
    """Of those that suit, the first of the very variety: `pt_BR` takes pt-BR before pt-PT."""
    if not (suited := [pair for pair in pairs if suits(asked, pair)]):
        raise unsupported(f"not {describe(asked)}", pairs)
    if not asked[0] and len({re.split("[-_]", source)[0] for source, _ in suited}) > 1:
        raise unsupported("so give the source language too", suited)
    nearest = max(suited, key=lambda pair: [_nearness(asked[n], pair[n]) for n in (1, 0)])
    if teaching:
        check_teaches(asked, nearest)
    return nearest


def unsupported(problem: str, pairs: Sequence[Languages]) -> RequestError:
    who = "This model translates" if len(pairs) == 1 else "The models translate"
    message = f"{who} {', '.join(map(describe, pairs))}, {problem}."
    return RequestError(400, "UnsupportedLanguage", message)


def check_teaches(taught: Languages, languages: Languages) -> None:
    """For a pair that suits. Text for one country must not change the model of another."""
    countries = {found.territory for code in (taught[1], languages[1]) if (found := parse(code))}
    if len(countries - {None}) > 1:
        message = f"This model writes {languages[1]}, so it does not learn {taught[1]}."
        raise RequestError(400, "UnsupportedLanguage", message)


def _nearness(code: str, own: str) -> tuple[bool, bool, bool]:
    """A model for no country comes before one for another."""
    asked, written = parse(code), parse(own)
    return asked == written, is_own_variety(code, own), not (written and written.territory)


def _is_in_script_of(code: str, own: str) -> bool:
    asked, written = parse(code), parse(own)
    if not asked or not written or not (asked.script or asked.territory):
        return True
    return asked.maximize().script == written.maximize().script


def _variety(code: str) -> tuple[object, ...] | None:
    language = parse("pt-PT" if code == "pt" else code)  # as Weblate means it
    if not language:
        return None
    full, modifier = language.maximize(), code.partition("@")[2].replace("latin", "")
    return full.language, full.script, full.territory, language.variants, modifier


def _names(code: str) -> list[str]:
    tag = code.replace("_", "-")
    return [tag, _ALIASES[tag]] if tag in _ALIASES else [tag]
