"""The `topoglot` command. Only the module of the command that was asked for is imported."""

import gc
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, NoReturn

import typer

from topoglot import __version__
from topoglot.errors import InputError, TopoglotError
from topoglot.runtime import reuse_freed_memory
from topoglot_api.interruption import interruptible
from topoglot_tasks.registry import load

_TYPER_INTERRUPTED = 130

# Each command has its "module:function" in topoglot_api.commands, and one line of help.
COMMANDS: dict[str, tuple[str, str]] = {
    # The example
    "demo": ("demo:demo", "Run the whole main job on a small bundled example."),
    # Atlases
    "build": ("build:build", "Map a crawl into domains, with a language model for each."),
    "classify": ("classify:classify", "Label documents with a map of labelled ones."),
    "route": ("route:route", "Say which of an atlas's domains fit each document."),
    "select": ("atlas_tools:select", "Pick the documents most like a sample."),
    "rescore": ("atlas_tools:rescore", "Re-rank an n-best list with the adapted model."),
    "export": ("atlas_tools:export", "Write an atlas's models, or a mixture of them, as ARPA."),
    "figures": ("atlas_tools:figures", "Write an atlas's figures as SVG and PNG."),
    "bars": ("bars:bars", "List the removed hosts and pages that updates keep out."),
    # Training sets
    "clean": ("curation:clean", "Write a crawl's clean documents as JSON Lines or Parquet."),
    "label": ("curation:label", "Add each document's domain, topic, language and fluency."),
    "sample": ("curation:sample", "Draw a mix of domains, to a number of words."),
    "share": ("domains:share", "Copy an atlas without its documents and URLs."),
    "domains list": ("domains:list_domains", "List an atlas's domains."),
    "domains show": ("domains:show", "Show a domain's topics and typical documents."),
    "domains rename": ("domains:rename", "Give a domain another name."),
    "domains merge": ("domains:merge", "Make several domains one."),
    "domains drop": ("domains:drop", "Remove domains with their documents."),
    # Training
    "train": ("train:train", "Train a translation system on parallel text."),
    "align": ("train:align", "Align the words of sentence pairs."),
    "import": ("moses:import_", "Convert a Moses model into a system."),
    "export-moses": ("moses:export_moses", "Write a system as a Moses model."),
    # Translation
    "tune": ("translation:tune", "Tune a system's weights on a development set."),
    "translate": ("translation:translate", "Translate text, adapted to each document."),
    "evaluate": ("evaluate:evaluate", "Score translations, with significance."),
    "mwe": ("mwe:mwe", "Rank the translations of words and expressions in context."),
    "experiment": ("experiment:experiment", "Compare settings across domains and tuning runs."),
    # Language models
    "lm build": ("lm_text:build", "Estimate an n-gram model of text."),
    "lm score": (
        "lm_score:score",
        "Give a text's perplexity, or each sentence's or token's score.",
    ),
    "lm mix": ("lm_models:mix", "Mix models into one, with weights tuned on text."),
    "lm prune": ("lm_models:prune", "Shrink a model to a size."),
    "lm convert": ("lm_models:convert", "Change between ARPA and the query format."),
    "lm stats": ("lm_text:stats", "Count a text's n-grams and test them on a held-out part."),
    # Operation
    "jobs list": ("jobs:list_jobs", "List the latest jobs."),
    "jobs show": ("jobs:show", "Show a job's tasks, log and error."),
    "jobs watch": ("jobs:watch", "Follow a job to its end."),
    "jobs cancel": ("jobs:cancel", "Stop a job."),
    "jobs retry": ("jobs:retry", "Run a failed or cancelled job again."),
    "models list": ("models:list_models", "List registered names and their versions."),
    "models show": ("models:show", "Show a version's summary, and what an update changed."),
    "models promote": ("models:promote", "Choose the version that a name means."),
    "models rollback": ("models:rollback", "Go back to the previous version."),
    "models add": ("models:add", "Register a model that is already made."),
    "models get": ("models:get", "Write a copy of a registered model."),
    "models remove": ("models:remove", "Forget a name or a version."),
    "schedule add": ("schedules:add", "Keep an atlas up to date with new crawls."),
    "schedule list": ("schedules:list_schedules", "List the schedules."),
    "schedule show": ("schedules:show", "Show what came of a schedule's latest slots."),
    "schedule pause": ("schedules:pause", "Stop a schedule from firing."),
    "schedule resume": ("schedules:resume", "Let a paused schedule fire again."),
    "schedule trigger": ("schedules:trigger", "Make a schedule due now."),
    "schedule remove": ("schedules:remove", "Delete a schedule."),
    "gc": ("upkeep:gc", "Free stored artifacts that nothing needs."),
    "doctor": ("upkeep:doctor", "Check each connection and MPI."),
    "serve": ("serve:serve", "Serve the HTTP API and its pages."),
    "worker": ("processes:worker", "Run tasks from the broker."),
    "beat": ("processes:beat", "Fire schedules and periodic upkeep."),
    "flower": ("processes:flower", "Serve Flower, Celery's monitor."),
}

GROUPS = {
    "domains": "Look at an atlas's domains, and rename, merge or drop them.",
    "lm": "Build and use n-gram language models.",
    "jobs": "List, watch, cancel and retry jobs.",
    "schedule": "Update atlases on a timetable.",
    "models": "List registered models and choose their current versions.",
}


def main() -> NoReturn:
    # Cores are shared out by our own budget; a BLAS with its own threads would exceed it.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would search every package.
    reuse_freed_memory()
    gc.set_threshold(200_000)  # Imports make many objects and little garbage.
    # Results are UTF-8, as inputs are, whatever the locale; a path keeps its own bytes.
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    status = 1
    with suppress(BrokenPipeError), interruptible():
        result = invoke(sys.argv[1:])
        sys.stdout.flush()
        status = result
    sys.stderr.flush()
    if sys.argv[1:2] == ["worker"]:
        sys.exit(status)  # Celery frees its semaphores in exit handlers.
    os._exit(status)  # This waits neither for a cancelled task's kernel nor for modules to unload.


def invoke(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    logger = logging.getLogger("topoglot")
    logger.setLevel(logging.INFO)
    logger.addHandler(_TO_STDERR)
    try:
        _application(arguments)(list(arguments), prog_name="topoglot")
    except SystemExit as end:
        return 1 if end.code == _TYPER_INTERRUPTED else int(end.code or 0)
    except TopoglotError as error:
        print(f"{getattr(error, 'traceback', '')}error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("error: out of memory\nfix: give a lower --memory", file=sys.stderr)
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    finally:
        logger.removeHandler(_TO_STDERR)
    return 0


def _application(arguments: Sequence[str]) -> typer.Typer:
    style: dict[str, Any] = {
        "no_args_is_help": True,
        "add_completion": False,
        "rich_markup_mode": None,
        "pretty_exceptions_enable": False,
        "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
    }
    groups = {"": typer.Typer(callback=_root, **style)}
    chosen = [name for name in COMMANDS if name.split() == list(arguments[: len(name.split())])]
    for name in chosen or COMMANDS:
        address, summary = COMMANDS[name]
        group, _, last = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(help=GROUPS[group], **style)
            groups[""].add_typer(groups[group], name=group)
        address = address if "." in address else f"topoglot_api.commands.{address}"
        function = load(address) if chosen else _listed_only
        groups[group].command(last, short_help=summary)(function)
    return groups[""]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"topoglot {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Map a crawl into domains, build a language model for each, and translate with those that fit.

    Start with `topoglot demo`.
    """


def _listed_only() -> None:
    raise InputError("the command must come first", fix="see `topoglot --help`")


class _ToStderr(logging.Handler):
    """This handler looks `sys.stderr` up each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno >= logging.WARNING else ""
        print(label + self.format(record), file=sys.stderr)


_TO_STDERR = _ToStderr()
_TO_STDERR.name = "command"  # Services replace it with their own format.
