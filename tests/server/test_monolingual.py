"""Resource files and documents on the page, alone and with their existing translation."""

import json

import pytest
from playwright.sync_api import expect

from seq2seq_online.formats.kinds import FILLED
from tests.server.browsing import confirm, row
from tests.server.client import files_with, wait_until
from tests.server.editing import Document, targets

OPEN, CLOSE, SAVE = "Open the file.", "Close the menu.", "Save the file."
ENGLISH = json.dumps({"menu": {"open": OPEN, "close": CLOSE}, "save": SAVE})
SPANISH = json.dumps({"menu": {"open": "Ábralo ya."}, "old": "Xilófono"})


def added(client, translation=SPANISH):
    files = {"file": ("en.json", ENGLISH)}
    files |= {"translation": ("es-MX.json", translation)} if translation else {}
    return client.data("POST", "/editor/documents", files=files)


def test_only_what_is_missing_waits_and_suggestions_replace_nobodys_work(start):
    document = Document(client := start(), added(client)["id"])
    assert document.segments("existing") == ["Ábralo ya.", None, None]
    assert document.segments("context") == ["menu.open", "menu.close", "save"]
    assert document.file() == SPANISH
    document.confirm(0, "Abra eso.")
    document.confirm(2, "Guarde eso.")

    document = Document(client := start(), document.id)
    confirmed = {"menu": {"open": "Abra eso."}, "save": "Guarde eso.", "old": "Xilófono"}
    assert json.loads(document.file()) == confirmed
    reply = client.get(f"{document.path}/file?suggestions=true")
    confirmed["menu"]["close"] = client.translate(CLOSE)
    assert reply.json() == confirmed
    counts = [reply.headers[f"X-Segments-{name}"] for name in ("Written", "Suggested", "Left")]
    assert counts == ["2", "1", "0"]
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["Content-Disposition"] == "attachment"


def test_a_duplicate_has_the_same_translation_too(client):
    translations = [SPANISH, None, '{"save": "Guarde."}']
    first, second = ([added(client, each) for each in translations] for _ in range(2))
    assert [each["existing"] for each in first + second] == [False] * 3 + [True] * 3
    assert [each["id"] for each in first] == [each["id"] for each in second]


def test_erasure_finds_escaped_text_in_a_translation_and_leaves_none_of_it(client, state_dir):
    id, documents = added(client)["id"], client.services.documents
    held = [documents.holds_any(id, {text}) for text in ("Ábralo ya.", "Xilófono", "Otro")]
    assert held == [True, True, False]
    assert files_with("bralo ya", state_dir)
    client.services.eraser.erase(1, [], [id])
    assert files_with("bralo ya", state_dir) == files_with("es-MX", state_dir) == []


@pytest.mark.parametrize(
    ("source", "existing", "revision"),
    [
        (OPEN, "Abra el <b>archivo</b>.", "Abra el fichero."),
        ("Open the <b>file</b>.", "Abra el archivo.", "Abra el <g1>fichero</g1>."),
    ],
)
def test_a_revision_that_the_translation_cannot_hold_is_refused(client, source, existing, revision):
    def android(text):
        return "strings.xml", f'<resources><string name="a">{text}</string></resources>'

    files = {"file": android(source), "translation": android(existing)}
    document = Document(client, client.data("POST", "/editor/documents", files=files)["id"])
    assert "cannot hold" in document.refusal(0, revision)[1]
    assert targets(client) == []


def test_a_source_and_its_translation_are_imported_as_pairs(client):
    files = {"tmx": ("es.json", SPANISH), "other": ("en.json", ENGLISH)}
    job = client.data("POST", "/memories/1/content", files=files)
    assert job["size"] == 1
    assert any(warning.startswith("en.json, line 1 (menu.close)") for warning in job["warnings"])
    wait_until(lambda: client.data("GET", f"/import-jobs/{job['id']}")["progress"] == 1)
    assert targets(client) == ["Ábralo ya."]


def test_the_page_asks_which_is_the_source_and_says_what_the_download_holds(client, page):
    page.goto(client.url)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open files").click()
    assert set(FILLED) < set(chooser.value.element.get_attribute("accept").split(","))
    files = {"<i>old.json": SPANISH, "new.json": ENGLISH}
    chooser.value.set_files(
        [{"name": n, "mimeType": "text/plain", "buffer": t.encode()} for n, t in files.items()]
    )
    expect(page.get_by_role("button", name="<i>old.json")).to_be_visible()
    page.get_by_role("button", name="new.json").click()
    expect(row(page, 0)).to_contain_text("Ábralo ya.")
    expect(page.locator(".segment.active")).to_contain_text("menu.close")
    confirm(page, "Cierre eso.")
    with page.expect_download() as download:
        page.get_by_role("button", name="With unmarked suggestions").click()
    assert download.value.suggested_filename.endswith("old.json")
    assert json.loads(download.value.path().read_bytes())["menu"]["close"] == "Cierre eso."
    expect(page.get_by_role("alert")).to_contain_text("1 suggested. This format cannot mark")
