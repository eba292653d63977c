"""Markup inside a sentence as short tags, so that the sentence is translated whole.

Press <b>Save</b>.<img src="a.png">   →   Press <g1>Save</g1>.<x2/>
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

from seq2seq_online.formats.units import TAG, free_numbers, miscounted


@dataclass(eq=False)
class Markup:
    """A piece of markup, by its place in the file."""

    start: int
    end: int
    edge: str = ""  # "start" or "end" of a pair, which must nest; "" if it stands alone


AnyMarkup = TypeVar("AnyMarkup", bound=Markup)


def tagged(parts: Sequence[str | AnyMarkup]) -> tuple[str, dict[str, AnyMarkup]]:
    """The sentence, and the code of each tag. No tag looks like one that the words have."""
    numbers = free_numbers("".join(part for part in parts if isinstance(part, str)))
    pieces, codes, opened = [], {}, []
    for part in parts:
        if isinstance(part, str):
            pieces.append(part)
            continue
        if part.edge == "start":
            opened.append(next(numbers))
            pieces.append(f"<g{opened[-1]}>")
        else:
            pieces.append(f"</g{opened.pop()}>" if part.edge else f"<x{next(numbers)}/>")
        codes[pieces[-1]] = part
    return "".join(pieces), codes


def untagged(translation: str, codes: Mapping[str, AnyMarkup]) -> list[str | AnyMarkup]:
    """Raises ValueError unless it has each tag once, well nested."""
    if fault := miscounted(translation, codes):
        raise ValueError(fault)
    pieces, opened = TAG.split(translation), []
    for tag in (tag for tag in pieces[1::2] if tag in codes):
        if codes[tag].edge == "start":
            opened.append(tag)
        elif codes[tag].edge and (not opened or opened.pop() != tag.replace("/", "")):
            raise ValueError("The file needs its tags well nested, each start before its end.")
    return [codes.get(piece, piece) for piece in pieces if piece]


def counterparts(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """For each of their tags, ours for the same markup. Both map tags to their markup.

    Markup that differs, as a link with a translated title does, is matched by its order.
    """
    found, used = dict[str, str](), set[str]()
    for likeness in (_whole, _opening, _kind):
        free = defaultdict(list)
        for tag in reversed(list(ours)):
            if tag not in used and not tag.startswith("</"):
                free[likeness(tag, ours)].append(tag)
        for tag in theirs:
            if tag not in found and not tag.startswith("</") and free[likeness(tag, theirs)]:
                found[tag] = free[likeness(tag, theirs)].pop()
                used.add(found[tag])
    spare = count(len(ours) + len(theirs) + 1)
    for tag in theirs:
        if tag.startswith("</"):
            found[tag] = found[tag.replace("/", "")].replace("<", "</")
        elif tag not in found:
            found[tag] = f"<g{next(spare)}>" if tag[1] == "g" else f"<x{next(spare)}/>"
    return found


def retagged(text: str, tags: Mapping[str, str]) -> str:
    return TAG.sub(lambda tag: tags.get(tag[0], tag[0]), text) if tags else text


def _whole(tag: str, codes: Mapping[str, str]) -> tuple[str, ...]:
    return tag[1], codes[tag], codes.get(tag.replace("<", "</"), "")


def _opening(tag: str, codes: Mapping[str, str]) -> tuple[str, ...]:
    return tag[1], codes[tag][:2]


def _kind(tag: str, codes: Mapping[str, str]) -> tuple[str, ...]:
    return (tag[1],)
