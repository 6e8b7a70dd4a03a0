"""The bundled example, which the `demo` command and the pages both make models of."""

from pathlib import Path

EXAMPLE = Path(__file__).parent / "demo"
ATLAS_NAME = "example-en"
SYSTEM_NAME = "example-de-en"
