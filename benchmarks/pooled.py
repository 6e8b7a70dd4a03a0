"""BLEU of a system trained on eight domains, pooled and unlabelled, with and without adaptation."""

import json
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.adaptation import DOMAINS, Bench
from benchmarks.measure import parser

EXPERIMENT = """
domains = {domains}
metrics = ["bleu"]
lowercase = true
dev = {{ src = "{{domain}}.dev.de", tgt = "{{domain}}.dev.en" }}
test = {{ src = "{{domain}}.test.de", tgt = "{{domain}}.test.en" }}
systems.pooled = {{ src = {sources}, tgt = {targets} }}
settings = [
  {{ name = "none", copy_unknown = true }},
  {{ name = "mix", adapt = "mix", copy_unknown = true }},
]
"""


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--work", type=Path, help="keep models here, and reuse them")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options.data.resolve(), options.work or Path(temporary))
        for file in product(DOMAINS, ("dev", "test"), ("de", "en")):
            bench.file(*file)
        sources, targets = (json.dumps(f"{bench.pairs}/*/train.{side}.gz") for side in ("de", "en"))
        config = bench.work / "pooled.toml"
        config.write_text(
            EXPERIMENT.format(domains=json.dumps(DOMAINS), sources=sources, targets=targets)
        )
        print(bench.topoglot("experiment", config))


if __name__ == "__main__":
    main()
