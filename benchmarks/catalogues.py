"""Fills real catalogues with an export, and gives the results to each framework's own parser.

    python benchmarks/catalogues.py --model=models/fr --catalogues=empty --output_dir=filled
    python benchmarks/catalogues.py --catalogues=translated

The second counts what the checks say of people's translations. A catalogue is a PO or XLIFF file,
named FRAMEWORK-anything after one of the keys of PARSERS.
"""

import argparse
import json
import re
import string
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import docutils.core
import docutils.nodes
import polib
import pyicumessageformat
from lxml import etree
from markdown_it import MarkdownIt

from seq2seq_online import Translator, problems
from seq2seq_online.corpus import Job


def python_arguments(text: str) -> object:
    """What `%` and `str.format` ask for. Text that one of them rejects is not meant for it."""
    names: dict[str, int] = defaultdict(int)
    by_percent: object = None
    for arguments in [names, *((0,) * count for count in range(1, 10))]:
        try:
            text % arguments
        except (TypeError, ValueError):
            continue
        by_percent = set(names) if arguments is names else len(arguments)
        break
    try:
        by_braces = {name for _, name, *_ in string.Formatter().parse(text)} - {None}
    except ValueError:
        by_braces = None
    return by_percent or None, by_braces


def icu_arguments(text: str) -> object:
    def names(parts: list[Any]) -> Iterator[str]:
        for part in parts:
            if isinstance(part, dict):
                yield part["name"]
                for branch in part.get("options", {}).values():
                    yield from names(branch)

    return set(names(pyicumessageformat.Parser().parse(text)))


def markdown_structure(text: str) -> object:
    tokens = MarkdownIt().parseInline(text)[0].children or []
    return Counter(
        (
            each.type,
            each.attrs.get("href", each.attrs.get("src")),
            each.type == "code_inline" and each.content,
        )
        for each in tokens
        if each.type not in ("text", "softbreak")
    )


def rest_structure(text: str) -> object:
    """Sphinx's roles are unknown to docutils, so they count as errors, on both sides alike."""
    settings = {"report_level": 5, "halt_level": 5, "file_insertion_enabled": False}
    tree = docutils.core.publish_doctree(text, settings_overrides=settings)
    return Counter(
        (node.tagname, node.get("refuri"), node.tagname == "literal" and node.astext())
        for node in tree.findall(docutils.nodes.Inline)
    )


def found_by(pattern: str) -> Callable[[str], object]:
    return lambda text: set(re.findall(pattern, text))


# Each gives what a translation must share with its source. Formats that gettext knows are left to
# msgfmt. Symfony and Rails only replace names, so a pattern is all the parser they have.
PARSERS: dict[str, Callable[[str], object] | None] = {
    **dict.fromkeys(["c", "wx", "kde", "php", "java"]),
    "django": python_arguments,
    "icu": icu_arguments,
    "markdown": markdown_structure,
    "rest": rest_structure,
    "symfony": found_by(r"%[\w.]+%|\{\{ \w+ \}\}|\|"),
    "rails": found_by(r"%\{[\w|]+\}|%<\w+>"),
}


def translated(path: Path) -> Iterator[tuple[list[str], str]]:
    """Each translation, after the sources that it may stand for: a plural's form has two."""
    if path.suffix != ".po":
        for unit in etree.parse(path).iter("{*}trans-unit"):
            if target := unit.findtext("{*}target"):
                yield [unit.findtext("{*}source")], target
        return
    for entry in polib.pofile(str(path)):
        sources = list(filter(None, [entry.msgid_plural, entry.msgid]))
        for target in filter(None, [entry.msgstr, *entry.msgstr_plural.values()]):
            yield sources, target


def rejected(path: Path) -> Iterator[str]:
    parser = PARSERS[path.name.partition("-")[0]]

    def parsed(text: str) -> object:
        try:
            return parser and parser(text)
        except SyntaxError:
            return SyntaxError

    for sources, target in translated(path):
        expected = list(map(parsed, sources))
        if SyntaxError not in expected and parsed(target) not in expected:
            yield f"{sources[0]!r} → {target!r}"


def msgfmt_errors(path: Path) -> list[str]:
    if path.suffix != ".po":
        return []
    command = ["msgfmt", "-c", "--use-fuzzy", "-o", "/dev/null", str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stderr.splitlines() if done.returncode else []


def fill(translator: Translator, path: Path, output: Path) -> dict[str, Any]:
    report = Job(path, output).fill(translator.search, translator.languages)
    output.with_suffix(".txt").write_text(f"{report}\n")
    return {
        "entries": report.used + report.skipped.total(),
        "filled": report.used,
        "left_out": Counter(each.problem.kind for each in report.findings if not each.written),
        "to_check": Counter(each.problem.kind for each in report.findings if each.written),
        "msgfmt": msgfmt_errors(output),
        "parser": list(rejected(output)),
    }


def check(path: Path) -> dict[str, Any]:
    found = [
        min((problems(source, target) for source in sources), key=len)
        for sources, target in translated(path)
    ]
    return {
        "translations": len(found),
        "flagged": sum(map(bool, found)),
        "breaking": sum(any(problem.breaks for problem in each) for each in found),
        "kinds": Counter(problem.kind for each in found for problem in each),
    }


def total(rows: list[dict[str, Any]]) -> dict[str, Any]:
    sums = {key: sum((row[key] for row in rows[1:]), rows[0][key]) for key in rows[0]}
    return {key: len(value) if isinstance(value, list) else value for key, value in sums.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--catalogues", type=Path, required=True)
    parser.add_argument("--model")
    parser.add_argument("--output_dir", type=Path, default=Path("filled"))
    flags = parser.parse_args()
    paths = sorted(path for path in flags.catalogues.iterdir() if path.suffix in (".po", ".xlf"))
    if flags.model:
        with Translator.load(flags.model) as translator:
            rows = [fill(translator, path, flags.output_dir / path.name) for path in paths]
    else:
        rows = list(map(check, paths))
    for path, row in zip(paths, rows, strict=True):
        print(path.name, json.dumps(row, ensure_ascii=False))
    whole = total(rows)
    if flags.model:
        whole["filled_percent"] = round(100 * whole["filled"] / whole["entries"], 2)
    print("all", json.dumps(whole))


if __name__ == "__main__":
    main()
