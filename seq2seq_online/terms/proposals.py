"""Proposes as terms the phrases whose translation a translator kept changing in the same way.

A term is forced wherever its source occurs, so the translator must also have used it in most of
the segments that have that source, changed or not.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from seq2seq_online.formats.units import Languages
from seq2seq_online.grammar.terms import USE, Term
from seq2seq_online.terms.alignment import Links, align
from seq2seq_online.terms.phrases import Extent, Phrase, Text
from seq2seq_online.terms.stems import language_of

_MOST_SOURCE_WORDS, _MOST_TARGET_WORDS = 3, 4  # full words
_MOST_SEGMENT_WORDS = 100  # aligning takes the square of this, and is unsure beyond it
_LEAST_USED = 0.7  # of the segments with the source, the share that has the target
_LEAST_CHANGED = 0.2  # and the share in which the translator put it there
_LEAST_OWN = 0.4  # of the segments with the target, the share that has the source
# Sentences that have this many words in common, and this share of them, are one piece of evidence.
_TWIN_WORDS, _TWIN_SHARE = 4, 0.6
_ROOT_LETTERS = 4


class PostEdit(NamedTuple):
    source: str
    machine: str  # the model's own translation
    edited: str


class Proposal(NamedTuple):
    term: Term
    changed: int  # segments in which the translator wrote the target, and the model had not
    used: int  # segments in which the translator's text has it
    occurs: int  # segments with the source
    replaced: str  # what the model had most often
    example: PostEdit


class _Segment(NamedTuple):
    edit: PostEdit
    source: Text
    machine: Text
    edited: Text


class _Change(NamedTuple):
    segment: _Segment
    source: Phrase
    target: Phrase
    replaced: str  # "" if it is not clear


def propose_terms(
    edits: Iterable[PostEdit], languages: Languages, least: int = 2, known: Iterable[Term] = ()
) -> list[Proposal]:
    """Those changed in at least `least` different segments, the most often changed first.

    Of one source, only the last edit counts. The sources of `known` terms are passed over.
    """
    ours, theirs = map(language_of, languages)
    every = (
        _Segment(
            edit, Text(edit.source, ours), Text(edit.machine, theirs), Text(edit.edited, theirs)
        )
        for edit in {edit.source: edit for edit in edits}.values()
    )
    segments = [s for s in every if all(len(text.words) <= _MOST_SEGMENT_WORDS for text in s[1:])]
    changes = {pair: found for pair, found in _changes(segments).items() if len(found) >= least}
    sources = _Occurrences([each.source for each in segments], {source for source, _ in changes})
    targets = _Occurrences([each.edited for each in segments], {target for _, target in changes})
    settled = {Text(term.source, ours).stems for term in known if term.kind == USE}

    # Where two words became one, as `fractal trace` may, neither is the term by itself.
    fragments = {
        (part, target)
        for (source, target), found in changes.items()
        for part in (source[1:], source[:-1])
        if len(changes.get((part, target), ())) == len(found)
        and sources.of(part) == sources.of(source)
    }
    chosen: dict[Phrase, Phrase] = {}
    proposals = []
    # Shorter sources first, since they may explain longer ones. Then each source's best target.
    for source, target in sorted(changes, key=lambda p: (len(p[0]), -len(changes[p]), -len(p[1]))):
        if source in chosen or source in settled or (source, target) in fragments:
            continue
        found, occurs = changes[source, target], len(sources.of(source))
        used = sources.of(source) & targets.of(target)
        if len(used) < max(_LEAST_USED * occurs, _LEAST_OWN * len(targets.of(target))):
            continue
        own = [change for change in found if not _is_explained(change, chosen)]
        clear = [change for change in own if change.replaced]
        if clear and len(own) >= _LEAST_CHANGED * occurs and _has_different(own, least):
            chosen[source] = target
            term = Term(sources.base_form(source, used), targets.base_form(target, used))
            proposals.append(Proposal(term, len(found), len(used), occurs, *_typical(clear)))
    return sorted(proposals, key=lambda each: (-each.changed, each.term))


def _changes(segments: list[_Segment]) -> dict[tuple[Phrase, Phrase], list[_Change]]:
    """For each source and target, the segments in which only the translator wrote that."""
    # The model's translations teach the alignment too: they settle the words that were kept.
    links = align([(s.source.stems, t.stems) for s in segments for t in (s.machine, s.edited)])
    changes = defaultdict(list)
    for segment in segments:
        found = _changes_in(segment, before=next(links), after=next(links))
        for pair, change in {(each.source, each.target): each for each in found}.items():
            changes[pair].append(change)
    return changes


def _changes_in(segment: _Segment, before: Links, after: Links) -> Iterator[_Change]:
    _, source, machine, edited = segment
    had = set(map(_unaccented, machine.stems))
    new = {at for at, stem in enumerate(edited.stems) if not _has_form(had, _unaccented(stem))}
    spare = new - {j for _, j in after}
    for extent in source.extents(_MOST_SOURCE_WORDS):
        linked = _counterpart(extent, after)
        if not (linked and source.wording(extent) and source.is_compound(extent)):
            continue
        old = _counterpart(extent, before)
        is_gone = old and not set(machine.phrase(old)) <= set(edited.stems)
        replaced = machine.wording(old) if old and is_gone else ""
        for target in _widened(linked, spare):
            if new.intersection(range(*target)) and edited.wording(target):
                yield _Change(segment, source.phrase(extent), edited.phrase(target), replaced)


def _unaccented(stem: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", stem) if not "\u0300" <= c <= "\u036f")


def _has_form(stems: set[str], stem: str) -> bool:
    """A verb's forms may differ by more than the stems allow for, and are no change of term."""
    sizes = ((each, max(_ROOT_LETTERS, min(len(each), len(stem)) - 1)) for each in stems)
    return stem in stems or any(each[:size] == stem[:size] for each, size in sizes)


def _counterpart(extent: Extent, links: Links) -> Extent | None:
    """The words that stand for those of `extent`, if they are together and stand for no other."""
    first, end = extent
    inside = [(i, j) for i, j in links if first <= i < end]
    if not inside:
        return None
    start, stop = min(j for _, j in inside), max(j for _, j in inside) + 1
    return (start, stop) if sum(start <= j < stop for _, j in links) == len(inside) else None


def _widened(extent: Extent, spare: set[int]) -> Iterator[Extent]:
    """Itself, and with a `spare` word on either side, since one word may become several."""
    first, end = extent
    for start in first, *{first - 1} & spare:
        stops = end, *{place + 1 for place in {end} & spare}
        yield from ((start, stop) for stop in stops if stop - start <= _MOST_TARGET_WORDS)


def _is_explained(change: _Change, chosen: dict[Phrase, Phrase]) -> bool:
    """Whether shorter terms account for all its new words, as `layer` does for `new layer`."""
    source, machine = change.source, change.segment.machine
    parts = (source[a:b] for a in range(len(source)) for b in range(a + 1, len(source) + 1))
    covered = [stem for part in parts for stem in chosen.get(part, ())]
    roots = {stem[:_ROOT_LETTERS] for stem in (*covered, *machine.stems)}
    return bool(covered) and all(stem[:_ROOT_LETTERS] in roots for stem in change.target)


def _has_different(changes: list[_Change], least: int) -> bool:
    """Whether that many come from sentences that are not near copies of each other."""
    kept: list[set[str]] = []
    for change in changes:
        words = set(change.segment.source.stems)
        if all(len(words & k) < max(_TWIN_WORDS, _TWIN_SHARE * len(words | k)) for k in kept):
            kept.append(words)
        if len(kept) >= least:
            return True
    return False


def _typical(changes: list[_Change]) -> tuple[str, PostEdit]:
    """What was replaced most often, and a sentence that shows it and is quick to read."""
    ((replaced, _),) = Counter(change.replaced.lower() for change in changes).most_common(1)
    shown = [change for change in changes if change.replaced.lower() == replaced]
    best = min(shown, key=lambda change: abs(len(change.segment.source.words) - 5))
    return best.replaced, best.segment.edit


class _Occurrences:
    """Where some phrases are, in one side of the segments."""

    def __init__(self, texts: Sequence[Text], phrases: set[Phrase]) -> None:
        self._texts = texts
        self._common = {word.stem for text in texts for word in text.words if word.text.islower()}
        self._extents: dict[Phrase, dict[int, Extent]] = defaultdict(dict)
        for number, text in enumerate(texts):
            for extent in text.extents(_MOST_TARGET_WORDS):
                if (phrase := text.phrase(extent)) in phrases and text.wording(extent):
                    self._extents[phrase][number] = extent

    def of(self, phrase: Phrase) -> set[int]:
        return set(self._extents[phrase])

    def base_form(self, phrase: Phrase, numbers: set[int]) -> str:
        """Its shortest wording in these segments: the singular, which stands for the plural too."""
        extents = self._extents[phrase]
        forms = Counter(self._texts[n].as_a_term(extents[n], self._common) for n in sorted(numbers))
        return min(forms, key=lambda form: (len(form), -forms[form]))
