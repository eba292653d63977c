"""XLIFF that is valid against its OASIS schema still is, filled or confirmed."""

import os
import random
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from lxml import etree

from seq2seq_online.corpus import Job
from seq2seq_online.documents.review import Review

DEBIAN = "/usr/share/php/Symfony/Component/Translation/Resources/schemas"
SCHEMAS = Path(os.environ.get("XLIFF_SCHEMAS", DEBIAN))
pytestmark = pytest.mark.skipif(
    not SCHEMAS.is_dir(), reason="needs Debian's php-symfony-translation, or XLIFF_SCHEMAS"
)


@cache
def schema(version):
    """The transitional schema is the strict one, except that it does not look into extensions."""
    root = etree.parse(SCHEMAS / f"xliff-core-{version.replace('transitional', 'strict')}.xsd")
    root.find("{*}import").set("schemaLocation", (SCHEMAS / "xml.xsd").absolute().as_uri())
    if version.endswith("transitional"):
        for extension in root.xpath("//*[@processContents]"):
            extension.set("processContents", "skip")
    return etree.XMLSchema(root)


class Writer:
    """Makes up valid files."""

    def __init__(self, seed, version):
        self.random, self.ids, self.version = random.Random(seed), count(1), version

    def pick(self, *choices):
        return self.random.choice(choices)

    def content(self, depth=2):
        text = self.pick("Go on", "A &amp; b", "Stop\n   here", "%s files", "", "<![CDATA[<i>]]>")
        for _ in range(self.random.randrange(depth + 1)):
            n, inside = next(self.ids), self.content(depth - 1)
            text += self.code_2(n, inside) if self.version == "2.0" else self.code_1(n, inside)
        return text

    def code_1(self, n, inside):
        return self.pick(
            f'<g id="{n}">{inside}</g>',
            f'<bpt id="{n}">[</bpt>{inside}<ept id="{n}">]</ept>',
            f'<bx id="{n}"/>{inside}<ex id="{n}"/><x id="x{n}"/>',
            f'<ph id="{n}">[<sub>{inside}</sub>]</ph><it id="i{n}" pos="open">[</it>',
            f'<mrk mtype="{self.pick("protected", "term")}">{inside}</mrk>',
        )

    def code_2(self, n, inside):
        return self.pick(
            f'<pc id="{n}" canReorder="{self.pick("yes", "no", "firstNo")}">{inside}</pc>',
            f'<sc id="{n}"/>{inside}<ec startRef="{n}"/><ph id="p{n}"/><cp hex="0001"/>',
            f'<sm id="{n}" translate="{self.pick("yes", "no")}"/>{inside}<em startRef="{n}"/>',
            f'<mrk id="{n}" translate="{self.pick("yes", "no")}">{inside}</mrk>',
        )

    def unit_1(self):
        own = self.pick("", 'approved="no"', 'translate="no"', 'maxwidth="9" size-unit="char"')
        if self.version.endswith("transitional"):
            own += self.pick("", ' mq:status="NotStarted"', ' m:confirmed="0"')
        sentences = [self.content() for _ in range(self.pick(1, 1, 2))]
        marked = " ".join(f'<mrk mtype="seg" mid="{n}">{s}</mrk>' for n, s in enumerate(sentences))
        source = " ".join(sentences)
        segmented = self.pick("", f"<seg-source>{marked}</seg-source>")
        state = self.pick("", 'state="new"', 'state="needs-review-l10n"', 'state="x-draft"')
        text = self.pick("", "Ve", marked if segmented else source)
        target = self.pick("", f"<target {state}>{text}</target>")
        after = self.pick("", "<note>n</note>", "<alt-trans><target>Ir</target></alt-trans>")
        space = self.pick("", 'xml:space="preserve"', 'xml:lang="en"')
        return (
            f'<trans-unit id="u{next(self.ids)}" {own}>\n <source {space}>{source}</source>'
            f"{segmented}{target}{after}</trans-unit>"
        )

    def unit_2(self):
        segments = ""
        for _ in range(self.pick(1, 2, 3)):
            source = self.content()
            state = self.pick("", 'state="initial"', 'state="initial" subState="a:b"')
            target = self.pick("", "<target/>", "<target>Ve</target>", f"<target>{source}</target>")
            segments += f"<segment {state}><source>{source}</source>{target}</segment>"
            segments += self.pick("", "<ignorable><source> </source></ignorable>")
        notes = self.pick("", "<notes><note>n</note></notes>")
        return f'<unit id="u{next(self.ids)}">{notes}{segments}</unit>'

    def file(self):
        if self.version == "2.0":
            units = "".join(self.unit_2() for _ in range(8))
            return f"""<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0"
                srcLang="en"><file id="f"><group id="g">{units}</group></file></xliff>"""
        units = "".join(self.unit_1() for _ in range(10))
        plural = f'<group restype="x-gettext-plurals">{self.unit_1()}{self.unit_1()}</group>'
        return f"""<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"
            xmlns:mq="MQXliff" xmlns:m="http://www.memsource.com/mxlf/2.0">
            <file original="a" datatype="{self.pick("po", "html")}" source-language="en">
            <body>{units}{plural}</body></file></xliff>"""


def translated(text):
    return text.replace("Go", "Sigue").replace("Stop", "Para")


@pytest.mark.parametrize("version", ["1.2-strict", "1.2-transitional", "2.0"])
def test_a_valid_file_stays_valid(tmp_path, version):
    path, languages = tmp_path / "a.xlf", ("en", "es_419")
    for seed in range(12):
        path.write_text(Writer(seed, version).file())
        schema(version).assertValid(etree.parse(path))
        job = Job(path, tmp_path / "b.xlf", overwrite=True)
        report = job.fill(lambda s: list(map(translated, s)), languages)
        assert report.used
        schema(version).assertValid(etree.parse(tmp_path / "b.xlf"))
        for name in "a.xlf", "b.xlf":
            review = Review(tmp_path / name, languages)
            texts = [translated(passage.source) for passage in review.passages]
            (done := tmp_path / "c.xlf").write_bytes(review.finish(dict(enumerate(texts))))
            schema(version).assertValid(etree.parse(done))
            assert texts and Review(done, languages).passages == []


@pytest.mark.parametrize("version", ["1.2-strict", "2.0"])
def test_a_valid_file_stays_valid_when_it_is_completed(tmp_path, version):
    path, output = tmp_path / "a.xlf", tmp_path / "b.xlf"
    for seed in range(6):
        text = Writer(seed, version).file().replace('id="u', 'id="menu')
        old, new = etree.fromstring(text), etree.fromstring(text)
        for unit in list(old.iter("{*}trans-unit", "{*}unit"))[::3]:
            unit.getparent().remove(unit)
        for target in old.iter("{*}target"):
            target.text = "Mío"
        for source in new.iter("{*}source"):
            if source.getparent().find("{*}seg-source") is None:
                source.text = f"Go {source.text}"
        output.write_bytes(etree.tostring(old))
        path.write_bytes(etree.tostring(new))
        Job(path, output).fill(lambda s: list(map(translated, s)), ("en", "es"))
        schema(version).assertValid(done := etree.parse(output))
        assert output.read_text().count("Mío") == etree.tounicode(old).count("Mío")
        for tag in "{*}trans-unit", "{*}unit":
            assert [u.get("id") for u in done.iter(tag)] == [u.get("id") for u in new.iter(tag)]
