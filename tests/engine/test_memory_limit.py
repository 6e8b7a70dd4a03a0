import pytest

from topoglot import runtime


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/pod/job", {"pod/memory.max": 2**30, "pod/job/memory.max": "max"}),
        ("5:cpu:/other\n4:memory:/pod", {"memory/pod/memory.limit_in_bytes": 2**30}),
    ],
)
def test_the_default_stays_inside_a_containers_limit(tmp_path, monkeypatch, membership, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in {**files, "proc/self/cgroup": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(runtime, "_CGROUP_ROOT", tmp_path / "sys/fs/cgroup")
    monkeypatch.setattr(runtime, "_CGROUP_MEMBERSHIP", tmp_path / "proc/self/cgroup")
    assert runtime.Runtime().memory_bytes == 3 * 2**28
