"""A sequence-to-sequence model of transformers, decoding sentences in batches of like length."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.neural.folder import Tuned, gist
from topoglot.neural.prompts import Prompt, prompt_for, stated_languages

_BEAMS = 4  # For a model whose own settings name none.
_BATCH_SENTENCES, _BATCH_TOKENS = 32, 6000  # The tokens are the source's, times the beams.
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
# While transformers loads a model, it patches classes for the whole process. A model that another
# thread loads meanwhile can be left without its tied weights.
_LOADING = threading.Lock()


class Hypothesis(NamedTuple):
    text: str
    log_prob: float  # The model's own, as a mean over the tokens.
    score: float  # The same with the atlas's part added.
    has_unknown: bool  # Whether the model wrote its unknown token, which `text` leaves out.


class NeuralModel:
    """A model's folder, whose weights are read on first use. Threads take turns with it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.tuned, self._lock = folder, Tuned.load(folder), threading.Lock()
        with self._reading():
            self._config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
            if type(self._config) not in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
                cause = f"a {self._config.model_type} model does not turn text into text"
                raise InputError(cause, "give one such as Marian, NLLB, M2M or T5", folder)
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
        self.languages = stated_languages(self.tokenizer)
        self._network = lru_cache(maxsize=1)(self._load)
        self.prompt = lru_cache(lambda *pair: prompt_for(self._config, self.tokenizer, *pair))

    def translate(
        self,
        sentences: Sequence[str],
        prompt: Prompt,
        *,
        device: str,
        dtype: str,
        beams: int | None,
        n_best: int = 1,
        processor: Any = None,
        most_tokens: int | None = None,
    ) -> list[list[Hypothesis]]:
        """Return the `n_best` translations of each sentence, cut after `most_tokens` if given."""
        if not sentences:
            return []
        with self._lock, _threads(), torch.inference_mode():
            network, tokenizer = self._network(device, dtype), self.tokenizer
            own_beams = network.generation_config.num_beams or 1
            beams = max(beams or (own_beams if own_beams > 1 else _BEAMS), n_best)
            if prompt.source_code:
                tokenizer.src_lang = prompt.source_code
            positions = getattr(self._config, "max_position_embeddings", 4096)
            prompts = [prompt.prefix + sentence for sentence in sentences]
            encoded = tokenizer(prompts, verbose=False)["input_ids"]
            if (longest := max(map(len, encoded))) > positions:
                cause = f"a sentence has {longest:,} tokens, and the model takes {positions:,}"
                raise InputError(cause, "break it into several lines")
            options = {"num_beams": beams, "num_return_sequences": n_best, "do_sample": False}
            if prompt.first_token is not None:
                options["forced_bos_token_id"] = prompt.first_token
            found: dict[int, list[Hypothesis]] = {}
            for batch in _batches(encoded, beams):
                inputs = tokenizer.pad(
                    {"input_ids": [encoded[i] for i in batch]}, return_tensors="pt"
                )
                limit = min(most_tokens or 2 * len(encoded[batch[0]]) + 16, positions - 1)
                done, end = len(found) / len(encoded), tokenizer.eos_token_id
                steps = [_Scores(beams, done, end)]
                if processor and processor.weight:
                    steps += [processor, _Scores(beams, done, end)]
                outputs = network.generate(
                    **inputs.to(device), **options, max_new_tokens=limit, logits_processor=[*steps]
                )
                start = 1 if prompt.first_token is None else 2  # Those before it were forced.
                texts = tokenizer.batch_decode(outputs[:, start:], skip_special_tokens=True)
                for row, (text, tokens) in enumerate(zip(texts, outputs, strict=True)):
                    own, score = (steps[at].mean(row // n_best, tokens) for at in (0, -1))
                    lost = tokenizer.unk_token_id in tokens[start:].tolist()
                    hypothesis = Hypothesis(" ".join(text.splitlines()).strip(), own, score, lost)
                    found.setdefault(batch[row // n_best], []).append(hypothesis)
            return [found[index] for index in range(len(encoded))]

    def _load(self, device: str, dtype: str) -> Any:
        if device != "cpu" and not getattr(torch, device).is_available():
            raise InputError(f"PyTorch finds no {device} device here", "use --device cpu")
        with self._reading():
            network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                self.folder, dtype=getattr(torch, dtype), **_LOCAL
            )
        network.generation_config.max_length = None  # Each batch sets its own limit.
        return network.to(device)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Load one thing at a time, without progress bars, and name the folder in errors."""
        with _LOADING:
            drawing = transformers.logging.is_progress_bar_enabled()
            transformers.logging.disable_progress_bar()
            try:
                yield
            except InputError:
                raise
            except (
                Exception
            ) as error:  # Its readers of weights and vocabularies share no error type.
                cause = f"transformers cannot load this model: {gist(error)}"
                fix = "check that it is whole, and needs no code of its own"
                raise InputError(cause, fix, self.folder) from error
            finally:
                if drawing:
                    transformers.logging.enable_progress_bar()


class _Scores(transformers.LogitsProcessor):
    """Adds up each beam's log probability, and lets a job be cancelled between steps.

    `generate` gives scores only by keeping the whole vocabulary's for every step.
    """

    def __init__(self, beams: int, progress: float, end: int) -> None:
        self._beams, self._progress, self._end = beams, progress, end
        self._steps: list[tuple[Any, Any]] = []  # The beams, and their sums with the end added.
        self._sums = self._last = torch.zeros(0)

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        runtime.checkpoint(self._progress)
        beams = input_ids.reshape(-1, self._beams, input_ids.shape[1]).clone()
        sums = scores.new_zeros(beams.shape[:2])
        if self._steps:
            same = (beams[:, :, None, :-1] == self._steps[-1][0][:, None]).all(dim=-1)
            sentences, parents = torch.arange(len(beams))[:, None], same.int().argmax(dim=-1)
            sums = self._sums[sentences, parents] + self._last[sentences, parents, beams[..., -1]]
        log_probs = scores.log_softmax(dim=-1) if self._beams == 1 else scores
        self._sums, self._last = sums, log_probs.reshape(*sums.shape, -1)
        self._steps.append((beams, sums + self._last[..., self._end]))
        return scores

    def mean(self, sentence: int, tokens: Any) -> float:
        """Return the mean log probability of one of a sentence's outputs, up to its end."""
        ends = (tokens[1:] == self._end).nonzero()
        step = int(ends[0]) if len(ends) else len(tokens) - 2
        beams, sums = self._steps[step]
        beam = (beams[sentence] == tokens[: step + 1]).all(dim=-1).int().argmax()
        return max(float(sums[sentence, beam]) / (step + 1), -100.0)


def _batches(encoded: list[list[int]], beams: int) -> Iterator[list[int]]:
    """Yield the positions of sentences, longest first, so that a lack of memory shows at once."""
    order = sorted(range(len(encoded)), key=lambda index: -len(encoded[index]))
    while order:
        size = min(_BATCH_SENTENCES, max(1, _BATCH_TOKENS // (beams * len(encoded[order[0]]))))
        yield order[:size]
        del order[:size]


@contextmanager
def _threads() -> Iterator[None]:
    """Hold PyTorch to the threads that `--threads` or the worker allows."""
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, runtime.thread_count()))
    try:
        yield
    finally:
        torch.set_num_threads(before)
