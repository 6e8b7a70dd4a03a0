"""Every setting reaches the command line, the job specification and HTTP."""

import inspect
from dataclasses import dataclass

import pytest

from topoglot.atlas.settings import AtlasSettings
from topoglot.errors import InputError
from topoglot.mt.settings import TrainingSettings
from topoglot.options import Settings, fields_of, is_section, option, options_of
from topoglot_api.cli import COMMANDS
from topoglot_api.commands import schedules
from topoglot_api.parameters import parameters_for
from topoglot_api.server.routes.schedules import NewSchedule
from topoglot_api.server.routes.text import TranslateRequest
from topoglot_tasks import registry
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.schedule_options import ScheduleOptions
from topoglot_tasks.spec import with_fields_of
from topoglot_tasks.train.spec import TrainSpec
from topoglot_tasks.translate.spec import Translating
from topoglot_tasks.update.spec import UpdateSpec

JOBS = [kind for kind in registry.JOBS if kind != "experiment"]  # That one is a TOML file.
COMMAND_OF = {"update": "build", "classifier": "classify"}

# Fields that follow from other options, and so are no options themselves.
DERIVED = {
    "update": {"options"},
    **{f"domains-{name}": {"today"} for name in ("merge", "drop")},
    "import": {"files"},
    "translate": {"settings.details", "output.n_best", "output.json"},
    **{f"lm-{name}": {"file_name"} for name in ("build", "convert", "mix", "prune")},
}


def leaves(owner, path=()):
    for name, _, default, declared in fields_of(owner):
        if is_section(default) and declared is None:
            yield from leaves(type(default), (*path, name))
        else:
            yield ".".join((*path, name))


@pytest.mark.parametrize("kind", JOBS)
def test_every_field_of_a_job_is_an_option_of_its_command(kind):
    spec = registry.load(registry.JOBS[kind])
    options = options_of(spec)
    declared = {".".join(each.path) for each in options.values()}
    assert set(leaves(spec)) - declared == DERIVED.get(kind, set())
    address = COMMANDS[COMMAND_OF.get(kind, kind.replace("-", " "))][0]
    command = registry.load(f"topoglot_api.commands.{address}")
    assert options.keys() <= inspect.signature(command).parameters.keys()


@pytest.mark.parametrize("kind", JOBS)
def test_every_option_of_a_job_has_its_help_in_the_schema(kind):
    spec = registry.load(registry.JOBS[kind])
    schema = spec.model_json_schema()
    for each in options_of(spec).values():
        place = schema["properties"][each.path[0]]
        for step in each.path[1:]:
            place = schema["$defs"][place["$ref"].rpartition("/")[2]]["properties"][step]
        assert each.sets or place["description"] == each.help


@pytest.mark.parametrize(
    ("settings", "spec"), [(AtlasSettings, BuildSpec), (TrainingSettings, TrainSpec)]
)
def test_a_job_has_every_setting_of_the_library(settings, spec):
    for name, each in options_of(settings).items():
        assert options_of(spec)[name].default == each.default


def test_a_request_to_translate_has_every_option_with_its_help():
    fields = TranslateRequest.model_json_schema()["properties"]
    for name, each in options_of(Translating).items():
        assert name == "jsonl" or fields[name]["description"] == each.help


def test_a_schedule_has_every_option_in_its_command_and_its_request():
    fields = NewSchedule.model_json_schema()["properties"]
    for name, each in options_of(ScheduleOptions).items():
        assert name in inspect.signature(schedules.add).parameters
        assert fields[name]["description"] == each.help


def test_one_line_adds_an_option_everywhere():
    @dataclass(frozen=True, kw_only=True)
    class Example(Settings):
        beam_size: int = option(4, "The width of the beam.", limits=(1, 9))

    spec = with_fields_of(Example)
    assert [parameter.name for parameter in parameters_for([spec])] == ["beam_size"]
    assert spec.from_options({"beam_size": "7"}).extract(Example) == Example(beam_size=7)
    assert spec.model_json_schema()["properties"]["beam_size"]["maximum"] == 9
    for make in (Example, spec):
        with pytest.raises(ValueError, match="--beam-size is 10"):
            make(beam_size=10)


# For each option that an update may change: another value, and its default as a user types it.
CHANGES = {
    "format": ("lines", "auto"),
    "text_field": ("body", "text"),
    "id_field": ("url", "id"),
    "label_field": ("a", ""),
    "column": ("form", "form"),  # Any other column changes the tokenising, which is fixed.
    "tokenized": (True, False),
    "skip_bad": (True, False),
    "keep": (["all"], ["none"]),
    "ngrams": ("2", "1"),
    "weighting": ("counts", "log-tf-idf"),
    "min_documents": ("3", "auto"),
    "max_share": ("0.9", "auto"),
    "max_terms": ("50", "auto"),
    "stop_words": (["The"], "none"),
    "vocabulary": (["red wine"], "none"),
    "grid": ("3x4", "auto"),
    "topology": ("hexagonal", "square"),
    "metric": ("cosine", "euclidean"),
    "training": ("online", "batch"),
    "epochs": ("2", "20"),
    "seed": ("1", "0"),
    "order": ("3", "5"),
    "prune": ("0,1", ""),
    "shards": ("2", "auto"),
    "exact_lms": (True, False),
    "lms": (False, True),
}
FIXED = {
    "lang": "de",
    "pretokenized": True,
    "clusters": "7",
    "method": "single",
    "basis": "vectors",
    "vectors": "terms",
    "sample_size": "5000",
}


def updated(settings, **options):
    sent = UpdateSpec.from_options({"base": "web", **options}).model_dump_json()
    stored = AtlasSettings.from_json(settings.to_json())
    return stored.for_update("web", **UpdateSpec.model_validate_json(sent).options)


def test_an_update_can_set_every_option_to_any_value_and_keeps_the_others():
    assert {*CHANGES, *FIXED} == options_of(AtlasSettings).keys()
    plain = AtlasSettings.from_options(lang="en")
    others = {name: other for name, (other, _) in CHANGES.items()}
    odd = updated(plain, **others)
    assert odd == plain.with_options(**others) == updated(odd) == updated(odd, lang="auto")
    assert (odd.lm.order, odd.terms.stop_words, odd.map.grid) == (3, ("the",), (3, 4))
    for name, (_, default) in CHANGES.items():
        rest = {key: value for key, value in others.items() if key != name}
        assert updated(odd, **{name: default}) == plain.with_options(**rest)
    for name, value in FIXED.items():
        with pytest.raises(InputError, match="an update keeps"):
            updated(plain, **{name: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordre": 3}, "did you mean order"),
        ({"order": 2.5}, "whole number from 1 to 20"),
        ({"order": True}, "whole number"),
        ({"clusters": "many"}, "auto, knee, knee2 or a whole number"),
        ({"skip_bad": "no"}, "true or false"),
        ({"lm": {"ordre": 3}}, "did you mean order"),
    ],
)
def test_a_wrong_keyword_says_what_is_allowed(options, message):
    with pytest.raises(InputError, match=message):
        AtlasSettings.from_options(**options)
