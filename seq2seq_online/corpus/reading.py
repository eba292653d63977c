"""From DATA (a file, a folder, a prefix, a source with its translation, or several) to pairs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from seq2seq_online.corpus import paired
from seq2seq_online.documents.folder_job import files_in
from seq2seq_online.errors import CorpusError, OtherFormatError
from seq2seq_online.files import extension
from seq2seq_online.formats import aligned
from seq2seq_online.formats.kinds import FORMATS, MONOLINGUAL, load
from seq2seq_online.formats.report import Report
from seq2seq_online.formats.units import (
    Data,
    Languages,
    Pair,
    Reason,
    Record,
    Skip,
    Translation,
    Unit,
    paths_of,
    tidy,
)

UNREVIEWED = (Reason.UNREVIEWED,)
_TABLE = FORMATS[".tsv"]  # which a .txt file is read as, though elsewhere that means plain text


def check_data(data: Data) -> None:
    """Raises CorpusError unless `data` is a file of a known format, a folder or a prefix."""
    for path in paths_of(data):
        if extension(path) in MONOLINGUAL and path.is_file():
            raise CorpusError(
                f"{path}: is in one language. Give it with its translation, as SOURCE=TRANSLATION."
            )
        if not (
            path.is_dir() or _is_known(path) or paired.sides_of(path) or aligned.files_of(path)
        ):
            problem = "unknown format" if path.exists() else "no such file, folder or prefix"
            raise CorpusError(
                f"{path}: {problem}. Give a file ({', '.join(FORMATS)}, .txt), a folder, "
                "or the prefix of two line-aligned files (`train` for train.en and train.es)."
            )


def iter_records(
    data: Data, languages: Languages, report: Report | None, kept: Collection[Reason]
) -> Iterator[Record]:
    """As `iter_pairs`, with contexts and dates. Units skipped for a reason in `kept` count too."""
    check_data(data)
    report = report or Report()
    return (each for path in paths_of(data) for each in _records(path, languages, kept, report))


def iter_pairs(
    data: Data,
    languages: Languages,
    *,
    keep_unreviewed: bool = False,
    report: Report | None = None,
) -> Iterator[Pair]:
    """Streams the pairs in document order, repeats included, and counts the units in `report`.

    A fault in a file, or the lack of any usable pair, is raised when the stream comes to it.
    """
    records = iter_records(data, languages, report, UNREVIEWED if keep_unreviewed else ())
    return (Pair(record.source, record.target) for record in records)


def read_pairs(
    data: Data,
    languages: Languages,
    *,
    keep_unreviewed: bool = False,
    report: Report | None = None,
) -> list[Pair]:
    """All of `iter_pairs`, so that any fault is raised before work begins."""
    return list(iter_pairs(data, languages, keep_unreviewed=keep_unreviewed, report=report))


def read_translations(
    data: Data,
    languages: Languages,
    keep_unreviewed: bool = False,
    report: Report | None = None,
) -> list[Translation]:
    """What is to be learnt or remembered, with contexts. Of one source, the newest comes last."""
    records = iter_records(data, languages, report, UNREVIEWED if keep_unreviewed else ())
    return list(oldest_first(list(records)))


def read_segments(data: Data, languages: Languages, *, report: Report | None = None) -> list[Pair]:
    """As `read_pairs`, but keeps the rows of a table or line-aligned corpus that lack a side."""
    records = iter_records(data, languages, report, (Reason.BLANK, Reason.MARK))
    return [Pair(record.source, record.target) for record in records]


def oldest_first(records: Sequence[Record]) -> Iterator[Translation]:
    """Document order, except that the dated records of one source swap places to follow time.

    The newest wording is then learnt last, and so wins.
    """
    by_source = defaultdict(list)
    for index, record in enumerate(records):
        if record.changed is not None:
            by_source[record.source].append((record.changed, index))
    moved = {
        place: index
        for dated in by_source.values()
        for (_, place), (_, index) in zip(dated, sorted(dated), strict=True)
        if place != index
    }
    for place in range(len(records)):
        record = records[moved.get(place, place)]
        yield Translation(record.source, record.target, record.context)


def files_of(data: Data) -> list[Path]:
    """The files that DATA stands for, without those in hidden folders or with hidden names."""
    return [file for path in paths_of(data) for file in _files_at(path)]


def _files_at(data: Path) -> list[Path]:
    if sides := paired.sides_of(data):
        return [file for side in sides for file in (files_in(side) if side.is_dir() else [side])]
    if data.is_dir():
        return files_in(data)
    return [data] if _is_known(data) else aligned.files_of(data)


def _records(
    data: Path, languages: Languages, kept: Collection[Reason], report: Report
) -> Iterator[Record]:
    source, target = languages
    if source.lower() == target.lower():
        raise CorpusError(f"{data}: both languages are {source}. Give two different codes.")
    usable = False
    for unit in _units(data, (source, target)):
        if isinstance(unit, Skip):
            if unit.record is None or unit.reason not in kept:
                report.add(unit)
                continue
            unit = unit.record
        record = Record(tidy(unit.source), tidy(unit.target), tidy(unit.context), unit.changed)
        usable = usable or bool(record.source and record.target)
        report.used += 1
        yield record
    if not usable:
        raise _nothing_usable(data, languages, report)


def _units(data: Path, languages: Languages) -> Iterator[Unit]:
    if _is_known(data):
        yield from load(FORMATS.get(extension(data), _TABLE).module).read(data, languages)
    elif sides := paired.sides_of(data):
        yield from paired.read(sides[0], sides[1], languages)
    elif data.is_dir():
        yield from _folder(data, languages)
    else:
        yield from aligned.read(data, languages)


def _folder(folder: Path, languages: Languages) -> Iterator[Unit]:
    files = files_of(folder)
    catalogues = {aligned.prefix_of(file) for file in files if extension(file) == ".po"}
    done = set()
    for file in files:
        prefix = aligned.prefix_of(file)
        if extension(file) == ".mo" and prefix in catalogues:
            yield Skip(Reason.OTHER_FILE, f"{file}: its PO file is read instead")
        elif extension(file) in FORMATS:
            try:
                yield from _units(file, languages)
            except OtherFormatError:
                if extension(file) != ".ts":  # TypeScript; any other is a file that is misnamed
                    raise
                yield Skip(Reason.OTHER_FILE, str(file))
        elif extension(file) == ".txt" and (table := load(_TABLE.module)).is_unicode_text(file):
            yield from table.read(file, languages)
        elif not aligned.is_side(file, languages):
            yield Skip(Reason.OTHER_FILE, str(file))
        elif prefix not in done:
            done.add(prefix)
            yield from aligned.read(prefix, languages)


def _nothing_usable(data: Path, languages: Languages, report: Report) -> CorpusError:
    reasons = report.reasons()
    cure = "Check the languages, and that both sides have text."
    if "its path says" in reasons:
        cure = "Check the languages. If the path misleads, rename it, or name them in the file."
    if report.skipped[Reason.UNREVIEWED]:
        cure = "Confirm the translations, or convert them with `corpus --keep_unreviewed`."
    found = f" ({reasons})" if reasons else ""
    return CorpusError(f"{data}: no usable {'-'.join(languages)} pair{found}. {cure}")


def _is_known(path: Path) -> bool:
    if extension(path) == ".txt":  # unless it is the prefix of `a.txt.en` and `a.txt.es`
        return path.is_file() and len(aligned.files_of(path)) < 2
    return extension(path) in FORMATS and path.is_file()
