"""Chinese and Japanese through `build`, `route` and `lm`. The sentences are model-written."""

import json
import random

import pytest

FRAMES = {"ja": "わたしたちは{}と{}についてはなしました。", "zh": "我们今天讨论了{}和{}的问题。"}
SUBJECTS = {
    "ja": ("銀行 金利 株式 投資 ローン インフレ 経済", "野菜 料理 砂糖 醤油 スープ レシピ 玉ねぎ"),
    "zh": ("银行 利率 股票 投资 贷款 货币 经济", "蔬菜 厨房 米饭 酱油 鸡蛋 豆腐 面条"),
}


@pytest.mark.parametrize("language", ["ja", "zh"])
def test_domains_and_models_are_made_of_words(topoglot, tmp_path, language):
    choose, subjects = random.Random(0).choices, [words.split() for words in SUBJECTS[language]]
    texts = [
        "".join(FRAMES[language].format(*choose(subjects[i % 2], k=2)) for _ in range(12))
        for i in range(62)
    ]
    crawl, new = tmp_path / "crawl.jsonl", tmp_path / "new.jsonl"
    for path, own in ((crawl, texts[:60]), (new, texts[60:])):
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in own))
    options = "--lang", language, "--clusters", 2, "--order", 2, "--keep", "near-duplicates"
    assert topoglot("build", crawl, *options, "--out", tmp_path / "atlas").code == 0
    routed = topoglot("route", tmp_path / "atlas", new).out.splitlines()
    for line, words in zip(routed, subjects, strict=True):
        assert json.loads(line)["name"].split(", ")[0] in words

    # The words are found even when nobody names the language.
    assert topoglot("lm", "build", crawl, "--order", 2, "--out", tmp_path / "m.arpa").code == 0
    assert {*subjects[0], *subjects[1]} <= {*(tmp_path / "m.arpa").read_text().split()}
