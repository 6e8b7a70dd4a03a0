"""The quality and speed of main-text extraction, beside Trafilatura and plain Resiliparse.

The pages are the `dev` split of Murrough-Foley/web-content-extraction-benchmark (CC BY 4.0), and
the score is its word F1, averaged over pages. The hosts are divided into two halves by a hash.
topoglot's rules were chosen on the first, so the second is a check. Trafilatura must be importable.
"""

import argparse
import gzip
import json
import re
import time
import zlib
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import trafilatura
from resiliparse.extract.html2text import extract_plain_text

from topoglot.text.documents import Document
from topoglot.text.documents.pages import main_text

HALVES = ("first", "second")


def with_topoglot(html):
    page = main_text(Document("page", html, is_html=True))
    return page.text if page else ""


def with_resiliparse(html):
    return extract_plain_text(html, main_content=True, list_bullets=False, alt_texts=False)


def with_trafilatura(html):
    return trafilatura.extract(html) or ""


def scores(text, reference):
    """Return the precision, recall and F1 of a text's words."""
    found, wanted = (Counter(re.findall(r"\w+", t.lower())) for t in (text, reference))
    if not found or not wanted:
        return (float(found == wanted),) * 3
    shared, sizes = (found & wanted).total(), (found.total(), wanted.total())
    return shared / sizes[0], shared / sizes[1], 2 * shared / sum(sizes)


def pages(folder, half):
    for path in sorted((folder / "ground-truth").glob("*.json")):
        truth = json.loads(path.read_bytes())
        host = urlsplit(truth.get("url") or "").hostname or ""
        if HALVES[zlib.crc32(host.encode()) % 2] == half:
            html = gzip.decompress((folder / "html" / f"{path.stem}.html.gz").read_bytes())
            yield html.decode(errors="replace"), truth["ground_truth"].get("main_content") or ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path, help="the benchmark's dev folder")
    parser.add_argument("--half", choices=HALVES, default="second")
    parser.add_argument("--every", type=int, default=1, help="take only every so many pages")
    given = parser.parse_args()
    extractors = {
        "topoglot": with_topoglot,
        "Trafilatura": with_trafilatura,
        "Resiliparse alone": with_resiliparse,
    }
    rows = {name: [] for name in extractors}
    for html, reference in list(pages(given.dev, given.half))[:: given.every]:
        for name, extract in extractors.items():
            start = time.process_time()
            text = extract(html)
            rows[name].append((time.process_time() - start, *scores(text, reference)))
    print("| | Precision | Recall | F1 | Pages with recall under .2 | CPU ms a page |")
    for name, measured in rows.items():
        seconds, *quality = np.mean(measured, axis=0)
        lost = np.mean([recall < 0.2 for _, _, recall, _ in measured])
        figures = " | ".join(f"{value:.3f}".removeprefix("0") for value in quality)
        print(f"| {name} | {figures} | {lost:.1%} | {1000 * seconds:.1f} |")


if __name__ == "__main__":
    main()
