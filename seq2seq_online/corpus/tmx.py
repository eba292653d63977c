"""TMX 1.1 to 1.4, read and written a unit at a time."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from lxml import etree

from seq2seq_online.corpus.files import write_packed
from seq2seq_online.corpus.inline import Part, flatten, plain_text, tagged_pair
from seq2seq_online.corpus.languages import best_matches
from seq2seq_online.corpus.units import Languages, Pair, Reason, Skip, Unit
from seq2seq_online.corpus.xml_files import XML_LANG, Element, place_of, stream

_best_matches = lru_cache(maxsize=256)(best_matches)  # most units have the same codes


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    for number, unit in enumerate(stream(path, "tmx", "tu"), 1):
        variants = list(unit.iterchildren("{*}tuv"))
        codes = tuple(tuv.get(XML_LANG) or tuv.get("lang") or "?" for tuv in variants)
        matches = _best_matches(codes, languages)
        place = place_of(unit, number, path)
        if not all(matches):
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: has {', '.join(codes) or 'none'}")
            continue
        source, target = (_first_text([variants[i] for i in side]) for side in matches)
        if source and target:
            yield tagged_pair(source, target)
        else:
            yield Skip(Reason.UNTRANSLATED if source else Reason.NO_TEXT, place)


def write(pairs: Iterable[Pair], path: Path, languages: Languages) -> None:
    header = {
        "creationtool": "seq2seq-online",
        "creationtoolversion": "1",
        "segtype": "sentence",
        "o-tmf": "none",
        "adminlang": "en",
        "srclang": languages[0].replace("_", "-"),
        "datatype": "plaintext",
    }
    with write_packed(path) as file, etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write("\n", etree.Element("header", header), "\n")
            with xml.element("body"):
                for pair in pairs:
                    unit = etree.Element("tu")
                    for language, text in zip(languages, pair, strict=True):
                        variant = etree.SubElement(
                            unit, "tuv", {XML_LANG: language.replace("_", "-")}
                        )
                        etree.SubElement(variant, "seg").text = text
                    xml.write("\n", unit)
                xml.write("\n")


def _first_text(variants: list[Element]) -> list[Part]:
    segments = (flatten(seg) for variant in variants for seg in variant.iterchildren("{*}seg"))
    return next(filter(plain_text, segments), [])
