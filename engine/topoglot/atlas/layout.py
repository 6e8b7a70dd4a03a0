"""The files of an atlas's folder."""

from topoglot import arrayfile

FORMAT = arrayfile.Format("atlas", 2)

MANIFEST = "atlas.json"
MODEL = "model.lm"
RULE = "rule.bin"
SUBJECTS = "subjects.bin"
VECTORIZER = "vectorizer.bin"
MAP = "map.bin"
PARTITION = "clusters.bin"
UNIT_TERMS = "unit-terms.json"
LABELS = "labels.bin"
FLUENCY = "fluency.bin"
ASSIGNMENTS = "assignments.tsv"
SOURCES = "sources.json"
BARS = "bars.json"
REPORT = "report.html"

# The documents are kept in parts, each a folder with these files.
PART_TEXT = "text.corpus"
PART_ENTRIES = "entries.jsonl"
PART_FINGERPRINTS = "fingerprints.bin"


def part_folder(index: int) -> str:
    return f"documents/{index:05}"
