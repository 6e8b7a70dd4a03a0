import numpy as np
import pytest

from topoglot.kernels import key_table
from topoglot.kernels.key_table import ABSENT, KeyTable


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@pytest.mark.parametrize(("count", "distinct"), [(0, 1), (1, 1), (500, 20), (500, 100_000)])
def test_keys_are_numbered_as_a_dictionary_would(monkeypatch, dtype, count, distinct):
    monkeypatch.setattr(key_table, "_CHUNK", 64)
    rng = np.random.default_rng(count)
    pool = np.append(rng.integers(-(2**63), 2**63, distinct), [0, ABSENT])
    keys = rng.choice(pool, count)
    numbers = {key: i for i, key in enumerate(dict.fromkeys(keys[keys != ABSENT].tolist()))}
    table = KeyTable(keys.astype(dtype))
    assert table.keys.view(np.int64).tolist() == list(numbers)
    assert table.ids.tolist() == [numbers.get(key, ABSENT) for key in keys.tolist()]
    found = table.find(pool.astype(dtype))
    assert found.tolist() == [numbers.get(key, ABSENT) for key in pool.tolist()]
