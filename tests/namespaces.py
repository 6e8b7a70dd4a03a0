"""Linux namespaces, in which a test can have networks and file systems of its own."""

import os
import shutil
import subprocess

import pytest


def unshared(*options):
    """A command that runs what follows it in new namespaces. Without them, the test is skipped."""
    command = ["unshare", *options]
    if os.geteuid() or not shutil.which("unshare") or subprocess.call([*command, "true"]):
        pytest.skip("needs root and unshare, to make namespaces")
    return command
