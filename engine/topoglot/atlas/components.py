"""The components of an atlas's mixture, and the documents that each is estimated from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.cluster.labels import Labels


class Component(NamedTuple):
    """The language model of one group of documents. The total model is not listed as one."""

    kind: Literal["domain", "topic"]
    id: int

    def __str__(self) -> str:
        """The key of this component's weight, such as `3` for a domain or `topic-17`."""
        return str(self.id) if self.kind == "domain" else f"{self.kind}-{self.id}"


def memberships(components: Sequence[Component], labels: "Labels") -> "NDArray[np.int32]":
    """Return the positions in `components` of the models that each document counts towards.

    The result has a row for each document and a column for each kind of component. It holds -1
    where a document has no model of that kind. Every document also counts towards the total model.
    """
    import numpy as np

    columns = []
    for kind, ids in {"domain": labels.domains, "topic": labels.topics}.items():
        own = {found.id: at for at, found in enumerate(components) if found.kind == kind}
        if own:
            distinct, inverse = np.unique(ids, return_inverse=True)
            columns.append(np.array([own.get(i, -1) for i in distinct.tolist()], np.int32)[inverse])
    return np.stack(columns, axis=1)
