"""Uploads and downloads over a link that breaks and changes bytes."""

import random
from contextlib import closing
from pathlib import Path

import httpx

from tests.links import BadLink
from tests.storage.test_checksums import flip_a_bit
from topoglot.planning import File
from topoglot_api import Client
from topoglot_api.client import transfer

MB = 1 << 20


def test_files_arrive_whole_and_a_broken_download_resumes(server, tmp_path):
    data = random.Random(0).randbytes(8 * MB)
    (path := tmp_path / "data").write_bytes(data)
    link = BadLink(httpx.URL(server.url).port)
    with closing(link), Client(link.url, server.token, patience_s=0.01) as client:
        link.faults["up"] = [("flip", MB)]
        [reference] = transfer.upload(client.connection, [File(name="data", location=str(path))])
        listing = transfer.list_files(client.connection, reference)

        link.faults["down"] = [("drop", 3 * MB), ("drop", 6 * MB)]
        assert transfer.fetch(client.connection, listing, tmp_path / "a").read_bytes() == data
        assert link.passed["down"] < 9 * MB
        link.faults["down"] = [("flip", 10 * MB)]
        assert transfer.fetch(client.connection, listing, tmp_path / "b").read_bytes() == data
        assert link.faults == {"up": [], "down": []}


def test_a_damaged_model_on_the_server_is_reported_and_not_delivered(server, words, topoglot):
    assert words("a.txt", "--name", "web").code == 0
    flip_a_bit(next(server.service.backend.store.root.glob("*/files/top.txt")))
    assert "web@1: top.txt" in topoglot("doctor", "models").out
    assert topoglot("models", "get", "web", "--out", "copy").code and not Path("copy").exists()
