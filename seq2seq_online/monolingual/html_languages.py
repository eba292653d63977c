"""Where a page says what language it is in, and in which direction it runs."""

import re
from collections import Counter
from collections.abc import Iterator

from seq2seq_online.formats import languages
from seq2seq_online.formats.splicing import Extent, Splice
from seq2seq_online.monolingual.html_syntax import Attribute, Element, names

_CODE = re.compile(r"\s*([A-Za-z]{2,3})(?:[-_][A-Za-z0-9]{1,8}){0,4}\s*")
_RIGHT_TO_LEFT = names("Adlm Arab Hebr Mand Nkoo Rohg Samr Syrc Thaa")


def base(code: str) -> str:
    return re.split("[-_]", code.strip().lower())[0]


def marks(element: Element) -> list[Attribute]:
    """Its `lang` and `xml:lang`, unless a template fills them."""
    found = (each for name, each in element.tag.attributes.items() if name in ("lang", "xml:lang"))
    return [each for each in found if _CODE.fullmatch(each.value)]


def page_language(content: str, root: Element) -> str:
    """If neither the page nor its head says, it is the one that marks most of the text."""
    tops = [mark for each in _tops(root) for mark in marks(each)]
    if declared := tops or [value for value, _ in _metas(root)]:
        return declared[0].value.strip()
    sizes, waiting = Counter({"": 0}), [(root, "")]
    while waiting:
        element, language = waiting.pop()
        language = next((mark.value.strip() for mark in marks(element)), language)
        for child in element.children:
            if isinstance(child, Element):
                waiting.append((child, language))
            elif child.kind == "text":
                sizes[language] += len(content[child.start : child.end].strip())
    language, size = sizes.most_common(1)[0]
    share = 0.5 if any(_tops(root)) else 0.9  # a fragment may be little more than a quotation
    return language if size > share * sizes.total() else ""


def inside(attribute: Attribute) -> Extent:
    return attribute.value_start + len(attribute.quote), attribute.end - len(attribute.quote)


class Declarations:
    """Those of the head, and the direction. Called with a language, it gives their splices."""

    def __init__(self, root: Element) -> None:
        self._metas, self._tops = list(_metas(root)), [each.tag for each in _tops(root)]

    def __call__(self, code: str) -> Iterator[Splice]:
        language = languages.parse(code)
        full = language and language.maximize()
        for content, is_locale in self._metas:
            locale = f"{full.language}_{full.territory}" if full and is_locale else None
            yield *inside(content), locale or code.replace("_", "-")
        if not (full and self._tops):
            return
        wanted, other = ("rtl", "ltr") if full.script in _RIGHT_TO_LEFT else ("ltr", "rtl")
        given = [tag.attributes["dir"] for tag in self._tops if "dir" in tag.attributes]
        yield from ((*inside(each), wanted) for each in given if each.value.lower() == other)
        if wanted == "rtl" and not given:
            at = self._tops[0].start + len(f"<{self._tops[0].name}")
            yield at, at, ' dir="rtl"'


def _tops(root: Element) -> Iterator[Element]:
    return (element for element in root.walk() if element.name in ("html", "body"))


def _metas(root: Element) -> Iterator[tuple[Attribute, bool]]:
    """Each value, and whether it is Open Graph's, which is spelt as `fr_FR`."""
    for meta in (element for element in root.walk() if element.name == "meta"):
        is_locale = "og:locale" in (meta.get("property"), meta.get("name"))
        declares = is_locale or meta.get("http-equiv") == "content-language"
        if declares and _CODE.fullmatch(meta.get("content")):
            yield meta.tag.attributes["content"], is_locale
