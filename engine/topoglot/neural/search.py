"""The beam search of transformers, except that a finished sentence leaves its batch.

`generate` decodes a whole batch until its last sentence ends, so one sentence that repeats itself
can double the time of all. This search gives the same output. It is passed to `generate` as
`custom_generate`, which still runs the encoder and applies the model's own settings.
"""

from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import torch

from topoglot.neural.processor import CANDIDATES, AtlasLogitsProcessor

_NEVER = -1e9


class Output(NamedTuple):
    score: float  # The sum of the steps' scores, divided by a power of the length
    tokens: list[int]  # These follow the decoder's start token.
    log_prob: float  # The model's own, as a mean over the tokens
    bonus: float  # The atlas's, as a mean over the tokens


def beam_search(
    network: Any,
    tokens: Any,
    *,
    processor: AtlasLogitsProcessor | None,
    on_step: Callable[[], None],
    logits_processor: Any,
    generation_config: Any,
    **inputs: Any,
) -> list[list[Output]]:
    """Return the finished beams of each sentence, best first. `tokens` has a row for each beam."""
    config, cache = generation_config, inputs["cache"]
    states, mask = inputs["encoder_outputs"][0], inputs["attention_mask"]
    beams, limit = config.num_beams, config.max_length - 1
    end_tokens = torch.tensor(config.eos_token_id, device=tokens.device).reshape(-1)
    kept = beams * (1 + len(end_tokens))  # At least `beams` of so many steps do not end.
    found: list[list[Output]] = [[] for _ in range(len(tokens) // beams)]
    running = found[:]
    sums = torch.zeros(2, len(tokens), device=tokens.device)  # The scores, and the model's part
    sums[0].view(-1, beams)[:, 1:] = _NEVER  # At first, all the beams of a sentence are the same.
    for length in range(1, limit + 1):
        on_step()
        logits = network(
            encoder_outputs=(states,),
            attention_mask=mask,
            decoder_input_ids=tokens[:, -1:],
            cache=cache,
            use_cache=True,
        ).logits[:, -1]
        log_probs = logits_processor(tokens, logits.log_softmax(dim=-1, dtype=torch.float32))
        width = min(max(kept, CANDIDATES if processor else 0), log_probs.shape[1])
        own, candidates = log_probs.topk(width)
        scores = own + processor.bonuses(tokens, candidates, own) if processor else own
        totals = sums[:, :, None] + torch.stack([scores, own])
        places = totals[0].view(len(running), -1).topk(kept).indices
        places += torch.arange(len(running), device=tokens.device)[:, None] * beams * width
        parents, following = places // width, candidates.reshape(-1)[places]
        totals = totals.view(2, -1)[:, places]
        ends = torch.isin(following, end_tokens) | (length == limit)
        for sentence, rank in ends[:, :beams].nonzero().tolist():
            score, log_prob = totals[:, sentence, rank].tolist()
            whole = [*tokens[parents[sentence, rank], 1:].tolist(), int(following[sentence, rank])]
            means = (
                max(log_prob / length, -100.0),
                (score - log_prob) / length if processor else 0.0,
            )
            outputs = running[sentence]
            outputs.append(Output(score / length**config.length_penalty, whole, *means))
            outputs[:] = sorted(outputs, key=lambda output: -output.score)[:beams]

        ranks = ends.int().argsort(stable=True)[:, :beams]
        leaders = totals[0].gather(1, ranks[:, :1]).flatten().tolist()
        goes_on = [
            _may_improve(*each, length, config) for each in zip(running, leaders, strict=True)
        ]
        if not any(goes_on):
            break
        left = torch.tensor(goes_on, device=tokens.device).nonzero()
        chosen = left, ranks[left[:, 0]]
        rows, sums = parents[chosen].flatten(), totals[:, *chosen].flatten(1)
        tokens = torch.cat([tokens[rows], following[chosen].reshape(-1, 1)], dim=1)
        cache.self_attention_cache.reorder_cache(rows)
        if not all(goes_on):  # The beams of a sentence share what they know of the source.
            cache.cross_attention_cache.reorder_cache(rows)
            states, mask = states[rows], mask[rows]
            running = list(compress(running, goes_on))
    return found


def _may_improve(outputs: list[Output], leader: float, length: int, config: Any) -> bool:
    """Tell whether the search goes on for a sentence whose best open beam has the sum `leader`."""
    if len(outputs) < config.num_beams:
        return True
    if config.early_stopping is True or config.num_beams == 1:
        return False
    if config.early_stopping == "never" and config.length_penalty > 0:
        length = config.max_length - 1
    return leader / length**config.length_penalty > outputs[-1].score
