"""The main text of web pages. The pages are model-written."""

import pytest

from topoglot.text.documents import Document
from topoglot.text.documents.pages import main_text

FIRST = "For ten years we have moved every computation to the cloud, and it has cost us privacy."
SECOND = "Devices are now fast enough to run a database, so the network should be optional."
POST = f"<p>{FIRST}</p><p>{SECOND}</p>"
MENU = "<nav><a href='/'>Home</a> <a href='/about'>About</a></nav>"


def text_of(html):
    return main_text(Document("page", f"<!doctype html><body>{html}", is_html=True)).text


@pytest.mark.parametrize(
    "page",
    [
        f"<div hidden id='S:0'><main>{POST}</main></div>",
        f"<article class='hentry promoted'>{POST}</article>",
        f"<div><div><div><div class='newsletter-post has-sidebar'>{POST}</div></div></div></div>",
        f"<div class='modal'>{POST}</div><div class='RelatedPosts'>More about clouds</div>",
        f"<main>{POST}</main><div id='onetrust-sdk'><p>{'We use cookies. ' * 99}</p></div>",
        f"<div id='cookie-recipe'><article>{POST}</article></div>",
        f"{POST}<svg>{'<circle r=1 /><rect/>' * 3000}</svg>",
        f"{POST}<noscript>Please turn on JavaScript.</noscript>",
    ],
    ids=range(8),
)
def test_the_content_is_found_whatever_is_around_it(page):
    assert text_of(MENU + page) == f"{FIRST}\n\n{SECOND}"


def test_a_page_for_browsers_without_scripts_is_read():
    assert text_of(f"<div id=app></div><noscript>{POST * 5}</noscript>").count(SECOND) == 5


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>10<sup>6</sup>, 10<sup>−3</sup>, 2<sup>n + 1</sup>", "10^6, 10^−3, 2^(n + 1)"),
        ("<p>H<sub>2</sub>O, x<sub>i</sub> and 101<sub>2</sub>", "H2O, x_i and 101_2"),
        ("<p>The 1<sup>st</sup> in 1990<sup><a href='#n2'>2</a></sup>", "The 1st in 1990"),
        ("<p>It costs $459<sup>.99</sup>", "$459.99"),
        ("<p>It opens on <time>5 May</time> only.", "It opens on 5 May only."),
        ("<p>A <a class=popup>lemma</a> is a form.", "A lemma is a form."),
        ("<section id=informed-consent><p>Ask first.</p></section>", "Ask first."),
        ("<figure><table><tr><td>Free</td><td>0</td></tr></table></figure>", "Free\t\t0"),
        ("<figure><pre>if a:\n    return 1</pre></figure>", "if a:\n    return 1"),
        ("<ul><li>Ask <a href='/b'>the bank</a> about its rates</ul>", "Ask the bank about its"),
    ],
)
def test_markup_keeps_its_meaning(markup, text):
    assert text in text_of(POST + markup + POST)


@pytest.mark.parametrize("tags", ["<div/>" * 5000, "<svg>" + "<div/>" * 5000], ids=["html", "svg"])
def test_a_slash_does_not_hide_deep_nesting(tags):
    assert main_text(Document("page", tags, is_html=True)) is None


@pytest.mark.parametrize("html", ["", "<frameset></frameset>", "<svg/>", "<sup>2</sup>"])
def test_a_page_without_content_is_no_error(html):
    assert main_text(Document("page", html, is_html=True)).text in ("", "2")
