"""Gettext catalogues as pairs: PO, and MO, its compiled form."""

from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.formats import plurals
from seq2seq_online.formats.languages import agrees, describe, parse
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import gettext_folder, languages_in, other_language
from seq2seq_online.formats.po_syntax import Catalogue, Entry, load
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit, turned_round


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    return read_catalogue(load(path), path, languages)


def read_catalogue(catalogue: Catalogue, path: Path, languages: Languages) -> Iterator[Unit]:
    source, target = declared_languages(catalogue, path)
    found = describe((source, target))
    if not target:
        named = languages_in(path)  # a catalogue is named for the language of its translations
        target = named[0] if len(named) == 1 else other_language(path, languages)
        found = f"its path says {target}" if target else found
    forward = agrees((source, target), languages)
    backward = agrees((source or "en", target), languages[::-1])  # msgids are English by custom
    rule = None
    for number, entry in enumerate(catalogue.entries, 1):
        place = place_of(entry, number, path)
        if not (forward or backward):
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {found}")
        elif entry.obsolete:
            yield Skip(Reason.OBSOLETE, place)
        elif entry.binary or not has_text(entry):
            yield Skip(Reason.NO_TEXT, place)
        else:
            records = [Record(entry.msgid, entry.texts[0], entry.msgctxt or "")]
            if entry.plural:
                rule = rule or plural_rule(catalogue, target or languages[forward])
                records = _records_of_forms(entry, entry.plural, rule)
            for record in records:
                if not record.target.strip():
                    yield Skip(Reason.UNTRANSLATED, place)
                elif entry.fuzzy:
                    yield Skip(Reason.FUZZY, place)
                else:
                    yield judged(record, place) if forward else turned_round(judged(record, place))


def declared_languages(catalogue: Catalogue, path: Path) -> Languages:
    target = catalogue.declared("Language")
    if not parse(target):  # empty, or still the template's `LANGUAGE`
        target = gettext_folder(path)
    return catalogue.declared("X-Source-Language"), target


def plural_rule(catalogue: Catalogue, language: str) -> plurals.Rule:
    """The header's rule or, as a template has none, the language's, if what is translated fits."""
    if stated := plurals.stated_rule(catalogue.declared("Plural-Forms")):
        return stated
    sizes = {len(entry.texts) for entry in catalogue.entries if entry.plural and any(entry.texts)}
    rule = plurals.cldr_rule(language)
    return rule if sizes <= {len(rule.counts)} else plurals.default_rule()


def has_text(entry: Entry) -> bool:
    return bool(entry.msgid.strip() and (entry.plural or entry.msgid).strip())


def place_of(entry: Entry, number: int, path: Path) -> str:
    return f"{path}, entry {number}" + (f" (line {entry.line})" if entry.line else "")


def _records_of_forms(entry: Entry, plural: str, rule: plurals.Rule) -> list[Record]:
    """The general form comes last, and so is the one that is found without a context."""
    rule = rule.for_at_least(len(entry.texts))
    forms = plurals.forms_of(entry.msgid, plural, rule, entry.msgctxt or "", entry.flags)
    general, records = plurals.general_form(rule), []
    for form in sorted(forms[: len(entry.texts)], key=lambda form: form.index == general):
        source, context = form.paired(text := entry.texts[form.index])
        records.append(Record(source, text, context))
    return records
