"""The report in a real browser, and the figures. The documents are model-written."""

import re
from collections import Counter, defaultdict
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.engine.cluster.topics import topical_texts
from topoglot import Atlas
from topoglot.atlas.report import colours, listing, write_report

HOSTILE = {
    "title": "</script><script>alert(1)</script><img src=x onerror=alert(2)>",
    "url": "javascript:alert(3)",
}
TITLES = "Recipes from a café", "The art of the party", "Parties start at home", "Cares"
PNG = b"\x89PNG"
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def atlas():
    texts, _ = topical_texts([230, 60, 40])
    records = [{"id": f"art-{i}", "text": text, **HOSTILE} for i, text in enumerate(texts)]
    for i, title in enumerate(TITLES):
        records[i] |= {"title": title, "url": f"https://news.example/{i}"}
    return Atlas.build(records, clusters=3, grid=6, order=2)


@pytest.fixture(scope="module")
def updated(atlas):
    texts, _ = topical_texts([5, 0, 0, 60], seed=3)
    records = [{"id": f"new-{i}", "text": text} for i, text in enumerate(texts)]
    return atlas.update([*records, {"id": "digits", "text": "1 2 3"}], remove_ids=["art-9"])


@pytest.fixture
def report(atlas, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((atlas.path / "report.html").as_uri())
    yield page
    assert all(url.startswith("data:") for url in requests[1:])


def attributes(page, selector, name):
    return page.eval_on_selector_all(selector, f"all => all.map(e => e.getAttribute('{name}'))")


def texts_of(page, selector):
    return page.locator(selector).all_text_contents()


def settle(page):
    """Wait until the page has seen its new address."""
    page.evaluate("new Promise(done => setTimeout(() => setTimeout(done)))")


def visit(page, fragment):
    page.evaluate(f"location.hash = '{fragment}'")
    settle(page)


def search(page, query):
    page.fill("#search", query)
    settle(page)
    return attributes(page, "#panel [data-id]", "data-id")


def all_listed(page):
    """Return the ids of the panel's documents, after checking the count that it gives for them."""
    while page.locator(".more:visible").count():
        page.dispatch_event(".more", "click")
    ids = attributes(page, "#panel [data-id]", "data-id")
    assert not ids or f"Showing {len(ids)} of {len(ids)} doc" in page.inner_text("#panel")
    return ids


def lit_units(page):
    opacities = attributes(page, "#map .areas path", "fill-opacity")
    return {unit for unit, opacity in enumerate(opacities) if float(opacity) > 0.5}


def shares(page, kind):
    ids = [int(href.split("-")[1]) for href in attributes(page, f".{kind}s a", "href")]
    return dict(zip(ids, map(int, texts_of(page, f".{kind}s .count")), strict=True))


@pytest.mark.parametrize("version", ["atlas", "updated"])
def test_every_count_list_and_tree_agrees_with_the_assignments(request, page, version):
    atlas = request.getfixturevalue(version)
    rows = [line.split("\t") for line in (atlas.path / "assignments.tsv").read_text().splitlines()]
    members, unit_of = defaultdict(set), {}
    for (id_, domain), unit in zip(rows, atlas.map.units.tolist(), strict=True):
        members[int(domain)].add(id_)
        unit_of[id_] = unit
    sizes = {domain: len(ids) for domain, ids in members.items()}
    domains = sorted(sizes.keys() - {0})
    page.goto((atlas.path / "report.html").as_uri())

    assert page.inner_text("h1") == f"Atlas of {len(rows)} documents"
    assert page.inner_text("#totals").startswith(f"{len(domains)} domains")
    assert shares(page, "domain") == sizes
    percents = [f"{100 * size / len(rows):.1f}%" for size in shares(page, "domain").values()]
    assert texts_of(page, ".domains b") == percents
    counts = [*map(int, texts_of(page, "#clusters [data-unit=documents]"))]
    assert counts == [*(sizes[id_] for id_ in atlas.cluster_ids), len(rows) - sizes.get(0, 0)]
    leaves = texts_of(page, "#dendrogram text")[1:]
    assert sorted(int(leaf.split()[0]) for leaf in leaves) == domains

    for domain, ids in members.items():
        visit(page, f"domain-{domain}")
        assert sorted(all_listed(page)) == sorted(ids)
        assert lit_units(page) == {unit_of[id_] for id_ in ids}
        topics, in_topics = shares(page, "topic"), []
        for topic, size in topics.items():
            visit(page, f"topic-{topic}")
            in_topics += (listed := all_listed(page))
            assert len(listed) == size
        assert not topics or sorted(in_topics) == sorted(ids)
    for unit in range(len(atlas.map.grid)):
        visit(page, f"unit-{unit}")
        assert {*all_listed(page)} == {id_ for id_, own in unit_of.items() if own == unit}

    if version == "updated":
        after = [*map(int, texts_of(page, "#changes tbody td:nth-child(3)"))]
        assert [size for size in after if size] == [sizes[domain] for domain in domains]


def test_what_changed_names_a_new_domain_and_shows_its_pages(atlas, updated, page):
    (new,) = (domain for domain in updated.clusters if domain.id not in atlas.cluster_ids)
    page.goto((updated.path / "report.html").as_uri())
    assert f"New: {new.id} {new.name}, with {new.documents} documents" in page.inner_text(".events")
    examples = attributes(page, f"#changes [data-domain='{new.id}'] li", "data-id")
    assert [id_[:4] for id_ in examples] == ["new-"] * 3
    page.click(f".events [href='#domain-{new.id}']")
    settle(page)
    assert page.inner_text("#panel h2") == new.name


def test_a_topic_lists_its_most_typical_documents_first(atlas, report):
    topic = atlas.topics[0].id
    visit(report, f"topic-{topic}")
    typicality = dict(zip((e.id for e in atlas.entries()), atlas.labels.typicality, strict=True))
    listed = [typicality[id_] for id_ in all_listed(report)]
    assert listed == sorted(listed, reverse=True)


def test_a_report_says_how_many_documents_it_leaves_out(atlas, page, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MOST_DOCUMENTS", 100)
    write_report(atlas, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri() + "#domain-1")
    size = atlas.clusters[0].documents
    assert re.search(rf"of {size} documents. This report holds \d\d of", page.inner_text("#panel"))
    search(page, "café")
    assert "of the 100 most typical of 330 documents" in page.inner_text("#panel")


def test_users_text_stays_text(atlas, report):
    report.locator("#map .areas path").nth(int(atlas.map.units[9])).click()
    settle(report)
    assert texts_of(report, ".terms a") == atlas.unit_terms[atlas.map.units[9]]
    assert all(text in report.inner_text("#panel") for text in HOSTILE.values())
    search(report, HOSTILE["title"])
    assert report.locator("img, a[href^=javascript]").count() == 0
    assert report.locator("script").count() == 2


def test_search_finds_whole_words_in_any_form_and_can_be_returned_to(atlas, report):
    expected = {"RECIPE cafe": [0], "art": [1], "party": [1, 2], "care": [3], "art-7": [7]}
    expected |= {"reci": [0], "arty": []}
    for query, found in expected.items():
        assert sorted(search(report, query)) == [f"art-{i}" for i in found]
        assert lit_units(report) == {*atlas.map.units[found].tolist()}
    search(report, "art")
    assert report.get_attribute(".documents a", "href") == "https://news.example/1"
    report.locator("#map .areas path").first.click()
    report.click("#results")
    settle(report)
    assert all_listed(report) == ["art-1"]


def test_colouring_and_epoch_keep_each_other_and_the_key_follows_both(atlas, report):
    def fills():
        return tuple(attributes(report, "#map .areas path", "fill"))

    seen = {fills()}
    report.fill("#epoch", "0")
    for view in ("components", "u-matrix", "clusters", "documents"):
        report.click(f"[data-view={view}]")
        seen.add(fills())
    assert len(seen) == 5 and report.inner_text("#epoch-label") == "Before training"
    for snapshot in (0, 1):
        report.fill("#epoch", str(snapshot))
        assert texts_of(report, "#legend span")[-1] == str(atlas.map.history.counts[snapshot].max())


def test_an_open_domain_takes_a_few_tabs_to_pass(report):
    visit(report, "domain-1")
    all_listed(report)
    report.focus("#search")
    for _ in range(6):
        report.keyboard.press("Tab")
    assert not report.evaluate("document.querySelector('#panel').contains(document.activeElement)")


def test_a_phone_shows_everything_legibly(updated, page):
    page.set_viewport_size(PHONE)
    page.goto((updated.path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    sizes = "all => all.map(e => e.getAttribute('font-size') * e.getScreenCTM().a)"
    assert min(page.eval_on_selector_all("svg text:visible", sizes)) >= 10.5
    page.locator("#map .areas path").last.click()
    settle(page)
    assert 0 < page.locator("#panel h2").bounding_box()["y"] < PHONE["height"] / 2


def test_a_tall_map_fits_the_screen(page):
    tall = Atlas.build(topical_texts([30, 30])[0], grid=(20, 4), order=2)
    page.goto((tall.path / "report.html").as_uri())
    assert page.locator("#map").bounding_box()["height"] < 600


def test_neighbours_get_clearly_different_colours():
    ids = np.random.default_rng(0).permutation(36).reshape(6, 6) + 1
    pairs = [*zip(ids.flat[:-6], ids.flat[6:], strict=True), *np.c_[ids.flat[:-1], ids.flat[1:]]]
    palette = colours.of_domains(range(1, 37), {(min(pair), max(pair)) for pair in pairs})
    rgb = {id_: np.array([*bytes.fromhex(colour[1:])]) for id_, colour in palette.items()}
    assert min(np.linalg.norm(rgb[a] - rgb[b]) for a, b in pairs) > 50
    assert max(Counter(palette.values()).values()) <= 2


def test_saved_figures_have_a_title_and_a_key(topoglot, atlas, report, tmp_path):
    def saved(button):
        with report.expect_download() as download:
            report.click(f"[data-name=map] >> text={button}")
        return download.value.path()

    assert saved("PNG").read_bytes().startswith(PNG)
    assert topoglot("figures", atlas.path, "--out", tmp_path).code == 0
    assert {path.read_bytes()[:4] for path in tmp_path.glob("*.png")} == {PNG}
    for path in (saved("SVG"), tmp_path / "map-clusters.svg"):
        texts = {*ElementTree.parse(path).getroot().itertext()}
        assert {"The domain of each unit", *(f"{c.id} {c.name}" for c in atlas.clusters)} <= texts
