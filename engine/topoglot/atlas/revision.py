"""How an update changes an atlas's rule: new subjects, and more topics for domains that grew."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topoglot.atlas.manifest import Manifest
from topoglot.cluster import domains, novelty
from topoglot.cluster.detector_fitting import fit_detector
from topoglot.cluster.labels import NONE, domains_of
from topoglot.cluster.rule import Rule
from topoglot.cluster.settings import MAX_AUTO_CLUSTERS, MAX_CLUSTERS
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats
from topoglot.vectors.subjects import Subjects

# A new domain has at least so many documents. Up to the larger number, it also has this share of
# the median domain's.
_LEAST_NEW, _LEAST_NEW_SHARE = (5, 100), 0.1
_LEAST_FOUNDERS = 2  # A subject that came slowly must have so many documents in this update.


def may_have_new_subjects(
    manifest: Manifest, rule: Rule, text: Corpus, vectors: Floats, is_new: novelty.Mask
) -> bool:
    """Look for new subjects in a small sample, where one of half the usual size counts too."""
    known, hosts = vectors.any(axis=1), domains_of(rule.choose(text).topics, rule.groups)
    room, least = MAX_CLUSTERS - len(manifest.clusters), _least_new(manifest) / 2
    subjects, _ = novelty.find_subjects(vectors[known], is_new[known], hosts[known], least, room)
    return bool((subjects > novelty.OUTSIDE).any())


def _least_new(manifest: Manifest) -> float:
    sizes = [domain.documents for domain in manifest.clusters]
    return float(np.clip(_LEAST_NEW_SHARE * np.median(sizes), *_LEAST_NEW))


class Revision:
    """Works on a sample of the updated crawl, in which the old documents come first.

    Attributes:
        owners: The domain of each topic. `revise` adds the topics that it makes.
    """

    def __init__(
        self,
        manifest: Manifest,
        owners: Mapping[int, int],
        text: Corpus,
        subjects: Subjects,
        vectors: Floats,
        old_topics: NDArray[np.int32],
        n_old: int,
        n_documents: int,
    ) -> None:
        """`subjects` and `vectors` come from the sample. The counts are the whole crawl's."""
        self.owners = dict(owners)
        self._manifest, self._text, self._old_topics = manifest, text, old_topics
        self._subjects, self._vectors = subjects, vectors
        self._n_old, self._n_new = n_old, n_documents - n_old
        self._n_topics = domains.topic_count(n_documents)
        self._room = MAX_CLUSTERS - len({*owners.values()})

    def revise(
        self, rule: Rule | None, is_recent: novelty.Mask
    ) -> tuple[Rule, NDArray[np.int32], bool]:
        """Return the next rule, the sample's domains, and whether old topics were divided.

        `is_recent` marks the new documents and those of the last updates. Together they can show
        a subject that arrives too slowly for one update to find it.
        """
        # Only the old rule recognises the documents of dropped domains, so then it must stay.
        may_start_anew = rule is None or rule.groups.keys() <= self.owners.keys()
        if may_start_anew and self._is_outgrown():
            rule, vectors = self._fresh_rule(), self._vectors
        else:
            if rule is None or not len(rule.centres.ids):
                rule = self._fitted_rule()
            vectors = rule.subjects.transform(self._text)
            rule = self._with_new_subjects(rule, self._topics(rule, vectors), is_recent)
        topics = self._topics(rule, vectors)
        finer, siblings = domains.with_more_topics(
            rule.centres, vectors, topics, self._n_topics, self._next_topic()
        )
        self.owners |= {added: self.owners[older] for added, older in siblings.items()}
        return replace(rule, centres=finer), domains_of(topics, self.owners), bool(siblings)

    def _is_outgrown(self) -> bool:
        is_possible = self._room >= MAX_AUTO_CLUSTERS and (self._old_topics != NONE).any()
        return bool(is_possible) and novelty.is_outgrown(self._n_old, self._n_new)

    def _fresh_rule(self) -> Rule:
        sample = self._text, self._subjects.vectorizer, self._vectors, self._old_topics
        centres, added = novelty.fresh_centres(*sample, self._n_topics, self._next_topic())
        self._add_domains(added)
        return Rule(self._subjects, centres)

    def _fitted_rule(self) -> Rule:
        """Fit centres to labels that did not come from any."""
        old = self._vectors[: len(self._old_topics)]
        centres = domains.centres_like(old, self._old_topics)
        if not len(centres.ids):  # Nothing of the old atlas is left, so its first topic goes on.
            first = np.full(len(self._vectors), min(self.owners), np.int32)
            centres = domains.centres_like(self._vectors, first)
        return Rule(self._subjects, centres)

    def _with_new_subjects(
        self, rule: Rule, topics: NDArray[np.int32], is_recent: novelty.Mask
    ) -> Rule:
        is_new = np.arange(len(topics)) >= len(self._old_topics)
        least = _least_new(self._manifest)
        hosts = domains_of(topics, rule.groups)  # Merged domains still count as they were found.
        found = novelty.find_subjects(self._vectors, is_new, hosts, least, self._room)
        if found[0].max() == novelty.OUTSIDE and is_new.any() and is_recent.sum() > is_new.sum():
            subjects, cells = novelty.find_subjects(
                self._vectors, is_recent, hosts, least, self._room
            )
            # Old documents stay where they are, so only new ones can start a domain.
            found = novelty.without_small(subjects, _LEAST_FOUNDERS, is_new), cells
        if not (count := np.count_nonzero(found[0][is_new] > novelty.OUTSIDE)):
            return rule
        share = float(count / is_new.sum()) * self._n_new / (self._n_old + self._n_new)
        sample = self._text, self._subjects.vectorizer, self._vectors
        detector = fit_detector(*sample, found, self._n_topics * share, self._next_topic())
        self._add_domains(dict(zip(detector.ids.tolist(), detector.groups.tolist(), strict=True)))
        return replace(rule, detectors=(*rule.detectors, detector))

    def _topics(self, rule: Rule, vectors: Floats) -> NDArray[np.int32]:
        topics = rule.choose(self._text, vectors).topics
        topics[: len(self._old_topics)] = self._old_topics
        return topics

    def _add_domains(self, subjects: Mapping[int, int]) -> None:
        first = self._manifest.next_cluster_id
        self.owners |= {topic: first + subject for topic, subject in subjects.items()}

    def _next_topic(self) -> int:
        return max(self._manifest.next_topic_id, max(self.owners) + 1)
