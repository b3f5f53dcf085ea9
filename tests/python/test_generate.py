"""`solvemill.generate`, compared with `solvemill generate`."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

import solvemill
from support import make_flags, run_cli


@pytest.mark.parametrize(
    "options",
    [
        {"problem": "mixed", "count": 3000, "seed": 7, "ids": True, "threads": 3},
        {"problem": "puzzle", "count": 0},
        {"problem": "puzzle", "per_answer": 3, "max_answer": 5, "at_most": True, "unique": True},
        {"problem": "puzzle", "count": 9, "board": "3x5", "scramble": 12, "goal": "snail"},
        {"problem": "puzzle", "count": 9, "unsolvable": True},
        {"problem": "puzzle", "count": 99, "along": True, "labels": True, "next_moves": True},
        {"problem": "mixed", "count": 300, "labels": True, "solutions": True},
        {"problem": "mixed", "count": 300, "prompts": True, "moves": "tile"},
        {"problem": "mixed", "count": 300, "prompts": True, "labels": True},
        {"problem": "hide-and-seek", "count": 9, "max_position": 10**18, "seed": 2**63 - 1},
        {"problem": "sharks", "count": 9, "grid_size": "4..6", "sharks": 3, "any_colour": True},
    ],
    ids=str,
)
def test_instances_match_the_cli(tmp_path, options):
    run_cli("generate", *make_flags(options), "-o", tmp_path / "out.parquet")
    expected = pq.read_table(tmp_path / "out.parquet")
    table = solvemill.generate(**options)
    table.validate(full=True)
    assert table.schema == expected.schema
    assert table.to_pylist() == expected.to_pylist()


def test_a_pair_is_a_size_or_a_range():
    options = {"problem": "mixed", "count": 30}
    assert solvemill.generate(**options, board=(2, 4), scent=[2, 3]) == solvemill.generate(
        **options, board="2x4", scent="2..3"
    )


@pytest.mark.parametrize(
    "convert", [lambda table: table, lambda table: pd.DataFrame(table.to_pylist())]
)
def test_omits_excluded_instances(convert):
    options = {"problem": "puzzle", "board": "2x2", "unique": True, "solvable": True, "ids": True}
    excluded = solvemill.generate(**options, count=5)
    remaining = solvemill.generate(**options, count=99, at_most=True, exclude=convert(excluded))
    ids = excluded["id"].to_pylist() + remaining["id"].to_pylist()
    assert len(ids) == len(set(ids)) == 12


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": 1}, TypeError, "problem"),
        ({"problem": "puzzle", "count": 1, "bounds": True}, TypeError, "bounds"),
        ({"problem": "puzzle", "count": 1, "solutions": True}, ValueError, "needs --labels"),
        ({"problem": "chess", "count": 1}, ValueError, "problem"),
        ({"problem": "puzzle"}, ValueError, "count"),
        ({"problem": "puzzle", "count": 1, "per_answer": 1}, ValueError, "count"),
        ({"problem": "puzzle", "count": 1, "max_answer": "5"}, TypeError, "integer"),
        ({"problem": "puzzle", "count": 25, "board": "2x2", "unique": True}, RuntimeError, "24"),
    ],
)
def test_invalid_options_raise(options, error, message):
    with pytest.raises(error, match=message):
        solvemill.generate(**options)
