"""A Moses model as a system that takes and gives tokenised text."""

import tempfile
from dataclasses import replace
from pathlib import Path

from topoglot import runtime
from topoglot.lm.formats import write_ngrams
from topoglot.lm.model import LanguageModel
from topoglot.mt.moses.config import Config, read_config
from topoglot.mt.moses.reading import convert_table, read_reordering
from topoglot.mt.moses.toolkits import read_model
from topoglot.mt.phrases.table import PhraseTable
from topoglot.mt.system import FEATURE_NAMES, System, lm_file, table_file
from topoglot.text.languages import UNDETERMINED
from topoglot.text.tokenizer import Tokenizer


def load_system(ini: str | Path) -> System:
    """The model of a `moses.ini`, in temporary files that last as long as the system."""
    config = read_config(Path(ini))
    with tempfile.TemporaryDirectory(prefix="topoglot-moses-") as folder:
        return replace(import_system(config, Path(folder)), folder=None)


def import_system(
    config: Config, folder: Path, languages: tuple[str, str] = (UNDETERMINED, "en")
) -> System:
    """Convert the model's files into a system in `folder`, which exists."""
    source, target = map(Tokenizer.whitespace, languages)
    with runtime.use(on_progress=None), tempfile.TemporaryDirectory(dir=folder) as temporary:
        scratch, longest = Path(temporary), config.max_phrase_length

        def convert_tables() -> None:
            sides = None
            if config.reordering is not None:
                sides = read_reordering(config.reordering, longest, scratch / "reordering")
            for index, table in enumerate(config.tables):
                out = folder / table_file(index)
                convert_table(*table, longest, sides, out, scratch / str(index))

        def convert_models() -> None:
            for index, model in enumerate(config.lms):
                write_ngrams(folder / lm_file(index), read_model(model), target, scratch)

        runtime.parallel_map(lambda step: step(), [convert_tables, convert_models])
    system = System(
        tables=[PhraseTable.load(folder / table_file(i)) for i in range(len(config.tables))],
        language_models=[LanguageModel.load(folder / lm_file(i)) for i in range(len(config.lms))],
        weights=config.weights,
        source_tokenizer=replace(source, factored=config.factored),
        target_tokenizer=target,
        search=config.search,
        meta={FEATURE_NAMES: config.names},
        folder=folder,
    )
    system.save_manifest(folder)
    return system
