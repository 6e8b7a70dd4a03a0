"""A retry reads corrected inputs, or says that the job must be submitted anew."""

from pathlib import Path

import pytest

from topoglot.errors import InputError
from topoglot_storage.bucket import Bucket


def failed_job(server, text):
    job = server.client.submit("words", texts=[text])
    with pytest.raises(InputError, match="this line is refused"):
        job.wait()
    return job


def test_a_commands_job_reads_the_corrected_file(words, topoglot):
    Path("a.txt").write_text("!refuse")
    words("a.txt", "b.txt", "--out", "r")
    job = topoglot("jobs", "list", "--json").json["jobs"][0]["id"]
    assert "this line is refused" in topoglot("jobs", "retry", job).err
    Path("a.txt").rename("away.txt")
    assert "submit the job anew" in topoglot("jobs", "retry", job).err
    Path("a.txt").write_text("mended mended mouse mended")
    assert topoglot("jobs", "retry", job, "--json").json["top"] == ["mended", "mouse"]


def test_a_file_under_a_root_is_read_again_unless_it_now_leads_outside(serve, tmp_path):
    text = tmp_path / "open" / "text.txt"
    text.parent.mkdir()
    text.write_text("!refuse")
    job = failed_job(serve([text.parent]), f"file://{text}")
    text.unlink()
    text.symlink_to(tmp_path / "a.txt")
    with pytest.raises(InputError, match="submit the job anew"):
        job.retry()
    text.unlink()
    text.write_text("mended")
    job.retry()
    assert job.wait().summary["top"] == ["mended"]


def test_an_object_is_read_again(s3, serve):
    bucket = Bucket(url := s3.new_url())
    bucket.create("text.txt", b"!refuse")
    job = failed_job(serve([url]), f"{url}/text.txt")
    bucket.delete(["text.txt"])
    bucket.create("text.txt", b"mended")
    job.retry()
    assert job.wait().summary["top"] == ["mended"]


def test_an_upload_is_never_taken_for_the_servers_file_of_that_name(serve, tmp_path):
    text = tmp_path / "a.txt"
    text.write_text("!refuse")
    job = failed_job(serve([tmp_path]), text)
    text.write_text("mended")
    with pytest.raises(InputError, match="submit the job anew"):
        job.retry()
    assert job.progress().state == "failed"
