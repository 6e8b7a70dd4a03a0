"""Hold two subjects out of an atlas of web pages and add them; then add pages on all subjects."""

import random
import warnings

import numpy as np

from benchmarks.map_data import web_pages
from benchmarks.measure import parser, print_table
from topoglot import Atlas


def domains_by_id(atlas):
    return dict(zip((e.id for e in atlas.entries()), atlas.labels.domains.tolist(), strict=True))


def agreement(atlas, pages, domains):
    """The share of the pages to which `atlas` routes the domain that `domains` has for them."""
    routed = atlas.route([page for page in pages if page["id"] in domains])
    return np.mean([(found.cluster or 0) == domains[found.id] for found in routed])


def two_subjects(pages, subjects, seed):
    """A tenth of all pages stays unseen, to show how the new domains treat further pages."""
    unseen, used = pages[::10], [page for at, page in enumerate(pages) if at % 10]
    old, new = ([p for p in used if (p["topic"] in subjects) == side] for side in (False, True))
    atlas = Atlas.build(old, lms=False, seed=seed)
    updated = atlas.update(new)
    added = [domain for domain in updated.clusters if domain.id not in atlas.cluster_ids]
    before, after, new_ids = domains_by_id(atlas), domains_by_id(updated), {d.id for d in added}
    shares = [
        np.mean([after[p["id"]] in new_ids for p in new if p["topic"] == own and p["id"] in after])
        for own in subjects
    ]
    taken = np.array([found.cluster in new_ids for found in updated.route(unseen)])
    on_subject = np.array([page["topic"] in subjects for page in unseen])
    kept = np.mean([after[id_] == domain for id_, domain in before.items()])
    figures = [*shares, kept, agreement(updated, old, before)]
    names = "; ".join(domain.name for domain in added)
    return [
        ", ".join(subjects),
        *figures,
        taken[on_subject].mean(),
        taken[~on_subject].mean(),
        names,
    ]


def more_of_the_same(pages, share, seed):
    cut = round(len(pages) * (1 - share))
    atlas = Atlas.build(pages[:cut], lms=False, seed=seed)
    updated = atlas.update(pages[cut:])
    events = [event["event"] for event in updated.summary["changes"]["events"]]
    same = agreement(atlas, pages[cut:], domains_by_id(updated))
    topics = f"{len(atlas.topics)} to {len(updated.topics)}"
    return [len(pages) - cut, same, events.count("new"), events.count("renamed"), topics]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--pairs", type=int, default=11, help="how many pairs of subjects")
    arguments.add_argument("--seed", type=int, default=0, help="it draws the pairs")
    options = arguments.parse_args()
    warnings.simplefilter("ignore")
    pages, rng = web_pages(options.data), random.Random(options.seed)
    rng.shuffle(pages)
    subjects = sorted({page["topic"] for page in pages})
    rng.shuffle(subjects)
    rows = [two_subjects(pages, subjects[2 * i : 2 * i + 2], i % 3) for i in range(options.pairs)]
    header = ["Subjects", "First in new domains", "Second", "Old pages kept", "Routed as before"]
    print_table([*header, "Unseen pages on them", "Unseen others", "New domains"], rows)
    rows = [more_of_the_same(pages, share, seed) for seed, share in enumerate((0.1, 0.5, 0.8))]
    print_table(["Pages added", "As routed before", "New domains", "Renamed", "Topics"], rows)


if __name__ == "__main__":
    main()
