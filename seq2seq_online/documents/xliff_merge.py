"""Bringing a new release's units into an XLIFF file that has translations."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from copy import deepcopy

from seq2seq_online.documents.releases import Holdings, UnmergeableError
from seq2seq_online.formats import xliff_states
from seq2seq_online.formats.contexts import key_in
from seq2seq_online.formats.inline import Code, flatten, identity
from seq2seq_online.formats.units import Reason
from seq2seq_online.formats.xliff_states import State
from seq2seq_online.formats.xliff_units import TransUnit
from seq2seq_online.formats.xml_files import Element, name_of

Segments = list[TransUnit]  # those of a 2.x `unit`, or a 1.x `trans-unit` alone
Key = tuple[str, str, int]  # its file's name, its id, and how many such came before

_UNITS = ("{*}trans-unit", "{*}unit")
_CONTENT = ("{*}file", "{*}body", "{*}group", *_UNITS)
_PROGRAMMERS_NOTES = {"description", "meaning", "location", "legacy-id", "developer", "programmer"}


def holdings(root: Element, units: list[TransUnit]) -> Holdings:
    known = set[Hashable]()
    work: set[Hashable] = {each.text for each in root.iter() if not name_of(each)}  # comments
    for (file, name, _), segments in _by_key(units).items():
        known |= {(file, name), (name, _sources(segments))}  # a file may have been renamed
        for unit in segments:
            if _has_work(unit):
                work.add((name, _content(unit.source), _content(unit.target), unit.is_reviewed))
            work |= {
                (name, _content(each)) for each in unit.element.iterfind("{*}alt-trans/{*}target")
            }
            work |= {
                (name, note.text)
                for note in unit.heading
                if name_of(note) == "note"
                and (note.get("from") or note.get("category")) not in _PROGRAMMERS_NOTES
            }
    return Holdings(known, work, any(map(_is_finished, units)))


def merge(old: Element, own: list[TransUnit], new: Element, units: list[TransUnit]) -> set[Element]:
    """Changes `old`, whose units are `own`. Gives the translations whose source has changed."""
    if old.tag != new.tag:
        raise UnmergeableError("they are in different versions of XLIFF")
    if _is_a_tools_job(old, own) or _is_a_tools_job(new, units):
        raise UnmergeableError("only the tool that made such a job can update it")
    by_file = max(len(root.findall("{*}file")) for root in (old, new)) > 1
    known, wanted = _by_key(own, by_file), _by_key(units, by_file)
    if _is_renumbered(known, wanted):
        raise UnmergeableError("its units have been numbered anew")
    unstated = [u.element for u in own if u.is_translated and u.state() is State.UNSTATED]
    stated = {unit.element for unit in own if unit.element.get("state")}
    changed, counterparts = set[Element](), {}
    for key in wanted.keys() & known.keys():
        counterparts[_holder(wanted[key][0])] = _holder(known[key][0])
        changed.update(_update(known[key], wanted[key]))
    _add(new, old, counterparts)
    if not old.get("trgLang") and new.get("trgLang"):
        old.set("trgLang", new.get("trgLang"))
    for segment in old.iter("{*}segment") if unstated else ():
        # Beside a state that is not ours, translations without one would be taken for drafts.
        is_ours = segment.get("subState", "").startswith(xliff_states.OUR_PREFIX)
        if segment.get("state") and not is_ours and segment not in stated:
            segment.set("subState", f"{xliff_states.OUR_PREFIX}added")
    return changed


def _is_renumbered(known: dict[Key, Segments], wanted: dict[Key, Segments]) -> bool:
    """Whether a source has moved from an id that is only a number, and another has taken that."""
    before, after = ({key: _sources(side[key]) for key in side} for side in (known, wanted))
    arrived = {source for key, source in after.items() if before.get(key) != source}
    return any(
        source in arrived and after.get(key, source) != source and not key_in(key[1])
        for key, source in before.items()
    )


def _update(own: Segments, new: Segments) -> Iterator[Element]:
    is_same = _sources(own) == _sources(new)
    if own[0].exclusion is Reason.HEADING:
        return
    if not any(map(_has_work, own)):
        if not is_same or any(map(_is_finished, new)):
            _take_text(_holder(own[0]), _holder(new[0]))
        return
    if len(own) != len(new) or any(unit.segmented is not None for unit in (*own, *new)):
        if is_same:
            return
        raise UnmergeableError(f"{own[0].place} has changed, and is cut into other sentences")
    for unit, other in zip(own, new, strict=True):
        is_changed = not is_same and _content(unit.source) != _content(other.source)
        if not _has_work(unit):
            if is_changed or (_is_finished(other) and _sources([unit]) == _sources([other])):
                _take_text(unit.element, other.element)
        elif is_changed:
            _put(other.source, instead_of=unit.source)
            xliff_states.mark_changed(unit.element, unit.target)
            yield unit.element
    if own[0].is_version_2 and not is_same:
        _take_data(_holder(own[0]), _holder(new[0]))


def _take_text(own: Element, new: Element) -> None:
    """Its sources, targets and states become the other's. Its notes stay."""
    names = [f"{{*}}{n}" for n in ("source", "seg-source", "target", "segment", "ignorable")]
    before = list(own.iterchildren(*names))
    for child in new.iterchildren(*names):
        before[0].addprevious(copy := deepcopy(child))
        copy.tail = own.text
    copy.tail = before[-1].tail
    for child in before:
        own.remove(child)
    for name in ("approved", "state", "subState"):
        own.attrib.pop(name, None)
        if name in new.attrib:
            own.set(name, new.get(name))
    if name_of(own) == "unit":
        _take_data(own, new)


def _take_data(own: Element, new: Element) -> None:
    """The native codes that a 2.x unit's text refers to. A kept target may need the old ones."""
    data, kept = new.find("{*}originalData"), own.find("{*}originalData")
    if data is None:
        return
    copy, names = deepcopy(data), {each.get("id") for each in data}
    next(own.iterchildren("{*}originalData", "{*}segment", "{*}ignorable")).addprevious(copy)
    if kept is not None:
        copy.extend([each for each in kept if each.get("id") not in names])
        own.remove(kept)


def _add(new: Element, old: Element, counterparts: dict[Element, Element]) -> None:
    """Copies the children that `old` lacks, each after the one that it follows in `new`."""
    children = list(old.iterchildren(*_CONTENT))
    named = {(each.tag, _name(each)): each for each in children if _name(each)}
    last = None
    for child in new.iterchildren(*_CONTENT):
        inside = list(child.iter(*_UNITS))
        if inside[:1] == [child]:
            found = counterparts.get(child)
        elif (found := named.get((child.tag, _name(child)))) is None:
            above = (
                a for u in inside if u in counterparts for a in counterparts[u].iterancestors()
            )
            found = next((a for a in above if a.getparent() is old and a.tag == child.tag), None)
        if found is not None:
            _add(child, found, counterparts)
            last = found if found.getparent() is old else last
        elif any(unit not in counterparts for unit in inside):
            copy = deepcopy(child)
            for unit, copied in zip(inside, list(copy.iter(*_UNITS)), strict=True):
                if unit in counterparts:  # it has only moved here
                    copied.getparent().remove(copied)
            if last is not None:
                last.addnext(copy)
                copy.tail, last.tail = last.tail, old.text
            elif children:
                children[0].addprevious(copy)
                copy.tail = old.text
            else:
                old.append(copy)
            last = copy


def _put(element: Element, instead_of: Element) -> None:
    copy = deepcopy(element)
    copy.tail = instead_of.tail
    instead_of.getparent().replace(instead_of, copy)


def _by_key(units: list[TransUnit], by_file: bool = True) -> dict[Key, Segments]:
    grouped, seen, found = defaultdict(list), Counter[tuple[str, str]](), {}
    for unit in units:
        grouped[_holder(unit)].append(unit)
    for holder, segments in grouped.items():
        file = next(holder.iterancestors("{*}file"), holder)
        name = _name(file) if by_file else "", holder.get("id") or holder.get("resname", "")
        found[*name, seen[name]] = segments
        seen[name] += 1
    return found


def _holder(unit: TransUnit) -> Element:
    return unit.element.getparent() if unit.is_version_2 else unit.element


def _name(element: Element) -> str:
    if name_of(element) == "body":
        return "body"
    return str(element.get("original") or element.get("id") or element.get("resname", ""))


def _sources(segments: Segments) -> tuple[Hashable, ...]:
    """The same however the unit is cut into segments, if it is cut at spaces."""
    sources = _holder(segments[0]).iterfind(
        "*/{*}source" if segments[0].is_version_2 else "{*}source"
    )
    return tuple(word for source in sources for word in _content(source))


def _content(side: Element) -> tuple[Hashable, ...]:
    """Its words and codes, since tools indent a file as they like."""
    return tuple(
        each
        for part in flatten(side)
        for each in ([identity(part.element)] if isinstance(part, Code) else part.split())
    )


def _has_work(unit: TransUnit) -> bool:
    return unit.is_translated and not _is_suggestion(unit)


def _is_finished(unit: TransUnit) -> bool:
    return (
        unit.is_translated
        and not unit.exclusion
        and (unit.is_reviewed or any(unit.state([mid]) is State.CONFIRMED for mid in unit.statuses))
    )


def _is_suggestion(unit: TransUnit) -> bool:
    statuses = [status for mid, status in unit.statuses.items() if mid in unit.done]
    return not unit.is_reviewed and xliff_states.is_suggestion(unit.element, unit.target, statuses)


def _is_a_tools_job(root: Element, units: list[TransUnit]) -> bool:
    """Its units are tied to a skeleton, or to the tool's own records."""
    has_skeleton = any(True for _ in root.iter("{*}skl", "{*}skeleton", "{*}internal-file"))
    return has_skeleton or any(u.statuses or xliff_states.is_a_tools(u.element) for u in units)
