"""Keeping the name of an atlas from moving to a version that would undo a removal."""

from topoglot.atlas import layout
from topoglot.atlas.bars import Bars
from topoglot_storage.artifacts import Store
from topoglot_storage.errors import Conflict, NotFound
from topoglot_storage.records import Version


def require_bars(store: Store, current: Version, key: str, member: str, is_new: bool) -> None:
    """Raise unless the atlas in an artifact has every bar of the `current` version.

    A version that `is_new` may lack those that it has just lifted.
    """
    if current.kind == "atlas":
        bars = _bars(store, key, member)
        _require(store, current, bars.names() | set(bars.lifted if is_new else ()))


def require_no_bars(store: Store, current: Version | None) -> None:
    """Raise if an atlas that is built afresh, and so has no bars, could not replace `current`."""
    _require(store, current, set())


def _require(store: Store, current: Version | None, kept: set[str]) -> None:
    if not current or current.kind != "atlas":
        return
    if lost := _bars(store, current.key, current.member).names() - kept:
        name, more = current.name, f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
        raise Conflict(
            f"{current} bars {min(lost)}{more}, and the version that would replace it does not",
            fix=f"make the same removal from that version and give it --name {name}, or first run "
            f"`topoglot build --from {name} --lift-bar all --name {name}`",
        )


def _bars(store: Store, key: str, member: str) -> Bars:
    try:
        with store.open(key, f"{member}/{layout.BARS}".lstrip("/")) as path:
            return Bars.load(path)
    except NotFound:
        return Bars()
