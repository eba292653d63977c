"""DATA of the form `SOURCE=TRANSLATION`: two monolingual files, or two folders of them."""

from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.documents.folder_job import (
    files_in,
    other_language_inside,
    precedence,
    translated_name,
)
from seq2seq_online.documents.jobs import check_declared, check_direction
from seq2seq_online.documents.monolingual_job import MonolingualDocument
from seq2seq_online.errors import CorpusError, OtherFormatError
from seq2seq_online.files import expand_home, extension
from seq2seq_online.formats.kinds import MONOLINGUAL
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.units import Languages, Reason, Skip, Unit


def sides_of(data: Path) -> list[Path]:
    """The two paths, or none if DATA is not of that form."""
    source, mark, target = str(data).rpartition("=")
    if not (source and mark and target) or data.exists() or not Path(source).exists():
        return []
    return [Path(source), expand_home(target)]


def read(source: Path, target: Path, languages: Languages) -> Iterator[Unit]:
    if not source.is_dir():
        yield from _files(source, target, languages)
        return
    done = set[Path]()
    for path in sorted(files_in(source), key=precedence):
        twin = target / translated_name(path, languages, source)
        is_source = extension(path) in MONOLINGUAL and twin.is_file() and not twin.samefile(path)
        if not is_source or twin in done or other_language_inside(path, source, languages):
            yield Skip(Reason.OTHER_FILE, str(path))
            continue
        done.add(twin)
        try:
            yield from _files(path, twin, languages)
        except OtherFormatError:
            yield Skip(Reason.OTHER_FILE, str(path))


def _files(source: Path, target: Path, languages: Languages) -> Iterator[Unit]:
    if extension(source) not in MONOLINGUAL:
        raise CorpusError(f"{source}: only {', '.join(MONOLINGUAL)} files are learnt in pairs.")
    check_direction(source, target, languages)
    document = MonolingualDocument(source, target)
    ((declared_source, declared_target),) = document.declared_languages()
    check_declared({(declared_source, "")}, languages, source)
    check_declared({("", declared_target)}, languages, target)
    for path, declared in (source, declared_source), (target, declared_target):
        if not declared and (other := other_language(path, languages)):
            yield Skip(Reason.OTHER_LANGUAGES, f"{path}: its path says {other}")
            return
    yield from document.pairs(languages)
