import json

import pytest

from seq2seq_online.errors import ConfigError
from seq2seq_online.pretrained.reading import read_checkpoint
from tests.pretrained import made_up

TAGS = "fr fr_CA spa por pob cmn_Hans cmn_Hant yue srp_Cyrl srp_Latn nno nob ara arz ind zsm_Latn"


@pytest.mark.parametrize("kind", made_up.WRITERS)
def test_a_pair_that_the_model_lacks_is_refused(kind, tmp_path, refusal):
    source = made_up.WRITERS[kind](tmp_path)
    for languages in ("es", "en"), ("en", "fr"), ("de", "es"), ("en", "en"):
        assert "not {} into {}.".format(*languages) in refusal(source, languages)
    for languages in ("en-GB", "es_MX"), ("eng", "spa"), ("EN", "es-419"):
        read_checkpoint(source, languages)


def test_the_language_is_checked_before_the_weights_are_needed(tmp_path, refusal):
    for write in made_up.write_t5, made_up.write_marian:
        (write(tmp_path) / "model.safetensors").unlink()
        assert "translates en into es, not es into en" in refusal(tmp_path, ("es", "en"))


def test_what_is_no_language_is_refused():
    with pytest.raises(ConfigError, match="'Spanish!' is not a language code"):
        read_checkpoint("opus-mt", ("en", "Spanish!"))


def test_t5_is_prompted_with_the_words_of_its_task(tmp_path):
    tasks = {
        "summarization": {"prefix": "summarize: "},
        "translation_en_to_de": {"prefix": "into German: "},
        "translation_de_to_es": {"prefix": "from German: "},
        "translation_en_to_es": {"prefix": "into Spanish: "},
    }
    made_up.write_t5(tmp_path, task_specific_params=tasks)
    checkpoint = read_checkpoint(tmp_path, ("en", "es"))
    assert "".join(checkpoint.source.pieces[row] for row in checkpoint.prompt) == "▁into▁Spanish:"


@pytest.mark.parametrize(
    ("target", "tag"),
    {
        "fr": "fr",
        "fr-CA": "fr_CA",
        "fr-BE": "fr",
        "es": "spa",
        "es-MX": "spa",
        "pt": "por",
        "pt-PT": "por",
        "pt_BR": "pob",
        "zh": "cmn_Hans",
        "zh-TW": "cmn_Hant",
        "yue": "yue",
        "sr": "srp_Cyrl",
        "sr@latin": "srp_Latn",
        "nb": "nob",
        "no": "nob",
        "nn": "nno",
        "ar-EG": "ara",
        "id": "ind",
        "ms": "zsm_Latn",
    }.items(),
)
def test_the_target_chooses_its_tag(target, tag, tmp_path):
    made_up.write_marian(tmp_path, tags=TAGS.split())
    row = json.loads((tmp_path / "vocab.json").read_text())[f">>{tag}<<"]
    checkpoint = read_checkpoint(tmp_path, ("en", target))
    assert checkpoint.prompt == [row]
    assert checkpoint.source.pieces[row] == ""


def test_a_target_without_a_tag_is_refused(tmp_path, refusal):
    made_up.write_marian(tmp_path, tags=["cmn_Hans", "spa"])
    assert "spa" in refusal(tmp_path, ("en", "it"))
    assert "cmn_Hans" in refusal(tmp_path, ("en", "zh-TW"))


def test_a_model_of_one_target_needs_no_tag_that_it_lacks(tmp_path):
    made_up.write_marian(tmp_path, tags=["fra"], tokenizer={"target_lang": "es"})
    assert read_checkpoint(tmp_path, ("en", "es")).prompt == []


@pytest.mark.parametrize(
    ("tokenizer", "readme", "has", "lacks"),
    [
        ({}, "* source languages: fr,pt_BR\n* target languages: en", ("pt", "en"), ("en", "pt")),
        ({}, "- Source Language(s): deu\n- Target Language(s): fin", ("de", "fi"), ("fi", "de")),
        ({}, "[a.zip](https://host/OPUS-MT-models/de+nl-fi/a.zip)", ("nl", "fi"), ("fi", "nl")),
        ({}, "---\nlanguage:\n- no\n- en\n---", ("nb", "en"), ("sv", "en")),
        ({"source_lang": "ROMANCE", "target_lang": "en"}, "", ("it", "en"), ("en", "it")),
        ({"source_lang": "mul", "target_lang": "eng"}, "", ("ko", "en"), ("en", "ko")),
        ({"source_lang": "gmq"}, "---\nlanguage: [da, gmq, en]\n---", ("da", "en"), ("fr", "en")),
        ({"source_lang": "jap", "target_lang": "en"}, "", ("ja", "en"), ("en", "ja")),
        ({"source_lang": "zho", "target_lang": "eng"}, "", ("zh-TW", "en"), ("ja", "en")),
    ],
)
def test_all_that_a_model_says_of_itself_counts(tokenizer, readme, has, lacks, tmp_path, refusal):
    made_up.write_files(made_up.write_marian(tmp_path, tokenizer=tokenizer), {"README.md": readme})
    read_checkpoint(tmp_path, has)
    assert "not {} into {}".format(*lacks) in refusal(tmp_path, lacks)


def test_a_model_that_names_no_language_is_taken_on_trust(tmp_path):
    assert read_checkpoint(made_up.write_marian(tmp_path, tokenizer={}), ("fi", "sw")).prompt == []
