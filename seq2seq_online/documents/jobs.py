"""Pre-translating a file: check it, fill its untranslated units, and write it whole."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path

from seq2seq_online.documents.protocol import Document, OpenUnit
from seq2seq_online.errors import CorpusError, ModelError
from seq2seq_online.files import check_output, extension, write_packed
from seq2seq_online.formats.kinds import FORMATS, NOT_IN_XML, load
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.report import Report
from seq2seq_online.formats.units import Languages, Reason, Skip

Translate = Callable[..., list[str]]  # given `sources`, and `contexts` if it has that parameter
Segment = tuple[str, str]  # a source and its context


def is_job(path: Path | None) -> bool:
    """Whether the name is that of a translator's file, as opposed to plain text.

    It is true of formats that cannot be filled too, such as TMX, so that `Job` refuses them and
    their markup is not translated line by line.
    """
    return path is not None and extension(path) in FORMATS


class Job:
    """An XLIFF, PO or POT file, read and checked. `output` None is standard output."""

    def __init__(self, path: Path, output: Path | None, *, overwrite: bool = False) -> None:
        module = _module(path)
        if not module:
            choices = ", ".join(name for name, kind in FORMATS.items() if kind.job)
            raise CorpusError(f"{path}: cannot be pre-translated. Give plain text or {choices}.")
        self._document: Document = load(module).Document(path)
        if output is not None:
            if is_job(output) and _module(output) != module:
                raise CorpusError(
                    f"{output}: the output keeps the format of {path}. Give it that extension."
                )
            check_output(output, [] if overwrite else [path])
        self._path = path
        self._output = output

    def check_languages(self, languages: Languages) -> None:
        """Raises CorpusError unless the file, or a part of it, is for these languages."""
        declared = self._document.declared_languages()
        check_declared(declared, languages, self._path)
        if any(target for _, target in declared):
            return
        for path in filter(None, [self._path, self._output]):
            if other := other_language(path, languages):
                raise CorpusError(
                    f"{path}: its path says {other}, but the model is {describe(languages)}. "
                    "Use another model or path, or declare the target language in the input file."
                )

    def fill(self, translate: Translate, languages: Languages) -> Report:
        """Calls `translate` once, with each distinct source in context, and writes the output."""
        self.check_languages(languages)
        units = list(self._document.untranslated(languages))
        passages = [each for unit in units if isinstance(unit, OpenUnit) for each in unit.passages]
        segments = [(passage.source, passage.context) for passage in passages]
        translations = _translate(segments, translate)
        report = Report("filled")
        for unit in units:
            if isinstance(unit, Skip):
                report.add(unit)
                continue
            texts = [translations[passage.source, passage.context] for passage in unit.passages]
            if all(texts) and unit.write(texts):
                report.used += 1
            else:
                report.add(Skip(Reason.DAMAGED, unit.place))
        content = self._document.to_bytes(languages)
        if self._output is None:
            sys.stdout.buffer.write(content)
        else:
            with write_packed(self._output) as file:
                file.write(content)
        return report


def check_declared(declared: set[Languages], languages: Languages, path: Path) -> None:
    if declared and not any(agrees(pair, languages) for pair in declared):
        raise CorpusError(
            f"{path}: is {describe(min(declared))}, but the model is "
            f"{describe(languages)}. Use another model, or correct the file's languages."
        )


def _module(path: Path) -> str:
    return FORMATS[extension(path)].job if is_job(path) else ""


def _ask(translate: Translate, segments: list[Segment]) -> list[str]:
    sources, contexts = map(list, zip(*segments, strict=True))
    if "contexts" in inspect.signature(translate).parameters:
        return translate(sources, contexts=contexts)
    return translate(sources)


def _translate(segments: list[Segment], translate: Translate) -> dict[Segment, str]:
    """Each source's translation, inside the source's own outer white space; "" if it is unfit."""
    asked = list(dict.fromkeys((source.strip(), context) for source, context in segments))
    answers = _ask(translate, asked) if asked else []
    if len(answers) != len(asked):
        raise ModelError(
            f"The model gave {len(answers)} translations for {len(asked)} segments, "
            "so nothing was written. It must give one for each."
        )
    answer_to = dict(zip(asked, answers, strict=True))
    translations = {}
    for source, context in segments:
        before, core, after = source.partition(source.strip())
        text = answer_to[core, context].strip()
        fit = text and set(NOT_IN_XML.findall(text)) <= set(core)
        translations[source, context] = before + text + after if fit else ""
    return translations
