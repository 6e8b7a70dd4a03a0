import pytest
import sacrebleu

from topoglot.evaluate import compare


@pytest.mark.parametrize(
    ("output", "reference", "tokenizer"),
    [
        ("旧桥因为修理而关闭了。", "旧桥因为维修而关闭了。", "zh"),
        ("古い橋は修理で閉鎖された。", "古い橋は工事で閉鎖された。", "char"),
        ("The old 桥 was shut today.", "The old 桥 was closed today.", "13a"),
    ],
)
def test_the_script_chooses_the_tokenizer(output, reference, tokenizer, caplog):
    score = compare([[[output]]], [[reference]], metrics=["bleu"]).systems[0]["bleu"].score
    expected = sacrebleu.corpus_bleu([output], [[reference]], tokenize=tokenizer).score
    assert score == pytest.approx(expected)
    assert "spaces" not in caplog.text


@pytest.mark.parametrize(
    ("line", "options", "warning"),
    [
        ("It is shut .", {"metrics": ["bleu"]}, "system 1 looks tokenised, since 100"),
        ("旧桥因为修理而关闭了。", {"metrics": ["bleu"], "language": "en"}, "so bleu will take"),
        ("旧桥因为修理而关闭了。", {"metrics": ["bleu", "ter"]}, "so ter will take"),
        ("สะพานเก่าปิดซ่อม", {"metrics": ["bleu", "chrf"]}, "so bleu will take"),
    ],
)
def test_scores_that_mislead_get_a_warning(line, options, warning, caplog):
    compare([[[line] * 100]], [[line] * 100], **options)
    assert warning in caplog.text
