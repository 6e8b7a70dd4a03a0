"""How each family of translation models is told its languages."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import langcodes

from topoglot.errors import InputError

_LANGUAGE_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2}")  # NLLB's and mBART's
_MOST_DISTANCE = 10  # By the CLDR's measure this admits another region, but no other language.


class Prompt(NamedTuple):
    prefix: str = ""  # This goes before each sentence.
    source_code: str | None = None  # This is the tokenizer's `src_lang`.
    first_token: int | None = None  # The decoder is made to start with this.


def prompt_for(config: Any, tokenizer: Any, source: str, target: str) -> Prompt:
    """Return what makes a model translate between two languages, or raise `InputError`."""
    if "t5" in config.model_type:
        if f"<2{target}>" in tokenizer.get_vocab():  # MADLAD-400
            return Prompt(f"<2{target}> ")
        names = (langcodes.get(_tag(tag)).language_name() for tag in (source, target))
        return Prompt("translate {} to {}: ".format(*names))
    if marks := getattr(tokenizer, "supported_language_codes", None):  # Marian, with many targets
        return Prompt(f">>{_code(target, (mark[2:-2] for mark in marks), 'write')}<< ")
    if hasattr(tokenizer, "src_lang"):
        ids = getattr(tokenizer, "lang_code_to_id", None) or {
            token: id_
            for token, id_ in tokenizer.get_added_vocab().items()
            if _LANGUAGE_TOKEN.fullmatch(token)
        }
        if ids:
            return Prompt("", _code(source, ids, "read"), ids[_code(target, ids, "write")])
    for wanted, own, verb in zip(
        (source, target), stated_languages(tokenizer), ("read", "write"), strict=True
    ):
        if own:
            _code(wanted, [own], verb)
    return Prompt()


def stated_languages(tokenizer: Any) -> tuple[str | None, str | None]:
    """Return the source and target of a model for one pair, such as most of OPUS-MT."""
    source, target = (getattr(tokenizer, name, None) for name in ("source_lang", "target_lang"))
    # Longer codes may name a family of languages.
    return (
        source if isinstance(source, str) and len(source) == 2 else None,
        target if isinstance(target, str) and len(target) == 2 else None,
    )


def same_language(one: str, other: str) -> bool:
    """Tell whether two codes, such as `de` and `deu_Latn`, name the same language."""
    return langcodes.get(_tag(one)).language == langcodes.get(_tag(other)).language


def _tag(code: str) -> str:
    if not langcodes.tag_is_valid(code):
        raise InputError(f"{code!r} is not a language tag", "give one such as de or pt-BR")
    return langcodes.standardize_tag(code.removesuffix("_XX"), macro=True)


def _code(wanted: str, codes: Iterable[str], verb: str) -> str:
    """Return the model's own code for a language."""
    listed = sorted(codes)
    if wanted in listed:
        return wanted
    known = {_tag(code): code for code in listed if langcodes.tag_is_valid(code)}
    if found := langcodes.closest_supported_match(_tag(wanted), list(known), _MOST_DISTANCE):
        return known[found]
    choices = ", ".join(listed[:12]) + ", …" * (len(listed) > 12)
    raise InputError(f"this model cannot {verb} the language {wanted}", f"it knows {choices}")
