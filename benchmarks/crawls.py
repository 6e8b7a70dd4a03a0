"""From WET to token ids with cleaning, on one core, against datatrove; and refusing hostile files.

`--datatrove` is a Python that has datatrove, spacy, warcio, faust-cchardet, python-magic,
tokenizers 0.22, resiliparse and xxhash 3.
"""

import gzip
import json
import random
import sys
import tempfile
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from benchmarks.measure import parser, print_table, run
from topoglot.text import Tokenizer, read_documents
from topoglot_tasks.build.spec import BuildSpec

MENU = ["Home", "News", "About us", "Contact", "Sign in", "Search", "Privacy policy", "Site map"]
FOOTER = "We use cookies to improve this site. By going on, you agree to our terms of use."


class ReadingSpec(BuildSpec):
    """A build that stops once the crawl is tokenised."""

    kind = "reading"
    planner = "benchmarks.crawls:plan_only_reading"


def plan_only_reading(plan, spec):
    from topoglot.atlas.pipeline.reading import plan_reading
    from topoglot.atlas.pipeline.reading_tasks import ReadingRules
    from topoglot.planning import Result

    rules = ReadingRules(tokenizer=spec.tokenizer, reading=spec.reading, cleaning=spec.cleaning)
    read = plan_reading(plan, spec.crawl, rules)
    return Result(read.parts[0].folder, {"documents": sum(part.documents for part in read.parts)})


def read_as_a_job(path):
    from topoglot import runtime
    from topoglot_api.command import Run
    from topoglot_tasks.registry import JOBS

    JOBS["reading"] = "benchmarks.crawls:ReadingSpec"
    with ExitStack() as resources, runtime.use(threads=1):
        done = Run(resources, threads=1).job(ReadingSpec, crawl=[path], tokenizer=Tokenizer("en"))
        print(json.dumps(done.summary))


def web_pages(data):
    """The crawl with menus, a German page in 20 and a copy in 20.

    Each round after the first shifts every line by some words, so that it repeats nothing.
    """
    english = [
        d.text for file in sorted((data / "crawl-en").iterdir()) for d in read_documents(file)
    ]
    german = cycle([d.text for d in read_documents(data / "mono-de/news.jsonl.gz")])
    rng = random.Random(0)

    def varied(line):
        words = line.split(" ")
        runs = [words[start : start + 4] for start in range(0, len(words), 4)]
        return " ".join(word for run in rng.sample(runs, len(runs)) for word in run)

    for number, text in enumerate(cycle(english)):
        if number >= len(english):
            text = "\n".join(map(varied, text.split("\n")))
        page = "\n".join([*MENU, next(german) if number % 20 == 7 else text, FOOTER])
        yield from [page] * (2 if number % 20 == 3 else 1)


def write_wet(path, pages, megabytes):
    """Each record is a gzip member, as in Common Crawl. Returns the megabytes of text."""
    size = 0
    with path.open("wb") as file:
        for number, page in enumerate(pages):
            body = page.encode()
            file.write(gzip.compress(wet_header(number, len(body)) + body + b"\r\n\r\n", 1))
            if (size := size + len(body)) >= megabytes * 1e6:
                break
    return size / 1e6


def wet_header(number, length):
    return (
        f"WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: https://example.org/{number}\r\n"
        f"WARC-Date: 2024-05-18T01:58:10Z\r\nWARC-Record-ID: <urn:page:{number}>\r\n"
        "WARC-Identified-Payload-Type: text/plain\r\n"
        f"Content-Type: text/plain\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def speed_row(name, command, megabytes, folder):
    home = tempfile.mkdtemp(dir=folder)
    done = run([*command, home], env={"TOPOGLOT_HOME": home, "TOKENIZERS_PARALLELISM": "false"})
    kept = json.loads(done.stdout.splitlines()[-1])["documents"]
    return [name, megabytes, done.seconds, megabytes / done.cpu_seconds, done.peak_mb, kept]


def hostile_rows(folder):
    """Each file expands to 1 GB or more. The records start like any text."""
    start = random.Random(0).randbytes(50_000).hex().encode()
    megabyte = {"letters": b"lorem ipsum " * 87382, "lines": b'{"text": "a b c"}\n' * 58255}
    files = {
        "record.jsonl.gz": (b'{"text": "' + start, megabyte["letters"]),
        "record.warc.wet.gz": (wet_header(0, 1 << 30) + start, megabyte["letters"]),
        "record.txt.gz": (start, megabyte["letters"]),
        "zeros.csv.gz": (b"", bytes(1 << 20)),
        "blank-lines.jsonl.gz": (b"", b"\n" * (1 << 20)),
        "short-records.jsonl.gz": (b"", megabyte["lines"]),
    }
    for name, (head, repeated) in files.items():
        (folder / name).write_bytes(gzip.compress(head) + gzip.compress(repeated) * 1024)
        refuse = f'"$0" -m topoglot_api build {name} --out atlas --memory 512M; test $? = 2'
        done = run(["sh", "-c", refuse, sys.executable], cwd=folder, env={"TOPOGLOT_HOME": folder})
        yield [name, done.seconds, done.peak_mb, done.stderr.split("error: ")[-1].splitlines()[0]]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--datatrove", type=Path, help="the peer's Python")
    arguments.add_argument("--megabytes", type=int, nargs="*", default=[10, 100, 1000])
    arguments.add_argument("--read", nargs=2, help="(internal) read one file")
    options = arguments.parse_args()
    if options.read:
        return read_as_a_job(options.read[0])
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder, ours = Path(name), [sys.executable, "-m", "benchmarks.crawls", "--read"]
        wet = folder / "crawl.warc.wet.gz"
        write_wet(wet, islice(web_pages(options.data), 200), 1)
        speed_row("warm-up", [*ours, wet], 1, folder)
        for index, wanted in enumerate(options.megabytes):
            size = write_wet(wet, web_pages(options.data), wanted)
            rows.append(speed_row("topoglot", [*ours, wet], size, folder))
            if options.datatrove and index == 0:
                peer = [options.datatrove, Path(__file__).with_name("datatrove_steps.py"), wet]
                rows.append(speed_row("datatrove", peer, size, folder))
        print_table(["", "MB of text", "Seconds", "MB a CPU second", "Peak MB", "Kept"], rows)
        print_table(["File", "Seconds", "Peak MB", "Message"], list(hostile_rows(folder)))


if __name__ == "__main__":
    main()
