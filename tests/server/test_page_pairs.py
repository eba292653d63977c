"""The page of a server that has two language pairs."""

from playwright.sync_api import expect

from tests.server.browsing import box, confirm, paste, row


def test_the_chosen_pair_is_kept_and_has_its_own_documents_and_edits(start, french, page):
    client = start(others=french)
    page.goto(client.url)
    page.get_by_label("Language pair").select_option("en-fr")
    expect(page.locator("#languages")).to_have_text("en → fr")
    paste(page, "Open the file.", "Close it.")
    confirm(page, "Ouvrez-le.")
    expect(page.locator("#history")).to_contain_text("Ouvrez-le.")
    assert client.translate("Open the file.", target="fr") == "Ouvrez-le."
    assert client.translate("Open the file.") != "Ouvrez-le."
    box(page).fill("Fermez")

    page.goto(client.url)
    expect(page).to_have_url(f"{client.url}/#memory/1.en-fr")
    expect(page.locator("#documents li")).to_have_count(1)
    with page.expect_response("**/changes?since=0"):  # is the draft's document still there?
        page.get_by_label("Language pair").select_option("en-es")
    expect(page.locator("#documents li")).to_have_count(0)
    expect(page.locator("#leftovers")).to_be_hidden()
    page.go_back()
    page.locator("#documents a").click()
    expect(row(page, 0)).to_contain_text("Ouvrez-le.")
    expect(box(page)).to_have_value("Fermez")
