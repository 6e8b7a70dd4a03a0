"""N-gram language models: estimation, storage, scoring and mixing."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.lm.editing.mixing import mix as mix
    from topoglot.lm.editing.mixing import tune_weights as tune_weights
    from topoglot.lm.editing.pruning import prune as prune
    from topoglot.lm.editing.sizes import prune_to_size as prune_to_size
    from topoglot.lm.editing.stored import ngrams_of as ngrams_of
    from topoglot.lm.formats import as_model as as_model
    from topoglot.lm.formats import load as load
    from topoglot.lm.formats import write_ngrams as write_ngrams
    from topoglot.lm.model import LanguageModel as LanguageModel
    from topoglot.lm.preparation.tokenizer import UnitTokenizer as UnitTokenizer
    from topoglot.lm.settings import LmSettings as LmSettings
    from topoglot.lm.training import train as train
    from topoglot.lm.training import train_mixture as train_mixture

__getattr__ = lazy_exports(
    __name__,
    {
        "LanguageModel": ".model",
        "LmSettings": ".settings",
        "UnitTokenizer": ".preparation.tokenizer",
        "as_model": ".formats",
        "load": ".formats",
        "mix": ".editing.mixing",
        "ngrams_of": ".editing.stored",
        "prune": ".editing.pruning",
        "prune_to_size": ".editing.sizes",
        "train": ".training",
        "train_mixture": ".training",
        "tune_weights": ".editing.mixing",
        "write_ngrams": ".formats",
    },
)
