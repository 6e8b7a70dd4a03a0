"""What repairing near matches earns, with each domain's training text as the translation memory."""

import sacrebleu

from benchmarks import measure
from topoglot import Translator
from topoglot.dictionary.loading import load_memory
from topoglot.text.files import read_lines

DOMAINS = ("law", "it", "medical")


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("system", help="A German-English system.")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    translator, rows = Translator.load(arguments.system), []
    for domain in DOMAINS:
        folder = arguments.data / "parallel" / "de-en" / domain
        stored_sources, stored_targets, sources, references = (
            [*read_lines(folder / f"{split}.{language}.gz")]
            for split in ("train", arguments.split)
            for language in ("de", "en")
        )
        pairs = dict(zip(stored_sources, stored_targets, strict=True))
        memory = load_memory(pairs, translator.languages)
        exact, near = (
            translator.with_memory(each).translate(sources, copy_unknown=True)
            for each in (memory.translations, memory)
        )
        scores = [f"{sacrebleu.corpus_bleu(x, [references]).score:.2f}" for x in (exact, near)]
        rows.append([domain, len(sources), sum(map(str.__ne__, exact, near)), *scores])
    measure.print_table(["Set", "Lines", "Changed", "Exact matches", "With near matches"], rows)


if __name__ == "__main__":
    main()
