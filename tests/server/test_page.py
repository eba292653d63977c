"""The page in headless Chromium. Each test leaves a screenshot in its temporary folder."""

import polib
from playwright.sync_api import expect

from tests.server.browsing import SYNC_MS, confirm, downloaded, paste, sign_in
from tests.server.client import texts

PO = b"""msgid ""
msgstr "Language: es\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Close the menu."
msgstr "Cierre el men\xc3\xba."

#, c-format
msgid "Print %s now."
msgstr ""
"""
MARKUP = '<img src="x" onerror="document.title=1"><b>Open</b>'


def test_post_editing_from_the_keyboard(page, client, translator):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(client.url)
    paste(page, "Open the file.", "Close the menu.", "Open the file.")
    ghost, box, rows = (
        page.locator("#ghost"),
        page.locator("#editor textarea"),
        page.locator(".segment"),
    )
    expect(ghost).to_have_text("Abra el archivo.")
    expect(rows.nth(2).locator(".target")).to_have_text("Abra el archivo.")

    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type(" inf")
    expect(box).to_have_value("Abra el inf")
    expect(ghost).to_have_text("orme.")
    page.keyboard.press("Control+Enter")  # half a sentence is not confirmed unawares
    expect(rows.first).to_contain_text("Enter takes the grey text")
    page.keyboard.press("Enter")
    page.keyboard.press("Control+Enter")
    expect(rows.nth(2).locator(".target")).to_have_text("Abra el informe.")
    expect(rows.nth(2).locator("mark")).to_have_text(["informe"])
    expect(rows.nth(2).locator(".badge")).to_have_text("100%")
    expect(page.locator("#effort")).to_have_text("25%")  # one of three words and a full stop

    expect(ghost).to_have_text("Cierre el menú.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#count")).to_have_text("2 of 3 confirmed")
    page.keyboard.type("Mueva")
    page.reload()
    expect(page.locator(".confirmed .target")).to_have_text(["Abra el informe.", "Cierre el menú."])
    expect(box).to_have_value("Mueva")
    expect(page.locator("#effort")).to_have_text("13%")
    assert downloaded(page) == "Abra el informe.\nCierre el menú.\nOpen the file.\n"
    expect(page.get_by_role("alert")).to_contain_text("2 of 3 segments translated")

    page.get_by_role("button", name="Undo: Abra el informe.").click()
    expect(page.locator("#count")).to_have_text("1 of 3 confirmed")
    expect(page.locator("#history li")).to_have_count(1)
    assert texts(translator.history()) == [("Close the menu.", "Cierre el menú.")]
    assert all(url.removeprefix("blob:").startswith(client.url) for url in asked)


def test_a_po_file_is_finished_behind_a_key(page, start):
    page.goto(start(api_key="sesame").url)
    page.get_by_label("API key").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#start")).to_be_visible()
    page.locator("#file").set_input_files({"name": "a.po", "mimeType": "text/plain", "buffer": PO})
    box = page.get_by_label("Translation of: Print %s now.")
    box.fill("Imprima ahora.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".active .remark")).to_contain_text("%s is missing")
    box.fill("Imprima %s ya.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#count")).to_have_text("2 of 2 confirmed")
    entries = polib.pofile(downloaded(page)).translated_entries()
    assert [entry.msgstr for entry in entries] == ["Cierre el menú.", "Imprima %s ya."]


def test_a_key_made_in_the_page_opens_one_memory_until_it_is_revoked(graph, person, start):
    url, owner, guest = start(api_key="sesame").url, person(), person()
    owner.on("dialog", lambda dialog: dialog.accept("Client B"))
    owner.goto(url)
    sign_in(owner, "sesame")
    owner.get_by_role("button", name="New…").click()
    expect(owner.locator("#memory-name")).to_have_text("Memory: Client B")
    owner.get_by_label("Whom it is for").fill("Ana")
    owner.keyboard.press("Enter")

    guest.goto(url)
    sign_in(guest, owner.locator("#made code").inner_text())
    expect(guest.locator("#memory option")).to_have_text(["Client B"])
    expect(guest.locator("#access:visible, #new-memory:visible")).to_have_count(0)
    paste(guest, "Open the file.")
    busy = {"error": {"type": "BusyException", "message": "Full."}}
    full = {"status": 429, "headers": {"Retry-After": "1"}, "json": busy}
    guest.route("**/segments/0", lambda route: route.fulfill(**full))
    confirm(guest, "Abra el informe.")
    expect(guest.get_by_role("alert")).to_contain_text("The server is busy")
    guest.unroute("**/segments/0")
    expect(guest.locator("#history p")).to_have_text(["Abra el informe."])
    expect(guest.get_by_role("alert")).to_be_hidden()

    owner.get_by_role("button", name="Revoke Ana").click()
    expect(owner.locator("#keys li")).to_have_count(0)
    guest.clock.fast_forward(SYNC_MS)
    expect(guest.get_by_label("API key")).to_be_visible()


def test_markup_stays_text_and_a_dropped_save_is_sent_again(page, client, translator):
    client.data("POST", "/memories", json={"name": MARKUP})
    page.goto(client.url)
    expect(page.locator("#memory option").last).to_have_text(MARKUP)
    paste(page, MARKUP)
    expect(page.locator("#ghost")).to_contain_text("<img")
    page.locator("#editor textarea").fill(f"{MARKUP}.")
    page.route("**/segments/*", lambda route: route.abort(), times=1)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.clock.fast_forward(SYNC_MS)
    expect(page.locator("#history p")).to_have_text(f"{MARKUP}.")
    expect(page.locator(".source")).to_have_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)
