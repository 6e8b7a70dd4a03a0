"""`Atlas`: building, updating and using an atlas from Python, with no job database or workers."""

import datetime
import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from topoglot.atlas import browsing, layout
from topoglot.atlas.bars import Bars
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.routing import named_weights, route_documents
from topoglot.atlas.settings import AtlasSettings
from topoglot.atlas.sources import Removal, current_day
from topoglot.atlas.stored import StoredAtlas
from topoglot.errors import InputError
from topoglot.outputs import export
from topoglot.planning import File, Plan, Result, Summary
from topoglot.planning.local import local_file, local_model, run_plan
from topoglot.text.documents.given import Documents, documents_of, files_of
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.files import expand


@dataclass(frozen=True, kw_only=True)
class RoutedDocument:
    """Where a document belongs in an atlas.

    Attributes:
        id: The document's own id, or else its source and position.
        cluster: The id of its domain, or None if the atlas knows none of its words.
        name: That domain's name.
        topic: The id of its topic within that domain, or None.
        weights: The weights of the mixture of language models that fits it best, by component
            and `total`. They are empty if the atlas has no language models.
        perplexity: Its perplexity under the atlas's fluency model, with unknown words counted.
            It is NaN for a text without tokens.
        fluency: How much it reads like the atlas's language. Most junk is below 0.
    """

    id: str
    cluster: int | None
    name: str | None
    topic: int | None
    weights: dict[str, float]
    perplexity: float
    fluency: float


class Atlas(StoredAtlas):
    """The map of a crawl, its named clusters, and a language model for each and for all.

    Make one with `build` or `load`. An atlas never changes: `update` returns a new one. A new atlas
    lives in a temporary folder (see `TMPDIR`) for as long as the object does, so `save` it.

    Attributes:
        clusters: The clusters, each with its `id`, `name`, `terms` and size.
        path: The folder of the atlas's files.
        summary: What the build or update reported, as the command's `--json` gives it under
            `summary`. It is empty for a loaded atlas.
    """

    def __init__(self, path: Path, manifest: Manifest) -> None:
        super().__init__(path, manifest)
        self.summary: Summary = {}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    @classmethod
    def build(
        cls,
        documents: Documents,
        *,
        embeddings: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
        date: datetime.date | str | None = None,
        **options: Any,
    ) -> Self:
        """Map documents into domains, and build a language model for each and for all.

        Args:
            documents: Strings, records with a `text` field, `Path`s, or a pandas or Arrow column or
                table. A lone string is the name of a file, a folder or a pattern.
            embeddings: Files of the documents' own vectors, to train the map on.
            date: The day of the crawl, from which it ages. The default is today.
            **options: The options of `topoglot build`, such as `clusters=8` or `lang="de"`.

        Returns:
            The same atlas that `topoglot build` makes of these documents.

        Raises:
            InputError: An option or a document is wrong, or no document is usable.
        """
        from topoglot.atlas.pipeline.build import plan_build

        settings = AtlasSettings.from_options(**options)
        paths = expand([embeddings] if isinstance(embeddings, str | PathLike) else embeddings)
        vectors, today = [*map(local_file, paths)], _day(date)

        def planner(plan: Plan, crawl: list[File]) -> Result:
            if not crawl:
                raise InputError("there are no documents to build from", "give at least one")
            return plan_build(plan, crawl, settings, today=today, embeddings=vectors)

        return cls._run(planner, documents, settings.reading)

    def update(
        self,
        documents: Documents = (),
        *,
        remove_ids: Iterable[str] = (),
        remove_hosts: Iterable[str] = (),
        bar_hosts: Iterable[str] = (),
        lift_bars: Iterable[str] = (),
        max_age_days: int | None = None,
        date: datetime.date | str | None = None,
        **options: Any,
    ) -> Self:
        """Make the next version of this atlas. Its clusters keep their ids and names.

        Args:
            documents: The documents to add, in any form that `build` takes.
            remove_ids: The ids of documents to remove. Later updates keep those pages out.
            remove_hosts: Hosts whose documents are removed, with those of their subdomains.
                Later updates keep them out. A host without any document is an error.
            bar_hosts: Hosts to remove and keep out, whether or not they have documents yet.
            lift_bars: Hosts and ids that may come in again, or "all". See `bars`.
            max_age_days: Remove the documents of crawls that are older than this.
            date: The day of the new crawl. The default is today.
            **options: Options of `topoglot build` to change. The others keep this atlas's values.

        Returns:
            The same atlas that `topoglot build --from` makes. If nothing was new, or the new text
            makes the models worse, there is a warning and `summary["promote"]` is false.

        Raises:
            InputError: An option or a document is wrong, or no document would be left.
        """
        from topoglot.atlas.pipeline.update import plan_update

        today = _day(date)
        removal = Removal.of(remove_ids, remove_hosts, max_age_days, today, bar_hosts, lift_bars)
        base = local_model(self.path)
        settings = self.manifest.settings.for_update(base.name, **options)

        def planner(plan: Plan, crawl: list[File]) -> Result:
            changes = settings.to_json()
            if settings.reading.format != "jsonl" and not _are_paths(crawl):
                # What was in memory is now JSON Lines, whatever the atlas was built from.
                changes["reading"]["format"] = "auto"
            return plan_update(plan, base, crawl, changes, removal=removal, today=today)

        updated = self._run(planner, documents, settings.reading)
        if not updated.summary["promote"]:
            verdict = updated.summary["verdict"]
            warnings.warn(f"this update does not improve the atlas: {verdict}", stacklevel=2)
        for why in dict.fromkeys(updated.summary["left_out"].values()):
            warnings.warn(f"the new documents were left out: {why}", stacklevel=2)
        return updated

    def bars(self) -> Bars:
        """Return the removed `hosts` and `pages` that updates of this atlas keep out."""
        return Bars.load(self.path / layout.BARS)

    def route(self, documents: Documents, **options: Any) -> list[RoutedDocument]:
        """Find each document's domain, topic and fluency, and the mixture that fits it.

        Args:
            documents: Strings, records, `Path`s, or a pandas or Arrow column or table.
            **options: How records and files are read, such as `text_field="content"`.

        Returns:
            A result for each document, in their order.
        """
        ids = []

        def texts() -> Iterable[str]:
            for document in documents_of(documents, ReadSettings.from_options(**options)):
                ids.append(document.id)
                yield document.text

        corpus = self.tokenizer.encode_documents(texts())
        labels, scores = self.labels_of(corpus), self.fluency.score(corpus)
        weights: list[dict[str, float]] = [{} for _ in ids]
        if self.components:
            routes = route_documents(self.mixture, corpus)
            weights = [named_weights(found, self.components) for found in routes]
        names = {domain.id: domain.name for domain in self.clusters}
        columns = labels.domains, labels.topics, scores.perplexity, scores.fluency
        return [
            RoutedDocument(
                id=id_,
                cluster=domain or None,
                name=names.get(domain),
                topic=topic or None,
                weights=own,
                perplexity=perplexity,
                fluency=fluency,
            )
            for id_, own, domain, topic, perplexity, fluency in zip(
                ids, weights, *(column.tolist() for column in columns), strict=True
            )
        ]

    def describe_domain(self, domain: int | str) -> dict[str, Any]:
        """Tell what `topoglot domains show` does about a domain.

        Args:
            domain: Its id, or its name in any letter case.

        Returns:
            Its `id`, `name`, `documents`, `words`, `share`, `terms`, `topics`, and `typical`
            documents, as JSON data.
        """
        found = browsing.find_domain(self.manifest, domain)
        typical = browsing.typical_documents(self, found)
        return browsing.outline_of(self.manifest, found) | {"typical": typical}

    def rename_domain(self, domain: int | str, name: str) -> Self:
        """Give a domain a name that updates will keep.

        Args:
            domain: Its id or present name.
            name: Up to 100 characters, which no other domain has.

        Returns:
            A new atlas.
        """
        from topoglot.atlas.pipeline.editing import plan_rename

        return self._derive(plan_rename, str(domain), name)

    def merge_domains(self, domains: Iterable[int | str]) -> Self:
        """Make several domains one, also in later updates.

        Args:
            domains: Their ids or names. The first keeps its id and name.

        Returns:
            A new atlas, whose language models are estimated again.
        """
        from topoglot.atlas.pipeline.editing import plan_merge

        return self._derive(plan_merge, _listed(domains), current_day())

    def drop_domains(self, domains: Iterable[int | str]) -> Self:
        """Remove domains and their documents. Later updates leave such documents out.

        Args:
            domains: Their ids or names.

        Returns:
            A new atlas, whose language models are estimated again.
        """
        from topoglot.atlas.pipeline.editing import plan_drop

        return self._derive(plan_drop, _listed(domains), current_day())

    def share(self, *, lms: bool = True) -> Self:
        """Make a copy without the documents and their ids, titles and URLs.

        Args:
            lms: Whether to keep the language models, whose n-grams reveal passages of the text.

        Returns:
            A new atlas, which cannot be updated.
        """
        from topoglot.atlas.pipeline.sharing import plan_share

        return self._derive(plan_share, lms)

    def save(self, path: str | PathLike[str]) -> None:
        """Copy the atlas to a folder, which `load` and every command can read.

        Args:
            path: A new or empty folder, or one with an earlier atlas, which is replaced.

        Raises:
            InputError: The folder holds something else.
        """
        if (out := Path(path).expanduser()).resolve() != self.path.resolve():
            export(self.path, out, "atlas")

    def _derive(self, planner: Callable[..., Result], *arguments: object) -> Self:
        base = local_model(self.path)
        return self._run(lambda plan, _: planner(plan, base, *arguments), (), ReadSettings())

    @classmethod
    def _run(
        cls,
        planner: Callable[[Plan, list[File]], Result],
        documents: Documents,
        reading: ReadSettings,
    ) -> Self:
        folder = tempfile.TemporaryDirectory(prefix="topoglot-")
        out = Path(folder.name, "atlas")
        try:
            with tempfile.TemporaryDirectory(dir=folder.name) as inputs:
                crawl = [local_file(*file) for file in files_of(documents, reading, Path(inputs))]
                summary = run_plan(lambda plan: planner(plan, crawl), out)
        except BaseException:
            folder.cleanup()
            raise
        atlas = cls.load(out)
        atlas.summary, atlas._folder = summary, folder
        return atlas


def _are_paths(crawl: list[File]) -> bool:
    """Whether the user gave all these files, and none was written from memory."""
    return all(str(Path(file.name).absolute()) == file.location for file in crawl)


def _listed(domains: Iterable[int | str]) -> list[str]:
    """One id or name may stand for a list."""
    return [*map(str, [domains] if isinstance(domains, int | str) else domains)]


def _day(date: datetime.date | str | None) -> datetime.date:
    try:
        return datetime.date.fromisoformat(str(date or current_day())[:10])
    except ValueError:
        raise InputError(f"{date!r} is not a date", "give one such as 2025-01-31") from None
