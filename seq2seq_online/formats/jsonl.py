"""JSON Lines: an object a line, keyed by `source` and `target` or by language."""

import json
import re
import reprlib
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import TypeGuard

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import NESTING, decoded_lines, write_packed
from seq2seq_online.formats.contexts import field_name
from seq2seq_online.formats.headers import find_columns
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.rows import row, row_by_roles
from seq2seq_online.formats.units import Languages, Translation, Unit

_EXAMPLE = 'Give one {"source": "...", "target": "..."} a line.'
# A segment may be a number, and pandas writes NaN for an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    other = other_language(path, languages)
    for number, line in enumerate(decoded_lines(path), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        record = _record(line, place)
        source_key, target_key, by_language = _sides(record, languages, place)
        keys = source_key, target_key
        source, target = (_text(record, key, place) for key in keys)
        fields = {
            field_name(key): str(value)
            for key, value in record.items()
            if key not in keys and (_is_text(value) or isinstance(value, bool))
        }
        if by_language:
            yield row(source, target, place, fields)
        else:
            yield row_by_roles(source, target, place, fields, languages, other)


def write(pairs: Iterable[Translation], path: Path, languages: Languages) -> None:
    with write_packed(path) as file:
        for pair in pairs:
            fields = pair._asdict()
            if not pair.context:
                del fields["context"]
            line = json.dumps(fields, ensure_ascii=False)
            # JSON allows these three bare, but many tools would end the line at them.
            line = re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line)
            file.write(f"{line}\n".encode())


def _record(line: str, place: str) -> dict[str, object]:
    if _is_too_deep(line):
        raise CorpusError(f"{place}: nested over {NESTING} levels, which is the limit. {_EXAMPLE}")
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        if line.strip() in ("{", "[", "[{"):
            raise CorpusError(f"{place}: JSON that runs over several lines. {_EXAMPLE}") from error
        raise CorpusError(f"{place}: not JSON ({error.msg}). {_EXAMPLE}") from error
    if not isinstance(record, dict):
        raise CorpusError(f"{place}: not a JSON object. {_EXAMPLE}")
    nested = record.get("translation")  # the layout of Hugging Face data sets
    return nested if isinstance(nested, dict) else record


def _is_too_deep(line: str) -> bool:
    if line.count("[") + line.count("{") <= NESTING:  # for speed
        return False
    outside_strings = "".join(re.sub(r"\\.", "", line).split('"')[::2])
    steps = (1 if sign in "[{" else -1 for sign in outside_strings if sign in "[{}]")
    return any(depth > NESTING for depth in accumulate(steps))


def _sides(record: dict[str, object], languages: Languages, place: str) -> tuple[str, str, bool]:
    """The keys of the source and the target, and whether the latter names a language."""
    keys = list(record)
    if "source" in record and "target" in record:
        return "source", "target", False
    if columns := find_columns(keys, languages, place):
        return keys[columns.source], keys[columns.target], columns.by_language
    found = reprlib.repr(keys)
    raise CorpusError(f"{place}: no {' and '.join(languages)} among {found}. {_EXAMPLE}")


def _text(record: dict[str, object], key: str, place: str) -> str:
    text = "" if record[key] is None else record[key]
    if not _is_text(text):
        raise CorpusError(f"{place}: {key!r} is not valid text. {_EXAMPLE}")
    return text


def _is_text(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and not re.search("[\ud800-\udfff]", value)
