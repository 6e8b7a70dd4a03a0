"""A damaged file gives a result or an `InputError`, whatever is then done with it.

For a longer search, set TOPOGLOT_FUZZ_TRIALS and NUMBA_BOUNDSCHECK=1.
"""

import os
import random
from contextlib import contextmanager, suppress

import pytest

from tests.fuzz import curation_uses, uses
from tests.fuzz.damage import damaged
from topoglot.errors import InputError
from topoglot_api import cli
from topoglot_storage.artifacts import Manifest
from topoglot_storage.errors import Damaged

TRIALS = int(os.environ.get("TOPOGLOT_FUZZ_TRIALS", 20))
USES = uses.USES | curation_uses.USES

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # Arithmetic on damaged scores
    pytest.mark.filterwarnings("ignore::UserWarning"),  # Updates and samples that come out empty
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def run(*arguments):
        assert cli.invoke([*map(str, arguments)]) == 0

    folder = tmp_path_factory.mktemp("sound")
    uses.write_sound_files(folder, run)
    curation_uses.write_sound_files(folder, run)
    return folder


@contextmanager
def replaced(path, content):
    """Another file takes the place, since the sound one may be mapped, or linked to the store."""
    aside = path.rename(path.with_name("aside"))
    try:
        path.write_bytes(content)
        yield
    finally:
        aside.replace(path)


@pytest.mark.parametrize("name", USES)
def test_damage_gives_a_result_or_a_message(folder, tmp_path_factory, name):
    sound, refused = (folder / name).read_bytes(), 0
    for use in USES[name]:
        use(folder, tmp_path_factory.mktemp("use"))
    for seed in range(TRIALS):
        with replaced(folder / name, damaged(sound, random.Random(seed))):
            for use in USES[name]:
                try:
                    use(folder, tmp_path_factory.mktemp("use"))
                except InputError as error:
                    assert str(error.__cause__) != "index is out of bounds", "in a kernel"
                    assert error.fix
                    refused += 1
    assert refused


@pytest.mark.parametrize(
    "name", [name for name in USES if name.endswith((".bin", ".lm", ".shard"))]
)
def test_a_stored_file_that_is_cut_short_is_named(folder, tmp_path, name):
    sound = (folder / name).read_bytes()
    for size in (0, 12, 100, len(sound) - 1):
        with replaced(folder / name, sound[:size]), pytest.raises(InputError) as raised:
            USES[name][0](folder, tmp_path)
        assert raised.value.path == str(folder / name)


def test_a_damaged_manifest_is_refused_or_means_the_same():
    sound = Manifest({"a": 1}, {"words": 2}, {}, {"attempt": "0f"}, {}, {"a": "9" * 32})
    for seed in range(20 * TRIALS):
        with suppress(Damaged):
            assert Manifest.decode(damaged(sound.encode(), random.Random(seed)), "aa") == sound
