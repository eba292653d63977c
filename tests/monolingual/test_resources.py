import json
import sys

import javaproperties
import pytest
import yaml

from seq2seq_online.corpus import FolderJob, Job, Reason, read_translations
from seq2seq_online.errors import CorpusError
from tests.monolingual.helping import EN_DE, shouted, translated, unchanged

FILES = '{\n  "files_one": "{{count}} file",\n  "files_other": "{{count}} files"\n}\n'
ANDROID = "<resources>\n  %s\n</resources>\n"


def fixed(text):
    return lambda sources: [text] * len(sources)


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("ja", "other"),
        ("de", "one other"),
        ("fr", "one many other"),
        ("ru", "one few many other"),
        ("ar", "zero one two few many other"),
    ],
)
def test_a_plural_gets_the_forms_of_the_target_language(tmp_path, language, forms):
    def output(name, source):
        return translated(tmp_path, name, source, languages=("en", language))[0]

    lines = [f'  "files_{f}": "{{{{count}}}} FILE{"S" * (f != "one")}"' for f in forms.split()]
    assert output("a.json", FILES) == "{\n" + ",\n".join(lines) + "\n}\n"
    rails = "en:\n  files:\n    one: '%{count} file'\n    other: '%{count} files'\n  end: End\n"
    assert list(yaml.safe_load(output("a.yml", rails))[language]["files"]) == forms.split()
    items = '<item quantity="one">%d file</item>\n  <item quantity="other">%d files</item>'
    android = output("a.xml", ANDROID % f'<plurals name="n">\n  {items}\n  </plurals>')
    assert [part.split('"')[0] for part in android.split('quantity="')[1:]] == forms.split()


def test_a_form_for_21_is_not_translated_from_one_file(tmp_path):
    source = '{"n_zero": "No files", "n_one": "One file", "n_other": "{{count}} files"}'
    output = json.loads(translated(tmp_path, "a.json", source, languages=("en", "ru"))[0])
    assert output == {"n_zero": "NO FILES"} | dict.fromkeys(
        ["n_one", "n_few", "n_many", "n_other"], "{{count}} FILES"
    )


def test_keys_that_only_look_like_forms_stay_and_ordinals_have_their_own(tmp_path):
    plain = {"step_one": "A", "step_two": "B", "step_other": "C", "gender_other": "Other"}
    ordinals = {f"at_ordinal_{form}": "Place {{count}}" for form in ("one", "two", "few", "other")}
    output = translated(tmp_path, "a.json", json.dumps(plain | ordinals), languages=("en", "fr"))
    assert list(json.loads(output[0])) == [*plain, "at_ordinal_one", "at_ordinal_other"]


def test_each_form_of_a_persons_plural_stays_and_is_learnt_apart(tmp_path):
    existing = '{"files_one": "{{count}} файл", "files_few": "{{count}} файла"}'
    output, _ = translated(tmp_path, "a.json", FILES, existing=existing, languages=("en", "ru"))
    added = ', "files_many": "{{count}} FILES", "files_other": "{{count}} FILES"}'
    assert output == existing[:-1] + added
    pairs = read_translations(f"{tmp_path}/a.json={tmp_path}/out/a.json", ("en", "ru"))
    assert pairs[:2] == [
        ("{{count}} file", "{{count}} файл", "files"),
        ("{{count}} files", "{{count}} файла", "files (n=2)"),
    ]
    assert len({(pair.source, pair.context) for pair in pairs}) == 4


@pytest.mark.parametrize(
    ("name", "source", "existing", "wanted"),
    [
        ("a.json", '{"a": "x", "b": "y"}', '{\n\t"b": "B"\n}', '{\n\t"a": "X",\n\t"b": "B"\n}'),
        ("a.json", '{"a": "x", "b": "y"}', '{"b": "", "a": null}', '{"b": "Y", "a": "X"}'),
        ("a.json", '{"a": "x"}', '{"a": "__STRING_NOT_TRANSLATED__"}', '{"a": "X"}'),
        ("a.json", '{"a": {"b": "y"}}', '{"a": "Mine"}', '{"a": "Mine"}'),
        ("a.json", '{"a": "x"}', '{"a": {"b": "Mine"}}', '{"a": {"b": "Mine"}}'),
        ("a.json", '{"a": "x"}', "{}\n", '{"a": "X"}\n'),
        ("a.json", '{"a": "x"}\n', "\n", '{"a": "X"}'),
        ("a.yml", "en:\n  a: x\n", "# Mine\nde-AT:\n", "# Mine\nde-AT:\n  a: X\n"),
        ("a.yml", "en:\n  a: x\n", "en:\n  a: Mine\n", "de:\n  a: Mine\n"),
        ("a.yml", "a: x\n", "# Mine\n", "# Mine\na: X\n"),
        (
            "a.yml",
            "a:\n  b: x\n  c:\n    d: y\n",
            "a:\n    b: B # c\n",
            "a:\n    b: B # c\n    c:\n      d: Y\n",
        ),
        ("a.yml", "- a: x\n  b: z\n", "- b: B\n", "- a: X\n  b: B\n"),
        (
            "a.arb",
            '{"@@locale": "en", "a": "x", "@a": {}}',
            '{"@@locale": "de"}',
            '{"@@locale": "de","a": "X"}',
        ),
        ("a.properties", "a=x\n", "# Mine\n", "# Mine\na=X\n"),
        ("a.properties", "a=x\nb=y\n", "a\nb = Mine\n", "a=X\nb = Mine\n"),
        ("a.strings", '"a" = "x";\n', '"a" = "";\n', '"a" = "X";\n'),
        (
            "a.xml",
            ANDROID % '<string name="a">x</string>',
            "<resources/>\n",
            ANDROID % '<string name="a">X</string>',
        ),
    ],
)
def test_an_existing_translation_is_completed_in_its_own_style(
    tmp_path, name, source, existing, wanted
):
    assert translated(tmp_path, name, source, existing=existing)[0] == wanted


def test_a_copy_of_the_source_is_a_persons_choice_unless_told_otherwise(tmp_path):
    source = '{"a": "Menu"}'
    output, report = translated(tmp_path, "a.json", source, existing=source)
    assert output == source and report.skipped == {Reason.COPY: 1}
    assert (
        translated(tmp_path, "a.json", source, existing=source, fill_copies=True)[0]
        == '{"a": "MENU"}'
    )
    assert (
        translated(tmp_path, "a.json", source, existing='{"a": "x"}', overwrite=True)[0]
        == '{"a": "MENU"}'
    )


def test_a_damaged_translation_stays_missing_for_the_next_run(tmp_path):
    source, existing = '{"a": "x", "b": "Hello {name}"}', '{"a": "Mine"}'
    output, report = translated(tmp_path, "a.json", source, fixed("Hallo"), existing)
    assert output == existing and "a.json, line 1 (b)" in str(report)


def test_a_translation_whose_source_has_gained_a_placeholder_is_named_and_not_learnt(tmp_path):
    source, existing = '{"a": "x", "b": "Hello {name}"}', '{"a": "Mine", "b": "Hallo"}'
    output, report = translated(tmp_path, "a.json", source, None, existing)
    assert output == existing and report.places[Reason.OUTDATED] == [
        f"{tmp_path}/a.json, line 1 (b)"
    ]
    assert read_translations(f"{tmp_path}/a.json={tmp_path}/out/a.json", EN_DE) == [
        ("x", "Mine", "a")
    ]


def test_a_translation_that_is_saved_meanwhile_is_not_written_over(tmp_path):
    def translate(sources):
        (tmp_path / "out/a.json").write_text('{"a": "Mine"}')
        return sources

    with pytest.raises(CorpusError, match="changed meanwhile"):
        translated(tmp_path, "a.json", '{"a": "x"}', translate)
    assert (tmp_path / "out/a.json").read_text() == '{"a": "Mine"}'


def test_what_describes_a_message_is_not_translated(tmp_path):
    chrome = {"a": {"message": "Go", "description": "A verb"}}
    formatjs = {"a": {"defaultMessage": "Go", "description": "A verb"}, "$schema": "Go on"}
    for source in map(json.dumps, (chrome, formatjs)):
        assert translated(tmp_path, "a.json", source)[0] == source.replace('"Go"', '"GO"')
    ordinary = json.dumps({"error": chrome["a"], "b": "Stop"})
    assert '"A VERB"' in translated(tmp_path, "a.json", ordinary)[0]


def test_the_declared_language_follows_the_outputs_name_and_another_is_refused(tmp_path):
    (tmp_path / "app_en.arb").write_text('{"@@locale": "en", "a": "x"}')
    Job(tmp_path / "app_en.arb", tmp_path / "app_pt_BR.arb").fill(shouted, ("en", "pt"))
    assert json.loads((tmp_path / "app_pt_BR.arb").read_text()) == {"@@locale": "pt_BR", "a": "X"}
    with pytest.raises(CorpusError, match="is en to pt_BR, but the model is en to de"):
        Job(tmp_path / "app_en.arb", tmp_path / "app_pt_BR.arb").fill(shouted, EN_DE)
    (tmp_path / "de.json").write_text("{}")
    for output, message in ("en.json", "other way round"), ("values-it/a.json", "says it"):
        with pytest.raises(CorpusError, match=message):
            Job(tmp_path / "de.json", tmp_path / output).fill(shouted, EN_DE)


@pytest.mark.parametrize(
    ("spelt", "source", "translation", "wanted"),
    [
        ('"Two  spaces "', "Two  spaces", "L'un  deux", "L\\'un \\u0020deux\\u0020"),
        ("Go\n    on\\nnow", "Go on\nnow", "@ R&D\nx", "\\@ R&amp;D\\nx"),
        (
            "&lt;b>Go&lt;/b> <u>on</u>",
            "<b>Go</b> <g1>on</g1>",
            "<g1>a</g1> <b>b</b>",
            "<u>a</u> &lt;b&gt;b&lt;/b&gt;",
        ),
        (
            '<x:g xmlns:x="x">%d</x:g> songs',
            "%d songs",
            "Titres %d",
            'Titres <x:g xmlns:x="x">%d</x:g>',
        ),
        (
            'See <x:g xmlns:x="x">Acme</x:g>',
            "See <x1/>",
            "<x1/> ici",
            '<x:g xmlns:x="x">Acme</x:g> ici',
        ),
    ],
)
def test_androids_escapes_are_read_and_written(tmp_path, spelt, source, translation, wanted):
    file, answers = ANDROID % '<string name="a">%s</string>', {source: translation}
    output, _ = translated(tmp_path, "a.xml", file % spelt, lambda s: [answers[each] for each in s])
    assert output == file % wanted


def test_an_added_android_string_brings_its_prefix_and_no_untranslatable_neighbour(tmp_path):
    strings = (
        '<string name="n" translatable="false">N</string><string name="a">a <x:g>b</x:g></string>'
    )
    source = f'<resources xmlns:x="x">{strings}</resources>'
    output, _ = translated(
        tmp_path, "a.xml", source, existing=ANDROID % '<string name="z">Z</string>'
    )
    added = '<string name="z">Z</string>\n  <string name="a">A <x:g>b</x:g></string>'
    assert output == (ANDROID % added).replace("<resources", '<resources xmlns:x="x"')


def test_no_external_entity_is_read_and_a_files_own_is_kept(tmp_path):
    (tmp_path / "secret").write_text("Secret")
    file = "<!DOCTYPE resources [<!ENTITY e %s>]>" + ANDROID % '<string name="a">go &e;</string>'
    assert "GO &e;" in translated(tmp_path, "a.xml", file % '"Acme"')[0]
    with pytest.raises(CorpusError, match="not well-formed"):
        translated(tmp_path, "a.xml", file % f'SYSTEM "{tmp_path}/secret"')


def test_a_text_that_a_yaml_translation_inherits_is_not_missing(tmp_path):
    source, existing = "a:\n  b: x\nc:\n  b: x\n  d: y\n", "a: &a\n  b: Mine\nc:\n  <<: *a\n"
    assert translated(tmp_path, "a.yml", source, existing=existing)[0] == existing + "  d: Y\n"


def test_a_yaml_alias_is_never_expanded(tmp_path):
    bomb = "a0: &a0 [go]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(90))
    assert translated(tmp_path, "a.yml", bomb)[0] == bomb.replace("go", "GO")


@pytest.mark.parametrize("text", ["no", "Nom : x", "a\n\nb\n c", "12", "#a", "a, b", "é\u2028b"])
@pytest.mark.parametrize("spelt", ["Go", "'Go'", "|-\n  Go", ">-\n  Go", "[Go]", "&x !!str Go"])
def test_a_yaml_text_stays_a_text_in_any_style(tmp_path, text, spelt):
    output, _ = translated(tmp_path, "a.yml", f"a: {spelt}\nb: 1\n", fixed(text))
    assert yaml.safe_load(output) == {"a": [text] if "[" in spelt else text, "b": 1}


def test_properties_keep_their_encoding_and_message_formats_their_apostrophes(tmp_path):
    for source, wanted in (
        (b"a=Go", b"a=\\u00e9\\u044f"),
        (b"a=\xe9", b"a=\xe9\\u044f"),
        ("a=é".encode(), "a=éя".encode()),
    ):
        assert translated(tmp_path, "a.properties", source, fixed("éя"))[0] == wanted
    answers = {"Open {0}": "L'image {0}", "Open": "L'image"}
    output, _ = translated(
        tmp_path, "a.properties", "a=Open {0}\nb=Open", lambda s: [answers[e] for e in s]
    )
    assert javaproperties.loads(output) == {"a": "L''image {0}", "b": "L'image"}


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "seq2seq_online.monolingual.properties", raising=False)
    monkeypatch.setitem(sys.modules, "javaproperties", None)
    with pytest.raises(CorpusError, match=r"javaproperties.*\[formats\]"):
        translated(tmp_path, "a.properties", "a=b", unchanged)


def tree(folder, files=None):
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_a_folder_is_completed_in_place_under_each_formats_names(tmp_path):
    string = ANDROID % '<string name="a">go</string>'
    sources = {
        "locales/en/app.json": "locales/de/app.json",
        "l10n/app_en.arb": "l10n/app_de.arb",
        "res/values/strings.xml": "res/values-de/strings.xml",
        "en.lproj/App.strings": "de.lproj/App.strings",
        "java/messages.properties": "java/messages_de.properties",
    }
    texts = ['{"a": "go"}', '{"a": "go"}', string, '"a" = "go";', "a=go"]
    others = {
        "locales/en-GB/app.json": '{"a": "proceed"}',
        "locales/fr/app.json": '{"a": "va"}',
        "java/messages_fr.properties": "a=va",
        "res/values/colors.xml": ANDROID % '<color name="a">#fff</color>',
        "res/values-fr/strings.xml": string,
        "res/layout/main.xml": "<View/>",
        "package.json": '{"name": "Some app"}',
        "logo.png": "",
    }
    before = tree(tmp_path, dict(zip(sources, texts, strict=True)) | others)
    report = FolderJob(tmp_path, tmp_path, EN_DE).fill(shouted)
    wanted = before | {new: before[old].replace("go", "GO") for old, new in sources.items()}
    assert tree(tmp_path) == wanted and report.used == 5
    assert FolderJob(tmp_path, tmp_path, EN_DE).fill(None).used == 0 and tree(tmp_path) == wanted
    assert [p[:2] for p in read_translations(f"{tmp_path}={tmp_path}", EN_DE)] == [("go", "GO")] * 5


def test_a_folder_with_a_broken_file_gets_nothing_and_its_output_is_not_its_input(tmp_path):
    before = tree(tmp_path, {"a.json": '["go"]', "b.json": "[\n,]"})
    with pytest.raises(CorpusError, match=r"b\.json, line 2"):
        FolderJob(tmp_path, tmp_path / "out", EN_DE)
    assert tree(tmp_path) == before
    (tmp_path / "b.json").unlink()
    for _ in range(2):
        FolderJob(tmp_path, tmp_path / "out", EN_DE).fill(shouted)
    assert tree(tmp_path) == {"a.json": '["go"]', "out/a.json": '["GO"]'}


@pytest.mark.parametrize(
    ("name", "source", "existing", "wanted"),
    [
        ("a.yml", "en:\n  a: go\n", "---\n", "---\nde:\n  a: GO\n"),
        ("a.yml", "en:\n  a: go\n", "# Ours\n", "# Ours\nde:\n  a: GO\n"),
        ("a.json", '{"a": {"b": "go"}}', '{"a": ""}', '{"a": {"b": "GO"}}'),
        ("a.strings", '"a" = "go";', '"a";', '"a" = "GO";'),
    ],
)
def test_what_only_keeps_a_place_is_filled(tmp_path, name, source, existing, wanted):
    assert translated(tmp_path, name, source, existing=existing)[0] == wanted


def test_a_failed_message_of_a_new_group_stays_missing(tmp_path):
    source = '{"a": "go", "b": {"c": "{{x}} left", "d": "stop", "e": "{{x}} right"}}'
    output, _ = translated(tmp_path, "a.json", source, fixed("Halt"), '{"a": "Los"}')
    assert json.loads(output) == {"a": "Los", "b": {"d": "Halt"}}


def test_the_order_of_a_date_stays_and_a_string_item_is_translated(tmp_path):
    source = "direction: ltr\norder: [year, month, day]\nunits: [year]\n"
    assert translated(tmp_path, "a.yml", source)[0] == source.replace("[year]", "[YEAR]")
    source = ANDROID % '<item type="string" name="a">go</item>'
    assert translated(tmp_path, "a.xml", source)[0] == source.replace("go", "GO")


def test_an_alias_that_the_translation_cannot_take_is_explained(tmp_path):
    with pytest.raises(CorpusError, match=r"nothing was written.*no anchor.*source's anchors"):
        translated(tmp_path, "a.yml", "a: &x go\nb: *x\n", existing="a: Los\n")


@pytest.mark.parametrize(
    ("language", "android"),
    [("pt-BR", "pt-rBR"), ("zh-Hant", "b+zh+Hant"), ("es-419", "b+es+419")],
)
def test_a_locale_is_named_as_its_platform_wants(tmp_path, language, android):
    files = {
        "values/strings.xml": ANDROID % '<string name="a">go</string>',
        "_locales/en/messages.json": '{"a": {"message": "go"}}',
        "gradle.properties": "a=b",
    }
    tree(tmp_path, files)
    FolderJob(tmp_path, tmp_path, ("en", language)).fill(shouted)
    assert tree(tmp_path).keys() - files.keys() == {
        f"values-{android}/strings.xml",
        f"_locales/{language.replace('-', '_')}/messages.json",
    }


def test_a_bundle_in_a_languages_folder_keeps_its_name_and_en_us_is_the_source(tmp_path):
    files = {"en/app.properties": "a=go\nb=stop\n", "de/app.properties": "a=Los\n"}
    tree(tmp_path, files | {"en/en-AU.json": '["lift"]', "en/en-US.json": '["elevator"]'})
    FolderJob(tmp_path / "en", tmp_path / "de", EN_DE).fill(shouted)
    assert tree(tmp_path / "de") == {"app.properties": "a=Los\nb=STOP\n", "de.json": '["ELEVATOR"]'}


def test_a_property_of_too_many_lines_is_refused(tmp_path):
    assert translated(tmp_path, "a.properties", "a=" + "go \\\n" * 999 + "on")[1].used == 1
    with pytest.raises(CorpusError, match="line 2: a value has over 1,000 lines"):
        translated(tmp_path, "a.properties", "a=b\nc=" + "go \\\r\n" * 1000 + "on")


@pytest.mark.parametrize(
    ("source", "existing", "wanted"),
    [
        ("a=go\nb=stop\nc=end", "a=Los\\", "a=Los\\\n\nb=STOP\nc=END"),
        ("a=go\nb=stop\n", "a=Los\\\n\nc=Ende\n", "a=Los\\\n\nb=STOP\n\nc=Ende\n"),
        ("a=go\nb=1\\", "a=Los\nc=Ende\n", "a=Los\nb=1\\\n\nc=Ende\n"),
        ("a=go\nb=stop\n", "a=Los\\\\\n", "a=Los\\\\\nb=STOP\n"),
    ],
)
def test_a_lone_backslash_does_not_swallow_the_next_property(tmp_path, source, existing, wanted):
    assert translated(tmp_path, "a.properties", source, existing=existing)[0] == wanted


def test_a_folders_file_that_cannot_be_completed_is_reported_and_the_others_go_on(tmp_path):
    sources = {"en/a.json": '["go"]', "en/b.yml": "a: &x go\nb: *x\nc: on\n", "en/c.json": '["up"]'}
    tree(tmp_path, sources | {"de/b.yml": "a: Los\n"})  # which lacks the anchor
    report = FolderJob(tmp_path / "en", tmp_path / "de", EN_DE).fill(shouted)
    assert tree(tmp_path / "de") == {"a.json": '["GO"]', "b.yml": "a: Los\n", "c.json": '["UP"]'}
    assert report.used == 2 and report.skipped == {Reason.NOT_WRITTEN: 1}
    assert "b.yml: its new text does not fit in" in str(report)


def test_json_syntax_inside_strings_and_long_numbers_stay_as_they_are(tmp_path):
    source = '{"}\\": [" :"go: ]", "n": [-1e+5, ' + "9" * 5000 + ', {}, null], "": {"a":\n"up"}}'
    wanted = source.replace("go", "GO").replace("up", "UP")
    assert translated(tmp_path, "a.json", source)[0] == wanted
