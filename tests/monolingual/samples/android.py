import re

from lxml import etree

FIRST = """<?xml version="1.0" encoding="utf-8"?>
<!-- The app's texts -->
<resources xmlns:xliff='urn:oasis:names:tc:xliff:document:1.2'>
    <string name="app" translatable="false">Some Name</string>
    <!-- On the first page -->
    <string name="title">Open the file</string>
    <string name='save'>Don\\'t <b>save &amp; go</b> to <xliff:g id="to">%1$s</xliff:g></string>
    <string name="same">@string/title</string>
    <color name="ink">#123456</color>
    <string-array name="steps">
        <item>Pick a name</item>
        <item><![CDATA[Press <i>the</i> button]]></item>
    </string-array>
</resources>
"""
SECOND = FIRST.replace("    <color", '    <string name="new">Brand new text</string>\n    <color')
BROKEN, BROKEN_LINE = '<resources>\n<string name="a">b & c</string>\n</resources>', 2
DEEP = "<resources>" + "<b>" * 100_000


def texts(content):
    elements = etree.fromstring(content).iter("string", "item")
    spelt = ("".join(element.itertext()) for element in elements)
    assert not any(
        re.search(r"""(?<!\\)['"]""", text)
        for text in etree.fromstring(content).xpath("string/text()")
    )
    return [re.sub(r"\\(.)", lambda found: found[1].replace("n", "\n"), text) for text in spelt]
