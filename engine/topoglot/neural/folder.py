"""Finding a neural model's folder, and what `tune` adds to it. This does not load PyTorch."""

import sys
from collections.abc import Container
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

import orjson

from topoglot.errors import InputError

PREFIX = "hf:"
CONFIG_FILE, _SYSTEM_FILE = "config.json", "system.json"
_TUNED_FILE, _VERSION = "topoglot-tuning.json", 1
_TEXT_FILES = ["*.json", "*.model", "*.spm", "*.txt"]
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")  # The first kind that exists is used.


def require_extra() -> None:
    """Raise `InputError`, with the way to install it, unless the `neural` extra is installed."""
    if missing := [name for name in ("torch", "transformers", "langcodes") if not find_spec(name)]:
        raise InputError(
            f"neural models need the neural extra, but {missing[0]} is not installed",
            "in topoglot's source folder, run: pip install '.[neural]'",
        )


def is_neural(folder: Path) -> bool:
    """Tell whether a folder holds a model of transformers."""
    return (folder / CONFIG_FILE).is_file() and not (folder / _SYSTEM_FILE).exists()


def lists_neural(files: Container[str], folder: str) -> bool:
    """Tell the same from the paths of an artifact's files, and a folder among them."""
    config, system = (str(PurePosixPath(folder, name)) for name in (CONFIG_FILE, _SYSTEM_FILE))
    return config in files and system not in files


def locate(name: str) -> Path:
    """Return the folder that `hf:FOLDER` or `hf:HUB_ID` means, downloading the latter once."""
    require_extra()
    wanted = name.removeprefix(PREFIX)
    if wanted and (folder := Path(wanted).expanduser()).exists():
        if not is_neural(folder):
            fix = "give a folder that `save_pretrained` wrote"
            raise InputError(f"this is not a folder with a {CONFIG_FILE}", fix, folder)
        return folder.absolute()
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    for weights in _WEIGHT_FILES:
        try:
            with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
                patterns = [*_TEXT_FILES, weights]
                found = snapshot_download(wanted, allow_patterns=patterns, ignore_patterns="*/*")
        except (OSError, ValueError) as error:
            cause = f"there is no such folder, and the hub did not give it ({gist(error)})"
            fix = "check the name and the network; a private model needs HF_TOKEN"
            raise InputError(cause, fix, name) from error
        if is_neural(folder := Path(found)) and any(folder.glob(weights)):
            return folder
    raise InputError("it has no weights for transformers", "choose another model", name)


def gist(error: Exception) -> str:
    """Return the first line of another library's message."""
    return str(error).strip().partition("\n")[0][:200]


@dataclass(frozen=True)
class Tuned:
    """The options that `tune` stores beside a model, which later translations need not repeat."""

    src_lang: str | None = None
    tgt_lang: str | None = None
    weight: float = 1.0

    @classmethod
    def load(cls, folder: Path) -> "Tuned":
        if not (path := folder / _TUNED_FILE).exists():
            return cls()
        try:
            stored = orjson.loads(path.read_bytes())
            if stored["version"] > _VERSION:
                raise InputError("this is from a newer release", "upgrade topoglot", path)
            source, target, weight = (stored[key] for key in ("src_lang", "tgt_lang", "weight"))
            if not (0 <= weight <= 10 and str.isalpha(source[:2]) and str.isalpha(target[:2])):
                raise ValueError("a value is out of range")
            return cls(source, target, float(weight))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("this file is damaged", "tune the model again", path) from error

    def save(self, folder: Path) -> None:
        (folder / _TUNED_FILE).unlink(missing_ok=True)  # It may be a link to an earlier result.
        (folder / _TUNED_FILE).write_bytes(orjson.dumps({"version": _VERSION, **asdict(self)}))
