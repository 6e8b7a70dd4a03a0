"""The summaries of jobs as text."""

from collections.abc import Sequence
from typing import Any

_EVENTS = {
    "new": "Cluster {id} is a new subject.",
    "renamed": "Cluster {id} has a new name. It was “{was}”.",
    "dropped": "Cluster {id} was dropped.",
    "merged": "Cluster {id} has merged into {into}.",
    "retired": "Cluster {id} has no documents left.",
}


def describe_atlas(summary: dict[str, Any]) -> str:
    """Describe an atlas's clusters, and what an update changed."""
    lines = [f"{'cluster':>7}  {'documents':>10}  {'words':>13}  name"]
    total = {**summary, "id": "total", "name": ""}
    for row in [*summary["clusters"], total]:
        line = f"{row['id']:>7}  {row['documents']:>10,}  {row['words']:>13,}  {row['name']}"
        lines.append(line.rstrip())
    if "topics" in summary:
        lines.append(f"Topics within these domains: {len(summary['topics']):,}.")
    if summary.get("unlabelled"):
        lines.append(f"Documents without known words, in no domain: {summary['unlabelled']:,}.")
    if "language" in summary:
        lines.append(f"Language: {summary['language']}.")
    changes = summary.get("changes", {})
    if changes:
        lines.append(f"Documents added: {changes['added']:,}.")
    for label, counts in (("dropped", summary["dropped"]), ("removed", changes.get("removed"))):
        if counts:
            listed = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
            lines.append(f"Documents {label}: {listed}.")
    if absent := summary.get("not_found"):
        some = ", ".join(absent[:5]) + (", ..." if absent[5:] else "")
        lines.append(f"Ids that the atlas does not have: {len(absent):,} ({some}).")
    if bars := summary.get("bars"):
        lines.append(
            "Bars: {hosts:,} on hosts, {pages:,} on pages, {lifted:,} lifted.".format(**bars)
        )
    lines += [_EVENTS[event["event"]].format_map(event) for event in changes.get("events", [])]
    if "verdict" in summary:
        outcome = "Accepted" if summary["promote"] else "Not promoted"
        lines.append(f"{outcome if summary['changed'] else 'Unchanged'}: {summary['verdict']}.")
        if changes.get("removed") and not summary["promote"]:
            lines.append("The version before still has the documents that this one removes.")
    lines += [f"Left out {name}: {why}." for name, why in summary.get("left_out", {}).items()]
    return "\n".join(lines)


def describe_counts(counts: Sequence[int]) -> str:
    """Return the number of n-grams in all, followed by that of each order."""
    return f"{sum(counts):,} n-grams ({' + '.join(f'{count:,}' for count in counts)})"
