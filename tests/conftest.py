import gc
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support.consortium import Consortium
from support.exhaustive import mark_if_left_out
from support.paths import ROOT

from veilmine.core.crypto.keys import Stream

pytest_plugins = ["support.plugins", "support.randomness"]

# Thousands of tests read a file that they have only just finished. The tests of the wait undo this.
os.environ["VEILMINE_QUIET_SECONDS"] = "0"

# A shell's background job ignores Ctrl-C, and so would every command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

PUBLIC_DATA = Path(os.environ.get("VEILMINE_DATA", ROOT.parent / "shared" / "data"))

# What `make test-fast` leaves out, beside tests that are marked `slow` themselves.
SLOW_PATHS = [
    "auditing/",
    "cli/test_cli.py",
    "core/data/reading/test_evidence.py",
    "core/data/reading/test_keys.py",
    "core/data/reading/test_postgresql.py",
    "core/data/reading/test_rest.py",
    "core/hiding/",
    "core/miners/published/",
    "core/miners/test_exact_horizontal.py",
    "core/miners/test_exact_vertical.py",
    "core/miners/test_questions.py",
    "core/miners/test_sieve.py",
    "core/mpc/dealer/test_compaction.py",
    "core/mpc/dealer/test_joint_views.py",
    "core/mpc/no_dealer/test_comparison.py",
    "core/mpc/no_dealer/test_freshness.py",
    "core/mpc/no_dealer/test_joint_views.py",
    "core/mpc/no_dealer/test_joint_views_of_a_join.py",
    "core/mpc/no_dealer/test_malformed.py",
    "core/privacy/test_sensitivity.py",
    "core/protocols/test_examples.py",
    "core/randomization/",
    "experiment/",
    "hiding/",
    "perturbation/",
    "results/test_intervals.py",
    "simulation/test_private_runs.py",
    "simulation/test_processes.py",
    "simulation/test_vertical_jobs.py",
    "survey/",
    "system/",
]
FAST_SEEDS = 3  # of a test that takes a `seed`
SLOW_FIXTURES = {"browser", "cluster", "consortium", "public", "running"}


@pytest.fixture
def public():
    """The path of a public data set; the test is skipped without it (benchmarks/README.md)."""

    def find(name):
        if not (PUBLIC_DATA / name).exists():
            pytest.skip(f"{name} is not in VEILMINE_DATA")
        return PUBLIC_DATA / name

    return find


@pytest.fixture
def masks_off(monkeypatch):
    monkeypatch.setattr(Stream, "fill", lambda _, words: np.multiply(words, 0, out=words))


@pytest.fixture
def consortium(tmp_path):
    """A federation that has not been started."""
    members = Consortium(tmp_path)
    yield members
    members.kill()


def pytest_addoption(parser):
    parser.addoption("--write-transcripts", action="store_true", help="see `make transcripts`")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The modules and tests live to the end, so searching them for garbage is wasted."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)  # before -m and xdist read the marks
def pytest_collection_modifyitems(items):
    for item in items:
        mark_if_left_out(item)
        if _is_slow(item) and not item.get_closest_marker("smoke"):
            item.add_marker("slow")
        if _shares_a_fixture(item):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition(".py")[0]))


def _is_slow(item):
    seed = item.callspec.params.get("seed", 0) if hasattr(item, "callspec") else 0
    return (
        seed >= FAST_SEEDS
        or SLOW_FIXTURES.intersection(item.fixturenames)
        or any(item.path.is_relative_to(ROOT / "tests" / it) for it in SLOW_PATHS)
    )


def _shares_a_fixture(item):
    """A federation, cluster or browser that serves a module is started on one worker only."""
    used = item._fixtureinfo.name2fixturedefs.values()
    return any(definitions[-1].scope == "module" for definitions in used)
