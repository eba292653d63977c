"""What the readers make of whole and broken files. test_parity.py checks their arithmetic."""

import json
import random
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from seq2seq_online.errors import ModelError
from seq2seq_online.pretrained.reading import READERS, read_checkpoint
from tests.pretrained import made_up
from tests.pretrained.made_up import LANGUAGES, WRITERS


def unpacked_zip(folder):
    return made_up.write_files(folder, made_up.opus_files())


FOLDERS = {"t5": made_up.write_t5, "marian": made_up.write_marian, "opus_zip": unpacked_zip}


def change_tensors(folder, change):
    path = folder / "model.safetensors"
    tensors = safetensors.numpy.load_file(path)
    change(tensors)
    safetensors.numpy.save_file(tensors, path)


def arrays(checkpoint):
    tables = {k: v for k, v in checkpoint._asdict().items() if isinstance(v, np.ndarray)}
    return tables | checkpoint.blocks


def test_each_reader_has_a_made_up_model():
    assert len(WRITERS) == len(READERS)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_checkpoint_is_float32_with_a_row_for_each_piece(kind, tmp_path):
    checkpoint = read_checkpoint(WRITERS[kind](tmp_path), LANGUAGES)
    assert {array.dtype for array in arrays(checkpoint).values()} == {np.dtype(np.float32)}
    assert checkpoint.source_table is checkpoint.target_table is checkpoint.output_table
    assert checkpoint.settings.tied_embeddings
    target = checkpoint.target
    assert len(target.pieces) == len(checkpoint.output_table) == len(checkpoint.output_bias)
    assert target.pieces[target.end] == target.pieces[target.unknown] == ""
    assert "▁archivo" in target.pieces
    assert not {"<pad>", "</s>", "<unk>"} & set(target.pieces)


@pytest.mark.parametrize(
    ("kind", "licence"), [("t5", "apache-2.0"), ("marian", "cc-by-4.0"), ("opus_zip", "cc-by-4.0")]
)
def test_the_origin_tells_the_contents_and_not_the_place(kind, licence, tmp_path):
    places = ("here", 0), ("there", 0), ("other", 1)
    paths = [WRITERS[kind](tmp_path / place / "model", seed=seed) for place, seed in places]
    here, there, other = (read_checkpoint(path, LANGUAGES).origin for path in paths)
    assert here == there
    assert here == {"name": paths[0].name, "revision": here["revision"], "licence": licence}
    assert here["revision"] != other["revision"]


def test_the_current_folder_goes_by_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(made_up.write_t5(tmp_path / "mine"))
    assert read_checkpoint(".", LANGUAGES).origin["name"] == "mine"


@pytest.mark.parametrize("card", [None, "---\nlicense: [\n---\n", b"\xff\xfe", "---\n- a\n---"])
def test_a_model_works_without_a_card(card, tmp_path):
    (made_up.write_t5(tmp_path) / "README.md").unlink()
    made_up.write_files(tmp_path, {"README.md": card} if card else {})
    assert read_checkpoint(tmp_path, LANGUAGES).origin["licence"] is None


def test_a_zip_reads_alike_unpacked_and_inside_a_folder_of_its_own(tmp_path):
    files = made_up.opus_files()
    nested = {f"../en-es/{name}": content for name, content in files.items()}
    sources = [
        made_up.write_zip(tmp_path / "flat.zip", files),
        made_up.write_zip(tmp_path / "nested.zip", nested),
        made_up.write_files(tmp_path / "unpacked", files),
    ]
    first, *others = (read_checkpoint(source, LANGUAGES) for source in sources)
    for other in others:
        np.testing.assert_equal(arrays(other), arrays(first))
        assert other.origin["revision"] == first.origin["revision"]


def test_the_pad_row_starts_the_decoder_and_is_no_piece(tmp_path):
    stored = safetensors.numpy.load_file(made_up.write_marian(tmp_path) / "model.safetensors")
    checkpoint = read_checkpoint(tmp_path, LANGUAGES)
    np.testing.assert_array_equal(checkpoint.start, stored["model.shared.weight"][-1])
    np.testing.assert_array_equal(checkpoint.output_table, stored["model.shared.weight"][:-1])


def test_a_broken_copy_of_the_shared_table_is_ignored(tmp_path):
    whole = read_checkpoint(made_up.write_marian(tmp_path), LANGUAGES)
    broken = {"lm_head.weight": np.zeros((135, made_up.WIDTH), np.float32)}
    change_tensors(tmp_path, lambda tensors: tensors.update(broken))
    np.testing.assert_equal(arrays(read_checkpoint(tmp_path, LANGUAGES)), arrays(whole))


@pytest.mark.parametrize("kind", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_is_widened(kind, tmp_path):
    whole = arrays(read_checkpoint(made_up.write_marian(tmp_path), LANGUAGES))
    change_tensors(tmp_path, lambda all_: all_.update({k: v.astype(kind) for k, v in all_.items()}))
    for name, array in arrays(read_checkpoint(tmp_path, LANGUAGES)).items():
        np.testing.assert_array_equal(array, whole[name].astype(kind).astype("f"), strict=True)


def test_pieces_that_yaml_would_misread_stay_text(tmp_path):
    """These lines are in the forms that Marian's `vocab` command writes."""
    keys = {
        "</s>": "</s>",
        "<unk>": "<unk>",
        "on": "on",
        "1": "1",
        "1.50": "1.50",
        '"null"': "null",
        '"\\"x\\""': '"x"',
        '":"': ":",
        "a:b": "a:b",
        "\\": "\\",
        '"\\ufeffz"': "\ufeffz",
        '"#\x7fé"': "#\x7fé",
        "\x9f\u2028": "\x9f\u2028",
        "'''s'": "'s",
        "? long\n": "long",
    }
    listing = "\n".join(f"{key}: {row}" for row, key in enumerate(keys))
    made_up.write_files(unpacked_zip(tmp_path), {"opus.vocab.yml": listing})
    pieces = read_checkpoint(tmp_path, LANGUAGES).source.pieces
    assert pieces[2 : len(keys)] == list(keys.values())[2:]


def test_a_release_may_list_a_piece_a_line_for_each_side(tmp_path):
    listings = {
        "decoder.yml": "models: [/scratch/opus.npz]\nvocabs: [src.vocab, trg.vocab]",
        "src.vocab": "<unk>\n</s>\n▁the\n",
        "trg.vocab": "</s>\r\n<unk>\r\n▁el\r\n",
    }
    checkpoint = read_checkpoint(made_up.write_files(unpacked_zip(tmp_path), listings), LANGUAGES)
    assert (checkpoint.source.end, checkpoint.source.pieces[2]) == (1, "▁the")
    assert (checkpoint.target.end, checkpoint.target.pieces[2]) == (0, "▁el")
    assert not checkpoint.settings.tied_embeddings


@pytest.mark.parametrize(
    ("kind", "config", "said"),
    [
        ("t5", {"model_type": "m2m_100"}, "model_type is 'm2m_100', which cannot be imported"),
        ("t5", {"model_type": None}, "model_type is None"),
        ("t5", {"feed_forward_proj": "gated-tanh"}, "feed_forward_proj is 'gated-tanh'"),
        ("t5", {"d_model": "wide"}, "d_model should be a count, and is 'wide'"),
        ("t5", {"d_ff": 25}, "wi.weight in the shape [24, 16], not [25, 16]"),
        ("t5", {"num_layers": 3}, "has no tensor encoder.block.2."),
        ("t5", {"num_layers": 1}, "tensor encoder.block.1."),
        ("t5", {"vocab_size": 50}, "pieces for 50 rows"),
        ("t5", {"eos_token_id": 999}, "eos_token_id should be below"),
        ("t5", {"layer_norm_epsilon": "small"}, "must be a number"),
        ("t5", {"task_specific_params": None}, "task_specific_params.translation_en_to_es.prefix"),
        ("marian", {"normalize_before": True}, "normalize_before is True"),
        ("marian", {"scale_embedding": None}, "scale_embedding is None"),
        ("marian", {"decoder_ffn_dim": 8}, "decoder_ffn_dim is 8"),
        ("marian", {"decoder_layers": 2}, "tensor model.decoder.layers.2."),
        ("marian", {"vocab_size": 50}, "in a model of 50 rows"),
        ("marian", {"encoder_attention_heads": 3, "decoder_attention_heads": 3}, "3 heads"),
        ("opus_zip", {"type": "s2s"}, "type is 's2s'"),
        ("opus_zip", {"transformer_preprocess": "n"}, "transformer-preprocess is 'n'"),
        ("opus_zip", {"transformer_decoder_autoreg": "rnn"}, "autoreg is 'rnn'"),
        ("opus_zip", {"transformer_ffn_activation": "gelu"}, "activation is 'gelu'"),
        ("opus_zip", {"transformer_heads": 3}, "3 heads"),
        ("opus_zip", {"dec_depth": 2}, "tensor decoder_l3_"),
        ("opus_zip", {"dim_vocabs": 7}, "dim-vocabs should be two counts"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused(kind, config, said, tmp_path, refusal):
    assert said in refusal(WRITERS[kind](tmp_path, **config))


@pytest.mark.parametrize(("number", "said"), [(np.nan, "not finite"), (np.int8(1), "int8")])
def test_weights_must_be_finite_floats(number, said, tmp_path, refusal):
    gain = {"encoder.final_layer_norm.weight": np.full(made_up.WIDTH, number)}
    change_tensors(made_up.write_t5(tmp_path), lambda tensors: tensors.update(gain))
    assert said in refusal(tmp_path)


@pytest.mark.parametrize("kind", FOLDERS)
def test_each_file_is_named_when_it_is_missing_empty_or_cut_short(kind, tmp_path, refusal):
    for path in list(FOLDERS[kind](tmp_path).iterdir()):
        if path.name in ("README.md", "LICENSE"):
            continue
        whole = path.read_bytes()
        for length in 0, 9, len(whole) // 2:
            path.write_bytes(whole[:length])
            assert path.name in refusal(tmp_path), length
        path.unlink()
        if path.name != "tokenizer_config.json":
            assert path.name in refusal(tmp_path)
        path.write_bytes(whole)


@pytest.mark.parametrize("kind", FOLDERS)
def test_changed_bytes_give_a_checkpoint_or_one_line(kind, tmp_path):
    chance = random.Random(0)
    refusals = []
    for path in sorted(FOLDERS[kind](tmp_path).iterdir()):
        whole = path.read_bytes()
        for _ in range(4):
            changed = bytearray(whole)
            changed[chance.randrange(min(len(whole), 600))] = chance.randrange(128)
            path.write_bytes(changed)
            try:
                read_checkpoint(tmp_path, LANGUAGES)
            except ModelError as error:
                refusals.append(str(error))
        path.write_bytes(whole)
    assert refusals
    assert not any("\n" in said for said in refusals)


def test_a_damaged_zip_is_refused(tmp_path, refusal):
    path = made_up.write_opus_zip(tmp_path)
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        place = archive.getinfo("opus.npz").header_offset + 500
    path.write_bytes(whole[:place] + bytes(20) + whole[place + 20 :])
    assert "its opus.npz is damaged. Download the zip again" in refusal(path)
    path.write_bytes(whole[:place])
    assert "not a whole zip" in refusal(path)


def test_other_kinds_of_release_are_refused(tmp_path, refusal):
    files = made_up.opus_files()
    older = {name.replace(".spm", ".bpe"): content for name, content in files.items()}
    assert "Moses and BPE" in refusal(made_up.write_zip(tmp_path / "older.zip", older))
    files["decoder.yml"] = json.dumps({"models": ["a.npz", "b.npz"], "vocabs": ["v.yml"] * 2})
    assert "ensemble" in refusal(made_up.write_zip(tmp_path / "two.zip", files))


def test_weights_that_are_elsewhere_are_explained(tmp_path, refusal):
    weights = made_up.write_t5(tmp_path) / "model.safetensors"
    weights.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(tmp_path)
    weights.rename(tmp_path / "model.safetensors.index.json")
    assert "split over several files" in refusal(tmp_path)


@pytest.mark.parametrize("source", ["", "absent.zip", "./absent", "/absent/model", "a/b/c", "a--b"])
def test_a_path_that_is_not_there_is_not_sought_on_the_hub(source, refusal):
    assert "no such file or folder" in refusal(source)
