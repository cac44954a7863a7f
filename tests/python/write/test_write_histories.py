"""DuckDB and Skipstone take turns at random, and both are held against a model.

A history that fails prints its steps. SKIPSTONE_HISTORIES=200 plays that many of each kind.
"""

import os

import pytest
from history_checks import Checks
from history_steps import History

import version_1_1

SEEDS = range(int(os.environ.get("SKIPSTONE_HISTORIES", "4")))


def play(checks, steps):
    history = checks.history
    try:
        for number in steps:
            history.step(number)
            checks.present()
        checks.past()
    finally:
        print(*history.log, sep="\n")


@pytest.mark.parametrize("seed", SEEDS)
def test_taking_turns(lake, seed):
    play(Checks(History(lake, seed)), range(40))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_taking_turns_in_postgres(postgres_lake, seed):
    play(Checks(History(postgres_lake, 1001 + seed // 2)), range(25))


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_taking_turns_in_a_duckdb_file(duckdb_lake, seed):
    play(Checks(History(duckdb_lake, 3000 + seed // 4)), range(15))


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_stretch_as_version_1_1(lake, seed):
    """There Skipstone writes alone, since the tests' DuckDB knows only 1.0."""
    history = History(lake, 2000 + seed // 2)
    checks = Checks(history)
    play(checks, range(15))
    with version_1_1.upgraded(lake):
        history.writers.remove("DuckDB")
        play(checks, range(15, 30))
    history.writers.append("DuckDB")
    play(checks, range(30, 36))
