"""A sequence-to-sequence model of transformers, decoding sentences in batches of like length."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.neural.folder import Tuned, gist
from topoglot.neural.letters import GAP
from topoglot.neural.prompts import Prompt, prompt_for, stated_languages
from topoglot.neural.search import Output, beam_search

_BEAMS = 4  # For a model whose own settings name none.
_BATCH_SENTENCES, _BATCH_TOKENS = 64, 9000  # The tokens are the source's, times the beams.
# A batch's peak memory is about that of so many states for each of those tokens in each layer.
_STATES_PER_TOKEN = 24
# These settings of a model are overruled. The last two need every sentence to stay in its batch.
_SEARCH = {"do_sample": False, "use_cache": True, "cache_implementation": "dynamic"}
_SEARCH |= {"num_return_sequences": 1}
_SEARCH |= {"encoder_no_repeat_ngram_size": 0, "encoder_repetition_penalty": 1}
_WORDS = re.compile(r"\w+|\S")
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
# While transformers loads a model, it patches classes for the whole process. A model that another
# thread loads meanwhile can be left without its tied weights.
_LOADING = threading.Lock()


class Hypothesis(NamedTuple):
    text: str  # It has a `GAP` wherever the model wrote its unknown token.
    log_prob: float  # The model's own, as a mean over the tokens.
    score: float  # The same with the atlas's part added.


class NeuralModel:
    """A model's folder, whose weights are read on first use. Threads may share it."""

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
        tokenizer, prompts = self.tokenizer, [prompt.prefix + sentence for sentence in sentences]
        with self._lock:
            network, turns = self._network(device, dtype)
            if prompt.source_code:
                tokenizer.src_lang = prompt.source_code
            encoded = tokenizer(prompts, verbose=False)["input_ids"]
        own_beams = network.generation_config.num_beams or 1
        beams = max(beams or (own_beams if own_beams > 1 else _BEAMS), n_best)
        positions = getattr(self._config, "max_position_embeddings", 4096)
        if (longest := max(map(len, encoded))) > positions:
            cause = f"a sentence has {longest:,} tokens, and the model takes {positions:,}"
            raise InputError(cause, "break it into several lines")
        options = {"num_beams": beams, **_SEARCH}
        if prompt.first_token is not None:
            options["forced_bos_token_id"] = prompt.first_token
        batches, done = list(_batches(encoded, beams)), list[int]()

        def decode(batch: list[int]) -> list[list[Output]]:
            rows = [encoded[index] for index in batch]
            inputs = tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(device)
            limit = min(most_tokens or 2 * len(rows[0]) + 16, positions - 1)
            search = partial(
                beam_search,
                processor=processor if processor and processor.weight else None,
                on_step=lambda: runtime.checkpoint(len(done) / len(encoded)),
            )
            with turns, torch.inference_mode(), _one_thread():
                finished = network.generate(
                    **inputs, **options, max_new_tokens=limit, custom_generate=search
                )
            done.extend(batch)
            return finished

        # Each thread takes whole batches, so that the output does not depend on their number.
        decoded = runtime.parallel_map(decode, batches)
        found = dict(zip(chain(*batches), chain(*decoded), strict=True))
        start = int(prompt.first_token is not None)  # That token was forced.
        return [
            [
                Hypothesis(self._text(tokens[start:]), log_prob, log_prob + bonus)
                for _, tokens, log_prob, bonus in found[index][:n_best]
            ]
            for index in range(len(encoded))
        ]

    def can_write(self, character: str) -> bool:
        with self._lock:
            tokens = self.tokenizer.convert_tokens_to_ids(self.tokenizer.tokenize(character))
        return self.tokenizer.unk_token_id not in tokens

    def _text(self, tokens: list[int]) -> str:
        tokenizer = self.tokenizer
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        if tokenizer.unk_token_id in tokens:
            hidden = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
            shown = tokenizer.decode([token for token in tokens if token not in hidden])
            marked = shown.replace(tokenizer.unk_token, GAP)
            # Some tokenizers put spaces around the unknown token, which would change the text.
            is_same = _WORDS.findall(marked.replace(GAP, "")) == _WORDS.findall(text)
            text = marked if is_same else text + GAP
        return " ".join(text.splitlines()).strip()

    def _load(self, device: str, dtype: str) -> tuple[Any, threading.Semaphore]:
        """Return the network, and a semaphore for as many batches as the memory holds at once."""
        if device != "cpu" and not getattr(torch, device).is_available():
            raise InputError(f"PyTorch finds no {device} device here", "use --device cpu")
        # With 16-bit numbers on a CPU, PyTorch's fused attention is slower than the plain one.
        attention = "eager" if device == "cpu" and dtype != "float32" else None
        with self._reading():
            network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                self.folder, dtype=getattr(torch, dtype), attn_implementation=attention, **_LOCAL
            )
        network.generation_config.max_length = None  # Each batch sets its own limit.
        layers = getattr(self._config, "num_hidden_layers", 24)
        width = network.get_input_embeddings().embedding_dim
        batch_bytes = _BATCH_TOKENS * layers * width * network.dtype.itemsize * _STATES_PER_TOKEN
        room = (runtime.current().memory_bytes - network.get_memory_footprint()) // batch_bytes
        return network.to(device), threading.Semaphore(max(1, room) if device == "cpu" else 1)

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


def _batches(encoded: list[list[int]], beams: int) -> Iterator[list[int]]:
    """Yield the positions of sentences, longest first, so that a lack of memory shows at once."""
    order = sorted(range(len(encoded)), key=lambda index: -len(encoded[index]))
    while order:
        size = min(_BATCH_SENTENCES, max(1, _BATCH_TOKENS // (beams * len(encoded[order[0]]))))
        yield order[:size]
        del order[:size]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep the calling thread's PyTorch from starting threads of its own."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
