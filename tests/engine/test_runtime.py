import pickle
import subprocess
import sys
import threading

import pytest

from topoglot import runtime
from topoglot.errors import Cancelled, InputError


def test_nested_maps_keep_order_and_stay_inside_the_budget():
    seen, lock, running = [], threading.Lock(), set()

    def leaf(n):
        with lock:
            running.add(n)
            seen.append(len(running))
        threading.Event().wait(0.002)
        running.discard(n)
        return n

    with runtime.use(threads=3):
        result = runtime.parallel_map(
            lambda i: runtime.parallel_map(leaf, range(5 * i, 5 * i + 5)), range(6)
        )
    assert [n for part in result for n in part] == list(range(30))
    assert 1 < max(seen) <= 3


def test_the_earliest_failure_is_raised():
    def fail(n):
        threading.Event().wait(0.02 if n == 0 else 0)
        raise KeyError(n)

    with runtime.use(threads=2), pytest.raises(KeyError, match="0"):
        runtime.parallel_map(fail, range(4))


def test_a_stop_request_ends_a_map():
    stop = threading.Event()
    with runtime.use(stop=stop), pytest.raises(Cancelled):
        runtime.parallel_map(lambda _: stop.set(), range(100))


def test_errors_keep_their_fields_across_processes():
    error = pickle.loads(pickle.dumps(InputError("bad", "mend it", "a.txt", 3)))
    assert str(error) == "a.txt:3: bad\nfix: mend it"


@pytest.mark.parametrize(
    ("entry", "files", "cores"),
    [
        ("0::/pod/app", {"pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("3:cpu:/a", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("3:cpu:/a", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_cgroup_quota_limits_the_cores(tmp_path, monkeypatch, entry, files, cores):
    for name, content in (files | {"membership": entry}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(runtime, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(runtime, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert runtime.allowed_cpus() == cores


def test_windows_is_refused_with_a_way_out():
    code = "import os; os.name = 'nt'; import topoglot"
    assert (
        "WSL" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.decode()
    )
