"""The entries of a PO or MO file, by gettext's grammar, and their lines in a PO file."""

import codecs
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import LINE_CHARACTERS, MIB, extension, read_whole

MOST_BYTES = 64 * MIB
MOST_ENTRIES = 500_000
MOST_FORMS = 10  # of a plural; no language has over 6

_STRING = r'"(?:[^"\\\n]++|\\.|\\\n)*+"'
_COMMENTS = re.compile(r"(?:[\s\ufeff]*+#.*+)*+[\s\ufeff]*+")
_FIELD = re.compile(
    r"(?:\s*+#(?!~).*+)*+\s*+(?P<keyword>msgctxt|msgid_plural|msgid|msgstr|domain)"
    rf"(?:\s*+\[\s*+(?P<index>\d{{1,9}})\s*+\])?(?P<strings>(?:\s*+{_STRING})++)"
)
_OBSOLETE = re.compile(r"^[ \t]*+#~(?P<id>[ \t]*+msgid\b)?.*", re.MULTILINE)
_FLAGS_LINE = re.compile(r"^[ \t]*+#[,=!](.*)\n", re.MULTILINE)
_FLAGS = re.compile(r"^[ \t]*+#,[ \t]*+", re.MULTILINE)
_REMARK = re.compile(r"^[ \t]*+#(?![.:,|~=!])(.*)", re.MULTILINE)
_PREVIOUS = re.compile(r"^[ \t]*+#\|.*\n", re.MULTILINE)
BYTE_ESCAPE = re.compile(r"\\(?:[23][0-7]{2}|x)")
_NOTE = re.compile(r"^[ \t]*+#\.(.*)", re.MULTILINE)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))", re.DOTALL)
_LETTERS = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_MEANINGS = _LETTERS | {"\n": ""}
_SPELLINGS = {code: f"\\{code:03o}" for code in [*range(32), 127]} | {
    ord(character): f"\\{letter}" for letter, character in _LETTERS.items()
}
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_CHARSET = re.compile(r"^Content-Type:.*charset=[ \t]*([^\s;]*)", re.IGNORECASE | re.MULTILINE)
_MO_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}


@dataclass(slots=True)
class Entry:
    msgid: str = ""
    msgctxt: str | None = None
    plural: str | None = None
    texts: list[str] = field(default_factory=list)  # msgstr, or one for each plural form
    flags: tuple[str, ...] = ()
    note: str = ""  # the programmer's comments
    obsolete: bool = False
    binary: bool = False  # its escapes spell bytes that are not text
    line: int = 0
    # In a PO file's text: where its comments, its keywords and its msgstrs start, and its end.
    offsets: tuple[int, int, int, int] = (0, 0, 0, 0)

    @property
    def fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    @property
    def is_header(self) -> bool:
        return not (self.msgid or self.obsolete) and self.msgctxt is None


@dataclass
class Catalogue:
    entries: list[Entry]  # the header is taken out of them
    text: str = ""  # of a PO file, with LF for line ends
    newline: str = "\n"
    charset: str = "utf-8"

    def __post_init__(self) -> None:
        self.header = next((entry for entry in self.entries if entry.is_header), None)
        if self.header:
            self.entries.remove(self.header)

    def declared(self, name: str) -> str:
        """The header's first line of this name, as for gettext."""
        lines = self.header.texts[0] if self.header else ""
        found = re.search(rf"(?im)^[ \t]*+{name}:(.*)", lines)
        return found[1].strip() if found else ""

    def parts_of(self, entry: Entry) -> list[str]:
        """Its comments, its keywords up to the first msgstr, and the rest."""
        return [self.text[start:end] for start, end in pairwise(entry.offsets)]

    def remarks_on(self, entry: Entry) -> list[str]:
        """The lines of its translators' comments."""
        return _REMARK.findall(self.parts_of(entry)[0])

    def spelt(self, entry: Entry, texts: list[str], charset: str = "utf-8") -> str:
        """The entry from its first keyword on, with these translations, for a file in `charset`."""
        keywords = self.parts_of(entry)[1]
        if self.charset != charset and BYTE_ESCAPE.search(keywords):
            fields = {"msgctxt": entry.msgctxt, "msgid": entry.msgid, "msgid_plural": entry.plural}
            keywords = "\n".join(f"{k} {quoted(v)}" for k, v in fields.items() if v is not None)
        if entry.plural is None:
            return f"{keywords}\nmsgstr {quoted(texts[0])}"
        return keywords + "".join(f"\nmsgstr[{n}] {quoted(text)}" for n, text in enumerate(texts))

    def reread(self, text: str, path: Path) -> "Catalogue":
        """The PO file with another text."""
        return replace(self, entries=list(_entries(text, self.charset, path)), text=text)


def load(path: Path) -> Catalogue:
    content = read_whole(path, MOST_BYTES)
    return _compiled(content, path) if extension(path) == ".mo" else _source(content, path)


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

    return _FLAGS_LINE.sub(rest, _PREVIOUS.sub("", comments))


def quoted(text: str) -> str:
    return f'"{text.translate(_SPELLINGS)}"'


def _source(content: bytes, path: Path) -> Catalogue:
    if content.startswith(codecs.BOM_UTF8):  # an editor's mark outranks a header that it never read
        charset = "utf-8"
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "utf-16"
    else:
        entries = _entries(_with_lf(content.decode("latin-1")), "latin-1", path)
        header = next((entry for entry in entries if entry.is_header), None)
        charset = _charset(header.texts[0] if header else "")
    text = _decoded(content, charset, path).removeprefix("\ufeff")
    newline, text = "\r\n" if "\r\n" in text else "\n", _with_lf(text)
    charset = "utf-8" if charset == "utf-16" else charset
    return Catalogue(list(_entries(text, charset, path)), text, newline, charset)


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _charset(header: str) -> str:
    """UTF-8 stands in for a template's `CHARSET`, and for ASCII, which it extends."""
    if found := _CHARSET.search(header):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(found[1]).name
            if name != "ascii" and b"\\n+".decode(name) == "\\n+":  # as the header itself was read
                return name
    return "utf-8"


def _decoded(content: bytes, charset: str, path: Path) -> str:
    try:
        return content.decode(charset)
    except UnicodeError as error:
        raise CorpusError(
            f"{path}: the text is not in {charset.upper()}. "
            "Save it as UTF-8, with charset=UTF-8 in its header."
        ) from error


def _entries(text: str, charset: str, path: Path) -> Iterator[Entry]:
    _check_count(text.count("msgid") - text.count("msgid_plural") - text.count("#| msgid "), path)
    at, line, counted = 0, 1, 0
    while comments := _COMMENTS.match(text, at):
        start = at
        for found in _OBSOLETE.finditer(text, at, comments.end()):
            start = found.end()
            if found["id"]:
                line, counted = line + text.count("\n", counted, start), start
                yield Entry(obsolete=True, line=line)
        if comments.end() == len(text):
            return
        line, counted = line + text.count("\n", counted, comments.end()), comments.end()
        entry = _entry(text, start, comments.end(), charset, path)
        entry.line, at = line, entry.offsets[-1]
        yield entry


def _entry(text: str, start: int, keywords: int, charset: str, path: Path) -> Entry:
    entry, at = Entry(), keywords

    def take(keyword: str) -> tuple[int, str] | None:
        nonlocal at
        found = _FIELD.match(text, at)
        if not found or found["keyword"] != keyword:
            return None
        if found.end() - at > LINE_CHARACTERS:
            raise _fault(text, at, path, f"a string of over {LINE_CHARACTERS:,} characters")
        at, value = found.end(), _unescaped(found["strings"])
        if _RAW_BYTE.search(value):
            raw = value.encode(charset, "surrogateescape")
            value = raw.decode(charset, "backslashreplace")
            entry.binary |= value != raw.decode(charset, "ignore")
        return int(found["index"] or 0), value

    take("domain")
    context, msgid, plural = take("msgctxt"), take("msgid"), take("msgid_plural")
    msgstrs, texts = at, dict[int, str]()
    while msgid and (form := take("msgstr")):
        if form[0] >= MOST_FORMS:
            raise _fault(text, at - 1, path, f"a plural of over {MOST_FORMS} forms")
        if form[0] in texts:
            raise _fault(text, at - 1, path, "a second msgstr for one form")
        texts[form[0]] = form[1]
    if not msgid or not texts:
        if msgid and re.match(r"\s*(?:msgid\s|msgctxt\s|#|$)", text[at : at + 1000]):
            raise _fault(text, keywords, path, "the entry has no msgstr")
        raise _fault(text, at, path)
    entry.msgid = msgid[1]
    entry.msgctxt = context[1] if context else None
    entry.plural = plural[1] if plural else None
    entry.texts = [texts.get(index, "") for index in range(max(texts) + 1 if plural else 1)]
    entry.offsets = start, keywords, msgstrs, at
    if "#" in (comments := text[start:keywords]):
        if len(comments) > LINE_CHARACTERS:
            raise _fault(text, start, path, f"comments of over {LINE_CHARACTERS:,} characters")
        entry.flags = tuple(re.findall(r"[^,\s]+", " ".join(_FLAGS_LINE.findall(comments))))
        entry.note = "\n".join(map(str.strip, _NOTE.findall(comments)))
    return entry


def _unescaped(strings: str) -> str:
    """A byte over 127 comes as Python's surrogate for it, since it may be half a character."""

    def meaning(escape: re.Match[str]) -> str:
        octal, hexadecimal, letter = escape.groups()
        if letter:
            return _MEANINGS.get(letter, escape[0])
        byte = (int(octal, 8) if octal else int(hexadecimal[-2:], 16)) % 256
        return chr(byte if byte < 128 else 0xDC00 + byte)

    return "".join(_ESCAPE.sub(meaning, each[1:-1]) for each in re.findall(_STRING, strings))


def _fault(text: str, at: int, path: Path, cause: str = "") -> CorpusError:
    """Without a cause, the line that follows `at` is looked at for one."""
    at += len(text[at : at + 1000]) - len(text[at : at + 1000].lstrip())
    cause = cause or _cause_in(text[at : at + LINE_CHARACTERS].partition("\n")[0])
    line = text.count("\n", 0, at) + 1
    return CorpusError(f"{path}, line {line}: {cause}. Mend it, or export the file again.")


def _cause_in(line: str) -> str:
    if "\0" in line:
        return "it is a compiled file, or UTF-16 without a byte-order mark"
    if re.fullmatch(rf'(?:msg[^"]*+)?(?!{_STRING})".*', line):
        return "no closing quotation mark"
    return f"syntax error at {line[:30]!r}"


def _check_count(entries: int, path: Path) -> None:
    if entries > MOST_ENTRIES:
        raise CorpusError(
            f"{path}: has over {MOST_ENTRIES:,} entries, which is the limit. Split it."
        )


def _compiled(content: bytes, path: Path) -> Catalogue:
    if content[:4] not in _MO_ORDERS:
        raise CorpusError(f"{path}: is not an MO file. Compile it with msgfmt, or name it .po.")
    try:
        messages = _CompiledFile(content, path).messages()
    except (struct.error, IndexError) as error:
        raise CorpusError(f"{path}: the file is cut short or damaged. Compile it again.") from error
    charset = _charset(next((text.decode("latin-1") for id, text in messages if not id), ""))
    entries = []
    for message in messages:
        key, text = (_decoded(side, charset, path) for side in message)
        context, separator, key = key.rpartition("\x04")
        msgid, is_plural, plural = key.partition("\0")
        texts = text.split("\0", MOST_FORMS)[:MOST_FORMS]
        entries.append(
            Entry(msgid, context if separator else None, plural if is_plural else None, texts)
        )
    return Catalogue(entries)


class _CompiledFile:
    def __init__(self, content: bytes, path: Path) -> None:
        self._content, self._path, self._order = content, path, _MO_ORDERS[content[:4]]
        self._room = 2 * len(content)  # or strings that overlap could fill the RAM

    def messages(self) -> list[tuple[bytes, bytes]]:
        revision, count, *tables = self._numbers(4, 4)
        _check_count(count, self._path)
        sides = [[self._string(table + 8 * n) for n in range(count)] for table in tables]
        if revision & 0xFFFF:  # it has further tables, for strings with macros such as <PRIu64>
            _, macros, more, *tables = self._numbers(28, 5)
            _check_count(count + more, self._path)
            for side, table in zip(sides, tables, strict=True):
                side += (self._with_macros(at, macros) for at in self._numbers(table, more))
        return list(zip(*sides, strict=True))

    def _with_macros(self, at: int, macros: int) -> bytes:
        (start,), pieces = self._numbers(at, 1), list[bytes]()
        while True:
            size, macro = self._numbers(at + 4 + 4 * len(pieces), 2)
            pieces.append(self._bytes(start, size))
            if macro == 0xFFFFFFFF:
                return b"".join(pieces).removesuffix(b"\0")
            size_of_name, place = self._numbers(macros + 8 * macro, 2)
            name = self._bytes(place, size_of_name).rstrip(b"\0")
            pieces.append(name if name == b"I" else b"<%s>" % name)
            start += size

    def _string(self, at: int) -> bytes:
        size, start = self._numbers(at, 2)
        return self._bytes(start, size + 1)[:-1]

    def _bytes(self, start: int, size: int) -> bytes:
        self._room -= size + 1
        if start + size > len(self._content) or self._room < 0:
            raise IndexError(start)
        return self._content[start : start + size]

    def _numbers(self, at: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"{self._order}{count}I", self._content, at)
