"""`bars`: what an atlas's updates keep out."""

from topoglot_api.command import Run, command
from topoglot_api.commands.atlas_tools import AtlasName
from topoglot_api.tables import table


@command(compute=False, server=True)
def bars(run: Run, atlas: AtlasName) -> None:
    """List the hosts and pages that were removed from an atlas, and that updates keep out.

    `build --from ATLAS --lift-bar HOST_OR_ID` lets one in again.
    """
    from topoglot.atlas import layout
    from topoglot.atlas.bars import Bars
    from topoglot.atlas.manifest import Manifest

    Manifest.load(folder := run.model(atlas))  # This refuses anything but an atlas.
    found = Bars.load(folder / layout.BARS)
    rows = [["host", host] for host in found.hosts] + [["id", id_] for id_ in found.pages]
    text = table(["kind", "barred"], rows) if rows else "This atlas bars nothing."
    run.show({"hosts": list(found.hosts), "ids": list(found.pages)}, text)
