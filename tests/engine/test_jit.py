import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import topoglot


@pytest.fixture
def run(tmp_path):
    """Runs a program beside a kernel whose callee, in another file, returns `value`."""
    package = tmp_path / "topoglot"
    package.mkdir()
    for name in ("__init__", "lazy", "jit"):
        shutil.copy(Path(topoglot.__file__).with_name(f"{name}.py"), package)
    (package / "caller.py").write_text(
        "from topoglot.callee import value\nfrom topoglot.jit import kernel\n"
        "@kernel\ndef call():\n    return value()\n"
    )

    def run(value, program, **variables):
        (package / "callee.py").write_text(
            "import numpy\nfrom topoglot.jit import inline\nONES = numpy.ones(3)\n"
            f"@inline\ndef value():\n    return {value}\n"
        )
        program = (
            "import logging, sys; logging.basicConfig(level=logging.INFO)\n"
            f"from topoglot.caller import call; {program}"
        )
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
        env |= variables
        done = subprocess.run(
            [sys.executable, "-Bc", program], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), "Compiling" in done.stderr

    return run


def test_changing_a_callee_in_another_file_recompiles(run):
    results = [run(value, "print(call())") for value in (1, 1, 2)]
    assert results == [("1", True), ("1", False), ("2", True)]


def test_each_type_of_processor_has_its_own_folder_of_kernels(run, tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic"}
    results = [run(1, "print(call())", **variables) for variables in ({}, generic, {}, generic)]
    assert results == [("1", True), ("1", True), ("1", False), ("1", False)]
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_loading_a_kernel_does_not_set_up_the_compiler(run):
    program = "print(call(), len({'numba.np.linalg', 'numba.np.arrayobj'} & set(sys.modules)))"
    results = [run("len(ONES[1:])", program) for _ in range(2)]
    assert results == [("2 2", True), ("2 0", False)], "Numba changed: revise jit.py"


def test_other_code_can_compile_a_function_of_no_module(run):
    program = "import numba; print(numba.njit(eval('lambda: 3', {}))())"
    assert run(1, program) == ("3", False)
