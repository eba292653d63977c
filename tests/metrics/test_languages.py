"""Scores of text that has no spaces between its words."""

import pytest
import sacrebleu

from seq2seq_online.corpus import Pair
from seq2seq_online.experiments.report import result
from seq2seq_online.experiments.simulate import Simulation
from seq2seq_online.metrics import bleu, running_bleu
from seq2seq_online.metrics.comparison import compare
from seq2seq_online.metrics.recall import Recall, new_word_recall

# A reference, and a translation with one word wrong.
TEXTS = {
    "zh_TW": ("請先儲存這個檔案再關閉視窗", "請先刪除這個檔案再關閉視窗"),
    "zho": ("请先保存这个文件再关闭窗口", "请先删除这个文件再关闭窗口"),
    "ja": ("先に文書を保存して画面を閉じます", "先に文書を削除して画面を閉じます"),
    "th": ("บันทึกไฟล์ก่อนปิดหน้าต่าง", "บันทึกภาพก่อนปิดหน้าต่าง"),
    "ko-KR": ("파일을 먼저 저장하십시오", "그림을 먼저 저장하십시오"),
}


@pytest.mark.parametrize("language", TEXTS)
def test_a_perfect_translation_scores_100_and_one_wrong_word_costs_only_a_part(language):
    right, wrong = ([text] * 4 for text in TEXTS[language])
    assert running_bleu(right, right, language) == pytest.approx([100] * 4)
    scores = compare(wrong, right, right, language).metrics
    assert (scores["BLEU"].adapted, scores["TER"].adapted) == pytest.approx((100, 0))
    assert 50 < scores["BLEU"].static == pytest.approx(bleu(wrong, right, language))
    assert 0 < scores["TER"].static < 35
    assert 50 < new_word_recall(wrong, right, language)["R0"].percent < 100


def test_a_chinese_report_has_the_scores_of_sacrebleu_when_it_is_told_the_language():
    right, wrong = TEXTS["zho"]
    found = result(Simulation([Pair("", right)], None, [wrong], [wrong], [1.0], language="zh-CN"))
    theirs = {
        "BLEU": sacrebleu.BLEU(trg_lang="zh"),
        "TER": sacrebleu.TER(normalized=True, asian_support=True),
    }
    for name, metric in theirs.items():
        assert found["metrics"][name]["static"] == metric.corpus_score([wrong], [[right]]).score
        assert found["metrics"][name]["signature"] == str(metric.get_signature())
    assert found["bleu_signature"] == str(theirs["BLEU"].get_signature())


@pytest.mark.parametrize("language", ["es", "", "src", "new words!", "sr_RS.UTF-8@latin"])
def test_any_other_code_gets_sacrebleus_default(language):
    texts = ["Abra el archivo, por favor."], ["Abra el archivo, y ya está."]
    assert bleu(*texts, language) == sacrebleu.corpus_bleu(texts[0], [texts[1]]).score


def test_recall_takes_pairs_of_characters_and_whole_latin_words():
    assert new_word_recall(["打开Excel图片"], ["打开Excel文件"], "zh")["R0"] == Recall(2, 3)
