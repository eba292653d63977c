"""What is translated in a page and what stays, with html5lib as the browser."""

import time
from pathlib import Path
from xml.etree import ElementTree

import html5lib
import pytest

from seq2seq_online.corpus import Reason
from seq2seq_online.errors import CorpusError
from seq2seq_online.formats.splicing import Limits
from seq2seq_online.monolingual import html_file
from tests.monolingual.helping import shouted, translated, unchanged


def segments(page):
    root = html_file.parse(page, Path("page.html")).root
    return [text.value for node in root.walk() for text in node.texts]


def shape(page):
    """The browser's tree, with its text in lower case."""
    return " ".join(html5lib.serialize(html5lib.parse(page)).lower().split())


SEGMENTS = {
    "<p>Press <b>Save</b> or <a href=x>leave</a>.": ["Press <g1>Save</g1> or <g2>leave</g2>."],
    "<li> <a href=x><i class=icon></i> <b>Go home</b></a> </li>": ["Go home"],
    "<h2>Set up<a href=#s>¶</a></h2>": ["Set up"],
    "<p>Fish\r\n   &amp;&nbsp;chips, ex&shy;tra &lt;3</p>": ["Fish &\xa0chips, extra <3"],
    "<p><b>Note: </b>it is <i> hot</i>": ["<g1>Note:</g1> it is <g2>hot</g2>"],
    "<b>Very</b> <i>good</i>": ["<g1>Very</g1> <g2>good</g2>"],
    "<nav><span><a>Home</a> | <a>Shop</a></span></nav>": ["Home", "Shop"],
    "<label>Name <input placeholder=Ann></label><button>Send</button>": ["Name", "Ann", "Send"],
    "One<br>line<br>\n<br>Another": ["One<x1/>line", "Another"],
    "<a href=x><h3>Card</h3>Its text</a>": ["Card", "Its text"],
    "<ul><li translate=no>One<ul><li>Inner</ul><li>Two</ul>": ["Two"],
    "<p translate=no>One<div>Two</div></p>Three": ["Two", "Three"],
    "<table><tr translate=no><td>A<tr><td translate=no>B<td><code>C<td>D</table>": ["D"],
    "<dl><dt translate=no>Term<dd>Meaning</dl>": ["Meaning"],
    "<div translate=no><table><td></div>Kept</table></div>After": ["After"],
    "<code><p>One</code></p>Two": ["Two"],
    "A <b>bold <i>both</b> slanted</i> end": ["A <g1>bold <x2/>both</g1> slanted<x3/> end"],
    "A stray</span> tag": ["A stray<x1/> tag"],
    "Run <code>make <b>all</b></code> or <kbd>F5</kbd>": ["Run <x1/> or <x2/>"],
    "<pre>Kept <i translate=yes>Said</i></pre><textarea title=Tip><p>Kept</textarea>": [
        "Said",
        "Tip",
    ],
    "<script><!-- w('<script></script><p>Kept') --></script><style>a{}</style>Said": ["Said"],
    "<svg aria-label=Logo><style/><title>Kept</title><text>Kept</svg>Said": ["Said", "Logo"],
    "So <math><mi>x</mi></math> is <!-- <p>not --> odd": ["So <x1/> is <x2/> odd"],
    "<div class='a notranslate' title=Kept>Kept<p translate=yes>Said</div>": ["Said"],
    "Buy <b translate=no>Acme <i translate=yes>soap</i></b> now": ["Buy <x1/> now", "soap"],
    "<html lang=en><p lang=fr>Non<p lang=en-GB>Say <i lang=la>ergo</i>": ["Say <x1/>"],
    "<div lang=en>All of this page is so marked.</div>": ["All of this page is so marked."],
    "<body>Menu<p lang=en>Most of the page": ["Menu", "Most of the page"],
    "Said: <q lang=fr>Il pleut sur la ville</q>": ["Said: <x1/>"],
    "<title>Use <b> &amp; go</title>": ["Use <b> & go"],
    "<meta property=og:title content=Hi><meta name=viewport content=wide>": ["Hi"],
    "<input type=submit value=Go><input type=submit name=a value=Sent><input value=Sent>": ["Go"],
    "<select><optgroup label=Warm><option value=r>Red<option>{{ a }} b</select>": ["Warm", "Red"],
    "Hi {{ user['a<b>'] }}, <?= $a->b ?> &product;": ["Hi <x1/>, <x2/> <x3/>"],
    "{% if a > 1 %}Many{% else %}One{% endif %}{# Kept #}": ["Many", "One"],
    "{{#if a}}Yes{{else}}No{{/if}}<?php if ($a > 1) { echo '<p>Kept'; } ?>": ["Yes", "No"],
    '<a {% if a > 1 %}hidden{% endif %} title="See {{ _("it") }}">Go</a>': ["Go", "See <x1/>"],
    "Type <code>{{</code> and then <code>}}</code>": ["Type <x1/> and then <x2/>"],
    "Said <a href='never ends>Dropped": ["Said"],
}


@pytest.mark.parametrize("page", SEGMENTS)
def test_what_the_model_sees(tmp_path, page):
    assert segments(page) == SEGMENTS[page]
    assert translated(tmp_path, "a.html", page, unchanged, languages=("en", "en"))[0] == (
        page.replace("en-GB", "en")
    )


def test_tags_follow_their_words_and_texts_inside_them_are_translated(tmp_path):
    page = "<p>\n  A <a href=x title=Tip>red</a> <img alt='A cat'> <b>car</b>\n</p>"
    french = {
        "A <g1>red</g1> <x2/> <g3>car</g3>": "Une <g3>auto</g3> <x2/> <g1>rouge</g1>",
        "Tip": 'Un "mot"',
        "A cat": "L'chat",
    }
    assert translated(tmp_path, "a.html", page, lambda s: [french[each] for each in s])[0] == (
        "<p>\n  Une <b>auto</b> <img alt='L&#39;chat'> "
        '<a href=x title="Un &quot;mot&quot;">rouge</a>\n</p>'
    )


def test_a_careless_page_keeps_its_tree(tmp_path):
    page = "<P>One <b>two <i>three</b> four</i><p>Five</span> six<ul><li>a<li><font>b</ul></p>End"
    output = translated(tmp_path, "a.html", page)[0]
    assert "FOUR" in output and "END" in output and shape(output) == shape(page)


def test_a_space_at_the_end_of_a_sentence_is_not_lost(tmp_path):
    output = translated(tmp_path, "a.html", "<img>&#32;Go <b>on </b><img>")[0]
    assert output == "<img> GO <b>ON</b> <img>"


def test_tags_without_partners_may_not_change_places():
    root = html_file.parse("A <b>b <i>c</b> d</i> e", Path("a.html")).root
    with pytest.raises(ValueError, match="order"):
        root.children[0].texts[0].spell("A <x3/> <g1>b <x2/>c</g1> d e")


def test_a_translation_cannot_become_markup_or_a_template():
    text = html_file.parse("Hello", Path("a.html")).root.children[0].texts[0]
    assert text.spell("{{ a }} {% <?php <b>") == "&#123;{ a }} &#123;% &lt;?php &lt;b&gt;"


def test_an_option_sends_what_it_sent(tmp_path):
    page = '<select><option selected> Dark\n "red" <option value=b>Blue</select>'
    output = translated(tmp_path, "a.html", page)[0]
    options = html5lib.parse(output, namespaceHTMLElements=False).iter("option")
    assert [(each.get("value"), each.text.strip()) for each in options] == [
        ('Dark "red"', 'DARK "RED"'),
        ("b", "BLUE"),
    ]
    assert translated(tmp_path, "a.html", page, None, output)[0] == output


def test_the_declared_language_is_updated(tmp_path):
    page = (
        '<html lang={0} xml:lang="{0}"><meta http-equiv="Content-Language" content="{0}">'
        '<meta property="og:locale" content="{1}"><p lang="{0}">{2}<p lang="fr">Oui'
    )
    source = page.format("en", "en_US", 'Say <b lang="en">so</b>')
    assert translated(tmp_path, "a.html", source)[0] == page.format("de", "de_DE", "SAY <b>SO</b>")


@pytest.mark.parametrize(
    ("before", "languages", "after"),
    [
        ("<html lang=en>", ("en", "ar"), '<html dir="rtl" lang=ar>'),
        ("<html><body dir='LTR'>", ("en", "he"), "<html><body dir='rtl'>"),
        ("<html dir=rtl>", ("fa", "en"), "<html dir=ltr>"),
        ("<html lang='{{ a }}' dir=auto>", ("en", "ar"), "<html lang='{{ a }}' dir=auto>"),
    ],
)
def test_the_direction_follows_the_language(tmp_path, before, languages, after):
    assert translated(tmp_path, "a.html", f"{before}Hi", languages=languages)[0] == f"{after}HI"


@pytest.mark.parametrize(
    ("head", "source", "spelt"),
    [
        (b"<meta charset=iso-8859-1>", b"\x93Caf\xe9\x94", b"\x93Caf\xe9\x94 &#26085;"),
        (b"<!-- <meta charset=koi8-r> --><meta charset=utf-16>", b"Tea", "Tea 日".encode()),
        (b'<meta content="text/html; charset=Shift_JIS">', b"Tea", b"Tea \x93\xfa"),
        (b"<html>", b"Tea", b"Tea &#26085;"),
        (b"<p>", b"Tea", "Tea 日".encode()),
    ],
)
def test_a_page_keeps_its_encoding(tmp_path, head, source, spelt):
    output = translated(tmp_path, "a.html", head + source, lambda s: [f"{s[0]} 日"])[0]
    assert output == head + spelt


def test_xhtml_stays_well_formed(tmp_path):
    page = '<html><script src="a"/><p><a id="b"/>Fish&#160;<![CDATA[& <chips]]></p></html>'
    output = translated(tmp_path, "a.xhtml", page)[0]
    assert "".join(ElementTree.fromstring(output).itertext()) == "FISH\xa0& <CHIPS"


def test_broken_xhtml_is_refused_with_its_line(tmp_path):
    with pytest.raises(CorpusError, match="line 3: not valid XHTML"):
        translated(tmp_path, "a.xhtml", "<html>\n<p>A&nbsp;b\n</html>")


def test_an_entity_is_neither_expanded_nor_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("<unclosed>")
    head = f'<!DOCTYPE p [<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b "<i>Words</i>">]>'
    output = translated(tmp_path, "a.xhtml", f"{head}<p>See &a; and &b;</p>")[0]
    assert output == f"{head}<p>SEE &a; AND &b;</p>"


def test_a_second_release_adds_items_rows_and_code(tmp_path):
    page = "<ul>\n  <li>Step 1{}\n</ul>\n<table>\n  <tr><td>Row 1{}\n</table>{}\n"
    existing = page.format("", "", "").replace("Step", "Schritt")
    source = page.format("\n  <li>Step 2", "\n  <tr><td>Row 2", "\n<pre>make</pre>")
    output, report = translated(tmp_path, "a.html", source, shouted, existing)
    wanted = page.format("\n  <li>STEP 2", "\n  <tr><td>ROW 2", "\n<pre>make</pre>")
    assert output == wanted.replace("Step", "Schritt") and not report.skipped[Reason.DAMAGED]


def test_a_fragment_is_read_at_its_place():
    content = "Before </div><details><summary>Open</summary>\nInside after"
    nodes = html_file.blocks(content, 7, len(content) - 6, Limits(content, Path("a.md")))
    texts = [text for node in nodes for each in node.walk() for text in each.texts]
    assert [content[text.start : text.end] for text in texts] == ["Open", "Inside"]


@pytest.mark.parametrize("piece", ["<a ", "<a b='", "<!--", "{{", "{% ", "<", "&a", "<?", "&#11"])
def test_what_never_ends_is_read_in_linear_time(piece):
    started = time.process_time()
    segments("Text " + piece * 20_000)
    assert time.process_time() - started < 2


@pytest.mark.parametrize("tag", ["<div>", "<b>", "<b>Word ", "<x-y><a>A</a><a>B</a>"])
def test_a_page_just_within_the_limit_of_nesting_is_translated(tmp_path, tag):
    assert translated(tmp_path, "a.html", tag * 99 + "End")[0].endswith("END")
