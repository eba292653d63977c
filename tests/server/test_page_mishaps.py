"""The page with two people at work, slips of the hand, and calls that are held, lost or refused."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.server.browsing import SYNC_MS, Held, box, confirm, downloaded, paste, row, visit
from tests.server.client import Client, journalled
from tests.server.editing import Document, targets, undo

OPEN, CLOSE = "Open the file.", "Close the menu."
A, B, C = "Abra el informe.", "Abra el dibujo.", "Cierre la tabla."
SAVES = "**/segments/*"


def badge(page, index):
    return row(page, index).locator(".badge")


def test_colleagues_see_each_other_and_a_clash_is_put_to_the_second(person, client):
    document = Document.of(client, OPEN, CLOSE)
    first, second = person(), person()
    visit(first, document)
    visit(second, document)
    box(second).fill(B)
    confirm(first, A)
    expect(badge(first, 0)).to_have_text("✓")
    second.clock.fast_forward(SYNC_MS)
    expect(row(second, 0).locator(".held")).to_contain_text(A)
    second.reload()  # which forgets neither the draft nor what it was based on
    expect(box(second)).to_have_value(B)
    confirm(second, B)
    expect(row(second, 0)).to_contain_text("Somebody else has confirmed it")
    assert document.segments() == [A, None]

    second.get_by_role("alert").get_by_role("link").click()
    expect(box(second)).to_have_value(B)
    confirm(second, B)
    expect(badge(second, 0)).to_have_text("✓")
    expect(second.get_by_role("alert")).to_be_hidden()
    first.clock.fast_forward(SYNC_MS)
    expect(first.locator(".confirmed .target")).to_have_text([B])
    expect(first.locator("#history .place")).to_have_text(["a.txt, segment 1"] * 2)


def test_typing_never_reaches_undo_and_an_undo_can_be_taken_back(page, client):
    document = Document.of(client, OPEN, CLOSE)
    document.confirm(0, A)
    visit(page, document)
    expect(page.locator("#history li")).to_have_count(1)
    expect(page.locator("#ghost")).not_to_be_empty()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(box(page)).to_be_focused()
    for key in "Escape", "Tab", "Enter", "Space", "Tab", "Enter", "Space":
        page.keyboard.press(key)
    expect(page.locator("#memory-panels")).to_be_focused()
    assert targets(client) == [A]

    undoing = Held(page, "**/undo")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    box(page).fill("Cie")
    undoing.lose_reply()
    expect(page.locator("#undone p")).to_have_text(A)
    expect(badge(page, 0)).to_have_text("Draft")
    page.keyboard.type("rre")
    expect(box(page)).to_have_value("Cierre")
    page.reload()
    expect(box(page)).to_have_value(A)
    page.get_by_role("button", name=f"Restore: {A}").click()
    expect(badge(page, 0)).to_have_text("✓")
    assert targets(client) == [A]


def test_a_hung_save_has_no_tick_and_is_retried_with_its_mend_behind_it(page, client):
    document = Document.of(client, OPEN, CLOSE)
    visit(page, document)
    hung = Held(page, SAVES)
    confirm(page, A)
    expect(badge(page, 0)).to_have_text("Saving")
    hung.route.fetch()  # the server has it, but its reply never comes
    page.keyboard.press("Alt+ArrowUp")
    confirm(page, B)
    page.clock.fast_forward(4000)
    expect(page.get_by_role("alert")).to_contain_text("not saved yet")
    expect(badge(page, 0)).to_have_text("Not saved")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
        page.clock.run_for(10_000)
    assert download.value.path().read_text() == f"{B}\n{CLOSE}\n"
    expect(badge(page, 0)).to_have_text("✓")
    expect(page.get_by_role("alert")).not_to_contain_text("not saved")
    assert targets(client) == [B, A]


def test_a_refusal_leaves_the_caret_and_follows_the_translator(page, client):
    document = Document.of(client, "Print %s now.", "Print %d now.", CLOSE)
    for unanswered in "**/check", "**/suggestions":  # so that only the server knows of a fault
        page.route(unanswered, lambda route: route.abort())
    visit(page, document)
    refused = Held(page, SAVES)
    confirm(page, "Imprima.")
    refused.release()
    expect(row(page, 0)).to_contain_text("It lacks %s.")
    page.keyboard.type("Ya.")
    expect(row(page, 1).locator("textarea")).to_have_value("Ya.")

    refused = Held(page, SAVES)
    confirm(page, "Ya.")
    page.get_by_role("link", name="seq2seq-online").click()
    expect(page.locator("#start")).to_be_visible()
    refused.release()
    page.get_by_role("link", name="Segment 2 of a.txt").click()
    expect(box(page)).to_have_value("Ya.")
    expect(page.locator(".confirmed")).to_have_count(0)
    page.keyboard.press("Control+Enter")  # anyway
    expect(badge(page, 1)).to_have_text("✓")
    expect(row(page, 1).locator(".breaks")).to_contain_text("%d")


def test_a_repeated_source_that_is_confirmed_at_once_gets_the_correction(page, client):
    document = Document.of(client, OPEN, OPEN)
    visit(page, document)
    expect(row(page, 1).locator(".target")).to_have_text("Abra el archivo.")
    slow = Held(page, SAVES)
    confirm(page, A)
    page.keyboard.press("Control+Enter")
    slow.release()
    expect(page.locator("#count")).to_have_text("2 of 2 confirmed")
    assert (document.segments(), client.translate(OPEN)) == ([A, A], A)


def test_a_draft_over_a_confirmed_text_hides_nothing(page, client):
    document = Document.of(client, OPEN)
    document.confirm(0, A)
    visit(page, document)
    box(page).fill(B)
    expect(row(page, 0).locator(".held")).to_contain_text(A)
    assert downloaded(page) == f"{A}\n"
    expect(page.get_by_role("alert")).to_contain_text("leaves out 1 unconfirmed draft (segment 1)")
    box(page).fill("")
    expect(page.locator("#ghost")).to_have_text(A)
    expect(badge(page, 0)).to_have_text("Draft")
    page.get_by_role("button", name="Keep this").click()
    expect(badge(page, 0)).to_have_text("✓")
    undo(client, A)  # by a colleague
    page.clock.fast_forward(SYNC_MS)
    expect(row(page, 0)).to_contain_text("Undone")
    expect(box(page)).to_have_value(A)


def test_stopping_short_of_what_is_shown_is_warned_of(page, client):
    document = Document.of(client, "Open the file", CLOSE)
    visit(page, document)
    remark = page.locator(".active .remark")
    expect(page.locator("#ghost")).to_contain_text("Abra")
    page.keyboard.type("Abr")  # half a word of a label
    page.keyboard.press("Control+Enter")
    expect(remark).to_contain_text("grey text")
    for key in "Home", "x", "Control+Enter":  # and after a mend
        page.keyboard.press(key)
    expect(remark).to_contain_text("grey text")
    page.keyboard.press("Control+Enter")
    expect(badge(page, 0)).to_have_text("✓")

    page.route("**/suggestions", lambda route: route.abort())
    box(page).fill("Mueva el")  # before any grey text has come
    page.keyboard.press("Control+Enter")
    expect(remark).to_contain_text("unfinished")
    assert targets(client) == ["xAbr"]


def test_the_chosen_memory_stays_and_nothing_of_another_shows_while_it_loads(page, two_memories):
    client = two_memories
    ours = Document.of(client, OPEN, name="ours.txt")
    ours.confirm(0, A)
    page.goto(client.url)
    expect(page.locator("#documents a")).to_have_text(["ours.txt"])
    page.get_by_label("Memory").select_option(label="B")
    expect(page.locator("#memory-name")).to_have_text("Memory: B")
    expect(page.locator("#documents a")).to_have_count(0)
    paste(page, CLOSE)
    confirm(page, C)
    expect(badge(page, 0)).to_have_text("✓")
    page.go_back()
    expect(page.locator("#documents a")).to_have_text(["Close the menu.txt"])
    expect(page.get_by_label("Memory")).to_have_value("2")

    visit(page, ours)
    expect(page.locator("#history p")).to_have_text([A])
    loading = {"error": {"type": "LoadingException", "message": "The memory is loading."}}
    page.route("**/suggestions", lambda route: route.fulfill(status=503, json=loading))
    late = Held(page, "**/history?memory=2")
    visit(page, Document.of(client, OPEN, memory=2))
    expect(page.get_by_role("alert")).to_contain_text("Loading the memory B")
    expect(page.locator("#history li")).to_have_count(0)
    late.release()
    page.unroute("**/suggestions")
    page.clock.fast_forward(SYNC_MS)
    expect(page.locator("#history p")).to_have_text([C])
    expect(page.locator("#ghost")).not_to_be_empty()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_deleting_says_what_goes_and_a_colleague_keeps_their_text(person, client):
    document = Document.of(client, OPEN, CLOSE)
    deleter, colleague, questions = person(), person(), []
    deleter.goto(client.url)
    expect(deleter.locator("#documents")).to_contain_text("0 of 2")
    visit(colleague, document)
    confirm(colleague, A)
    expect(badge(colleague, 0)).to_have_text("✓")
    late = Held(colleague, SAVES)
    confirm(colleague, C)
    deleter.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    deleter.get_by_role("button", name="Delete a.txt").click()
    expect(deleter.locator("#recent")).to_be_hidden()
    assert "1 confirmed segment" in questions[0]

    late.release()
    expect(row(colleague, 1)).to_contain_text("has been deleted")
    expect(colleague.locator(".confirmed")).to_have_count(0)
    colleague.reload()
    expect(colleague.locator("#drafts")).to_contain_text(C)
    assert targets(client) == [A]


def test_the_page_catches_up_when_the_network_is_back(page, client):
    document = Document.of(client, OPEN, CLOSE, "Open the menu.")
    page.route("**/suggestions", lambda route: route.abort())
    visit(page, document)
    page.context.set_offline(True)
    confirm(page, A)
    expect(badge(page, 0)).to_have_text("Not saved")
    page.keyboard.type("Cierre el")
    document.confirm(2, B, by="Ana")

    page.unroute("**/suggestions")
    page.context.set_offline(False)
    page.clock.fast_forward(SYNC_MS)
    expect(page.locator(".confirmed .target")).to_have_text([A, B])
    expect(page.locator("#ghost")).not_to_be_empty()
    expect(box(page)).to_have_value("Cierre el")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_confirmation_whose_reply_is_lost_is_learnt_once(page, client):
    visit(page, Document.of(client, OPEN, CLOSE))
    lost = Held(page, SAVES)
    confirm(page, A)
    lost.lose_reply()
    expect(page.get_by_role("alert")).to_contain_text("not saved yet")
    page.clock.fast_forward(SYNC_MS)
    expect(badge(page, 0)).to_have_text("✓")
    assert targets(client) == [A]


@contextmanager
def killed_afterwards(export, state_dir, port=0):
    command = [sys.executable, "-m", "seq2seq_online", "serve", f"--model={export}"]
    command += [f"--port={port}", f"--state_dir={state_dir}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Client(re.search(r"http://[\d.:]+", process.stdout.readline())[0])
        finally:
            process.kill()


@pytest.mark.exhaustive
def test_a_job_outlives_a_server_that_is_killed_midway(page, export, state_dir, monkeypatch):
    monkeypatch.delenv("SEQ2SEQ_API_KEY", raising=False)
    with killed_afterwards(export, state_dir) as client:
        visit(page, Document.of(client, OPEN, CLOSE, "Open the menu."))
        confirm(page, A)
        expect(badge(page, 0)).to_have_text("✓")
    confirm(page, C)
    page.keyboard.type("Abra")
    expect(badge(page, 1)).to_have_text("Not saved")

    with killed_afterwards(export, state_dir, port=client.url.rpartition(":")[2]):
        expect(page.locator(".confirmed .target")).to_have_text([A, C])
        expect(page.locator("#ghost")).not_to_be_empty()
        expect(box(page)).to_have_value("Abra")
        expect(page.get_by_role("alert")).to_be_hidden()
        assert downloaded(page) == f"{A}\n{C}\nOpen the menu.\n"
    assert journalled(state_dir) == [(OPEN, A), (CLOSE, C)]
