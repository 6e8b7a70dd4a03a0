"""The beam search against that of transformers, with sentences that end at different steps."""

from functools import partial

import pytest


@pytest.mark.parametrize("beams", [1, 2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"length_penalty": 0.6, "no_repeat_ngram_size": 2},
        {"length_penalty": 2.0, "early_stopping": "never", "bad_words_ids": [[1]]},
        {"early_stopping": True, "forced_bos_token_id": 5, "renormalize_logits": True},
        {"eos_token_id": [2, 3], "forced_eos_token_id": None, "min_length": 4},
    ],
)
def test_the_beams_and_scores_are_those_of_transformers(extra, beams, options):
    import torch
    import transformers as hf

    from tests.neural.test_architectures import SIZES
    from topoglot.neural.search import beam_search

    torch.manual_seed(beams)
    marks = {"pad_token_id": 1, "eos_token_id": 2, "forced_eos_token_id": 2}
    config = hf.MarianConfig(
        vocab_size=14, decoder_start_token_id=1, init_std=0.8, **marks, **SIZES
    )
    network = hf.AutoModelForSeq2SeqLM.from_config(config).eval()

    def end_now_and_then(rows, scores):
        return scores + 12.0 * (
            ((rows.sum(1, keepdim=True) + rows.shape[1] ** 2) % 7 == 0) & (torch.arange(14) == 2)
        )

    mask = (torch.arange(9) < torch.randint(2, 10, (24, 1))).long()
    options = {"num_beams": beams, "max_new_tokens": 14, "attention_mask": mask, **options}
    options["logits_processor"] = [end_now_and_then]
    tokens = torch.randint(4, 14, mask.shape)
    wanted = network.generate(
        tokens,
        **options,
        num_return_sequences=beams,
        return_dict_in_generate=True,
        output_scores=True,
    )
    search = partial(beam_search, processor=None, on_step=lambda: None)
    found = [x for own in network.generate(tokens, **options, custom_generate=search) for x in own]

    assert len({len(output.tokens) for output in found}) > 1
    for output, sequence in zip(found, wanted.sequences[:, 1:].tolist(), strict=True):
        assert output.tokens + [1] * (len(sequence) - len(output.tokens)) == sequence
    if beams > 1:
        scores = [output.score for output in found]
        assert scores == pytest.approx(wanted.sequences_scores.tolist(), abs=1e-4)
