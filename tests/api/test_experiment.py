from importlib.resources import files
from pathlib import Path

import pytest
import sacrebleu

from topoglot.text.files import expand
from topoglot_tasks.experiment.config import read_experiment
from topoglot_tasks.spec import inputs_of

DEMO = Path(str(files("topoglot_api"))) / "demo"
SHIPPED = sorted((Path(__file__).parents[2] / "experiments").glob("*.toml"))

CONFIG = """
title = "Mice <b>and</b> banks"
domains = ["biology", "computing"]
runs = 2
metrics = ["bleu", "length"]
dev = { src = "dev/{domain}.de", tgt = "dev/{domain}.en" }
test = { src = "test/{domain}.de", tgt = "test/{domain}.en" }

[tuning]
optimizer = "mert"
rounds = 1

[systems.general]
src = "train.de"
tgt = "train.en"
max-phrase-length = 3

[systems.in-domain]
src = "dev/{domain}.de"
tgt = "dev/{domain}.en"

[systems.cluster]
src = "train.de"
tgt = "train.en"
clusters = 3

[atlases.crawl]
crawl = "crawl.jsonl"
grid = 4
clusters = 4

[[settings]]
name = "cluster"
system = "cluster"
adapt = "nearest"
nearest_tables = "cluster"
tune = "none"

[[settings]]
name = "both tables"
tables = ["in-domain", "general"]
lms = "general"
tune = "domain"
pop_limit = 50

[[settings]]
name = "mix"
system = "general"
atlas = "crawl"
adapt = "mix"
"""


@pytest.fixture
def experiment(topoglot, tmp_path):
    def run(config, *options):
        (tmp_path / "config.toml").write_text(config)
        return topoglot("experiment", tmp_path / "config.toml", "--root", DEMO, *options)

    return run


def test_runs_the_grid_and_reuses_it(experiment, tmp_path):
    out = tmp_path / "out"
    results = experiment(CONFIG, "--out", out, "--json").json
    assert results["settings"] == ["cluster", "both tables", "mix"]
    references = (DEMO / "test/computing.en").read_text().splitlines()
    runs = [out / "translations" / "mix" / f"computing.{run}.txt" for run in (1, 2)]
    scores = [sacrebleu.corpus_bleu(r.read_text().splitlines(), [references]).score for r in runs]
    baseline, _, mix = results["domains"]["computing"]
    assert mix["bleu"] == pytest.approx(sum(scores) / 2)
    assert mix["bleu"] > baseline["bleu"]
    assert baseline["run_deviations"]["bleu"] == 0
    assert results["means"][2]["p_values"]["bleu"] < 0.05
    report = (out / "report.html").read_text()
    assert "Mice &lt;b&gt;and" in report
    assert f"{mix['bleu']:.2f}" in report

    again = experiment(CONFIG)
    assert again.out.split("\n")[0].split() == ["BLEU", "biology", "computing", "mean"]
    assert f"{mix['bleu']:.2f}" in again.out
    assert "Reused" in again.err


@pytest.mark.parametrize(
    ("old", "new", "messages"),
    [
        ("runs = 2", "runs = ", ["not valid TOML", "line 4"]),
        ("runs = 2", "runs = 0", ["runs: should be greater"]),
        ("runs = 2", "runs = 9999", ["within 10,000"]),
        ("[tuning]", "[tunning]", ["no option 'tunning'", "did you mean tuning?"]),
        ("rounds = 1", "round = 1", ["did you mean rounds?"]),
        ('"length"', '"blue"', ["the metrics are"]),
        ("pop_limit", "poplimit", ["settings[2]: there is no option", "pop_limit?"]),
        ("pop_limit = 50", "pop_limit = 0", ["settings[2]: --pop-limit is 0"]),
        ("length = 3", "length = 99", ["systems.general:", "1 to 32"]),
        ("grid = 4", 'grid = "wide"', ["atlases.crawl: --grid"]),
        ('lms = "general"', 'lms = "generl"', ["system 'generl'", "general, in-domain"]),
        ('atlas = "crawl"', 'atlas = "web"', ["atlas 'web'"]),
        ('atlas = "crawl"\nadapt = "mix"', 'adapt = "total"', ["'mix'", "needs an atlas"]),
        ("grid = 4", 'language = "fr"', ["atlas of setting 'mix' does not match"]),
        (
            "clusters = 3",
            'tgt_lang = "fr"\n[[settings]]\nname="x"\ntables="cluster"\nlms="general"',
            ["do not match"],
        ),
        ('name = "mix"', 'name = "Cluster"', ["two settings"]),
        ('name = "mix"', 'name = "../mix"', ["settings[3].name:"]),
        ("dev = {", "# {", ["'both tables' needs a development set"]),
        ('"computing"]', '"cooking"]', ["cooking.de", "no such file"]),
        ("crawl.jsonl", "{domain}.jsonl", ["all domains share this"]),
        ('tgt = "test/{domain}.en"', 'tgt = "train.en"', ["lines, but", "train.en has 350"]),
        ('tgt = "train.en"\nclusters', 'tgt = "dev/park.en"\nclusters', ["has 10 lines, but"]),
    ],
)
def test_faults_are_refused_before_any_model_is_built(experiment, home, old, new, messages):
    assert old in CONFIG
    done = experiment(CONFIG.replace(old, new))
    assert (done.code, done.out) == (2, "")
    for message in messages:
        assert message in done.err
    assert not [*home.rglob("*.corpus"), *home.rglob("*.bin")]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_experiments_name_files_that_exist(path, shared_data):
    spec = read_experiment(path, str(shared_data))
    assert len(spec.settings) > 2
    assert expand({item.name for item in inputs_of(spec)})
