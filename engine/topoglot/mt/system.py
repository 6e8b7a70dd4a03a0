"""A stored translation system: its models, tokenizers and weights, as one folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topoglot import arrayfile, dictionary
from topoglot.dictionary.memory import Memory
from topoglot.errors import InputError
from topoglot.lm.model import LanguageModel
from topoglot.mt.clusters.model import Clusters
from topoglot.mt.decoder.settings import SearchSettings
from topoglot.mt.features import Weights, lm_feature, table_feature
from topoglot.mt.phrases.table import PhraseTable
from topoglot.mt.upgrade import upgrade
from topoglot.text.casing import Recaser
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.dictionary.index import Dictionary

FORMAT = arrayfile.Format("system", 2)
RECASER_FORMAT = arrayfile.Format("recaser", 1)
MANIFEST_FILE = "system.json"
RECASER_FILE = "recaser.bin"
CLUSTERS_FILE = "clusters.bin"
DICTIONARY_FILE = "dictionary.bin"
MEMORY_FILE = "memory.bin"
# Under this key, `meta` maps our names of features to an imported model's.
FEATURE_NAMES = "feature_names"


def table_file(index: int) -> str:
    return f"phrases-{index}.bin"


def lm_file(index: int) -> str:
    return f"lm-{index}.bin"


@dataclass(frozen=True, kw_only=True, eq=False)
class System:
    """A phrase-based translation system. A `Translator` translates text with it.

    Table `i` is the feature `table_feature(i)`, and language model `i` is `lm_feature(i)`.

    Without a recaser, the output keeps the case of the tables. With `clusters`, the first table
    has counts by cluster, and the first language model has a component for each.
    """

    tables: list[PhraseTable]
    language_models: list[LanguageModel]
    weights: Weights
    guess_weights: tuple[float, ...] = ()  # Tuning gives these to the guesses at unknown words.
    source_tokenizer: Tokenizer = field(default_factory=Tokenizer.whitespace)
    target_tokenizer: Tokenizer = field(default_factory=Tokenizer.whitespace)
    recaser: Recaser | None = None
    clusters: Clusters | None = None
    dictionary: "Dictionary | None" = None  # It offers further translations.
    memory: Memory | None = None  # It holds the translations of the training sentences.
    search: SearchSettings = field(default_factory=SearchSettings)
    # This JSON tells how it was trained and tuned.
    meta: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None  # Where it was loaded from

    @property
    def source_language(self) -> str:
        return self.source_tokenizer.language

    @property
    def target_language(self) -> str:
        return self.target_tokenizer.language

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_language, self.target_language

    @property
    def lm_features(self) -> dict[str, LanguageModel]:
        """The language models by feature name, as the decoder takes them."""
        return {lm_feature(index): model for index, model in enumerate(self.language_models)}

    def has_tokens_of(self, other: "System") -> bool:
        """Whether both systems tokenise alike on each side, whatever their languages' regions."""
        ours, theirs = (
            (system.source_tokenizer.without_region(), system.target_tokenizer.without_region())
            for system in (self, other)
        )
        return ours == theirs

    def save(self, folder: str | Path) -> None:
        """Write the whole system into `folder`, which is made if it does not exist."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        replaces = (folder / MANIFEST_FILE).exists()
        for index, table in enumerate(self.tables):
            table.save(folder / table_file(index))
        for index, model in enumerate(self.language_models):
            model.save(folder / lm_file(index))
        self.save_accessories(folder)
        if replaces:
            self.remove_leftovers(folder)

    def remove_leftovers(self, folder: Path) -> None:
        """Delete the models of an earlier system in `folder` that this one has not replaced.

        They would go wherever the folder is sent, and a memory holds whole training sentences.
        """
        accessories = {
            RECASER_FILE: self.recaser,
            CLUSTERS_FILE: self.clusters,
            DICTIONARY_FILE: self.dictionary,
            MEMORY_FILE: self.memory,
        }
        for name, own in accessories.items():
            if own is None:
                (folder / name).unlink(missing_ok=True)
        for file, index in ((table_file, len(self.tables)), (lm_file, len(self.language_models))):
            while (folder / file(index)).exists():
                (folder / file(index)).unlink()
                index += 1

    def save_accessories(self, folder: Path) -> None:
        """Write everything but the tables and language models."""
        if self.recaser is not None:
            save_recaser(self.recaser, folder)
        if self.clusters is not None:
            self.clusters.save(folder / CLUSTERS_FILE)
        if self.dictionary is not None:
            self.dictionary.save(folder / DICTIONARY_FILE)
        if self.memory is not None:
            self.memory.save(folder / MEMORY_FILE)
        self.save_manifest(folder)

    def save_manifest(self, folder: Path) -> None:
        """Write everything but the models, for a folder that already holds or links those."""
        manifest = {
            **FORMAT._asdict(),
            "source_tokenizer": self.source_tokenizer.to_json(),
            "target_tokenizer": self.target_tokenizer.to_json(),
            "tables": len(self.tables),
            "language_models": len(self.language_models),
            "recaser": self.recaser is not None,
            "clusters": self.clusters is not None,
            "dictionary": self.dictionary is not None,
            "memory": self.memory is not None,
            "search": vars(self.search),
            "weights": self.weights.to_json(),
            "guess_weights": self.guess_weights,
            "meta": self.meta,
        }
        with arrayfile.atomic_path(folder / MANIFEST_FILE) as draft:
            draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> "System":
        """Open a stored system. Its files are mapped into memory, not read.

        Args:
            folder: A folder that `topoglot train`, `mt.train` or `save` wrote.

        Raises:
            InputError: It holds no system, a damaged one, or one from a newer release.
        """
        folder = Path(folder)
        path = folder / MANIFEST_FILE
        if not path.is_file():
            cause = "this is not a topoglot system" if folder.exists() else "no such system"
            raise InputError(cause, "give a folder that `topoglot train` wrote", folder)
        with arrayfile.checking(path, FORMAT):
            manifest = json.loads(path.read_bytes())
            arrayfile.check_version(manifest["version"], FORMAT, path)
            upgrade(manifest)
            system = cls(
                tables=[
                    PhraseTable.load(folder / table_file(i)) for i in range(manifest["tables"])
                ],
                language_models=[
                    LanguageModel.load(folder / lm_file(i))
                    for i in range(manifest["language_models"])
                ],
                weights=Weights.from_json(manifest["weights"]),
                guess_weights=tuple(map(float, manifest.get("guess_weights", ()))),
                source_tokenizer=Tokenizer.from_json(manifest["source_tokenizer"]),
                target_tokenizer=Tokenizer.from_json(manifest["target_tokenizer"]),
                recaser=load_recaser(folder) if manifest["recaser"] else None,
                clusters=Clusters.load(folder / CLUSTERS_FILE)
                if manifest.get("clusters")
                else None,
                dictionary=dictionary.Dictionary.load(folder / DICTIONARY_FILE)
                if manifest.get("dictionary")
                else None,
                memory=Memory.load(folder / MEMORY_FILE) if manifest.get("memory") else None,
                search=_search_settings(manifest["search"]),
                meta=dict(manifest["meta"]),
                folder=folder,
            )
            arrayfile.require(system.tables and system.language_models)
            if system.clusters is not None:
                arrayfile.require(system.tables[0].groups is not None)
                arrayfile.require(
                    system.language_models[0].n_components == len(system.clusters) + 1
                )
        system._check_weights(path)
        return system

    def _check_weights(self, path: Path) -> None:
        sizes = {table_feature(index): table.n_scores for index, table in enumerate(self.tables)}
        for name, size in (sizes | dict.fromkeys(self.lm_features, 1)).items():
            if (found := len(self.weights.get(name, ()))) != size:
                raise InputError(f"{name} has {found} weights", f"give it {size}", path)


def _search_settings(stored: dict[str, Any]) -> SearchSettings:
    defaults = vars(SearchSettings())
    arrayfile.require(all(type(value) is type(defaults[name]) for name, value in stored.items()))
    return SearchSettings(**stored)


def save_recaser(recaser: Recaser, folder: Path) -> None:
    arrayfile.save(folder / RECASER_FILE, RECASER_FORMAT, recaser.to_arrays())


def load_recaser(folder: Path) -> Recaser:
    with arrayfile.checking(folder / RECASER_FILE, RECASER_FORMAT):
        return Recaser.from_arrays(arrayfile.load(folder / RECASER_FILE, RECASER_FORMAT).arrays)
