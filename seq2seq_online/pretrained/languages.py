"""Whether a model has the languages asked for, and which of its codes names the target."""

from collections.abc import Iterable, Sequence
from functools import cache

from langcodes.registry_parser import parse_registry

from seq2seq_online.errors import ConfigError, ModelError
from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.units import Languages
from seq2seq_online.pretrained.vocabularies import LANGUAGE_TAG

_OPUS_CODES = {"pob": "pt-BR", "zhs": "zh-Hans", "zht": "zh-Hant", "jap": "ja"}
_SAME_LANGUAGE = {"nb": "no", "fil": "tl"}
_AS_OPUS_NAMES_IT = {"fil": "tl"}


def primary(code: str) -> str:
    """The language as an OPUS-MT model's name has it: no region or script, two letters if any."""
    language = parse(code)
    if language is None or language.language is None:
        raise ConfigError(f"{code!r} is not a language code. Give two, as in --languages=en,fr.")
    return _AS_OPUS_NAMES_IT.get(language.language, language.language)


def closest(codes: Iterable[str], wanted: str) -> str | None:
    """The code that suits best, among those of the same language in the same script."""
    asked = parse(wanted)
    ranks = {}
    for code in codes:
        found = parse(_OPUS_CODES.get(code, code))
        if not (asked and found and _language(code) == _language(wanted)):
            continue
        full, asked_full = (one.prefer_macrolanguage().maximize() for one in (found, asked))
        if full.script == asked_full.script:
            ranks[code] = (
                found.territory == asked.territory,
                found.territory is None,
                full.territory == asked_full.territory,
                found.script is not None,
                found.language == asked.language,
            )
    return max(ranks, key=ranks.__getitem__, default=None)


def marian_prompt(
    label: str,
    languages: Languages,
    declared: tuple[list[str], list[str]],
    mentioned: list[str],
    entries: list[str],
) -> list[int]:
    """Refuses a pair that the model lacks, and gives the row of the target's tag if it has tags.

    `declared` has the codes that the model gives for each side, and `mentioned` those that it
    gives without a side. `entries` is the source's vocabulary.
    """
    tags = {tag[1]: row for row, e in enumerate(entries) if (tag := LANGUAGE_TAG.fullmatch(e))}
    sources, targets = (_languages_among(codes) for codes in declared)
    known = sources or _languages_among(mentioned), targets or _languages_among(mentioned)
    for wanted, codes in zip(languages, known, strict=True):
        if codes and _language(wanted) not in map(_language, codes):
            source, target = (_listed(codes) or "?" for codes in known)
            raise lacking(label, f"{source} into {target}", languages)
    if chosen := closest(tags, languages[1]):
        return [tags[chosen]]
    # A model of one target may have tags in its vocabulary that it never needed.
    tagged = _language(languages[1]) in map(_language, tags)
    if tags and (tagged or len(set(map(_language, targets))) != 1):
        raise lacking(label, f"into {_listed(list(tags))}", languages)
    return []


def lacking(label: str, offered: str, languages: Languages) -> ModelError:
    source, target = languages
    return ModelError(
        f"{label}: translates {offered}, not {source} into {target}. "
        "Change the languages, or choose another model: opus-mt has most pairs."
    )


def _language(code: str) -> str | None:
    """What all codes of one language have in common, as `cmn_Hans`, `zho` and `zh-TW` do."""
    found = parse(_OPUS_CODES.get(code, code))
    language = found.prefer_macrolanguage().language if found else None
    return _SAME_LANGUAGE.get(language or "", language)


def _languages_among(codes: Sequence[str]) -> list[str]:
    """Leaves out the names of groups, such as `ROMANCE`, `gmq` and `mul`."""
    return [code for code in dict.fromkeys(codes) if _language(code) not in _groups()]


@cache
def _groups() -> set[str | None]:
    scopes = "collection", "special"
    return {None, *(entry["Subtag"] for entry in parse_registry() if entry.get("Scope") in scopes)}


def _listed(codes: Sequence[str], most: int = 12) -> str:
    more = f" and {len(codes) - most} more" if len(codes) > most else ""
    return ", ".join(codes[:most]) + more
