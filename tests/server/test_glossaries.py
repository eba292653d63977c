"""Terms over HTTP: with ModernMT's SDK, in Weblate's sequence of calls, and for the page."""

import csv
import gzip
import io
import zlib

import pytest
from modernmt import ModernMTException

from seq2seq_online import Translator
from seq2seq_online.server.dialects import modernmt_glossaries
from seq2seq_online.server.store import glossaries
from tests.reloading import Reloading
from tests.server.client import EN_ES, Client, files_with, unit

SOURCE, PLAIN, OBEYED = "Open the file.", "Abra el archivo.", "Abra el informe."
TBX = """<martif type="TBX"><text><body>
<termEntry><langSet xml:lang="en"><tig><term>menu</term></tig></langSet><langSet xml:lang="es">
  <tig><term>índice</term></tig>
  <tig><term>menú</term><termNote type="administrativeStatus">deprecated</termNote></tig>
</langSet></termEntry>
<termEntry><langSet xml:lang="en"><tig><term>alone</term></tig></langSet></termEntry>
</body></text></martif>"""


class Weblate(Client):
    """Makes the calls that Weblate's connector makes for one string."""

    def __init__(self, url, key=None):
        super().__init__(url, key)
        self.headers["MMT-Platform"] = "Weblate"

    def glossary(self, terms, project=3):
        table = io.StringIO()
        csv.writer(table).writerows([("en", "es"), *terms.items()])
        content, prefix = table.getvalue().encode(), f"weblate:{project}:en:es:"
        name = f"{prefix}{zlib.crc32(content):x}"
        if name not in (listed := self.ids()):
            for old in listed:
                if old.startswith(prefix):
                    self.data("DELETE", f"/memories/{listed[old]}")
            id = self.data("POST", "/memories", data={"name": name})["id"]
            sent = {"data": {"type": "unidirectional"}, "files": {"csv": ("tmp.csv", content)}}
            self.job = self.data("POST", f"/memories/{id}/glossary", **sent)
        return self.ids()[name]

    def ids(self):
        return {memory["name"]: memory["id"] for memory in self.data("GET", "/memories")}


def entry(**terms):
    return [{"term": term, "language": language} for language, term in terms.items()]


def asked(client, q=SOURCE, **fields):
    return client.data("POST", "/translate", json={"q": q} | EN_ES | fields)


def applied(reply):
    return [term["target"] for term in reply["terms"]]


def stored(client, **fields):
    found = client.data("GET", "/editor/terms", params=fields)["terms"]
    return [(term["source"], term["target"]) for term in found]


def pairs(translator):
    return [term[:2] for term in translator.terms()]


def add(client, source, target, **fields):
    return client.data("POST", "/editor/terms", json={"source": source, "target": target} | fields)


@pytest.fixture
def owner(graph, start):
    """Has the server's key. Memory 2 is "B"."""
    owner = Client(start(api_key="sesame").url, "sesame")
    owner.data("POST", "/memories", json={"name": "B"})
    return owner


def key_to(owner, memory):
    return owner.data("POST", f"/memories/{memory}/keys")["key"]


def test_the_sdk_uploads_adds_and_replaces_terms_of_one_direction(sdk, translator):
    packed = io.BytesIO(gzip.compress("\ufeffen-US;es\r\nfile;informe\r\n\r\n".encode()))
    job = sdk.memories.import_glossary(1, packed, "unidirectional", compression="gzip")
    assert (job.memory, job.size, job.progress) == (1, 1, 1)
    assert vars(sdk.memories.get_import_status(job.id)) == vars(job)
    assert sdk.translate("en", "es", SOURCE).translation == OBEYED
    sdk.memories.add_to_glossary(1, entry(en="file", es="recibo"), "unidirectional", None)
    assert set(pairs(translator)) == {("file", "informe"), ("file", "recibo")}
    sdk.memories.replace_in_glossary(1, entry(en="file", es="dibujo"), "unidirectional", None)
    assert pairs(translator) == [("file", "dibujo")]
    with pytest.raises(ModernMTException, match="translates en to es, not es to en"):
        sdk.memories.add_to_glossary(1, entry(es="cuadro", en="panel"), "unidirectional", None)


def test_an_equivalent_entry_is_replaced_by_its_tuid_even_after_a_restart(sdk, start, translator):
    rows = "tuid,es,de,en\n1,informe,Datei,file\n2,cuadro,,panel\n3,cuadro,,panel\n4,,Menü,menu"
    assert sdk.memories.import_glossary(1, io.BytesIO(rows.encode()), "equivalent").size == 2
    assert pairs(translator) == [("file", "informe"), ("panel", "cuadro")]
    with pytest.raises(ModernMTException, match="tuid"):
        sdk.memories.replace_in_glossary(1, entry(en="a", es="b"), "equivalent", None)
    sdk._ModernMT__base_url = start(api_key="a-key").url
    sdk.memories.replace_in_glossary(1, entry(es="recibo", en="bill"), "equivalent", 1)
    sdk.memories.replace_in_glossary(1, entry(es="menú", en="menu"), "equivalent", "2")
    assert pairs(translator) == [("bill", "recibo"), ("menu", "menú"), ("panel", "cuadro")]


@pytest.mark.parametrize(
    ("type", "content", "message"),
    [
        ("unidirectional", "file,informe\n", "a.csv, line 1: the header"),
        ("unidirectional", "en,es\na,b\nfile,\n", "a.csv, line 3: the row lacks a source or a"),
        ("unidirectional", "en,es\na,b\nc,d,e\n", "a.csv, line 3: expected 2 columns, found 3"),
        ("unidirectional", "en,de\nfile,Datei\n", "not en to de"),
        ("equivalent", "", "a.csv: the header"),
        ("equivalent", "tuid,en,es\n1,a,b\n,c,d\n", "a.csv, line 3: the row lacks its tuid"),
        ("equivalent", "tuid,en,de\n1,a,b\n", "the terms are in en, de"),
        ("both", "en,es\na,b\n", "type: "),
    ],
)
def test_a_broken_glossary_is_refused_and_nothing_is_stored(
    client, translator, type, content, message
):
    sent = {"data": {"type": type}, "files": {"csv": ("a.csv", content)}}
    status, said = client.error("POST", "/memories/1/glossary", **sent)
    assert (status, message in said, translator.terms()) == (400, True, []), said


@pytest.mark.parametrize("row", ["\n", "a,b\n"])
def test_a_glossary_past_the_limits_is_refused(client, monkeypatch, row):
    monkeypatch.setattr(modernmt_glossaries, "MOST_TERMS", 2)
    monkeypatch.setattr(modernmt_glossaries, "_MOST_LINES", 6)
    sent = {"csv": "en,es\n" + row * (6 if row.isspace() else 3)}
    assert client.error("POST", "/memories/1/glossary", files=sent)[0] == 413


def test_a_memory_serves_as_a_glossary_only_in_the_calls_that_name_it(graph, sdk):
    id = sdk.memories.create("Terms").id
    for target in "recibo", "informe":
        sdk.memories.replace_in_glossary(id, entry(en="file", es=target), "unidirectional", None)
        for ids in id, f"99, {id}", [id, "x"]:
            reply = sdk.translate("en", "es", SOURCE, options={"glossaries": ids})
            assert reply.translation == f"Abra el {target}."
    assert sdk.translate("en", "es", SOURCE).translation == PLAIN


def test_weblates_terms_are_in_force_at_once_and_need_no_model(start, state_dir):
    weblate = Weblate(start(load=None).url)  # as with --serving
    first = weblate.glossary({"file": "informe", "long" * 60: "x", "a, b": ""})
    assert (weblate.job["size"], sum(weblate.job["skipped"].values())) == (1, 2)
    reply = asked(weblate, glossaries=first)
    term = {"source": "file", "target": "informe", "kind": "use", "honoured": True}
    assert (reply["translation"], reply["terms"]) == (OBEYED, [term])
    assert weblate.data("POST", "/memories", data={"name": [*weblate.ids()][-1]})["id"] == first

    second = weblate.glossary({"file": "recibo"})
    assert weblate.translate(SOURCE, glossaries=first) == PLAIN
    assert files_with("informe", state_dir) == []
    weblate = Weblate(start(load=None).url)
    assert weblate.translate(SOURCE, glossaries=second) == "Abra el recibo."


def test_the_first_glossary_decides_and_outranks_the_memorys_own_terms(client):
    weblate = Weblate(client.url)
    add(client, "file", "dibujo")
    one, two = (weblate.glossary({"file": x}, n) for n, x in enumerate(["informe", "recibo"]))
    found = [applied(asked(client, glossaries=ids)) for ids in ([one, two], [two, one], [1, two])]
    assert found == [["informe"], ["recibo"], ["dibujo"]]


def test_case_counts_only_if_the_call_says_so(client):
    id, sources = Weblate(client.url).glossary({"file": "informe"}), [SOURCE, "Open the File."]
    for ignore, last in (None, ["informe"]), ("true", ["informe"]), (False, []):
        replies = asked(client, sources, glossaries=id, ignore_glossary_case=ignore)
        assert list(map(applied, replies)) == [["informe"], last]


def test_a_term_that_a_correction_overrules_is_reported(client):
    add(client, "file", "informe")
    client.data("POST", "/memories/1/content", json=unit(SOURCE, "Abra el dibujo."))
    (offer,) = client.data("POST", "/editor/suggestions", json={"sources": [SOURCE]})
    for reply in asked(client), offer:
        assert [(term["target"], term["honoured"]) for term in reply["terms"]] == [
            ("informe", False)
        ]
        assert [problem["kind"] for problem in reply["problems"]] == ["term"]


def test_glossaries_push_out_no_memory_that_translates(graph, start, export, monkeypatch):
    def load(folder):
        loads.append(int(folder.name))
        return Translator.load(export, folder)

    monkeypatch.setattr(glossaries, "_TERMS_INDEXED", 1)
    loads, weblate = [], Weblate(start(load=load, most=1).url)
    ours, terms = (weblate.data("POST", "/memories", json={"name": "B"})["id"] for _ in range(2))
    assert weblate.translate(SOURCE, hints=ours) == PLAIN
    weblate.data("POST", f"/memories/{terms}/glossary", files={"csv": "en,es\nfile,informe"})
    for id in terms, weblate.glossary({"file": "informe"}), terms:
        assert weblate.translate(SOURCE, hints=ours, glossaries=id) == OBEYED
    assert (loads, "seq2seq_memories_loaded 2.0" in weblate.get("/metrics").text) == ([2, 3], True)


def test_a_key_can_neither_use_nor_read_another_clients_terms(owner):
    ours, theirs = (Weblate(owner.url, key_to(owner, memory)) for memory in (2, 1))
    add(theirs, "file", "informe")
    other = theirs.glossary({"file": "informe"})
    reply = asked(ours, glossaries=[1, other])
    assert (reply["translation"], reply["terms"], stored(ours)) == (PLAIN, [], [])
    assert ours.error("POST", f"/memories/{other}/glossary", files={"csv": "en,es\na,b"})[0] == 404
    own = ours.glossary({"file": "informe"})  # which has the same name
    assert own != other and ours.translate(SOURCE, glossaries=own) == OBEYED
    Weblate(owner.url, "sesame").glossary({"menu": "cuadro"})  # in a project of the same number
    assert {own, other} <= {memory["id"] for memory in owner.data("GET", "/memories")}


@pytest.mark.parametrize(
    "call", [("POST", "/memories/2/erase?all=true"), ("DELETE", "/memories/2")]
)
def test_erasing_or_deleting_a_memory_covers_its_terms(owner, state_dir, call):
    holder = Weblate(owner.url, key_to(owner, 2))
    sent = {"terms": entry(en="file", es="Zanzibar"), "type": "equivalent", "tuid": "Zanzibar"}
    holder.data("POST", "/memories/2/glossary", json=sent)
    ids = [2, holder.glossary({"menu": "Zanzibar"})]
    assert len(applied(asked(owner, "Open the file menu.", glossaries=ids))) == 2
    assert {"server.sqlite", "memories/2/journal.sqlite"} <= set(files_with("Zanzibar", state_dir))
    owner.data(*call)
    assert applied(asked(owner, "Open the file menu.", glossaries=ids)) == []
    assert files_with("Zanzibar", state_dir) == []


def test_one_change_of_terms_can_be_erased(owner, state_dir):
    add(owner, "menu", "cuadro", memory=2)
    added = add(owner, "file", "Zanzibar", memory=2)["change"]
    removed = owner.data("DELETE", "/editor/terms", json={"memory": 2, "source": "file"})["change"]
    reply = owner.data("POST", "/memories/2/erase", json={"id": added})
    assert (reply["erased"], reply["still_in"]["edits"]) == ([added], [f"{removed}:1"])
    owner.data("POST", "/memories/2/erase", json={"id": reply["still_in"]["edits"]})
    assert (stored(owner, memory=2), files_with("Zanzibar", state_dir)) == (
        [("menu", "cuadro")],
        [],
    )


def test_terms_are_not_counted_or_listed_as_edits(client):
    client.data("POST", "/memories/1/content", json=unit("Close.", "Cierre."))
    add(client, "file", "informe")
    for _ in range(2):
        client.data("POST", "/memories/1/content", json=unit("Save.", "Guarde."))
    history = client.data("GET", "/editor/history")
    assert (history["count"], len(history["edits"])) == (2, 2)
    assert "seq2seq_edits 2.0" in client.get("/metrics").text


def test_the_page_imports_searches_removes_and_downloads_terms(client):
    def imported(name, content):
        return client.data("POST", "/editor/terms/file", files={"file": (name, content)})

    report = imported("client.tbx.gz", gzip.compress(TBX.encode()))
    assert (report["added"], sum(report["skipped"].values())) == (2, 1)
    assert report["warnings"][0].startswith("client.tbx.gz, ")
    imported("omegat.txt", "file\tinforme\ta comment\n=sum\t=suma\n".encode("utf-16"))
    assert stored(client, q="INDI") == [("menu", "índice")]
    assert stored(client, offset=1, limit=1) == [("file", "informe")]

    before = client.data("GET", "/editor/terms")
    assert {"source": "menu", "target": "menú", "kind": "forbid"} in before["terms"]
    for format in "tbx", "csv", "tsv":
        file = client.get("/editor/terms/file", params={"format": format}).content
        client.data("DELETE", "/editor/terms", json={"source": "menu", "target": "menú"})
        assert imported(f"terms.{format}", file)["added"] == 1
        assert client.data("GET", "/editor/terms") == before
    assert client.error("POST", "/editor/terms", json={"source": "a", "target": " "})[0] == 400
    status, message = client.error("POST", "/editor/terms/file", files={"file": ("a.doc", "a")})
    assert (status, message.startswith("a.doc: unknown format")) == (400, True)


@pytest.mark.exhaustive
def test_a_released_export_refuses_terms_but_goes_on_serving_weblate(
    start, released_hosts, monkeypatch
):
    graph = Reloading(released_hosts("0.2.0"), monkeypatch)
    with Translator.load(graph.host.folder) as released:
        weblate = Weblate(start(default=released).url)
        id = weblate.glossary({"file": "informe"})
        assert (weblate.job["size"], "takes no terms" in weblate.job["warnings"][0]) == (0, True)
        assert asked(weblate, glossaries=id) == asked(weblate)
        status, message = weblate.error("POST", "/memories/1/glossary", files={"csv": "en,es\na,b"})
        assert (status, "`carry`" in message) == (400, True)
        assert weblate.data("GET", "/editor/terms")["refusal"] == message
    assert Weblate(start().url).translate(SOURCE, glossaries=id) == OBEYED  # on a new model
