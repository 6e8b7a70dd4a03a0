from topoglot.lm.estimation import plan
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.lm.settings import AtlasLmSettings
from topoglot_api.commands.demo import EXAMPLE
from topoglot_tasks import coordinator
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.context import TaskContext
from topoglot_tasks.plan import Plan


def test_an_exact_atlas_from_sharded_tasks_equals_one_from_a_single_task(run_job):
    crawl = [str(EXAMPLE / "crawl.jsonl")]
    whole, sharded = (
        run_job(BuildSpec, crawl=crawl, lm=AtlasLmSettings(shards=n, exact_lms=True))
        for n in (1, 6)
    )
    assert (whole.path / MODEL_FILE).read_bytes() == (sharded.path / MODEL_FILE).read_bytes()


def test_workers_that_share_a_disk_get_a_task_for_each_model(run_job, monkeypatch):
    crawl = [str(EXAMPLE / "crawl.jsonl")]
    whole = run_job(BuildSpec, crawl=crawl, lm=AtlasLmSettings(exact_lms=True))
    monkeypatch.setattr(plan, "_SHARED_TOKENS", 0)
    monkeypatch.setattr(coordinator, "Plan", lambda **given: Plan(**given | {"shares_disk": True}))
    spread = run_job(BuildSpec, crawl=crawl, lm=AtlasLmSettings(exact_lms=True))
    assert spread.path != whole.path
    assert (whole.path / MODEL_FILE).read_bytes() == (spread.path / MODEL_FILE).read_bytes()


def test_an_atlas_is_put_together_without_opening_its_model(run_job, monkeypatch):
    monkeypatch.setattr(TaskContext, "include", lambda *_: None)  # As with a large file on S3
    atlas = run_job(BuildSpec, crawl=[str(EXAMPLE / "crawl.jsonl")]).path
    assert not (atlas / MODEL_FILE).exists()
    assert "5-gram Kneser-Ney models" in (atlas / "report.html").read_text()
