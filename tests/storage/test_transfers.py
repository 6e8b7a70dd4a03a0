"""Transfers to and from a real S3 server, over a link that drops, stalls and changes bytes."""

import random
from contextlib import closing

import pytest

from tests.links import BadLink
from tests.storage.test_stores import content, publish
from topoglot_storage import bucket
from topoglot_storage.bucket import Bucket
from topoglot_tasks.backend import open_store

MB = 1 << 20
DATA = random.Random(0).randbytes(20 * MB)


@pytest.fixture
def link(s3, monkeypatch):
    s3.warm_up()
    with closing(BadLink(s3.port)) as bad:
        monkeypatch.setenv("AWS_ENDPOINT_URL", bad.url)
        yield bad


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_bytes(DATA)
    return tmp_path / "file"


def test_a_download_goes_on_where_it_broke_however_long_it_takes(s3, link, file):
    url = s3.new_url()
    Bucket(url).upload("a", file)
    link.faults["down"] = [
        ("drop", 4 * MB),
        ("stall", 8 * MB),
        ("drop", 12 * MB),
        ("drop", 16 * MB),
    ]
    Bucket(url, patience_s=0.1, stall_s=2).download("a", file)
    assert file.read_bytes() == DATA and not link.faults["down"]
    assert link.passed["down"] < 23 * MB


def test_an_upload_repeats_only_the_part_that_broke(s3, link, file, monkeypatch):
    monkeypatch.setattr(bucket, "_PART_BYTES", 5 * MB)
    monkeypatch.setattr(bucket, "_PARTS_AT_ONCE", 1)
    link.faults["up"] = [("drop", 6 * MB), ("stall", 12 * MB), ("flip", 19 * MB)]
    target = Bucket(s3.new_url(), stall_s=2)
    target.upload("a", file)
    assert target.read("a") == DATA and not link.faults["up"]
    assert link.passed["up"] < 29 * MB


def test_a_slow_upload_that_keeps_moving_is_not_cut_off(s3, link):
    link.bytes_per_s = 4 * MB
    Bucket(s3.new_url(), stall_s=2.5, patience_s=0).write("a", DATA[: 14 * MB])
    assert link.passed["up"] < 15 * MB


def test_bytes_that_change_on_the_way_are_sent_again(s3, link, tmp_path):
    url, files = s3.new_url(), {"a": DATA[: 2 * MB]}
    link.faults = {"up": [("flip", MB)], "down": [("flip", MB)]}
    publish(open_store(url, tmp_path / "sender", 1 << 30), "aa", files)
    assert content(open_store(url, tmp_path / "receiver", 1 << 30), "aa") == files
    assert link.faults == {"up": [], "down": []}
