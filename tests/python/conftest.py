"""Fixtures shared by all tests."""

import os

import pytest

from support import ROOT, parse_lines, run_cli, solve_file, write_lines


@pytest.fixture(scope="session", autouse=True)
def _set_environment(tmp_path_factory):
    os.environ.update(
        SOLVEMILL_TABLES=str(tmp_path_factory.mktemp("tables")),
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
    )


@pytest.fixture(scope="session")
def instances():
    """Dicts of every problem, with ids, and one invalid instance at the end."""
    rows = parse_lines(run_cli("generate", "--problem=mixed", "--count=1000", "--to=jsonl"))
    rows += parse_lines((ROOT / "examples/mixed.jsonl").read_text())
    rows += [
        {"puzzle": {"tiles": [1, 2, 3, 4, 0, 5], "width": 3, "goal": [0, 1, 2, 3, 4, 5]}},
        {"puzzle": {"tiles": [1, 1, 1, 1]}},
    ]
    return [row | {"id": f'é "{index}"'} for index, row in enumerate(rows)]


@pytest.fixture(scope="session")
def instance_file(instances, tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("instances") / "instances.jsonl", instances)


@pytest.fixture(scope="session")
def expected(instance_file):
    return solve_file(instance_file)
