"""All of the page but the document's rows: addresses, files, memories, assets and keys."""

import csv
import io

import polib
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.server.browsing import SYNC_MS, Held, box, confirm, downloaded, paste, sign_in, visit
from tests.server.editing import Document, history, targets
from tests.server.proxy import proxied

OPEN, CLOSE = "Open the file.", "Close the menu."
REFRESH_MS = 5000  # how often a memory's view asks for its documents
PO = f"""msgid ""
msgstr "Language: es\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Save the file."
msgstr "Guarde el archivo."

msgid "{OPEN}"
msgstr ""

msgid "{CLOSE}"
msgstr ""
"""
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.getElementById("text").dispatchEvent(drop);
}"""


def choose(page, button, name, text):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def answer(page, *replies):
    """Answers the next questions in turn, and gives the list in which they are noted."""
    questions, left = [], list(replies)

    def answered(dialog):
        questions.append(dialog.message)
        dialog.accept(left.pop(0))
        if not left:
            page.remove_listener("dialog", answered)

    page.on("dialog", answered)
    return questions


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], node["target"], node["failureSummary"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def test_each_dropped_file_is_accounted_for_and_one_in_progress_is_offered(page, client):
    begun = Document.of(client, OPEN, CLOSE, name="begun.txt")
    begun.confirm(0, "Abra el informe.", by="Ana")
    page.goto(client.url)
    expect(page.locator("#documents li")).to_contain_text(["en → es"])
    expect(page.locator("#documents bdi")).to_have_text("Ana")
    expect(page).to_have_url(f"{client.url}/#memory/1")
    files = [['"new".txt', CLOSE], ["a.pdf", "%PDF"], ["again.txt", f"{OPEN}\n{CLOSE}"]]
    page.evaluate(DROP, files)
    lines = ['Added "new".txt', "a.pdf was not added", "already here, with 1 of 2 confirmed"]
    expect(page.locator("#opened p")).to_contain_text(lines)
    expect(page.locator("#documents a")).to_have_text(['"new".txt', "begun.txt"])

    page.route("**/documents/*", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Continue begun.txt").click()
    expect(page.get_by_role("alert")).to_contain_text("goes on trying")
    page.clock.fast_forward(SYNC_MS)
    expect(page.get_by_label(f"Translation of: {CLOSE}")).to_be_focused()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page).to_have_url(f"{client.url}/#{begun.id}")
    expect(page).to_have_title("begun.txt · default · seq2seq-online")


@pytest.mark.exhaustive
def test_a_double_click_starts_one_document_and_a_second_copy_can_be_had(page, client):
    page.goto(client.url)
    page.get_by_label("Text to translate").fill(OPEN)
    upload = Held(page, "**/editor/documents")
    page.get_by_role("button", name="Start").dblclick()
    upload.release()
    expect(box(page)).to_be_focused()
    page.locator("#memory-name").click()
    expect(page.locator("#documents li")).to_have_count(1)
    choose(page, "Open files", "same.txt", OPEN)
    page.get_by_role("button", name="Start a second copy").click()
    expect(page.locator("#title")).to_have_text("same.txt")
    assert len(client.data("GET", "/editor/overview")["documents"]) == 2


@pytest.mark.exhaustive
def test_the_list_follows_colleagues_and_drafts_of_a_deleted_document_can_be_discarded(
    page, client
):
    kept, deleted = Document.of(client, OPEN), Document.of(client, CLOSE, name="b.txt")
    visit(page, deleted)
    page.keyboard.type("Cierre ya")
    page.goto("about:blank")
    client.data("DELETE", deleted.path, params={"confirmed": 0})
    page.goto(client.url)
    expect(page.locator("#drafts")).to_contain_text("Cierre ya")
    page.get_by_role("button", name="Discard").click()
    assert deleted.id not in page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("link", name="a.txt").focus()
    kept.confirm(0, "Abra el informe.")
    page.clock.fast_forward(REFRESH_MS)
    expect(page.locator("#documents")).to_contain_text("1 of 1 confirmed")
    expect(page.get_by_role("link", name="a.txt")).to_be_focused()


@pytest.mark.exhaustive
def test_a_memory_is_made_renamed_filled_and_downloaded(graph, page, client):
    page.goto(client.url)
    questions = answer(page, "DEFAULT", "Client B")
    page.get_by_role("button", name="New…").click()
    expect(page.locator("#memory-name")).to_have_text("Memory: Client B")
    assert "is called “default” already" in questions[1]
    answer(page, "<b>C</b>")
    page.get_by_role("button", name="Rename…").click()
    expect(page.locator("#memory-name")).to_have_text("Memory: <b>C</b>")

    choose(page, "Import translations", "old.po", PO)
    expect(page.locator("#pairs .report")).to_contain_text("Imported old.po: 1 translation.")
    skipped = ["Skipped 2: untranslated", "line 7", "line 10"]
    expect(page.locator("#pairs li")).to_contain_text(skipped)
    assert (targets(client, memory=2), targets(client)) == (["Guarde el archivo."], [])
    assert "<seg>Guarde el archivo.</seg>" in downloaded(page, "Download translations")
    choose(page, "Import translations", "cut.tmx", "<tmx><body>")
    expect(page.locator("#pairs .failed")).to_contain_text("Importing cut.tmx failed.")

    choose(page, "Import a glossary", "terms.tsv", "en\tes\nfile\tinforme\nmenu\tcarta\nkey\t\n")
    expect(page.locator("#glossary .report")).to_contain_text("2 terms added")
    expect(page.locator("#glossary .report")).to_contain_text("Skipped 1")
    page.get_by_text("Terms", exact=True).click()
    answer(page, "")
    page.get_by_role("button", name="Remove menu: carta").click()
    expect(page.locator("#glossary-list span")).to_have_text(["file → informe"])
    page.get_by_label("Format of the glossary").select_option("csv")
    rows = csv.reader(io.StringIO(downloaded(page, "Download the glossary")))
    assert [row[:2] for row in rows][1:] == [["file", "informe"]]

    page.get_by_label("Memory").select_option(label="default")
    expect(page.locator("#memory-name")).to_have_text("Memory: default")
    expect(page.locator("#assets .report > *, #glossary-list li")).to_have_count(0)


def test_a_download_says_what_the_file_holds(page, client):
    document = Document.of(client, PO, name="a.po")
    document.confirm(1, "Abra el informe.", suggestion="Abra el archivo.")
    visit(page, document)
    expect(page.locator("#count")).to_have_text("2 of 3 confirmed")
    expect(page.locator("#bars [title='Segment 2: 25%'] i")).to_have_count(1)
    marked = polib.pofile(downloaded(page, "With suggestions")).fuzzy_entries()
    assert [(entry.msgid, entry.msgstr) for entry in marked] == [(CLOSE, "Cierre el menú.")]
    expect(page.get_by_role("alert")).to_contain_text(
        "2 of 3 segments translated (1 already in the file), 1 marked for review."
    )
    page.keyboard.type("Cie")  # the caret has stayed
    assert polib.pofile(downloaded(page)).find(CLOSE).msgstr == ""
    expect(page.get_by_role("alert")).to_contain_text("confirmed work only: 2 of 3 segments")
    expect(page.get_by_role("alert")).to_contain_text("1 unconfirmed draft (segment 3)")
    document.confirm(2, "Cierre la carta.")
    assert polib.pofile(downloaded(page)).percent_translated() == 100
    expect(page.get_by_role("alert")).to_contain_text("3 of 3 segments translated")


@pytest.mark.parametrize("prefix", [pytest.param("", marks=pytest.mark.exhaustive), "/tools/mt"])
def test_signing_in_and_out_in_two_tabs_behind_a_proxy(page, start, prefix):
    client = start(api_key="sesame")
    client.headers["MMT-ApiKey"] = "sesame"
    with proxied(client.url, prefix) as url:
        page.goto(url)
        sign_in(page, "barley")
        expect(page.locator("#key-problem")).to_contain_text("That key is wrong")
        sign_in(page, " sesame\u00a0")
        page.get_by_label("Your name").fill("Ana")
        paste(page, OPEN)
        confirm(page, "Abra el informe.")
        assert downloaded(page) == "Abra el informe.\n"
        assert [row["by"] for row in history(client)] == ["Ana"]

        other = page.context.new_page()
        other.goto(page.url)
        expect(other.locator("#count")).to_have_text("1 of 1 confirmed")
        expect(other.get_by_label("Your name")).to_have_value("Ana")
        other.get_by_role("button", name="Sign out").click()
        for tab in page, other:
            expect(tab.get_by_label("API key")).to_be_focused()
            assert "sesame" not in tab.evaluate("JSON.stringify([localStorage, sessionStorage])")
            assert OPEN not in tab.content()


@pytest.mark.exhaustive
def test_a_key_that_changes_in_mid_sentence_costs_no_typing(graph, page, start):
    client = start(api_key="sesame")
    client.headers["MMT-ApiKey"] = "sesame"
    client.data("POST", "/memories", json={"name": "B"})
    old, new, foreign = (client.data("POST", f"/memories/{id}/keys", json={}) for id in (2, 2, 1))
    document = Document.of(client, OPEN, memory=2)
    page.goto(f"{client.url}/#{document.id}")
    sign_in(page, old["key"])
    expect(box(page)).to_be_focused()
    page.keyboard.type("Abra el ")
    client.data("DELETE", f"/memories/2/keys/{old['id']}")
    page.clock.fast_forward(SYNC_MS)
    expect(page.locator("#key-problem")).to_contain_text("no longer works")
    page.keyboard.type("informe")
    expect(page.get_by_label("API key")).to_have_value("")

    page.keyboard.press("Alt+K")
    page.keyboard.insert_text(foreign["key"])
    page.keyboard.press("Enter")
    expect(page.locator("#key-problem")).to_contain_text("for another memory")
    page.keyboard.insert_text(new["key"])
    page.keyboard.press("Enter")
    expect(box(page)).to_be_focused()
    page.keyboard.type(".")
    expect(box(page)).to_have_value("Abra el informe.")
    confirm(page, "Abra el informe.")
    expect(page.locator("#count")).to_have_text("1 of 1 confirmed")


@pytest.mark.parametrize(
    ("theme", "width"),
    [
        ("light", 1200),
        pytest.param("dark", 1200, marks=pytest.mark.exhaustive),
        pytest.param("light", 380, marks=pytest.mark.exhaustive),
        pytest.param("dark", 380, marks=pytest.mark.exhaustive),
    ],
)
def test_axe_finds_no_serious_fault_and_nothing_overflows(page, start, theme, width):
    def check():
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width

    client = start(api_key="sesame")
    client.headers["MMT-ApiKey"] = "sesame"
    document = Document.of(client, PO, name=f"{'long' * 30}.po")
    document.confirm(1, "Abra el informe.", suggestion="Abra el archivo.", by="Ana")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(client.url)
    page.get_by_label("Theme").select_option(theme)
    expect(page.locator("html")).to_have_css("color-scheme", theme)
    expect(page.get_by_label("API key")).to_be_visible()
    check()
    sign_in(page, "sesame")
    expect(page.locator("#access")).to_be_visible()
    check()
    page.locator("#documents a").click()
    expect(page.locator("#ghost")).not_to_be_empty()
    check()
    page.keyboard.press("F1")
    expect(page.get_by_role("dialog", name="Shortcuts")).to_contain_text("Show this list")
    check()
    page.keyboard.press("Escape")
    expect(box(page)).to_be_focused()
