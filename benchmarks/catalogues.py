"""Whether real gettext messages keep their placeholders and options, and pass `msgfmt -c`.

The messages are drawn from the MO files installed for each system's target language. They are
counted with patterns of this file's own, not with those that protect them.
"""

import argparse
import random
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import polib
import sacrebleu

from topoglot import Translator

PRINTF = r"%(?:\d+\$|\(\w+\))?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLzjt])?[a-zA-Z%]"
KEPT = re.compile(rf"{PRINTF}|\$?\{{\w*\}}|(?<![\w-])--[a-z][\w-]*|(?<![^\s\[(|'\"])-[a-zA-Z]\b")


def messages(folder: Path, count: int, seed: int) -> list[polib.MOEntry]:
    found = {}
    for path in sorted(folder.glob("*.mo")):
        if not path.name.startswith(("iso_", "xkeyboard")):  # These only list names.
            found |= {entry.msgid: entry for entry in polib.mofile(str(path))}
    return random.Random(seed).sample(list(found.values()), min(count, len(found)))


def template(entries: list[polib.MOEntry]) -> str:
    """Return the messages without translations. Their flags, which MO files lack, are guessed."""
    catalogue = polib.POFile()
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8", "Language": ""}
    for entry in entries:
        plural = {"msgid_plural": entry.msgid_plural, "msgstr_plural": {0: "", 1: ""}}
        catalogue.append(polib.POEntry(msgid=entry.msgid, **plural if entry.msgid_plural else {}))
        directives = re.findall(PRINTF, entry.msgid)
        if directives and all(re.fullmatch(r"%[^(]*[sdiuxXocfgp%]", each) for each in directives):
            catalogue[-1].flags.append("c-format")
    return str(catalogue)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", help="Systems that translate from English.")
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="A folder for the translated catalogues.")
    arguments = parser.parse_args()
    for system in arguments.systems:
        translator = Translator.load(system)
        language = translator.languages[1]
        entries = messages(
            arguments.locales / language / "LC_MESSAGES", arguments.count, arguments.seed
        )
        started = time.process_time()
        text = translator.translate_document(template(entries), "po", retranslate=True)
        seconds = time.process_time() - started
        if arguments.out:
            (arguments.out / f"{language}.po").write_text(text)
        ours, theirs = (
            [entry.msgstr or entry.msgstr_plural[0] for entry in catalogue]
            for catalogue in (polib.pofile(text), entries)
        )
        kept = [Counter(KEPT.findall(entry.msgid)) for entry in entries]
        broken = [
            (e.msgid, t)
            for e, t, k in zip(entries, ours, kept, strict=True)
            if Counter(KEPT.findall(t)) != k
        ]
        command = ["msgfmt", "-c", "--use-fuzzy", "-o", "/dev/null", "-"]
        checked = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        print(
            f"en-{language}: {len(entries)} messages, {sum(map(bool, kept))} with placeholders or"
            f" options, {len(broken)} broken; msgfmt exits with {checked.returncode};"
            f" BLEU {sacrebleu.corpus_bleu(ours, [theirs]).score:.1f}; {seconds:.1f} s of CPU"
        )
        for pair in broken[:10]:
            print(*map(repr, pair), sep="\n  ")
        print(*(line for line in checked.stderr.splitlines() if "warning" not in line), sep="\n")


if __name__ == "__main__":
    main()
