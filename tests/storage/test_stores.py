"""Both artifact stores, and collecting their garbage."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.storage.test_database import JOB
from topoglot.errors import InputError
from topoglot.folders import files_under, link
from topoglot.planning import Ref
from topoglot_storage import catalog
from topoglot_storage.bucket import Bucket, split_url
from topoglot_storage.database import Database
from topoglot_storage.errors import NotFound, Unavailable
from topoglot_storage.jobs import Jobs
from topoglot_storage.names import Names
from topoglot_storage.records import Freed
from topoglot_tasks.backend import Backend, open_store
from topoglot_tasks.buckets import download, list_files
from topoglot_tasks.context import TaskContext

LARGE = random.Random(0).randbytes(1 << 20)
FILES = {"a.bin": LARGE, "a.bin.x.json": b"{}", "empty": b"", "deep/ä #%?.bin": LARGE[:40_000]}


def publish(store, key, files, summary=None):
    with store.workspace.folder() as draft:
        for name, data in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(data)
        return store.publish(key, draft, summary or {}, {})


def content(store, key, member=""):
    with store.open(key, member) as folder:
        return {name: (folder / name).read_bytes() for name in files_under(folder)}


def test_an_artifact_comes_back_whole_or_by_member(new_store):
    publish(new_store(), "aa", FILES, {"n": 1})
    store = new_store()
    store.check()
    assert (store.manifest("aa").summary, store.manifest("bb")) == ({"n": 1}, None)
    assert content(store, "aa") == content(store, "aa") == FILES
    assert list(content(store, "aa", "deep")) == ["ä #%?.bin"]
    with store.open("aa", "a.bin") as path:
        assert path.with_name("a.bin.x.json").exists()
    publish(store, "bb", {"x": b""})
    store.delete("aa")
    assert list(store.listing()) == ["bb"]
    for key, member in (("aa", ""), ("bb", "other")):
        with pytest.raises(NotFound):
            content(store, key, member)


def test_of_racing_attempts_one_wins_whole(new_store):
    def attempt(number):
        files = dict.fromkeys("xy", bytes([number]) * 50_000)
        return publish(stores[number], "aa", files, {"by": number}).summary["by"]

    stores = [new_store() for _ in range(6)]
    with ThreadPoolExecutor(6) as threads:
        [winner] = set(threads.map(attempt, range(6)))
    for store in stores:
        assert content(store, "aa") == dict.fromkeys("xy", bytes([winner]) * 50_000)


def test_an_interrupted_upload_is_never_seen(s3, tmp_path, monkeypatch):
    def fail(*_):
        raise Unavailable("cut off")

    store = open_store(s3.new_url(), tmp_path, 1 << 30)
    monkeypatch.setattr(store.bucket, "create", fail)
    with pytest.raises(Unavailable):
        publish(store, "aa", FILES)
    assert store.manifest("aa") is None and list(store.listing()) == ["aa"]


def test_the_cache_is_bounded_and_survives_edits(s3, tmp_path):
    store = open_store(s3.new_url(), tmp_path, 5 << 19)
    publish(store, "00", {"a": LARGE})
    with store.open("00", "a") as held:
        for key in ("11", "22", "33"):
            publish(store, key, {"a": key.encode() + LARGE[2:]})
        assert sum(found.st_size for found in files_under(store.cache.files).values()) <= 5 << 19
        assert held.read_bytes() == LARGE
    with store.open("33", "a") as exported:
        exported.write_bytes(LARGE[::-1])
    assert content(store, "33") == {"a": b"33" + LARGE[2:]}
    assert content(store, "00") == {"a": LARGE}


def test_a_cached_file_goes_once_it_is_unused(s3, tmp_path):
    store = open_store(s3.new_url(), tmp_path, 1 << 30)
    publish(store, "00", {"a": LARGE})
    for file in store.cache.files.iterdir():
        os.utime(file, ns=(0, file.stat().st_mtime_ns))
    publish(store, "11", {"a": LARGE[:50_000]})
    store.make_room(older_than_s=3600)
    assert [f.stat().st_size for f in store.cache.files.iterdir() if not f.suffix] == [50_000]


def test_gc_spares_what_a_running_job_has_found(new_store, tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "GRACE_S", -5.0)
    store, database = new_store(), Database(f"sqlite:///{tmp_path}/jobs.sqlite")
    artifacts, jobs = catalog.Catalog(database, store), Jobs(database)
    used, unused, stray = (artifacts.prefix + letter for letter in "abc")
    for key in (used, unused):
        manifest = publish(store, key, FILES)
        with database.write() as connection:
            artifacts.record(connection, key, manifest)
    publish(store, stray, FILES)
    publish(store, "of-another-database", FILES)
    job_id = jobs.create(**JOB)
    assert list(artifacts.find([used, stray])) == [used]
    assert artifacts.clean(older_than_s=-5) == Freed(1, manifest.size_bytes, 1)
    assert sorted(store.listing()) == [used, "of-another-database"]
    jobs.cancel(job_id)
    assert artifacts.clean(older_than_s=-5).artifacts == 1
    assert list(store.listing()) == ["of-another-database"]


def test_a_linked_file_lasts_as_long_as_the_artifact_that_links_it(
    new_store, database, monkeypatch
):
    monkeypatch.setattr(catalog, "GRACE_S", -5.0)
    store = new_store()
    artifacts, names = catalog.Catalog(database, store), Names(database)

    def publish_both():
        first = publish(store, "aa", FILES)
        with store.open("aa", "a.bin") as path, store.workspace.folder() as draft:
            link(path, draft / "linked")
            return first, store.publish("bb", draft, {}, {})

    publish_both()  # As an attempt that dies unrecorded.
    store.delete("aa")
    first, second = publish_both()
    with database.write() as connection:
        artifacts.record(connection, "aa", first)
        artifacts.record(connection, "bb", second)
        names.register(connection, "web", "atlas", key="bb", member="", summary={})
    assert artifacts.clean(older_than_s=-5).artifacts == 1
    assert store.manifest("aa") is None
    if "s3:" in str(store):  # Of its objects, only the one that is borrowed is left.
        assert [item.size_bytes for item in store.bucket.list("data")] == [len(LARGE)]
    assert content(new_store(), "bb") == {"linked": LARGE}
    names.remove("web")
    artifacts.clean(older_than_s=-5)
    assert store.listing() == {}


def test_a_task_includes_a_large_file_without_fetching_it(s3, home, monkeypatch):
    monkeypatch.setenv("TOPOGLOT_STORE_URL", s3.new_url())
    publish(open_store(os.environ["TOPOGLOT_STORE_URL"], home / "other", 0), "aa", FILES)
    with Backend() as backend, ExitStack() as resources:
        ctx = TaskContext(backend, resources)
        for source, name in (("a.bin", "large"), ("a.bin.x.json", "small")):
            ctx.include(Ref("aa", source), name)
        ctx.include(Ref("aa"), "new/place", "deep")
        assert ctx.members(Ref("aa", "deep")) == {"ä #%?.bin": 40_000}
        assert not files_under(ctx.out)
        loans = ctx.add_included()
        assert list(files_under(ctx.out)) == ["small"]
        assert backend.store.publish("bb", ctx.out, {}, {}, loans).lenders == {"aa"}
        assert not backend.store.bucket.list("data/bb")
        assert not files_under(backend.store.cache.files)
        expected = {"large": LARGE, "small": b"{}", "new/place/ä #%?.bin": LARGE[:40_000]}
        assert content(backend.store, "bb") == expected


def test_inputs_under_a_prefix_are_listed_and_checked_for_change(s3, tmp_path):
    url = s3.new_url()
    bucket = Bucket(url)
    for key in ("crawl/b.txt", "crawl/a/ü x.txt", "crawl/.hidden", "crawl2/c.txt"):
        bucket.create(key, key.encode())
    for marker in ("crawl/", "crawl/a/", "crawl/empty/"):  # The AWS console makes these.
        bucket.write(marker, b"")
    first, second = list_files(f"{url}/crawl/")
    assert (first.name, second.name) == (f"{url}/crawl/a/ü x.txt", f"{url}/crawl/b.txt")
    assert list_files(second.name) == [second] and list_files(f"{url}/crawl") == [first, second]
    assert download(first, tmp_path).read_text() == "crawl/a/ü x.txt"
    bucket.upload("crawl/b.txt", tmp_path / "ü x.txt")
    with pytest.raises(InputError, match="changed while"):
        download(second, tmp_path)
    with pytest.raises(InputError, match="no objects"):
        list_files(f"{url}/other")


@pytest.mark.parametrize("url", ["s3://", "s3://b/../x", "s3://b//x", "gs://b/x", "s3://u:p@b/x"])
def test_malformed_addresses_are_refused(url):
    with pytest.raises(InputError, match="not of the form"):
        split_url(url)
