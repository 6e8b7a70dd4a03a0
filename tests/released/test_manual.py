"""The imports, commands and options that a released manual showed still exist.

`VERSION-imports.txt` has a `module:attribute` on each line. `VERSION-commands.txt` has a command on
each line, followed by those of its options that the manual named.
"""

import pkgutil
import re
from pathlib import Path

import pytest


def lines_of(pattern):
    files = Path(__file__).parent.glob(pattern)
    lines = sorted({line for file in files for line in file.read_text().splitlines()})
    assert lines
    return lines


def command_of(line):
    return line.partition(" --")[0]


@pytest.mark.parametrize("name", lines_of("*-imports.txt"))
def test_an_import_still_exists(name):
    assert callable(pkgutil.resolve_name(name))


@pytest.mark.parametrize("line", lines_of("*-commands.txt"), ids=command_of)
def test_a_command_still_has_its_options(line, topoglot):
    shown = topoglot(*command_of(line).split(), "--help")
    assert shown.code == 0
    # An option counts only where it heads an entry, and not in the description of another.
    entries = re.findall(r"^  (-\S+(?: \S+)*)", shown.out, re.MULTILINE)
    options = set(re.findall(r"--[\w-]+", " ".join(entries)))
    assert not set(re.findall(r"--[\w-]+", line)) - options
