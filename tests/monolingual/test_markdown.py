import re

import pytest
from markdown_it import MarkdownIt

from seq2seq_online.corpus import Reason
from seq2seq_online.errors import CorpusError
from tests.monolingual.helping import shouted, translated

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


@pytest.fixture
def run(tmp_path):
    def run(source, translate=shouted, existing=None):
        answer = translate if callable(translate) else lambda sources: [translate] * len(sources)
        return translated(tmp_path, "page.md", source, answer, existing)[0]

    return run


def test_a_sentence_is_whole_across_markup_and_soft_breaks(run):
    asked = []
    source = "> Use **[the\n> guide](a.md)**, <i>not</i> `x`\\* &amp; <kbd>Esc</kbd>.\n"
    run(source, lambda sources: asked.extend(sources) or sources)
    assert asked == ["Use <g1><g2>the guide</g2></g1>, <g3>not</g3> <x4/>* & <x5/>."]


@pytest.mark.parametrize(
    "wanted",
    [
        "## TITLE {#own-id}\n\nOTHER\n=====\n\n### CLOSED ###",
        "- [x] DONE\n- [ ] ~~GONE~~\n\n1. ONE\n\n   TWO",
        "> [!NOTE]\n> TAKE CARE",
        "SEE[^note] THIS :smile:\n\n[^note]: A NOTE\n\n    MORE",
        "GO TO https://example.org/a_b_(c)?d=e&f, <https://a.org> OR <me@a.org>.",
        '![A CHART](a.png "ITS TITLE") AND [![BUILT](b.svg)](c \'WHY\') <img alt="A CAT" src="d">',
        "::: tip A HINT\nTEXT\n:::\n\n:::note[READ THIS]\nMORE\n:::",
        '!!! warning "HOT"\n\n    TEXT\n\n        code\n\n=== "A TAB"\n    MORE\n\nAFTER',
        "{% if new %}\nSEE [THIS]({{ site.url }}/a) {{< ref page >}}\n{% endif %}\n{: .note}",
        "{% highlight ruby %}\nputs it\n\nend\n{% endhighlight %}\nTEXT",
        "IF $a_b + c$ COSTS $5 OR $6\n$$\nx = y\n\n- z\n$$",
        "| A | `b\\|c` ONE \\| TWO |\n|---|---|\n| | SAME |\n| SAME | SAME |",
        "ONE  \nTWO\\\nTHREE\n\nTERM\n: MEANING",
        "A &lt; B AND \\{BRACE&nbsp;HERE",
        '<div align="center">\n  <b>BOLD</b> TEXT\n</div>',
        "> <p>\n> QUOTED\n> </p>\n\n<!-- note -->",
        'SAY <span translate="no">this *one*</span> AGAIN\n\n    code\n\n[a]: b "stays"',
        "+++\ntitle = \"A PAGE\"\nslug = 'a page'\n+++\nTEXT",
        '<div translate="no">\n\nstays\n\n<div>too</div>\n\nand this\n\n</div>\n\nTEXT',
        "---\ntitle: A PAGE\nlayout: page\n---\nTEXT",
        "---\n\nNO FRONT MATTER\n\n---",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_only_the_capitals_are_prose(run, wanted, newline):
    wanted = wanted.replace("\n", newline)
    assert run(wanted.lower().replace("[!note]", "[!NOTE]")) == wanted


def test_front_matter_keeps_its_settings_and_gets_the_language(run):
    source = "---\ntitle: Home\nlang: 'en'\ntags: [news]\nseo:\n  description: Our page\n---\n"
    wanted = "---\ntitle: HOME\nlang: 'de'\ntags: [news]\nseo:\n  description: OUR PAGE\n---\n"
    assert run(source) == wanted


def test_a_null_character_is_refused(run):
    with pytest.raises(CorpusError, match=r"line 2: .*null character"):
        run("One\ntwo\0")


def test_references_by_their_text_still_resolve(run):
    definitions = "\n\n[guide]: a\n[logo]: b\n[API]: c\n"
    output = run("See [guide], [guide][], [it][guide], [API] ![logo]" + definitions)
    wanted = "SEE [GUIDE][guide], [GUIDE][guide], [IT][guide], [API] ![LOGO][logo]"
    assert output == wanted + definitions


def test_a_heading_that_is_linked_to_keeps_its_name(run):
    source = "[Go](#set-up-x-1)\n\n# Set up `x`!\n\n# Set up `x`!\n"
    output = run(source)
    assert output == '[GO](#set-up-x-1)\n\n# SET UP `x`!\n\n# <a id="set-up-x-1"></a>SET UP `x`!\n'
    assert run(source, existing=output) == output


@pytest.mark.parametrize(
    "text", ["# a", "1. a", "- a", "> a", "--- ---", "```a", "[a]: b", "*a*", "a | b", "a #", "a\\"]
)
@pytest.mark.parametrize("source", ["Text", "- Text", "# Text", "Text | 1\n--|--", "Text\n---"])
def test_a_translation_never_becomes_markup(run, source, text):
    assert render(run(source, text)) == render(source).replace("Text", text.replace(">", "&gt;"))


@pytest.mark.parametrize(
    ("source", "translation", "wanted"),
    [
        ("A **b** c", "Un<g1> mot </g1>ici", "Un **mot** ici"),
        ("A _b_ c", "这是<g1>重点</g1>啊", "这是*重点*啊"),
        ("A **b** c", "<g1>注意：</g1>请看", "**注意**：请看"),
        ("A **b** c", "请<g1>「保存」</g1>吧", "请<strong>「保存」</strong>吧"),
        ("A [b](c) d", "Oh!<g1>la</g1>", "Oh\\![la](c)"),
        ("See http://a.org now", "看<x1/>吧", "看<http://a.org>吧"),
        ("One  \ntwo", "Un <x1/> - deux", "Un  \n\\- deux"),
    ],
)
def test_markup_is_spelt_so_that_it_still_parses(run, source, translation, wanted):
    assert run(source, translation) == wanted


def test_a_translation_that_would_start_an_html_block_is_reported(tmp_path):
    source = "Use a <div> here"
    output, report = translated(tmp_path, "a.md", source, lambda _: ["<x1/> ici"])
    assert output == source and report.skipped[Reason.DAMAGED] == 1


def test_a_wrapped_paragraph_is_wrapped_again_under_its_prefix(run):
    text = "mot - 1. # fin " * 20 + "fin"
    output = run("> 1. A line\r\n>    and more\r\n", text)
    _, *rest = output.removesuffix("\r\n").split("\r\n")
    assert len(rest) > 3 and all(re.fullmatch(">    [mf].{,59}", line) for line in rest)
    assert render(output).split() == render(f"> 1. {text}").split()
    assert run("Not wrapped", text) == text


@pytest.mark.parametrize(
    "second",
    [
        "# Title\n«New words\n\n»Step 1\n",
        "«New words\n\n»# Title\n",
        "- Step 1\n«- New words\n  - More\n»- Step 2\n",
        "«1. New words\n»1. Step 1\n1. Step 2\n",
        "1. Step 1\n«\n   ```\n   code\n   ```\n»",
        "- Step 1\n«  - New words\n»- Step 2\n",
        "> Step 1\n«>\n> New words\n»",
        "> «New words\n>\n> »Step 1\n",
        "| Name |\n|---|\n«| New words |\n»| Step 1 |\n",
        "```\nmake all\n```\n\n«```\npip install\n```\n\n»Step 1\n",
        "Step 1\n\n[a]: b\n«[c]: d\n»[e]: f\n",
        "«---\ntitle: New words\n---\n\n»Step 1\n",
        "---\ntitle: Step 1\n«summary: New words\n»---\n",
    ],
)
def test_a_second_release_gains_its_new_blocks(run, second):
    existing = run(re.sub("«[^»]*»", "", second)).replace("STEP", "Schritt")
    second = re.sub("[«»]", "", second)
    assert run(second, existing=existing) == run(second).replace("STEP", "Schritt")
