"""The open document in Chromium: typing, finding, tags, the side panel, and a job for two."""

import polib
from playwright.sync_api import expect

from tests.server.browsing import SYNC_MS, box, confirm, downloaded, row, visit
from tests.server.editing import Document, targets

OPEN, CLOSE = "Open the file.", "Close the menu."
A, B = "Abra el informe.", "Abra el dibujo."
PO = """msgid ""
msgstr "Language: es\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Close the menu."
msgstr "Cierre el menú."

# Keep it short.
msgid "Open the file."
msgstr ""

#, python-brace-format
msgid "Print {name} now."
msgstr ""

msgid "Open the menu."
msgstr ""
"""


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def suggesting(page, whole, **more):
    """Plays a model that always writes this. Gives the prefixes that it was asked to complete."""

    def answer(route):
        asked = route.request.post_data_json
        prefixes.append(asked["prefix"])
        offer = {"text": whole[len(asked["prefix"]) :], "match": 0, "problems": []} | more
        route.fulfill(json={"data": [offer] * len(asked["sources"])})

    prefixes = []
    page.route("**/suggestions", answer)
    return prefixes


def test_two_people_finish_a_po_file_from_the_keyboard(person, client):
    document = Document.of(client, PO, name="a.po")
    ana, ben = person(), person()
    visit(ana, document)
    ana.locator("#person").fill("Ana")
    row(ana, 1).click()
    visit(ben, document)
    expect(ben.locator(".active")).to_contain_text("Keep it short.")  # the first unconfirmed
    expect(row(ben, 0)).to_contain_text("Cierre el menú.")

    ben.keyboard.type(B)
    confirm(ana, A)
    expect(row(ana, 1).locator(".badge")).to_have_text("✓")
    ben.clock.fast_forward(SYNC_MS)
    expect(row(ben, 1).locator(".held")).to_contain_text(f"Confirmed by Ana: {A}")
    expect(box(ben)).to_have_value(B)
    press(ben, "Control+d")
    expect(row(ben, 1).locator(".status")).to_have_text("✓Ana")

    press(ben, "Control+u")
    confirm(ben, "Imprima {name} ya.")
    confirm(ben, "Abra el menú.")
    press(ana, "Alt+ArrowUp", "Alt+ArrowUp")
    expect(box(ana)).to_have_value("Cierre el menú.")
    confirm(ana, "Cierre la tabla.")
    expect(ben.locator(".confirmed")).to_have_count(4)
    entries = polib.pofile(downloaded(ana)).translated_entries()
    written = ["Cierre la tabla.", A, "Imprima {name} ya.", "Abra el menú."]
    assert [entry.msgstr for entry in entries] == written


def test_nothing_happens_until_a_composition_ends(page, client):
    def compose(text):
        ends = {"selectionStart": len(text), "selectionEnd": len(text)}
        keyboard.send("Input.imeSetComposition", {"text": text} | ends)

    prefixes = suggesting(page, "Cierre el menú ya.")
    visit(page, Document.of(client, CLOSE, OPEN))
    keyboard, ghost = page.context.new_cdp_session(page), page.locator("#ghost")
    expect(ghost).not_to_be_empty()
    page.keyboard.type("Cierre el men")
    compose("´")  # a dead key
    page.clock.run_for(200)
    expect(ghost).to_have_text("ú ya.")
    keyboard.send("Input.insertText", {"text": "ú"})
    press(page, "Tab")
    expect(box(page)).to_have_value("Cierre el menú ya")
    assert set(prefixes) == {""}

    compose("にほん")
    press(page, "Control+Enter", "Alt+ArrowDown")  # which belong to the input method
    with page.expect_request(lambda sent: "ya日本" in (sent.post_data or "")):
        keyboard.send("Input.insertText", {"text": "日本"})
    expect(row(page, 0).locator("textarea")).to_have_value("Cierre el menú ya日本")
    assert not any("に" in prefix for prefix in prefixes)


def test_grey_text_comes_when_it_is_due_and_no_click_takes_it(page, client):
    prefixes = suggesting(page, "Abra el archivo ahora.")
    visit(page, Document.of(client, OPEN, CLOSE))
    ghost = page.locator("#ghost")
    expect(ghost).not_to_be_empty()
    box(page).click(button="right", position={"x": 20, "y": 15})
    row(page, 1).locator(".target").dblclick(position={"x": 20, "y": 15})
    expect(row(page, 1).locator("textarea")).to_have_value("")

    row(page, 1).locator(".source").dblclick(position={"x": 20, "y": 15})
    page.keyboard.type("Abra\u00a0el")  # although the focus was in the source
    expect(ghost).to_have_text("archivo ahora.")
    press(page, "Home", "Delete", "a", "Escape", "x", "Backspace", "End")
    expect(ghost).to_have_text("archivo ahora.")
    assert prefixes[-1] == "abra el"
    press(page, "Alt+ArrowUp", "Alt+ArrowDown")
    expect(ghost).to_have_text("archivo ahora.")
    expect(box(page)).to_have_value("abra\u00a0el")


def test_a_placeholder_is_one_object_and_its_loss_is_shown_before_confirming(page, client):
    suggesting(page, "{name} tiene {count}.")
    document = Document.of(client, "{name} has {count}.")
    visit(page, document)
    expect(page.locator("#ghost")).not_to_be_empty()
    press(page, "Tab")
    expect(box(page)).to_have_value("{name}")
    press(page, "Space", "F8")
    expect(box(page)).to_have_value("{name} {count}")
    press(page, "ArrowLeft", "x", "Delete", "End", ".", "Escape")
    expect(box(page)).to_have_value("{name} x.")
    expect(page.locator(".source .missing")).to_have_text("{count}")
    expect(page.locator(".breaks")).to_contain_text("{count}")

    page.get_by_role("button", name="Confirm", exact=True).click()
    expect(page.locator(".remark")).to_contain_text("confirms it anyway")
    assert document.segments() == [None]
    press(page, "Control+Enter")
    expect(page.locator(".confirmed .breaks")).to_contain_text("{count}")


def test_a_repeat_with_a_draft_is_offered_the_correction(page, client):
    visit(page, Document.of(client, OPEN, OPEN))
    press(page, "Alt+ArrowDown")
    page.keyboard.type("Mueva")
    press(page, "Alt+ArrowUp")
    confirm(page, A)
    expect(row(page, 1).locator(".badge")).to_have_text("Draft")
    expect(row(page, 1).locator(".held")).to_contain_text(f"100% match: {A}")
    press(page, "Control+1")
    expect(box(page)).to_have_value(A)
    press(page, "Control+z")
    expect(box(page)).to_have_value("Mueva")


def test_the_side_panel_explains_searches_and_makes_terms(page, client):
    Document.of(client, "Open the big file now.", name="old.txt").confirm(0, A, by="Ana")
    suggesting(page, "Abra.", alternatives=["Abre."])
    visit(page, Document.of(client, "Open the big menu now."))
    match = page.locator("#matches li")
    expect(match).to_contain_text("old.txt, segment 1 · Ana")
    expect(match.locator("ins, del")).to_have_text(["file", "menu"])
    expect(page.locator("#alternatives p")).to_have_text(["Abra.", "Abre."])
    press(page, "Control+6")
    expect(box(page)).to_have_value("Abre.")
    press(page, "Control+2")
    expect(box(page)).to_have_value(A)

    press(page, "Shift+Tab", "ArrowRight", "ArrowRight", "Shift+ArrowRight", "Control+k")
    expect(page.locator("#concordance mark")).to_have_text(["the big"])
    press(page, "Tab", "ArrowLeft", *["Shift+ArrowLeft"] * len("informe"), "Control+g", "Enter")
    expect(page.locator("#terms-used li")).to_contain_text("the big → informe")
    expect(box(page)).to_be_focused()
    (term,) = client.data("GET", "/editor/terms")["terms"]
    assert (term["source"], term["target"]) == ("the big", "informe")


def test_a_long_document_is_searched_filtered_and_scrolled(page, client):
    suggesting(page, "Abra.")
    document = Document.of(client, *(f"Open file {number} (%s)." for number in range(1, 2001)))
    document.confirm(0, "Abra el informe (%s).")
    document.confirm(1499, "Abra el dibujo.", force=True)
    visit(page, document)
    numbers = page.locator(".number")
    expect(page.locator(".active .number")).to_have_text("2")
    page.locator("#sheet").evaluate("sheet => sheet.scrollTo(0, 1e6)")
    expect(numbers.last).to_have_text("2000")
    assert numbers.count() < 200
    page.keyboard.type("Ya")
    expect(box(page)).to_be_in_viewport()

    press(page, "Control+f")
    page.keyboard.type("FILE 1999 (")
    expect(numbers).to_have_text(["1999"])
    press(page, "Control+f")
    page.keyboard.type("dibujo")
    expect(numbers).to_have_text(["1500"])
    page.get_by_label("Search in").select_option("Source")
    expect(page.locator("#found")).to_have_text("0 of 2000")
    press(page, "Escape")
    expect(page.locator(".active .number")).to_have_text("1500")
    expect(box(page)).to_be_in_viewport()
    expect(box(page)).to_be_focused()

    for state, listed in {"Drafts": ["2"], "Confirmed": ["1", "1500"]}.items():
        page.get_by_label("Show", exact=True).select_option(state)
        expect(numbers).to_have_text(listed)
    page.get_by_label("With warnings").check()
    expect(numbers).to_have_text(["1500"])
    assert len(targets(client)) == 2


def test_a_right_to_left_translation_may_start_with_a_placeholder(page, client):
    def in_arabic(route):
        reply = route.fetch().json()
        reply["data"] |= {"languages": ["en", "ar"], "pairs": {"en-ar": ["en", "ar"]}}
        route.fulfill(json=reply)

    page.route("**/overview*", in_arabic)
    suggesting(page, "%s افتح الملف")
    visit(page, Document.of(client, "Open %s"))
    expect(page.locator("#ghost")).not_to_be_empty()
    press(page, "Tab")
    expect(box(page)).to_have_css("direction", "rtl")
    typed, grey = (page.locator(part).bounding_box() for part in (".object", "#ghost"))
    assert grey["x"] < typed["x"]
