import subprocess
import sys
import time
import zipfile

import pytest

from seq2seq_online.corpus import Job, read_pairs
from seq2seq_online.errors import CorpusError

EN_ES = ("en", "es")
FRAMES = {
    "a.tmx": '<tmx><tu><tuv lang="en"><seg>{}</seg></tuv>'
    '<tuv lang="es"><seg>{}</seg></tuv></tu></tmx>',
    "a.xlf": "<xliff><trans-unit><source>{}</source><target>{}</target></trans-unit></xliff>",
}
UNDER_A_CAP = """
import resource, sys
from seq2seq_online.corpus import read_pairs
from seq2seq_online.errors import CorpusError
resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))
for path in sys.argv[1:]:
    try:
        read_pairs(path, ("en", "es"))
    except CorpusError as error:
        print(error)
"""


def saved(folder, name, source, target="b", prologue="", encoding="utf-8"):
    (folder / name).write_bytes((prologue + FRAMES[name].format(source, target)).encode(encoding))
    return folder / name


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize(
    ("before", "declared", "encoding"),
    [
        ("\r\n \n", "UTF-8", "utf-8"),
        ("\n", "UTF-8", "utf-8-sig"),
        ("\n", "UTF-16", "utf-16"),
        ("\ufeff\n", "UTF-16", "utf-16-be"),
        ("\n", "ISO-8859-1", "latin-1"),
        ("", "utf-16", "utf-8"),
        ("", "UTF-16LE", "utf-8-sig"),
        ("", "UTF-8", "utf-16"),
        ("", "ISO-8859-1", "utf-8-sig"),
    ],
)
def test_a_slip_in_the_prologue_is_harmless(tmp_path, name, before, declared, encoding):
    prologue = f'{before}<?xml version="1.0" encoding="{declared}"?>'
    assert read_pairs(saved(tmp_path, name, "a", "ñ", prologue, encoding), EN_ES) == [("a", "ñ")]


@pytest.mark.parametrize("name", FRAMES)
def test_lines_keep_their_numbers_after_a_blank_one(tmp_path, name):
    with pytest.raises(CorpusError, match="line 4"):
        read_pairs(saved(tmp_path, name, "a & b", prologue='\n\n<?xml version="1.0"?>\n'), EN_ES)


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), ("Go,Ve", "not well-formed")])
def test_a_file_without_xml_is_refused_for_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(CorpusError, match=cause):
        read_pairs(tmp_path / name, EN_ES)


@pytest.mark.parametrize("name", FRAMES)
def test_nesting_has_a_limit(tmp_path, name):
    def nested(depth):
        return saved(tmp_path, name, "<g>" * depth + "a" + "</g>" * depth)

    assert read_pairs(nested(90), EN_ES)[0].source.count("</g") == 90
    for depth in 101, 1000, 5000:
        with pytest.raises(CorpusError, match="nested over 100 deep"):
            read_pairs(nested(depth), EN_ES)


@pytest.mark.parametrize("name", FRAMES)
def test_time_is_linear_in_the_tags_of_a_segment(tmp_path, name):
    def seconds(pairs):
        text = "".join(f'<bpt i="{n}">[</bpt>a<ept i="{n}">]</ept>' for n in range(pairs))
        path, start = saved(tmp_path, name, text, "b" * (name == "a.tmx")), time.process_time()
        if name == "a.tmx":
            assert read_pairs(path, EN_ES)[0].source.count("</g") == pairs
        else:
            assert Job(path, tmp_path / "b.xlf").fill(list, EN_ES).used == 1
        return time.process_time() - start

    assert seconds(4000) < 60 * seconds(200) + 0.3  # a square would make it 400 times


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's data")
def test_a_file_past_a_limit_gets_one_line_in_little_memory(tmp_path):
    tags = [saved(tmp_path, name, "<x/>" * 10_100_000) for name in FRAMES]
    (folder := tmp_path / "other").mkdir()
    long, unit = saved(folder, "a.tmx", "a" * 2**25), saved(folder, "a.xlf", "a<x/>" * 60_000)
    with zipfile.ZipFile(packed := folder / "a.mqxlz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("document.mqxliff", bytes(65 * 2**20))
    paths = [*tags, long, unit, packed]
    found = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths], capture_output=True, text=True, check=True
    )
    for path, line in zip(paths, found.stdout.splitlines(), strict=True):
        assert line.startswith(str(path)) and "which is the limit" in line
        path.unlink()
