"""Word errors of Whisper, alone and adapted with an atlas, on synthesised held-out sentences.

It needs the `neural` extra and the package `piper-tts`.
"""

import re
import time
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly
from transformers import AutoProcessor, WhisperForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from benchmarks.measure import parser, print_table
from topoglot import Atlas
from topoglot.neural import AtlasLogitsProcessor
from topoglot.text.files import read_lines

_VOICE = "en/en_US/john/medium/en_US-john-medium.onnx"
_RATE, _BATCH = 16_000, 10
_SPEAKABLE = re.compile(r"[A-Z][a-z',-]*( [A-Za-z][a-z',-]*){5,24}[.?]")  # No digits or acronyms.


def word_errors(found, wanted):
    row = range(len(wanted) + 1)
    for i, word in enumerate(found, 1):
        above, row = row, [i]
        for j, other in enumerate(wanted):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def sentences_of(path, count):
    """Evenly spaced sentences that can be read aloud in only one way, shortest first."""
    usable = list(dict.fromkeys(filter(_SPEAKABLE.fullmatch, read_lines(path))))
    return sorted(usable[:: max(1, len(usable) // count)][:count], key=len)


def load_voice():
    import onnxruntime
    from piper import PiperVoice

    config, weights = (hf_hub_download("rhasspy/piper-voices", _VOICE + e) for e in (".json", ""))
    voice, options = PiperVoice.load(weights, config), onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    onnxruntime.set_seed(0)
    voice.session = onnxruntime.InferenceSession(weights, options)
    return voice


def encode(model, processor, voice, sentences):
    """Speak the sentences and run Whisper's encoder, which all ways of decoding share."""
    states = []
    for sentence in sentences:
        sound = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        sound = resample_poly(sound, _RATE, voice.config.sample_rate)
        features = processor(sound, sampling_rate=_RATE, return_tensors="pt").input_features
        states.append(model.get_encoder()(features.to(model.dtype)).last_hidden_state)
    return torch.cat(states)


def transcribe(model, processor, states, beams, steering=()):
    texts = []
    for batch in states.split(_BATCH):
        tokens = model.generate(
            encoder_outputs=BaseModelOutput(last_hidden_state=batch),
            logits_processor=list(steering),
            language="en",
            num_beams=beams,
            max_new_tokens=64,
        )
        texts += processor.batch_decode(tokens, skip_special_tokens=True)
    return texts


def errors_of(processor, texts, sentences):
    """The word errors of each sentence, after Whisper's own normalisation of both sides."""
    words = ([processor.tokenizer.normalize(t).split() for t in x] for x in (texts, sentences))
    return np.array([(word_errors(*pair), len(pair[1])) for pair in zip(*words, strict=True)])


@torch.inference_mode()
def main():
    arguments = parser(__doc__)
    arguments.add_argument("--atlas", type=Path, required=True, help="of crawl-en")
    arguments.add_argument("--model", default="openai/whisper-base")
    arguments.add_argument("--split", default="test")
    arguments.add_argument("--sentences", type=int, default=200, help="of each domain")
    arguments.add_argument("--beams", type=int, default=3)
    arguments.add_argument("--dtype", default="float32")
    options = arguments.parse_args()
    atlas, voice = Atlas.load(options.atlas), load_voice()
    processor = AutoProcessor.from_pretrained(options.model)
    model = WhisperForConditionalGeneration.from_pretrained(
        options.model, dtype=options.dtype, attn_implementation="eager"
    )
    rows = []
    for domain in ("medical", "law", "tatoeba"):
        path = options.data / f"parallel/de-en/{domain}/{options.split}.en.gz"
        said = sentences_of(path, options.sentences)
        states = encode(model, processor, voice, said)
        start = time.process_time()
        plain = transcribe(model, processor, states, options.beams)
        middle = time.process_time()
        steering = AtlasLogitsProcessor(atlas, processor.tokenizer, sample=plain)
        adapted = transcribe(model, processor, states, options.beams, [steering])
        ratio = (time.process_time() - middle) / (middle - start)
        (before, words), (after, _) = (errors_of(processor, t, said).T for t in (plain, adapted))
        signs = np.random.default_rng(0).choice([-1, 1], (10_000, len(said)))
        p_value = np.mean(abs(signs @ (before - after)) >= abs(sum(before - after)))
        counts = len(said), words.sum(), before.sum(), after.sum()
        rows.append([domain, *counts, float(p_value), float(steering.weight), ratio])
        print(rows[-1], flush=True)
    header = ["", "Sentences", "Words", "Errors alone", "Errors adapted", "p", "Weight"]
    print_table([*header, "Decoder's time"], rows)


if __name__ == "__main__":
    main()
