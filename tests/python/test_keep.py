"""The `keep` option of `solve` and `solve_batches`."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import solvemill
from support import HIDE_AND_SEEK, THREE_MOVES, solve_file, write_lines

ROWS = [
    {"id": "a", "shop": "north", "tiles": THREE_MOVES, "price": 1.5, "Answer": 0},
    {"id": "b", "shop": None, "tiles": [1, 1, 1, 1], "price": 2.5, "Answer": 0},
]
RESULT_NAMES = solvemill.RESULT_SCHEMA.names
CONVERTERS = [list, pa.Table.from_pylist, pd.DataFrame, pl.DataFrame]


def read_all(data, **options):
    return solvemill.solve_batches(data, **options).read_all()


@pytest.mark.parametrize("solve", [solvemill.solve, read_all])
@pytest.mark.parametrize("convert", CONVERTERS)
@pytest.mark.parametrize("keep", ["price,shop", ["price", "shop"], "tiles", "all"], ids=str)
def test_kept_columns_match_the_cli(tmp_path, solve, convert, keep):
    flag = keep if isinstance(keep, str) else ",".join(keep)
    expected = solve_file(write_lines(tmp_path / "in.jsonl", ROWS), "--keep", flag)
    results = solve(convert(ROWS), keep=keep)
    assert results.schema.names == list(expected[0])
    assert results.to_pylist() == expected


def test_arrow_columns_keep_their_types_with_or_without_rows():
    table = pa.table(
        {
            "tiles": [THREE_MOVES] * 3,
            "shop": pa.array("aba").dictionary_encode(),
            "day": [datetime.date(2026, 3, 2)] * 3,
            "small": pa.array([1, None, 3], pa.uint8()),
        }
    )
    for data in (table, table.slice(1), table.slice(0, 0), pa.Table.from_batches([], table.schema)):
        for solve in (solvemill.solve, read_all):
            assert solve(data, keep="all").drop_columns([*RESULT_NAMES, "width", "goal"]) == data
    assert solvemill.solve([], keep="shop").schema.names == [*RESULT_NAMES, "shop"]


@pytest.mark.parametrize("convert", CONVERTERS)
def test_a_field_is_kept_from_inside_its_problem(convert):
    results = solvemill.solve(
        convert([{"hide_and_seek": HIDE_AND_SEEK}]), keep="target", bounds=True
    )
    assert results.schema.names[-2:] == ["upper_bound", "target"]
    assert results["target"].to_pylist() == [17]


@pytest.mark.parametrize("convert", CONVERTERS)
@pytest.mark.parametrize(
    ("keep", "message"),
    [("id", "two columns"), ("Answer", "two columns"), ("shop,shop", "two"), ("shp", "no column")],
)
def test_a_name_collision_or_a_missing_column_raises(convert, keep, message):
    with pytest.raises(ValueError, match=message):
        solvemill.solve(convert(ROWS), keep=keep)


def test_a_late_value_widens_a_table_but_not_a_stream():
    rows = [HIDE_AND_SEEK | {"price": 1}] * 20_000 + [HIDE_AND_SEEK, HIDE_AND_SEEK | {"price": 0.5}]
    assert solvemill.solve(rows, keep="price")["price"].to_pylist()[-3:] == [1, None, 0.5]
    assert read_all(rows[:-1], keep="price")["price"].to_pylist()[-2:] == [1, None]
    with pytest.raises(TypeError, match="price has become double"):
        read_all(rows, keep="price")


@pytest.mark.parametrize("solve", [solvemill.solve, read_all])
@pytest.mark.parametrize("leading_row_count", [1, 16_384])
def test_values_of_two_types_are_an_error(solve, leading_row_count):
    with pytest.raises(TypeError, match=r"keep: .*price"):
        solve(
            [HIDE_AND_SEEK | {"price": 1}] * leading_row_count
            + [HIDE_AND_SEEK | {"price": "free"}],
            keep="price",
        )


def test_an_object_column_does_not_change_the_types_of_other_columns():
    typed = pd.DataFrame(
        {
            "when": pd.to_datetime(np.arange(20_000), unit="ns"),
            "large": np.arange(20_000, dtype=np.uint64) + np.uint64(2**63),
            "shop": pd.Categorical(["north", "south"] * 10_000),
            "none": pd.array([None] * 20_000, "Int8"),
        }
    )
    results = solvemill.solve(typed.assign(tiles=[THREE_MOVES] * 20_000), keep=list(typed))
    assert results.drop_columns(RESULT_NAMES) == pa.Table.from_pandas(typed)


def test_a_boolean_does_not_become_a_number():
    with pytest.raises(TypeError, match="price"):
        solvemill.solve(
            [HIDE_AND_SEEK | {"price": 2.5}, HIDE_AND_SEEK | {"price": True}], keep="price"
        )


def test_keeps_a_two_dimensional_board():
    results = solvemill.solve([{"tiles": np.array([[1, 2], [3, 0]])}], keep="all")
    assert results["tiles"].to_pylist() == [[[1, 2], [3, 0]]]


@pytest.mark.parametrize("convert", [pa.table, lambda table: table.to_pandas().astype(object)])
@pytest.mark.parametrize("name", ["id", "tiles", "shop"])
def test_a_duplicate_column_raises_with_its_name(convert, name):
    data = convert(pa.table([["1230"], ["a"], ["b"]], names=["tiles", name, name]))
    with pytest.raises(TypeError, match=f"column {name} is given twice"):
        solvemill.solve(data, keep="all")
    if name == "shop":
        assert solvemill.solve(data)["answer"].to_pylist() == [0]
    else:
        with pytest.raises(TypeError, match=f"column {name} is given twice"):
            solvemill.check(data, [])


@pytest.mark.parametrize("convert", CONVERTERS)
@pytest.mark.parametrize(
    ("row", "options"),
    [
        ({"puzzle": {"tiles": THREE_MOVES}, "g": THREE_MOVES}, {"column": "goal=g"}),
        ({"tiles": THREE_MOVES, "next": THREE_MOVES}, {"goal": "blank-last"}),
        ({"start": "123456708", "target": "123456708"}, {"column": ["tiles=start", "goal=target"]}),
    ],
)
def test_kept_boards_solve_to_the_same_result_again(convert, row, options):
    first = solvemill.solve(convert([row]), keep="all", **options)
    assert first["answer"][0].as_py() == (3 if "goal" in options else 0)
    assert solvemill.solve(first)["answer"] == first["answer"]


def test_a_string_view_board_is_null_in_an_invalid_row():
    frame = pl.DataFrame({"tiles": ["123456708", "a text that is longer than a view"]})
    assert solvemill.solve(frame, keep="tiles")["tiles"].to_pylist() == ["123456708", None]
