"""Uploads and downloads over a link that breaks and changes bytes."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from tests.links import BadLink
from tests.storage.test_checksums import flip_a_bit
from topoglot.planning import File
from topoglot_api import Client
from topoglot_api.client import connection, transfer
from topoglot_storage.errors import Unavailable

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


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A file of nine pieces."""
    monkeypatch.setattr(connection, "_PIECE_BYTES", MB)
    (tmp_path / "large").write_bytes(random.Random(1).randbytes(8 * MB + 5))
    return tmp_path / "large"


def stored(server, reference):
    return server.http.get(f"/v1/downloads/{reference}").content


@pytest.mark.parametrize(
    ("direction", "faults", "most_mb"),
    [
        ("up", [("drop", 7 * MB // 2), ("drop", 15 * MB // 2)], 10),
        ("up", [("stall", 15 * MB // 2)], 9),
        ("down", [("drop", 1500)], 10),  # The piece arrived, but its answer is lost.
        ("up", [("flip", 3 * MB // 2)], 17),
    ],
)
def test_a_broken_upload_resumes(server, large, monkeypatch, direction, faults, most_mb):
    monkeypatch.setattr(connection, "_STALL_S", 1.5)
    link = BadLink(httpx.URL(server.url).port)
    link.faults[direction] = list(faults)
    with closing(link), Client(link.url, server.token) as client:
        assert stored(server, client.upload(large)) == large.read_bytes()
    assert link.passed["up"] < most_mb * MB and not link.faults[direction]


def test_a_new_client_goes_on_where_one_gave_up(server, large):
    link = BadLink(httpx.URL(server.url).port)
    link.faults["up"] = [("drop", 13 * MB // 2)]
    with closing(link):
        with Client(link.url, server.token, patience_s=0) as client, pytest.raises(Unavailable):
            client.upload(large)
        with Client(link.url, server.token) as client:
            assert stored(server, client.upload(large)) == large.read_bytes()
    assert link.passed["up"] < 9 * MB


def test_clients_can_send_the_same_file_at_once(server, large):
    with ThreadPoolExecutor() as threads:
        [reference] = set(threads.map(server.client.upload, [large] * 3))
    assert stored(server, reference) == large.read_bytes()


def test_an_upload_ends_even_if_the_server_keeps_losing_the_pieces(server, large, monkeypatch):
    monkeypatch.setattr("topoglot_api.server.uploads._UNFINISHED_S", -1)
    assert stored(server, server.client.upload(large)) == large.read_bytes()


def test_pieces_keep_to_the_limits_and_old_ones_are_removed(serve):
    server = serve(upload_bytes=100, json_bytes=10)

    def put(id_, piece, **query):
        query = {"filename": "a", "size": 20} | query
        return server.http.put(f"/v1/uploads/{id_ * 32}", params=query, content=piece)

    assert put("a", b"1", size=101).status_code == put("a", bytes(11)).status_code == 413
    for refused in (put("x", b"1"), put("a", b"1", filename="../a"), put("a", b"12", offset=19)):
        assert refused.status_code == 422
    assert [put("a", b"123", offset=n).json()["size"] for n in (5, 0, 0, 3)] == [0, 3, 3, 6]
    [unfinished] = server.service.backend.store.workspace.path.glob("unfinished/*")
    os.utime(unfinished, (0, 0))
    assert put("b", b"1").is_success and not unfinished.exists()


def test_a_damaged_model_on_the_server_is_reported_and_not_delivered(server, words, topoglot):
    assert words("a.txt", "--name", "web").code == 0
    flip_a_bit(next(server.service.backend.store.root.glob("*/files/top.txt")))
    assert "web@1: top.txt" in topoglot("doctor", "models").out
    assert topoglot("models", "get", "web", "--out", "copy").code and not Path("copy").exists()
