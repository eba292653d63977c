"""Counting a corpus, and writing it in another format."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from seq2seq_online.corpus.reading import UNREVIEWED, files_of, iter_records, oldest_first
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import check_output, extension
from seq2seq_online.formats import aligned
from seq2seq_online.formats.kinds import FORMATS, Format, load
from seq2seq_online.formats.report import Report
from seq2seq_online.formats.spool import spool_tuples
from seq2seq_online.formats.units import Data, Languages, Pair, Reason, Record, Skip, Translation

_ALIGNED = Format("formats.aligned", writable=True)


def survey(
    data: Data,
    languages: Languages,
    output: str | Path | None = None,
    *,
    keep_unreviewed: bool = False,
) -> Report:
    """Counts what `data` holds and, given `output`, converts it by that name's extension."""
    report = Report()
    records = iter_records(data, languages, report, UNREVIEWED if keep_unreviewed else ())
    if output is None:
        deque(records, maxlen=0)
        return report
    write_pairs(_in_order(records), Path(output), languages, data, report)
    return report


def write_pairs(
    pairs: Iterable[Pair | Translation],
    path: Path,
    languages: Languages,
    data: Data,
    report: Report,
) -> None:
    """Writes the pairs of `data` by `path`'s extension. `report` has counted them as used."""
    kind = _output_format(path)
    for file in aligned.outputs(path, languages) if kind is _ALIGNED else [path]:
        check_output(file, files_of(data))
    load(kind.module).write(_writable(pairs, kind, data, report), path, languages)


def _in_order(records: Iterable[Record]) -> Iterator[Translation]:
    """The output has no dates, so its order must say which wording is the newest."""
    yield from oldest_first(spool_tuples(records, Record))


def _output_format(path: Path) -> Format:
    suffix = extension(path)
    if suffix in FORMATS and FORMATS[suffix].writable:
        return FORMATS[suffix]
    if not suffix[1:].isalpha() and not path.is_dir():  # `out.xlsx` is no prefix; `out.en-es` is
        return _ALIGNED
    choices = ", ".join(name for name, kind in FORMATS.items() if kind.writable)
    raise CorpusError(
        f"{path}: cannot convert to this. End the name in one of {choices}, "
        "or give a prefix without an extension for line-aligned files."
    )


def _writable(
    pairs: Iterable[Pair | Translation], kind: Format, data: Data, report: Report
) -> Iterator[Translation]:
    for number, pair in enumerate(pairs, 1):
        if kind.forbidden and kind.forbidden.search("".join(pair)):
            report.used -= 1
            report.add(Skip(Reason.UNWRITABLE, f"{data}, pair {number}"))
        else:
            yield Translation(*pair)
    if not report.used and report.skipped[Reason.UNWRITABLE]:
        raise CorpusError(f"{data}: every pair has control characters. Convert to .jsonl instead.")
