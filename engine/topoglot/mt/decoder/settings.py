"""How widely the decoder searches."""

from dataclasses import dataclass

from topoglot.options import Settings, option

MAX_DISTORTION = 63  # Coverage beyond the first untranslated word is one 64-bit mask.


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    """The limits of the decoder's search. Wider ones find better scores and take longer."""

    pop_limit: int = option(
        400, "Hypotheses scored in full per number of translated words.", limits=(1, 100_000)
    )
    distortion_limit: int = option(
        6, "The longest jump, in words; 0 keeps the source order.", limits=(0, MAX_DISTORTION)
    )
    table_limit: int = option(
        20, "Translations tried per source phrase and table; 0 tries all.", limits=(0, 100_000)
    )
    n_best: int = option(1, "List up to this many translations of each line.", limits=(1, 10_000))
    distinct: bool = True  # Whether those must differ in their words, not only in derivation.
