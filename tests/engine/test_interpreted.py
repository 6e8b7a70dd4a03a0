"""Kernels mean the same in plain Python, where a debugger can follow them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.engine.adapt.toy import MONEY, PARK, text_about, toy_system
from topoglot import lm
from topoglot.mt.decoder import Mixture, SearchSettings, collect_options, decode


def results():
    """Tokenise, estimate a mixture, and decode with it."""
    system = toy_system()
    texts = [system.target_tokenizer.encode(text_about(nouns, 8)) for nouns in (PARK, MONEY)]
    models = system.lm_features | {"LM1": Mixture(lm.train_mixture(texts, 3), np.ones(3))}
    options = collect_options(system.tables, system.source_tokenizer.encode(["Die Bank ist alt."]))
    weights = system.weights.updated({"LM1": [0.3]})
    found = decode(options, models, weights, SearchSettings(pop_limit=20, n_best=5))
    return np.column_stack([found.scores, found.features]).tolist()


def test_results_without_the_compiler_are_the_same():
    program = "from tests.engine.test_interpreted import results; print(results())"
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(json.loads(done.stdout), results(), rtol=1e-5)
