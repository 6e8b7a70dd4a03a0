"""Marian, M2M and NLLB, as tiny models with random weights and real tokenizer classes."""

import json

import pytest
import sentencepiece

from tests.neural.conftest import SUBJECTS
from topoglot import Translator
from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import InputError
from topoglot.translate.engine import Segment

LINES = ["Die Kommission tritt in Kraft.", "Artikel"]
SAMPLE = "Die Richtlinie über Artikel 1 tritt unverzüglich in Kraft."
SIZES = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 64}
SIZES |= {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
SIZES |= {f"{side}_ffn_dim": 16 for side in ("encoder", "decoder")}


@pytest.fixture(scope="module", params=["marian", "marian-many", "m2m", "nllb"])
def saved(request, extra, tmp_path_factory):
    """A model's folder, and the text and options with which its own manual asks for German."""
    import torch
    import transformers as hf

    family, folder = request.param, tmp_path_factory.mktemp(request.param)
    lines = [line for subject in SUBJECTS for line in subject]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix=folder / "own", vocab_size=90, minloglevel=2
    )
    spm, listed = str(folder / "own.model"), folder / "own.json"
    pieces = [row.split("\t")[0] for row in (folder / "own.vocab").read_text().splitlines()[3:]]
    marks = [">>deu<<", ">>nld<<"] * (family == "marian-many")
    vocabulary = {p: i for i, p in enumerate(["<s>", "<pad>", "</s>", "<unk>", *pieces, *marks])}
    listed.write_text(json.dumps(vocabulary))
    prefix, options = ">>deu<< " * bool(marks), {}
    if family.startswith("marian"):
        languages = {"source_lang": "fr", "target_lang": "gmw" if marks else "de"}
        tokenizer = hf.MarianTokenizer(spm, spm, str(listed), **languages)
    elif family == "m2m":
        tokenizer = hf.M2M100Tokenizer(str(listed), spm)
        first = tokenizer.get_lang_id("de")
        options = {"src_lang": "fr", "forced_bos_token_id": first}
    else:
        letters = sorted({"▁", *"".join(lines)} - {" ", *vocabulary})
        tokenizer = hf.NllbTokenizer({p: i for i, p in enumerate([*vocabulary, *letters])}, [])
        first = tokenizer.convert_tokens_to_ids("deu_Latn")
        options = {"src_lang": "fra_Latn", "forced_bos_token_id": first}
    config = (hf.MarianConfig if family.startswith("marian") else hf.M2M100Config)(
        vocab_size=400, pad_token_id=1, eos_token_id=2, decoder_start_token_id=2, **SIZES
    )
    config.init_std = 0.5
    config.vocab_size = config.decoder_vocab_size = len(tokenizer) + 100 * (family == "m2m")
    torch.manual_seed(0)
    hf.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder, prefix, options


def test_the_output_is_that_of_transformers_until_the_atlas_has_weight(saved, atlas):
    import transformers as hf

    folder, prefix, options = saved
    options = dict(options)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    if "src_lang" in options:
        tokenizer.src_lang = options.pop("src_lang")
    inputs = tokenizer(prefix + LINES[0], return_tensors="pt")
    limit = min(2 * inputs.input_ids.shape[1] + 16, 63)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(folder)
    outputs = model.generate(**inputs, **options, num_beams=2, max_new_tokens=limit)
    wanted = tokenizer.decode(outputs[0, 1 + len(options) :], skip_special_tokens=True).strip()

    # The engine is called itself, since the checks around it would refuse such random output.
    engine = Translator.load(f"hf:{folder}", atlas, [SAMPLE]).with_languages("fr", None).engine

    def translated(weight):
        settings = TranslationSettings(beams=2, weight=weight)
        return engine.translate_segments([Segment(LINES[0])], settings)[0].lines[0][0].text

    assert translated(0) == wanted != ""
    assert translated(5) != wanted
    with pytest.raises(InputError, match="cannot write the language kl"):
        Translator.load(folder).translate(LINES, src_lang="fr", tgt_lang="kl")


def test_the_pieces_spell_the_text(saved, atlas):
    import numpy as np
    import transformers as hf

    from topoglot.neural.pieces import PieceTable

    tokenizer = hf.AutoTokenizer.from_pretrained(saved[0], tgt_lang=saved[2].get("src_lang"))
    tokens = np.array(tokenizer(text_target=SAMPLE)["input_ids"])
    data, lengths = PieceTable(tokenizer, atlas.tokenizer).covering(tokens)
    spelt = b"".join(data[token, : lengths[token]].tobytes() for token in tokens)
    assert spelt.lstrip() == SAMPLE.lower().encode() + b"\xff"
