"""A changed byte in a stored file is noticed, and the file can be made again."""

import os
from pathlib import Path

import orjson
import pytest

from tests.storage.test_stores import FILES, LARGE, content, publish
from topoglot.folders import link
from topoglot_storage.errors import Damaged
from topoglot_storage.folder import FolderStore
from topoglot_storage.remote import objects_of
from topoglot_tasks.backend import open_store


def flip_a_bit(path):
    """As a failing disk would, this leaves the file's size and time as they were."""
    before = path.stat()
    with path.open("r+b") as file:
        first = file.read(1)[0]
        file.seek(0)
        file.write(bytes([first ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def toggle(store, key, name, tmp_path):
    """Damage a stored file, or undo that."""
    if isinstance(store, FolderStore):
        flip_a_bit(store.root / key / "files" / name)
        return
    source = objects_of(key, store._read_manifest(key))[name]
    store.bucket.download(source, tmp_path / "object")
    flip_a_bit(tmp_path / "object")
    store.bucket.upload(source, tmp_path / "object")


@pytest.mark.parametrize("remedy", ["restored", "made again"])
def test_a_damaged_file_is_refused_until_it_is_mended(new_store, tmp_path, remedy):
    publish(store := new_store(), "aa", FILES)
    toggle(store, "aa", "a.bin", tmp_path)
    with pytest.raises(Damaged, match=r"a\.bin of the artifact aa"):
        content(new_store(), "aa")
    with pytest.raises(Damaged):
        store.verify("aa")
    assert store.manifest("aa") is None
    if remedy == "restored":
        toggle(store, "aa", "a.bin", tmp_path)
    else:
        publish(store, "aa", FILES)
    assert store.verify("aa") and store.manifest("aa") and content(new_store(), "aa") == FILES


def test_a_link_keeps_the_checksum_of_its_source(new_store, tmp_path):
    publish(store := new_store(), "aa", FILES)
    with store.open("aa", "a.bin") as path, store.workspace.folder() as draft:
        link(path, draft / "linked")
        toggle(store, "aa", "a.bin", tmp_path)
        store.publish("bb", draft, {}, {})
    with pytest.raises(Damaged, match="linked"):
        store.verify("bb")
    assert store.manifest("aa") is None  # Or a job would link the damaged file again.


def test_a_damaged_manifest_is_refused(tmp_path):
    publish(store := FolderStore(tmp_path), "aa", FILES, {"words": 100})
    path = store.root / "aa" / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b'"words":100', b'"words":101'))
    assert store.manifest("aa") is None


def test_a_damaged_copy_in_the_cache_is_fetched_again(s3, tmp_path):
    url = s3.new_url()
    publish(first := open_store(url, tmp_path, 1 << 30), "aa", {"a": LARGE})
    flip_a_bit(next(path for path in first.cache.files.iterdir() if not path.suffix))
    assert content(open_store(url, tmp_path, 1 << 30), "aa") == {"a": LARGE}


def test_what_0_2_0_stored_on_s3_opens_and_can_be_borrowed(s3, tmp_path):
    store = open_store(s3.new_url(), tmp_path, 1 << 30)
    old = {"version": 1, "files": {"a": len(LARGE), "b": 2}, "summary": {}, "provenance": {}}
    old |= {"details": {"attempt": "00", "inline": {"b": "aGk="}}, "borrowed": {}}
    store.bucket.write("manifests/aa.json", orjson.dumps(old))
    store.bucket.write("data/aa/00/0", LARGE)
    assert content(store, "aa") == {"a": LARGE, "b": b"hi"}
    with store.workspace.folder() as draft:
        store.publish("bb", draft, {}, {}, store.lend("aa", "a"))
    assert store.verify("bb").lenders == {"aa"} and content(store, "bb") == {"a": LARGE}


def test_doctor_and_commands_name_a_damaged_model(words, topoglot, home):
    assert words("a.txt", "--name", "web").code == topoglot("doctor", "models").code == 0
    flip_a_bit(next(home.glob("store/artifacts/*/files/top.txt")))
    report = topoglot("doctor", "models")
    assert report.code == 1 and "web@1: top.txt of the artifact" in report.out
    assert "is damaged" in topoglot("models", "get", "web", "--out", "copy").err
    assert not Path("copy").exists()
    assert words("a.txt", "--name", "web").code == topoglot("doctor", "models").code == 0
