"""Bringing a new release's messages into a Qt file that has translations."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from seq2seq_online.documents.releases import Holdings, UnmergeableError
from seq2seq_online.formats.qt_syntax import UNFINISHED, Catalogue, Message
from seq2seq_online.formats.splicing import Splice
from seq2seq_online.formats.xml_files import Element


def holdings(catalogue: Catalogue) -> Holdings:
    """Nothing tells a suggestion from a person's unfinished text."""
    messages, work = catalogue.messages, set[Hashable]()
    for each in messages:
        if each.has_text and each.translation is not None:
            # With their language, since a template's own texts never reach the output.
            texts = catalogue.language, *each.translation.itertext()
            work.add((_key(each), each.source, each.type, texts))
        if comment := each.field("translatorcomment"):
            work.add((_key(each), comment))
    return Holdings(set(map(_key, messages)), work, any(each.is_finished for each in messages))


def merged(old: Catalogue, new: Catalogue) -> tuple[Catalogue, set[int]]:
    # Of a message that is there twice, the one in use counts.
    known = {_key(each): each for each in sorted(old.messages, key=lambda m: not m.is_obsolete)}
    wanted = {_key(each): each for each in new.messages if not each.is_obsolete}
    splices, changed = list(_additions(old, new, known, wanted)), set()
    for key, message in wanted.items():
        if not (own := known.get(key)):
            continue
        is_same = (own.source, own.is_plural) == (message.source, message.is_plural)
        if not is_same:
            splices += _new_source(old, own, message)
        if message.is_finished and not own.has_text and message.translation is not None:
            splices.append(old.with_child(own, "translation", _copy(message.translation, new, old)))
        elif own.is_plural != message.is_plural:
            texts = own.texts if message.is_plural else [" | ".join(filter(None, own.texts))]
            splices.append(old.with_new_translation(own, texts, message.is_plural))
        elif own.translation is not None and (own.is_obsolete or not is_same):
            was_finished = is_same and own.type == "vanished"
            splices.append(
                old.with_attribute(own.translation, "type", "" if was_finished else UNFINISHED)
            )
        if own.has_text and not is_same:
            changed.add(key)
    result = old.edited(splices)
    return result, {n for n, each in enumerate(result.messages) if _key(each) in changed}


def _key(message: Message) -> Hashable:
    return message.element.get("id") or (message.group, message.source, message.field("comment"))


def _new_source(old: Catalogue, own: Message, message: Message) -> Iterator[Splice]:
    """Linguist shows an `oldsource` beside the new one."""
    if own.is_plural != message.is_plural:
        yield old.with_attribute(own.element, "numerus", "yes" * message.is_plural)
    if own.source != message.source:
        spelt = f"<source>{old.escaped(message.source)}</source>"
        if own.has_text and "source" in own.children and "oldsource" not in own.children:
            gap = old.gap_before(own.children["source"])
            spelt += f"{gap}<oldsource>{old.escaped(own.source)}</oldsource>"
        yield old.with_child(own, "source", spelt)


def _additions(
    old: Catalogue, new: Catalogue, known: dict[Hashable, Message], wanted: dict[Hashable, Message]
) -> Iterator[Splice]:
    """Each goes after the one that it follows in the new release, and so does a whole context."""
    names = {each.findtext("name", ""): each for each in old.root.iterchildren("context")}
    members = defaultdict(list)
    for key, message in wanted.items():
        members[message.element.getparent()].append((message.element, known.get(key)))
    last_group: Element | None = None
    for group, messages in members.items():
        home = names.get(group.findtext("name", ""))
        if home is not None:
            last_group, last = home, home.find("name")
            for element, own in messages:
                if own is None and last is None:
                    raise UnmergeableError("one of its contexts has no name")
                if own is None:
                    at, gap = old.places[last].end, _gap(element, new, old)
                    yield at, at, gap + _copy(element, new, old)
                elif own.element.getparent() is home:
                    last = own.element
        elif added := [element for element, own in messages if own is None]:
            at = old.places[old.root].inner_start
            if last_group is not None:
                at = old.places[last_group].end
            children = [*group.findall("name"), *added]
            inside = (_gap(each, new, old) + _copy(each, new, old) for each in children)
            gap = _gap(group, new, old)
            yield at, at, f"{gap}<context>{''.join(inside)}{gap}</context>"


def _copy(element: Element, new: Catalogue, old: Catalogue) -> str:
    return new.spelling(element).replace(new.newline, old.newline)


def _gap(element: Element, new: Catalogue, old: Catalogue) -> str:
    return new.gap_before(element).replace(new.newline, old.newline)
