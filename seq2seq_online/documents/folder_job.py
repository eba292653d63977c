"""Translating a folder: which of its files are sources, and what each translation is called."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from seq2seq_online.documents.jobs import Job, Translate, can_fill
from seq2seq_online.errors import CorpusError, OtherFormatError
from seq2seq_online.files import extension
from seq2seq_online.formats.languages import agrees
from seq2seq_online.formats.path_languages import languages_in
from seq2seq_online.formats.report import Report
from seq2seq_online.formats.units import Languages, Reason, Skip

_NOT_TEXT = re.compile(
    r"(?:package(?:-lock)?|composer|[jt]sconfig.*)\.json|pnpm-lock\.yaml|pubspec\.yaml"
    r"|(?:gradle(?:-wrapper)?|local|application|log4j2?)\.properties"
)


class FolderJob:
    """Reads and checks every file first, so that nothing is written if one is broken.

    `output` gets the same tree, and may be `folder` itself where names tell the languages apart.
    `options` are those of `Job`.
    """

    def __init__(self, folder: Path, output: Path, languages: Languages, **options: bool) -> None:
        if output.exists() and not output.is_dir():
            raise CorpusError(f"{output}: is a file, but {folder} is a folder. Give a folder.")
        self._languages, self._left = languages, list[Skip]()
        self.jobs: dict[Path, Job] = {}  # by their outputs
        files = self._files(folder, output)
        for path, target in sorted(files, key=lambda f: (f[1], precedence(f[0]))):
            if target in self.jobs:
                self._leave(path, f"another file gives {target}")
                continue
            try:
                job = Job(path, target, **options)
            except OtherFormatError:
                self._leave(path, "is of another format")
                continue
            job.check_languages(languages)
            # Android's colours and styles must not be copied: the copy would outrank them.
            if extension(path) == ".xml" and not job.has_text(languages):
                self._leave(path, "has no text")
            else:
                self.jobs[target] = job
        if not self.jobs:
            reason = f" ({self._left[0].place})" if self._left else ""
            raise CorpusError(f"{folder}: has no {languages[0]} file to translate{reason}.")

    def fill(self, translate: Translate, done: Callable[[], object] = lambda: None) -> Report:
        """Calls `done` after each file. If it is interrupted, a second run goes on from there.

        Some faults show only once a file is translated. It is then reported, and the others go on.
        """
        report = Report("filled")
        for skip in self._left:
            report.add(skip)
        for job in self.jobs.values():
            try:
                report.include(job.fill(translate, self._languages))
            except CorpusError as error:
                report.add(Skip(Reason.NOT_WRITTEN, str(error)))
            done()
        return report

    def _files(self, folder: Path, output: Path) -> Iterator[tuple[Path, Path]]:
        is_inside = folder.resolve() in output.resolve().parents
        for path in files_in(folder):
            if is_inside and output.resolve() in path.resolve().parents:
                continue
            target = output / translated_name(path, self._languages, folder)
            if not can_fill(path) or _NOT_TEXT.fullmatch(path.name):
                self._leave(path, "is of another format")
            elif other := other_language_inside(path, folder, self._languages):
                self._leave(path, f"its path says {other}")
            elif target.resolve() == path.resolve():
                self._leave(path, "its name has no language, so it needs another --output")
            else:
                yield path, target

    def _leave(self, path: Path, why: str) -> None:
        self._left.append(Skip(Reason.OTHER_FILE, f"{path}: {why}"))


def files_in(folder: Path) -> list[Path]:
    """In order of name, without hidden ones and those that a tool keeps for itself."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(
            part.startswith((".", "~$")) or part == "node_modules"
            for part in file.relative_to(folder).parts
        )
    ]


def precedence(path: Path) -> tuple[int, bool]:
    """Of sources that give the same name, `en.yml` is first, then `en-US.yml`, then `en-GB.yml`."""
    return len(str(path)), not re.search("[-_](?:US|us)\\b", str(path))


def other_language_inside(path: Path, folder: Path, languages: Languages) -> str:
    """The language that its path names, unless that is the source's or the whole folder's."""
    named = languages_in(path)
    if not named or agrees((named[0], ""), languages) or named == languages_in(folder / "-"):
        return ""
    return named[0]


def translated_name(path: Path, languages: Languages, root: Path = Path()) -> Path:
    """`en/app.json` gives `fr/app.json`, and `app_en.arb` gives `app_fr.arb`."""
    source, target = languages
    code = re.escape(re.split("[-_]", source)[0]) + "(?:[-_](?:[A-Z]{2}|us|gb))?"
    path = path.relative_to(root) if root.parts else path
    *folders, name = path.parts
    if "_locales" in (root.name, *folders):  # of a browser's extension
        target = target.replace("-", "_")
    folders = [
        _android_folder(target)
        if folder == "values" and extension(path) == ".xml"
        else re.sub(rf"^{code}(?=(?:\.lproj)?$)|^Base(?=\.lproj$)", target, folder)
        for folder in folders
    ]
    if extension(path) in (".properties", ".arb", ".ts", ".po"):
        target = target.replace("-", "_")
    name = re.sub(rf"(?:^|(?<=[-_.])){code}(?=\.)", target, name, count=1)
    has_language = Path(*folders, name) != path or re.fullmatch(code, root.name)
    if extension(path) == ".properties" and not has_language:
        name = f"{path.stem}_{target}{path.suffix}"
    return Path(*folders, re.sub(r"\.pot$", ".po", name))


def _android_folder(code: str) -> str:
    """The short form has no room for a script, or for a region such as 419."""
    language, *rest = re.split("[-_]", code)
    if re.fullmatch("[A-Za-z]{2}", region := "-".join(rest)):
        return f"values-{language}-r{region.upper()}"
    return "values-" + ("+".join(["b", language, *rest]) if rest else language)
