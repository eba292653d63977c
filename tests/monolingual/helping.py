"""Stand-ins for a model, and a job in one call."""

import re

from seq2seq_online.corpus import Job
from seq2seq_online.grammar.spans import find_spans

EN_DE = ("en", "de")


def unchanged(sources):
    return sources


def shouted(sources):
    """In capitals, but for tags, placeholders and the like."""
    results = []
    for source in sources:
        letters = [letter.upper() if len(letter.upper()) == 1 else letter for letter in source]
        for start, text, _ in find_spans(source):
            letters[start : start + len(text)] = text
        results.append("".join(letters))
    return results


def translated(folder, name, source, translate=shouted, existing=None, languages=EN_DE, **options):
    """The output's text, and the report."""
    path, output = folder / name, folder / "out" / name
    path.write_bytes(source.encode() if isinstance(source, str) else source)
    output.parent.mkdir(exist_ok=True)
    output.unlink(missing_ok=True)
    if existing is not None:
        output.write_bytes(existing.encode() if isinstance(existing, str) else existing)
    report = Job(path, output, **options).fill(translate, languages)
    content = output.read_bytes()
    return (content.decode() if isinstance(source, str) else content), report


def words(text):
    return re.findall(r"\w+", text)
