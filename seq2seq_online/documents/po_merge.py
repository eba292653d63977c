"""Bringing a new release's entries into a PO file that has translations."""

import re
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from seq2seq_online.documents.releases import Holdings
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.plurals import cldr_rule, stated_rule
from seq2seq_online.formats.po_syntax import Catalogue, Entry, with_fuzzy, without_fuzzy
from seq2seq_online.formats.splicing import Splice, spliced

Key = tuple[str | None, str]

_OBSOLETE = re.compile(
    r'(?m)^(?=#~)(?:#~\|.*\n)*+(?:#~[ \t]*+msgctxt\b.*\n(?:#~[ \t]*+".*\n)*+)?'
    r'(?:#~[ \t]*+msgid\b.*\n(?:#~[ \t]*+(?:"|msgid_plural|msgstr).*\n)*+)?'
)
_SET_BY_HAND = ("Last-Translator", "Language-Team", "PO-Revision-Date", "X-Generator")


def holdings(catalogue: Catalogue) -> Holdings:
    """Fuzzy texts alone are taken for suggestions, since an editor also stamps the header."""
    entries = _in_use(catalogue)
    work: set[Hashable] = {
        (key, each.plural, *each.texts) for key, each in entries.items() if _is_finished(each)
    }
    for entry in filter(None, [catalogue.header, *entries.values()]):
        work |= {(_key(entry), line) for line in catalogue.remarks_on(entry)}
    work |= set(_OBSOLETE.findall(catalogue.text + "\n")) - {""}
    work |= {(name, value) for name in _SET_BY_HAND if (value := catalogue.declared(name))}
    rule = catalogue.declared("Plural-Forms")
    if rule and rule != cldr_rule(catalogue.declared("Language")).header:
        work.add(rule)
    return Holdings(set(entries), work, any(map(_is_finished, entries.values())))


def merged(old: Catalogue, new: Catalogue, path: Path) -> tuple[Catalogue, set[int]]:
    wanted, in_place = _in_use(new), _in_use(old)
    old = _revived(old, wanted.keys() - in_place.keys(), path)
    known, splices, changed = _in_use(old), list[Splice](), set()
    at = old.header.offsets[-1] if old.header else 0
    for key, entry in wanted.items():
        own = known.get(key)
        block = _updated(old, own, new, entry)
        if own and any(own.texts) and own.plural != entry.plural:
            changed.add(key)
        if own and key in in_place:
            start, *_, at = own.offsets
            splices.append((start, at, block))
            continue
        block = block.strip("\n")
        splices.append((at, at, f"\n\n{block}" if at else f"{block}\n\n"))
        if own:  # it was obsolete, and moves to its place
            splices.append((own.offsets[0], own.offsets[-1], ""))
    result = old.reread(spliced(old.text, splices), path)
    return result, {n for n, each in enumerate(result.entries) if _key(each) in changed}


def _updated(old: Catalogue, own: Entry | None, new: Catalogue, entry: Entry) -> str:
    """The lines for the new release's `entry`, of which the old file may have its `own`."""
    comments, *rest = old.parts_of(own) if own else new.parts_of(entry)
    if own is None or (_is_finished(entry) and not any(own.texts)):
        texts, fuzzy = entry.texts, entry.fuzzy or not _forms_fit(old, new, entry)
    elif own.plural != entry.plural:
        texts, fuzzy = own.texts, any(own.texts)
        if entry.plural is None:
            texts = [" | ".join(filter(None, texts))]
    else:
        return comments + "".join(rest)
    if fuzzy != (own or entry).fuzzy:
        comments = with_fuzzy(comments) if fuzzy else without_fuzzy(comments)
    return comments + new.spelt(entry, texts, old.charset)


def _forms_fit(old: Catalogue, new: Catalogue, entry: Entry) -> bool:
    rule, other = (stated_rule(each.declared("Plural-Forms")) for each in (old, new))
    if not (rule and entry.plural and any(entry.texts)):
        return True
    return len(entry.texts) == len(rule.counts) and (other or rule).counts == rule.counts


def _revived(old: Catalogue, keys: set[Key], path: Path) -> Catalogue:
    """gettext refuses an entry that is also there as an obsolete one, so that comes back."""

    def revive(found: re.Match[str]) -> str:
        lines = re.sub(r"(?m)^#~[ \t]*+", "", found[0].replace("#~|", "#|"))
        with suppress(CorpusError):
            for key in _in_use(old.reread(lines, path)):
                if key in keys:
                    keys.remove(key)
                    return lines
        return found[0]

    if not keys or "#~" not in old.text:
        return old
    return old.reread(_OBSOLETE.sub(revive, old.text + "\n"), path)


def _in_use(catalogue: Catalogue) -> dict[Key, Entry]:
    return {_key(entry): entry for entry in catalogue.entries if not entry.obsolete}


def _key(entry: Entry) -> Key:
    return entry.msgctxt, entry.msgid


def _is_finished(entry: Entry) -> bool:
    return any(entry.texts) and not entry.fuzzy
