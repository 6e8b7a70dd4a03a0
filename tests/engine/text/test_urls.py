import pytest

from topoglot.text.urls import public_url, without_url_secrets

SECRETS = [
    ("https://ann:hunter2@a.example/x", "https://a.example/x"),
    ("ftp://hunter2@a.example", "ftp://a.example"),
    ("https://ann:p@ss@a.example:8080/x", "https://a.example:8080/x"),
    ("https://ann:hun/ter#2@a.example/x", "https://a.example/x"),
    ("https://a.example/?token=hunter2", "https://a.example/"),
    ("https://a.example/?API_KEY=hunter2&page=2&pwd=x", "https://a.example/?page=2"),
    ("https://a.example/?page=2&accessToken=hunter2#top", "https://a.example/?page=2#top"),
    ("https://a.example/?X-Amz-Signature=1&X-Amz-Credential=2&sig=3", "https://a.example/"),
    ("https://a.example/p;jsessionid=hunter2?id=7", "https://a.example/p?id=7"),
    ("https://a.example/#access_token=hunter2", "https://a.example/"),
    ("https://a.example/?p%61ssword=hunter2", "https://a.example/"),
    ("https://a.example/?to=https%3A%2F%2Fb.example%2F%3Fkey%3Dhunter2", "https://a.example/"),
    ("https://a.example/web/http://ann:pw@b.example/", "https://a.example/web/http://b.example/"),
    ("https://a.example/r/eyJhbGciOiJIUzI1.eyJzdWIiOiIx.abc", "https://a.example/r/"),
]
HARMLESS = [
    "https://a.example/watch?v=dQw4w9WgXcQ&t=10#part",
    "https://a.example:8080/@ann/post?author=ann&keywords=pie&q=passport",
    "https://[::1]:8080/@ann",
    "https://a.example/?title=Top_10_apple_pies_of_2020",
]


@pytest.mark.parametrize(("url", "public"), [*SECRETS, *zip(HARMLESS, HARMLESS, strict=True)])
def test_secrets_go_and_the_rest_stays(url, public):
    assert public_url(url) == public_url(public) == public
    assert without_url_secrets(f"See {url} and a=b.") == f"See {public} and a=b."


def test_a_url_needs_no_scheme():
    assert public_url("ann:hunter2@a.example/?key=1") == "a.example/"


def test_a_random_value_leaves_a_link_but_not_an_id():
    url = "https://a.example/?d=9f8e7d6c5b4a39281706f5e4"
    assert (public_url(url), without_url_secrets(url)) == ("https://a.example/", url)


def test_text_without_spaces_survives_a_url_in_it():
    assert without_url_secrets("见https://a.example/?key=1然后") == "见https://a.example/然后"
    assert without_url_secrets("https://a.example/东京?key=1") == "https://a.example/东京"
