"""Translate text, a segment a line; or fill what is missing in a file, or in a folder of them.

It takes XLIFF, PO, an app's resource files, Markdown and HTML. An output that exists is completed.
"""

import itertools
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from tqdm import tqdm

from seq2seq_online.api.loading import open_translator
from seq2seq_online.artifact.folder import Export
from seq2seq_online.cli.shared_flags import Flags, read_glossary
from seq2seq_online.cli.streaming import windows
from seq2seq_online.config.settings import DEFAULT_BEAM
from seq2seq_online.corpus import FolderJob, Job, Reason, is_job
from seq2seq_online.documents.plain_text import LINES_SEEN, check_name, plain_lines
from seq2seq_online.errors import ConfigError, CorpusError
from seq2seq_online.files import check_output, one_line, read_lines, write_packed
from seq2seq_online.formats.n_best import Entry
from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.state.folder import check_exists, is_empty, version_for
from seq2seq_online.runtime.translator import Translator


def define(flags: Flags) -> None:
    flags.add_model(with_state=True)
    flags.add_path("state_dir", "use what this state folder has learnt")
    flags.add_path("input", "a file or a folder; else standard input")
    flags.add_path("output", "a file, or a folder for a folder; else standard output")
    flags.add_glossary("terms for this time only, which outrank stored ones")
    beam = f"hypotheses kept while searching: {DEFAULT_BEAM}, or --n_best if that is more"
    flags.add_int("beam_size", None, beam)
    n_best = "write up to this many results a line, as `LINE ||| TEXT ||| log_prob= X ||| SCORE`"
    flags.add_int("n_best", None, n_best)
    flags.add_bool("plain", "take the input as a segment a line, whatever it looks like")
    flags.add_bool("overwrite", "replace an output that exists, and lose its translations")
    flags.add_bool("fill_copies", "also translate where the output only repeats the source")


def run(flags: Flags) -> None:
    if flags.state_dir and not is_empty(flags.state_dir):
        check_exists(flags.state_dir)
    export = version_for(flags.model, flags.state_dir)
    beam_size = flags.beam_size or max(DEFAULT_BEAM, flags.n_best or 0)
    export.check_beam_size(beam_size)
    if flags.n_best and flags.n_best > beam_size:
        raise ConfigError(f"--n_best={flags.n_best} needs a --beam_size at least as large.")
    fills = flags.input and (flags.input.is_dir() or is_job(flags.input)) and not flags.plain
    terms = read_glossary(flags.glossary, export)
    if flags.glossary and flags.output:
        check_output(flags.output, [flags.glossary])
    if fills:
        _fill_job(flags, export, beam_size, terms)
    else:
        _translate_text(flags, export, beam_size, terms)


def _fill_job(flags: Flags, export: Export, beam_size: int, terms: list[Term]) -> None:
    if flags.n_best:
        raise ConfigError(f"{flags.input} has room for one translation a unit. Leave out --n_best.")
    options = {"overwrite": flags.overwrite, "fill_copies": flags.fill_copies}
    job: Job | FolderJob
    if not flags.input.is_dir():
        job = Job(flags.input, flags.output, **options)
        job.check_languages(export.languages)
    elif flags.output:
        job = FolderJob(flags.input, flags.output, export.languages, **options)
    else:
        raise ConfigError(f"{flags.input} is a folder. Give --output, a folder to write in.")

    with _translator(export, flags.state_dir) as translator:
        search = partial(translator.search, beam_size=beam_size, terms=terms)
        if isinstance(job, Job):
            report = job.fill(search, export.languages)
        else:
            with tqdm(total=len(job.jobs), desc="translating", unit="file") as shown:
                report = job.fill(search, shown.update)
    print(report, file=sys.stderr)
    if count := report.skipped[Reason.NOT_WRITTEN]:
        raise CorpusError(f"{flags.output}: {count} of its files could not be written. See above.")


def _translate_text(flags: Flags, export: Export, beam_size: int, terms: list[Term]) -> None:
    lines = read_lines(flags.input)
    if not flags.plain:
        if flags.input:
            check_name(flags.input)
        lines = plain_lines(lines, flags.input or "standard input")
    if flags.output:
        check_output(flags.output, [flags.input or Path("/dev/stdin")])
    if flags.input:  # another encoding or format shows before the model is loaded
        first = list(itertools.islice(lines, LINES_SEEN if flags.input.is_file() else 1))
        lines = itertools.chain(first, lines)

    output = write_packed(flags.output) if flags.output else nullcontext(sys.stdout.buffer)
    with output as file, _translator(export, flags.state_dir) as translator:
        if export.metadata["xla"]:
            translator.warm_up()
        for text in _translated(translator, lines, beam_size, flags.n_best, terms):
            file.write(text.encode())
            file.flush()


def _translator(export: Export, state_dir: Path | None) -> Translator:
    """An empty folder stays so: translating must not tie it to this model."""
    if state_dir and not is_empty(state_dir):
        return open_translator(export, state_dir=state_dir)
    return open_translator(export)


def _translated(
    translator: Translator,
    lines: Iterable[str],
    beam_size: int,
    n_best: int | None,
    terms: list[Term],
) -> Iterator[str]:
    """The output for each window of lines."""
    done = 0
    composed = (unicodedata.normalize("NFC", line) for line in lines)  # as training data is
    for window in windows(composed):
        output = []
        results = translator.search(window, beam_size=beam_size, terms=terms)
        for index, found in enumerate(results, done):
            if found[0].truncated:
                print(f"line {index + 1} was cut at a length limit", file=sys.stderr)
            else:
                for kind, message, _ in found[0].problems:
                    print(f"line {index + 1}, {kind}: {message}", file=sys.stderr)
            for text, log_prob, score, *_ in found[: n_best or 1]:
                if n_best:
                    entry = Entry(index, one_line(text), f"log_prob= {log_prob:.4f}", score)
                    output.append(str(entry))
                else:  # a remembered translation may have been wrapped over several lines
                    output.append(re.sub(r"\r?\n", " ", text))
        done += len(window)
        yield "".join(line + "\n" for line in output)
