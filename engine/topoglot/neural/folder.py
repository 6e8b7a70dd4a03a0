"""Finding a neural model's folder, and what `tune` adds to it. This does not load PyTorch."""

from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from topoglot.errors import InputError
from topoglot.neural import require_extra

PREFIX = "hf:"
CONFIG_FILE = "config.json"
WINDOW_CHARACTERS = 50_000  # A small model decodes this much in a minute or two on one core.
_TUNED_FILE, _VERSION = "topoglot-tuning.json", 1
_TEXT_FILES = ["*.json", "*.model", "*.spm", "*.txt"]
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")  # The first kind that exists is used.


def is_neural(folder: Path) -> bool:
    """Tell whether a folder holds a model of transformers."""
    return (folder / CONFIG_FILE).is_file() and not (folder / "system.json").exists()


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

    for weights in _WEIGHT_FILES:
        try:
            found = snapshot_download(
                wanted, allow_patterns=[*_TEXT_FILES, weights], ignore_patterns="*/*"
            )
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
    weight: float | None = None

    @classmethod
    def load(cls, folder: Path) -> "Tuned":
        if not (path := folder / _TUNED_FILE).exists():
            return cls()
        try:
            stored = orjson.loads(path.read_bytes())
            if stored["version"] > _VERSION:
                raise InputError("this is from a newer release", "upgrade topoglot", path)
            return cls(str(stored["src_lang"]), str(stored["tgt_lang"]), float(stored["weight"]))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("this file is damaged", "tune the model again", path) from error

    def save(self, folder: Path) -> None:
        (folder / _TUNED_FILE).unlink(missing_ok=True)  # It may be a link to an earlier result.
        (folder / _TUNED_FILE).write_bytes(orjson.dumps({"version": _VERSION, **asdict(self)}))
