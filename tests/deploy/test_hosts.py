import subprocess
import sys

import pytest

from tests.namespaces import unshared
from tests.servers import NotInstalled, program


def test_two_hosts_build_the_embedded_atlas_even_when_a_link_is_cut(tmp_path):
    try:
        for name in ("ip", "nsenter", "redis-server", "initdb", "weed"):
            program(name)
    except NotInstalled as reason:
        pytest.skip(str(reason))
    # When the first process of a PID namespace ends, so does all that it started.
    inside = unshared("--net", "--pid", "--mount-proc", "--kill-child")
    command = [*inside, sys.executable, "-m", "tests.deploy.hosts", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-8000:]
