"""An entry's lines in a PO file: as they stand, and with other translations or flags."""

import re
from itertools import pairwise

from seq2seq_online.formats.po_syntax import FLAGS_LINE, Catalogue, Entry, quoted

_FLAGS = re.compile(r"^[ \t]*+#,[ \t]*+", re.MULTILINE)
COMMENT = re.compile(r"^[ \t]*+#(?![.:,|~=!])(.*)", re.MULTILINE)
_PREVIOUS = re.compile(r"^[ \t]*+#\|.*\n", re.MULTILINE)
BYTE_ESCAPE = re.compile(r"\\(?:[23][0-7]{2}|x)")


def parts_of(catalogue: Catalogue, entry: Entry) -> list[str]:
    """Its comments, its keywords up to the first msgstr, and the rest."""
    return [catalogue.text[start:end] for start, end in pairwise(entry.offsets)]


def spelt(catalogue: Catalogue, entry: Entry, texts: list[str], charset: str = "utf-8") -> str:
    """The entry from its first keyword on, with these translations, for a file in `charset`."""
    keywords = parts_of(catalogue, entry)[1]
    if catalogue.charset != charset and BYTE_ESCAPE.search(keywords):
        fields = {"msgctxt": entry.msgctxt, "msgid": entry.msgid, "msgid_plural": entry.plural}
        keywords = "\n".join(f"{k} {quoted(v)}" for k, v in fields.items() if v is not None)
    names = ["msgstr"] if entry.plural is None else (f"msgstr[{n}]" for n in range(len(texts)))
    return keywords + "".join(
        f"\n{name} {quoted(text)}" for name, text in zip(names, texts, strict=False)
    )


def with_fuzzy(comments: str) -> str:
    """On the last line of flags, since gettext forgets the earlier ones."""
    if lines := list(_FLAGS.finditer(comments)):
        return f"{comments[: lines[-1].start()]}#, fuzzy, {comments[lines[-1].end() :]}"
    at = previous.start() if (previous := _PREVIOUS.search(comments)) else len(comments)
    return f"{comments[:at]}#, fuzzy\n{comments[at:]}"


def without_fuzzy(comments: str) -> str:
    def rest(line: re.Match[str]) -> str:
        flags, found = re.subn(r"(?<![^,\s])fuzzy(?![^,\s]),?", "", line[1])
        if not found:
            return line[0]
        flags = ", ".join(filter(None, map(str.strip, flags.split(","))))
        return flags and f"{line[0].lstrip()[:2]} {flags}\n"

    return FLAGS_LINE.sub(rest, _PREVIOUS.sub("", comments))
