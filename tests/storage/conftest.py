import pytest

from topoglot_storage.database import Database
from topoglot_tasks.backend import open_store


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/jobs.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    opened = Database(database_url)
    yield opened
    opened.close()


@pytest.fixture(params=["folder", "s3"])
def new_store(request, tmp_path_factory):
    """Opens one store again and again, each time as another machine would."""
    folder = str(tmp_path_factory.mktemp("store"))
    url = request.getfixturevalue("s3").new_url() if request.param == "s3" else folder
    return lambda cache_bytes=1 << 30: open_store(
        url, tmp_path_factory.mktemp("cache"), cache_bytes
    )
