import pytest

from seq2seq_online.corpus import Job, Reason, read_pairs, survey
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")
HEADER = 'msgid ""\nmsgstr "Language: {}\\n"\n\n'
CONTENTS = {
    ".po": HEADER.format("") + 'msgid "Go"\nmsgstr "{}"\n',
    ".xlf": "<xliff><trans-unit><source>Go</source><target>{}</target></trans-unit></xliff>",
    ".csv": "source,target\nGo,{}\n",
    ".jsonl": '{{"source": "Go", "target": "{}"}}\n',
}


def saved(path, target="Ve"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(CONTENTS[path.suffix].format(target))
    return path


@pytest.mark.parametrize("suffix", CONTENTS)
@pytest.mark.parametrize(
    "pattern",
    [
        "{}/LC_MESSAGES/library/os",
        "{}/app",
        "{}/a/b/c/d/app",
        "{}",
        "app.{}",
        "app_{}",
        "{}.lproj/a",
    ],
)
def test_only_our_language_is_read_from_a_folder_of_several(tmp_path, pattern, suffix):
    for code in ("de", "es", "fr", "id", "it", "pt_BR", "zh-Hant"):
        saved(tmp_path / (pattern.format(code) + suffix), f"in {code}")
    assert read_pairs(tmp_path, EN_ES) == [("Go", "in es")]
    assert survey(tmp_path, EN_ES).skipped[Reason.OTHER_LANGUAGES] == 6


@pytest.mark.parametrize(
    "name",
    [
        "zh_TW/LC_MESSAGES/library/os.po",
        "zh_TW/library/os.po",
        "fr/library/os.xlf",
        "it/app.po",
        "app.fr.po",
        "messages_pt_BR.xlf",
        "sr@latin/LC_MESSAGES/app.po",
        "locales/id/app.po",
        "po/hr.po",
        "en-de.xlf",
        "en-US_fr-FR/app.xlf",
    ],
)
def test_a_job_in_another_language_is_refused_and_nothing_is_written(tmp_path, name):
    path = saved(tmp_path / name, "")
    with pytest.raises(CorpusError, match="but the model is en to es"):
        Job(path, tmp_path / f"out{path.suffix}").fill(lambda texts: ["Ve"], EN_ES)
    assert not list(tmp_path.glob("out*"))


def test_a_template_is_not_filled_into_another_languages_folder(tmp_path):
    with pytest.raises(CorpusError, match="its path says de"):
        Job(saved(tmp_path / "app.po", ""), tmp_path / "de/app.po").check_languages(EN_ES)
    job = Job(saved(tmp_path / "en/app.po", ""), tmp_path / "es/app.po")
    assert job.fill(lambda texts: ["Ve"], EN_ES).used == 1


@pytest.mark.parametrize(
    "name",
    [
        *(f"{folder}/app.po" for folder in ("os", "id", "ui", "src", "doc", "new", "dev", "hr")),
        *(
            f"{stem}.po"
            for stem in ("os", "library/io", "how-to", "user_id", "to_do", "mt", "en-es")
        ),
        "home/it/app.po",
        "home/de/work/app.po",
        "it/projects/app.po",
        "de/a/b/c/app.po",
        "pt/runs/app.po",
        "es/acerca_de.po",
        "es/it.po",
        "fr/project/locale/es/app.po",
        "es-ar/app.po",
        "polish/app.po",
        "en-US/app.xlf",
        "glossary_en.csv",
    ],
)
def test_a_name_that_only_looks_like_a_language_is_not_one(tmp_path, name):
    assert read_pairs(saved(tmp_path / name), EN_ES) == [("Go", "Ve")]


def test_what_a_file_declares_outranks_its_path(tmp_path):
    (tmp_path / "a.de.po").write_text(HEADER.format("es") + 'msgid "Go"\nmsgstr "Ve"\n')
    (tmp_path / "a.de.csv").write_text("en,es\nGo,Ve\n")
    assert read_pairs(tmp_path, EN_ES) == [("Go", "Ve")] * 2


def test_a_catalogue_named_for_our_source_language_is_turned_round(tmp_path):
    assert read_pairs(saved(tmp_path / "es/app.po"), ("es", "en")) == [("Ve", "Go")]


def test_a_lone_file_in_another_language_is_refused_with_the_cause(tmp_path):
    with pytest.raises(CorpusError, match=r"its path says de.* rename it"):
        read_pairs(saved(tmp_path / "de/app.csv"), EN_ES)
