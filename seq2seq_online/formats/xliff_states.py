"""How each tool records that an XLIFF unit is locked, drafted or confirmed: read, and written."""

from collections.abc import Collection, Iterator
from enum import Enum, auto

from seq2seq_online.formats.marks import says_draft
from seq2seq_online.formats.xml_files import Element, name_of

MEMOQ = "{MQXliff}"
PHRASE = "{http://www.memsource.com/mxlf/2.0}"
QT = "urn:trolltech:names:ts:document:1.0"
OUR_PREFIX = "seq2seq:"  # of a 2.0 subState

_VERSION_1_1 = "{urn:oasis:names:tc:xliff:document:1.1}"
_MEMOQ_CONFIRMED = {"manuallyconfirmed", "reviewer1confirmed", "reviewer2confirmed", "proofread"}
_TRADOS_CONFIRMED = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}
_CLOSED = {"reviewed", "signed-off", "final"}
_SUGGESTED = ("mt-", "tm-", "fuzzy-", "id-match", "leveraged-", "rejected-", "x-fuzzy")
_YES = {"true", "yes", "1", "locked"}


class State(Enum):
    """What a file says of a target."""

    UNSTATED = auto()
    NEW = auto()
    DRAFT = auto()
    CONFIRMED = auto()


def state_of(unit: Element, target: Element | None) -> State:
    """Of a `trans-unit` or a `segment`. A tool's own state outranks the standard one."""
    if status := unit.get(f"{MEMOQ}status", "").lower():
        if status == "notstarted":
            return State.NEW
        return State.CONFIRMED if status in _MEMOQ_CONFIRMED else State.DRAFT
    if level := unit.get(f"{PHRASE}confirmed"):  # the step of the workflow that confirmed it
        return State.NEW if level in ("0", "false") else State.CONFIRMED
    state = _standard_state(unit, target)
    if state in ("new", "needs-translation", "initial"):
        return State.NEW
    if state and state != "translated" and says_draft({"state": state.removeprefix("x-")}):
        return State.DRAFT
    if state in _CLOSED or unit.get("approved") == "yes":
        return State.CONFIRMED
    qualifier = "" if target is None else target.get("state-qualifier", "")
    if state == "translated":  # which Xcode and Microsoft also say of raw machine translation
        return State.DRAFT if qualifier == "leveraged-mt" else State.CONFIRMED
    progress = next((status.get("translation_status") for status in _worldserver(unit)), "")
    if progress in ("pending", "rejected") or qualifier.startswith(_SUGGESTED):
        return State.DRAFT
    if progress == "finished":
        return State.CONFIRMED
    return State.NEW if unit.get("approved") == "no" else State.UNSTATED


def sentence_state(status: Element) -> State:
    """Of Trados's record of a sentence."""
    if status.get("conf") in _TRADOS_CONFIRMED:
        return State.CONFIRMED
    is_new = status.get("conf", "Unspecified") == "Unspecified" or status.get("origin") == "source"
    return State.NEW if is_new else State.DRAFT


def is_signed_off(unit: Element, target: Element | None) -> bool:
    return unit.get("approved") == "yes" or _standard_state(unit, target) in _CLOSED


def is_locked(unit: Element, target: Element | None) -> bool:
    """memoQ, Phrase, Smartcat, Wordfast and XTM each have a `locked` in their own namespace."""
    holders = [unit, *unit.iterancestors("{*}unit", "{*}group"), *_worldserver(unit)]
    if target is not None:
        holders.append(target)
    return any(
        (name.rpartition("}")[2] in ("locked", "lock_status") and value.lower() in _YES)
        or (name, value) == ("state-qualifier", "x-manual-notrans")  # XTM
        for holder in holders
        for name, value in holder.items()
    )


def needs_approval(unit: Element) -> bool:
    """Qt and gettext's converters take a unit that is not `approved` for a draft."""
    file = next(unit.iterancestors("{*}file"), unit)
    is_gettext = file.get("datatype") == "po" or file.get("original", "").endswith((".po", ".pot"))
    return is_gettext or QT in unit.nsmap.values()


def mark(unit: Element, target: Element, statuses: Collection[Element], *, confirmed: bool) -> None:
    """Records a person's confirmation, or else a machine's draft. `statuses` are Trados's."""
    if name_of(unit) == "segment":
        # 2.0 has no state for a draft, and `translated` would be read back as a person's work.
        unit.set("state", "translated" if confirmed else "initial")
        _set(unit, "subState", None if confirmed else f"{OUR_PREFIX}needs-review")
        return
    for status in statuses:
        _set(status, "percent", None)
        status.set("conf", "Translated" if confirmed else "Draft")
        status.set("origin", "interactive" if confirmed else "mt")
        _set(status, "origin-system", None if confirmed else "seq2seq-online")
    if is_memoq := f"{MEMOQ}status" in unit.attrib:
        unit.set(f"{MEMOQ}status", "ManuallyConfirmed" if confirmed else "MachineTranslated")
        _set(unit, f"{MEMOQ}percent", None)
    if is_phrase := f"{PHRASE}confirmed" in unit.attrib:
        level = unit.getroottree().getroot().get(f"{PHRASE}level", "1")
        unit.set(f"{PHRASE}confirmed", level if confirmed else "0")
        if not confirmed:
            unit.set(f"{PHRASE}trans-origin", "mt")
    for status in _worldserver(unit):
        status.set("translation_status", "finished" if confirmed else "pending")
    if "state" in target.attrib or not (statuses or is_memoq or is_phrase):
        target.set("state", "translated" if confirmed else "needs-review-translation")
        _set(target, "state-qualifier", None if confirmed else "mt-suggestion")
    if needs_approval(unit) and (confirmed or "approved" in unit.attrib):
        unit.set("approved", "yes" if confirmed else "no")


def mark_changed(unit: Element, target: Element) -> None:
    """Asks for a review of a person's text, which must not pass for a suggestion."""
    if name_of(unit) == "segment":
        unit.set("state", "initial")
        unit.set("subState", f"{OUR_PREFIX}source-changed")
        return
    target.set("state", "needs-review-translation")
    _set(target, "state-qualifier", None)
    _set(unit, "approved", None)


def is_suggestion(unit: Element, target: Element, statuses: Collection[Element]) -> bool:
    """Whether it is still as `mark` leaves a machine's draft."""
    if name_of(unit) == "segment":
        return bool(unit.get("subState") == f"{OUR_PREFIX}needs-review")
    if statuses:
        marks = {(each.get("conf"), each.get("origin-system")) for each in statuses}
        return marks == {("Draft", "seq2seq-online")}
    if f"{MEMOQ}status" in unit.attrib:
        return bool(unit.get(f"{MEMOQ}status") == "MachineTranslated")
    if f"{PHRASE}confirmed" in unit.attrib:
        return bool(unit.get(f"{PHRASE}trans-origin") == "mt")
    mark = target.get("state"), target.get("state-qualifier")
    return mark == ("needs-review-translation", "mt-suggestion")


def is_a_tools(unit: Element) -> bool:
    """Whether memoQ, Phrase or WorldServer keeps its own record of it."""
    has_status = f"{MEMOQ}status" in unit.attrib or f"{PHRASE}confirmed" in unit.attrib
    return has_status or any(True for _ in _worldserver(unit))


def mark_plural(group: Element) -> None:
    """xliff2po asks the group itself. Only po2xliff's XLIFF 1.1 has such an attribute."""
    if group.tag.startswith(_VERSION_1_1) and needs_approval(group):
        approved = all(unit.get("approved") == "yes" for unit in group.iterfind("{*}trans-unit"))
        _set(group, "approved", "yes" if approved else None)


def _standard_state(unit: Element, target: Element | None) -> str:
    holder = unit if name_of(unit) == "segment" else target
    return "" if holder is None else holder.get("state", "")


def _worldserver(unit: Element) -> Iterator[Element]:
    for metadata in unit.iterchildren("{*}segment-metadata"):
        yield from metadata.iterchildren("{*}status")


def _set(element: Element, attribute: str, value: str | None) -> None:
    if value is None:
        element.attrib.pop(attribute, None)
    else:
        element.set(attribute, value)
