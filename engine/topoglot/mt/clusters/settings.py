"""How many clusters parallel text is cut into."""

MAX_CLUSTERS = 64

_AUTO_CLUSTERS = 12
_AUTO_CLUSTER_TOKENS = 20_000


def cluster_count(wanted: int | None, n_tokens: int) -> int:
    """`wanted`, or by default as many as the target side has text for."""
    return wanted or max(1, min(_AUTO_CLUSTERS, n_tokens // _AUTO_CLUSTER_TOKENS))
