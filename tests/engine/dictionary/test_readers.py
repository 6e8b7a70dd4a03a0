import gzip

import pytest

from topoglot.dictionary import cache, load_dictionary, loading
from topoglot.dictionary.readers import read_articles
from topoglot.errors import InputError

DE_EN = ("de", "en")
DING = """\
# Model-written entries.
Bank {f}; Geldhaus {n} (für Kredite; Konten) [fin.] | Banken {pl} :: bank /Bk./ | banks
etw. heben/senken {vt} :: to move sth. (up (or down)) <moove>
"""
TBX = """<?xml version="1.0"?><{root}><text><body><{entry} id="1">
<{section} xml:lang="de-DE"><{group}><term>Maus</term></{group}></{section}>
<{section} xml:lang="fr"><{group}><term>souris</term></{group}></{section}>
<{section} xml:lang="EN">
<{group}><term>rodent</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote>
</{group}><{group}><term>pointer</term></{group}>
<{group}><term>mouse</term><termNote type="administrativeStatus">preferredTerm-admn-sts</termNote>
</{group}></{section}></{entry}></body></text></{root}>"""


def write(path, text):
    path.write_bytes(text.encode())
    return path


def texts(dictionary, key):
    return [translation.text for translation in dictionary.translations([key])[0]]


def test_ding_marks_notes_and_slots_are_set_apart(tmp_path):
    nouns, verbs = read_articles(write(tmp_path / "ding.txt", DING), DE_EN)
    assert nouns.senses == [(["Bank", "Geldhaus"], ["bank"]), (["Banken"], ["banks"])]
    assert nouns.notes == ("für Kredite; Konten", "")
    assert verbs.senses == [(["heben", "senken"], ["move"])]


def test_ding_is_read_in_either_direction(tmp_path):
    dictionary = load_dictionary(write(tmp_path / "ding.txt", DING), ("en", "de"))
    assert texts(dictionary, "bank") == ["Bank", "Geldhaus", "Banken"]


@pytest.mark.parametrize(
    "names",
    [
        {"root": "martif", "entry": "termEntry", "section": "langSet", "group": "tig"},
        {"root": "tbx", "entry": "conceptEntry", "section": "langSec", "group": "termSec"},
    ],
)
def test_tbx_puts_preferred_terms_first_and_drops_deprecated_ones(tmp_path, names):
    dictionary = load_dictionary(write(tmp_path / "terms.tbx", TBX.format(**names)), DE_EN)
    assert texts(dictionary, "maus") == ["mouse", "pointer"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "Maus\tmouse\n"),
        ("a.txt", "\ufeffMaus\tmouse\r\n\r\n"),
        ("a.csv", "Our terms\nEnglish;German;Note\nmouse;Maus;x\n"),
        ("a.txt", "\ufeffMaus :: mouse\r\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text):
    assert texts(load_dictionary(write(tmp_path / name, text), DE_EN), "maus") == ["mouse"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "Maus :: mouse\nHaus\n", r"a.txt:2: this line is not"),
        ("a.tsv", "", "no entry in both de and en"),
        ("a.txt", "just some text\n", "two columns"),
        ("a.tbx", "<martif><termEntry>", "not valid XML"),
    ],
)
def test_bad_files_are_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load_dictionary(write(tmp_path / name, text), DE_EN)


def test_a_dictionary_is_compiled_once_and_again_if_it_or_the_cache_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_CACHED_FROM_BYTES", 0)
    reads = []
    monkeypatch.setattr(loading, "read_articles", lambda *a: reads.append(a) or read_articles(*a))
    path = tmp_path / "ding.txt.gz"
    path.write_bytes(gzip.compress(DING.encode()))
    assert texts(load_dictionary(path, DE_EN), "geldhaus") == ["bank"]
    assert texts(load_dictionary(path, DE_EN), "geldhaus") == ["bank"]
    assert texts(load_dictionary(path, ("en", "de")), "move") == ["heben", "senken"]
    assert len(reads) == 1
    next((tmp_path / "cache").rglob("*.bin")).write_bytes(b"TOPOGLOT")
    assert texts(load_dictionary(path, DE_EN), "geldhaus") == ["bank"]
    path.write_bytes(gzip.compress(b"Geldhaus :: lender\n"))
    assert texts(load_dictionary(path, DE_EN), "geldhaus") == ["lender"]
    assert len(reads) == 3
