"""A translation as Markdown that reads back as the same words and marks.

Each spelling is parsed again, from the plainest to the safest, and the first that holds is taken.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seq2seq_online.monolingual.markdown_inline import Mark, Words, parts_of
from seq2seq_online.monolingual.markdown_syntax import Env, is_one_paragraph

_EMPHASIS = {"em": "em", "strong": "strong", "s": "del"}  # with its name in HTML
_SPECIAL = re.compile(r"[\\`*\[\]<~${]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|:(?=[/\w+-])|^[(:]|!\Z")
_BLOCK_START = re.compile(
    r"\d{1,9}(?=[.)](?: |$))"
    r"|(?=#{1,6}(?: |$)|>|[-+*:~](?: |$)|[-=*_:| ]+$|```|~~~|:::|!!!|\?\?\?|===)"
)
_GAP = "\0"  # a space at which a line may end
# A line may start with a word, but not with what could start a block.
_BREAK = re.compile(rf"(?<!\\){_GAP}(?=[*_\[(\"'«“]*(?:[^\W\d_]|`(?!``))|\d+{_GAP})")


class Spelt(NamedTuple):
    mark: Mark
    text: str


Piece = str | Spelt


class Setting(NamedTuple):
    """What surrounds a text."""

    env: Env
    kind: str  # "paragraph", if it starts a line; "cell"; or "title"
    escapes: dict[int, str]  # how the source spells the characters that it never has bare
    width: int = 0  # of its lines, if it is wrapped


def spelt(pieces: list[Piece], setting: Setting) -> str:
    """With "\\n" between its lines. Raises ValueError if Markdown cannot hold it."""
    for attempt, escapes_all in _attempts(pieces):
        text = _wrapped(_joined(attempt, setting, escapes_all), setting.width)
        read = [p.value if isinstance(p, Words) else p for p in parts_of(text, setting.env)]
        meant = [piece if isinstance(piece, str) else piece.mark for piece in attempt]
        if _shape(read) == _shape(meant) and (
            setting.kind != "paragraph" or is_one_paragraph(text)
        ):
            return text
    raise ValueError("Markdown would read its tags differently there. Put a word before them.")


def escaped(words: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", words)


def _attempts(pieces: list[Piece]) -> Iterator[tuple[list[Piece], bool]]:
    pieces = _moved_out(pieces, r"\s")
    yield pieces, False
    yield pieces, True
    # `_` is no emphasis inside a word, nor is `*` between a letter and punctuation.
    starred = [piece if isinstance(piece, str) else _starred(piece) for piece in pieces]
    yield starred, True
    yield _moved_out(starred, r"[\s.,:;!?。、，：；！？]"), True
    yield [piece if isinstance(piece, str) else _as_html(piece) for piece in pieces], True


def _starred(piece: Spelt) -> Spelt:
    is_emphasis = piece.mark.kind in _EMPHASIS
    return piece._replace(text=piece.text.replace("_", "*")) if is_emphasis else piece


def _as_html(piece: Spelt) -> Spelt:
    if name := _EMPHASIS.get(piece.mark.kind):
        return piece._replace(text=f"<{name}>" if piece.mark.edge == "start" else f"</{name}>")
    is_address = piece.mark.kind == "kept" and re.match(r"\w+://", piece.text)
    return piece._replace(text=f"<{piece.text}>") if is_address else piece


def _moved_out(pieces: list[Piece], characters: str) -> list[Piece]:
    """Those characters go from the inner edges of emphasis and links to the outside."""
    for edge, step in (("start", 1), ("end", -1)):
        result, waiting = list[Piece](), list[Piece]()
        for piece in pieces[::step]:
            if isinstance(piece, Spelt) and piece.mark.edge == edge and piece.mark.kind != "html":
                waiting.append(piece)
                continue
            if waiting and isinstance(piece, str):
                _, outer, rest = re.split(f"^({characters}*)", piece[::step], maxsplit=1)
                result.append(outer[::step])
                if not (piece := rest[::step]):
                    continue
            result += [*waiting, piece]
            waiting = []
        pieces = [*result, *waiting][::step]
    merged = list[Piece]()
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        elif piece:
            merged.append(piece)
    return merged


def _joined(pieces: list[Piece], setting: Setting, escapes_all: bool) -> str:
    result, starts_line, link_start = list[str](), True, 0
    for index, piece in enumerate(pieces):
        if isinstance(piece, Spelt):
            text, mark = piece.text, piece.mark
            if mark.kind == "link" and mark.edge == "start":
                link_start = index + 1
            elif mark.label and "".join(result[link_start:]).split(_GAP) != mark.label.split():
                text = f"][{' '.join(mark.label.split())}]"
            starts_line = mark.kind == "hardbreak"
            result.append(text)
            continue
        text = re.sub(r"[ \t\r\n\0]+", " ", piece)
        text = text.lstrip(" ") if starts_line else text
        text = escaped(text) if escapes_all else text.translate(setting.escapes)
        if setting.kind == "cell":
            text = re.sub(r"(\\.)|\|", lambda found: found[1] or r"\|", text)
        if starts_line and setting.kind == "paragraph":
            following = pieces[index + 1 : index + 2]
            is_alone = all(isinstance(p, Spelt) and p.mark.kind == "hardbreak" for p in following)
            if found := _BLOCK_START.match(text if is_alone else f"{text}x"):
                text = f"{found[0]}\\{text[found.end() :]}"
        result.append(text.replace(" ", _GAP))
        starts_line = False
    text = re.sub(rf"{_GAP}(?= *\\?\n)", "", "".join(result).strip(_GAP))
    if setting.kind == "title":  # a heading may end with a row of #
        text = re.sub(rf"(?<![^{_GAP}])#+\Z", r"\\\g<0>", text)
    return text


def _wrapped(text: str, width: int) -> str:
    if not width:
        return text.replace(_GAP, " ")
    first, *words = _BREAK.split(text)
    result, column = [first], len(first.rpartition("\n")[2])
    for word in words:
        fits = column + 1 + len(word.partition("\n")[0]) <= width
        result.append((" " if fits else "\n") + word)
        _, has_break, last = result[-1].rpartition("\n")
        column = len(last) + (0 if has_break else column)
    return "".join(result).replace(_GAP, " ")


def _shape(parts: list[str | Mark]) -> str:
    whole = "".join(p.replace("\0", "") if isinstance(p, str) else f"\0{p.edge}\0" for p in parts)
    return "".join(whole.split())
