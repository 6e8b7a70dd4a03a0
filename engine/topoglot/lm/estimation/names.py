"""The names of what the steps write. Plans use them without loading the steps."""

OUTLINE = "outline"  # The partition writes this file.
SUMMARIES = "summaries"  # The count writes this folder for the reduce.
TOTALS = "totals"  # The reduce writes this file.
SPLIT_BIGRAMS = "split"  # The reduce uses this in place of a cell's name.


def shard_folder(shard: int) -> str:
    """Name the folder where the partition and the reduce put what only this shard needs."""
    return f"shard-{shard}"
