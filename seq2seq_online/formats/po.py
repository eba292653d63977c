"""Gettext catalogues as pairs: PO, and MO, its compiled form."""

from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.formats import plurals
from seq2seq_online.formats.languages import parse
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import direction_of, gettext_folder
from seq2seq_online.formats.po_syntax import Catalogue, Entry, load
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit, turned_round


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    return read_catalogue(load(path), path, languages)


def read_catalogue(catalogue: Catalogue, path: Path, languages: Languages) -> Iterator[Unit]:
    declared = declared_languages(catalogue, path)
    is_reversed, language, mismatch = direction_of(declared, path, languages)
    rule = None
    for number, entry in enumerate(catalogue.entries, 1):
        place = place_of(entry, number, path)
        if mismatch:
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {mismatch}")
        elif entry.obsolete:
            yield Skip(Reason.OBSOLETE, place)
        elif entry.binary or not has_text(entry):
            yield Skip(Reason.NO_TEXT, place)
        else:
            records = [Record(entry.msgid, entry.texts[0], entry.msgctxt or "")]
            if entry.plural:
                rule = rule or plural_rule(catalogue, language)
                records = _records_of_forms(entry, entry.plural, rule)
            for record in records:
                if not record.target.strip():
                    yield Skip(Reason.UNTRANSLATED, place)
                elif entry.fuzzy:
                    yield Skip(Reason.FUZZY, place)
                else:
                    unit = judged(record, place)
                    yield turned_round(unit) if is_reversed else unit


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
