"""`solve` and `solve_batches`: input types, options and errors."""

import decimal
import logging
import os
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor
from random import Random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from solvemill.result_pb2 import Result

import solvemill
from support import (
    HARDEST_FIFTEEN,
    HIDE_AND_SEEK,
    THREE_MOVES,
    make_flags,
    run_cli,
    solve_file,
    write_lines,
)


def solve(data, **options):
    table = solvemill.solve(data, **options)
    table.validate(full=True)
    return table.to_pylist()


def solve_column(data, name, **options):
    return [row[name] for row in solve(data, **options)]


def make_struct_table(name, **fields):
    return pa.table({name: pa.StructArray.from_arrays(list(fields.values()), list(fields))})


@pytest.fixture(scope="module")
def table(instances):
    return pa.Table.from_struct_array(pa.array(instances))


def test_schema_matches_result_and_version_matches_the_cli():
    fields = [field.name for field in Result.DESCRIPTOR.fields]
    assert solvemill.solve([]).schema == solvemill.RESULT_SCHEMA
    assert solvemill.RESULT_SCHEMA.names == fields[:7]
    assert solvemill.solve([], bounds=True, next_moves=True).schema.names == fields[:10]
    all_columns = solvemill.solve([], bounds=True, next_moves=True, search_stats=True)
    assert all_columns.schema.names == fields
    assert solvemill.__version__ in run_cli("--version")


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 1},
        {"solutions": True, "threads": 5},
        {"solutions": True, "moves": "tile"},
        {"goal": "blank-first"},
        {"goal": "1 2 3/8 0 4/7 6 5"},
        {"next_moves": True, "moves": "tile"},
        {"bounds": True, "effort": 1, "next_moves": True},
    ],
    ids=str,
)
def test_results_match_the_cli(instances, table, instance_file, options):
    expected = solve_file(instance_file, *make_flags(options))
    assert solve(instances, **options) == expected
    assert solve(table, **options) == expected


def test_bounds_a_board_too_large_to_solve():
    boards = solvemill.generate(problem="puzzle", board="8x8", count=2, solvable=True)
    low_effort, high_effort = (solve(boards, bounds=True, effort=effort) for effort in (1, 3))
    for loose, tight in zip(low_effort, high_effort, strict=True):
        assert loose["status"] == "STATUS_BOUNDED"
        assert loose["lower_bound"] <= tight["lower_bound"]
        assert tight["lower_bound"] < tight["upper_bound"] <= loose["upper_bound"]


@pytest.mark.parametrize(
    "goal",
    [
        THREE_MOVES,
        tuple(THREE_MOVES),
        np.array(THREE_MOVES),
        np.reshape(THREE_MOVES, (3, 3)),
        [list(row) for row in np.reshape(THREE_MOVES, (3, 3))],
        pa.array(THREE_MOVES),
        "1x3425786",
    ],
)
def test_a_goal_may_be_any_board(goal):
    assert solve_column([{"tiles": THREE_MOVES}], "answer", goal=goal) == [0]


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_batches()[0],
        lambda table: table.to_reader(max_chunksize=77),
        lambda table: table.to_batches(max_chunksize=300),
        lambda table: pa.concat_tables([table.slice(0, 3), table.slice(3, 0), table.slice(3)]),
        lambda table: iter(table.to_pylist()),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: pd.DataFrame(table.to_pylist()).assign(extra=object()),
        pl.from_arrow,
        lambda table: pl.from_arrow(table).with_columns(pl.col("id").cast(pl.Categorical)),
        duckdb.from_arrow,
    ],
)
def test_accepts_every_table_type(table, expected, convert):
    assert solve(convert(table)) == expected


def test_accepts_pandas_missing_values(instances, expected):
    sparse = [{key: value for key, value in row.items() if value} for row in instances]
    assert solve(pd.DataFrame(sparse)) == expected


@pytest.mark.parametrize(
    "number_type",
    [
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
        "float32",
        "float64",
        pa.decimal128(38, 0),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "make_list_type",
    [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 9)],
)
def test_accepts_every_number_and_list_type_with_nested_slices(number_type, make_list_type):
    number_type = pa.type_for_alias(number_type) if isinstance(number_type, str) else number_type
    boards = [[9] * 9, None, THREE_MOVES, None, [1, 2, 3, 4, 5, 6, 7, 0, 8]]
    tiles = pa.array(boards, make_list_type(number_type)).slice(1)
    width = pa.array([7, 7, 7, 3, 3, None], number_type).slice(2)
    data = make_struct_table("puzzle", tiles=tiles, width=width).slice(1)
    assert solve_column(data, "answer") == [3, None, 1]


@pytest.mark.parametrize(
    ("row", "error"),
    [
        ({}, "no problem is set"),
        ({"puzzle": {}}, "tiles"),
        ({"puzzle": {"tiles": THREE_MOVES, "gaol": THREE_MOVES}}, 'puzzle has no field "gaol"'),
        ({"puzzle": {"tiles": [1, None, 2, 3]}}, "puzzle.tiles[1] is null"),
        ({"puzzle": {"tiles": [1, 2, 3, 2**32]}}, "tiles[3] is 4294967296, which does not fit"),
        ({"puzzle": {"tiles": [1, 2, 3, 10**400]}}, "too large"),
        ({"puzzle": {"tiles": THREE_MOVES, "width": 2**32 + 3}}, "does not fit 32 bits"),
        ({"hide_and_seek": {"start": 0.5, "target": 1}}, "start is 0.5, not an integer"),
        ({"hide_and_seek": {"start": 2.0**53, "target": 1}}, "too large to be exact"),
        ({"hide_and_seek": {"start": 2**64, "target": 1}}, "too large"),
        ({"hide_and_seek": {"start": None, "target": 1}}, "start"),
        ({"hide_and_seek": {"start": float("nan"), "target": 1}}, "start"),
        (
            {"hide_and_seek": HIDE_AND_SEEK, "puzzle": {"tiles": THREE_MOVES}},
            "beside another problem",
        ),
        ({"hide_and_seek": HIDE_AND_SEEK, "hideAndSeek": HIDE_AND_SEEK}, "hide_and_seek is"),
        ({"sharks": {"time_limit": 1, "timeLimit": 2}}, "given twice"),
        ({"puzzle": {"tiles": [1, "two"]}}, "puzzle.tiles[1]"),
        ({"puzzle": THREE_MOVES}, "puzzle"),
        ({"hide_and_seek": {"start": [5], "target": 1}}, "hide_and_seek.start"),
        ({"hide_and_seek": {"start": True, "target": 1}}, "hide_and_seek.start"),
    ],
)
@pytest.mark.parametrize("convert", [list, pd.DataFrame])
def test_an_invalid_row_does_not_affect_other_rows(row, error, convert):
    far = {"hide_and_seek": {"start": 10**18, "target": 1}}
    results = solve(convert([far, {"puzzle": {"tiles": THREE_MOVES}}, row, far]))
    assert [result["answer"] for result in results] == [10**18 - 1, 3, None, 10**18 - 1]
    assert results[2]["status"] == "STATUS_INVALID"
    assert error in results[2]["error"]


@pytest.mark.parametrize(
    "start",
    [
        pa.array([2**64 - 1], pa.uint64()),
        pa.array([decimal.Decimal(2**64 + 5)], pa.decimal128(38, 0)),
        pa.array([2.0**24], pa.float32()),
        pa.array([float("inf")]),
    ],
)
def test_does_not_wrap_or_round_a_number(start):
    data = make_struct_table("hide_and_seek", start=start, target=pa.array([1]))
    assert solve_column(data, "status") == ["STATUS_INVALID"]


def test_a_problem_in_both_snake_and_camel_case_is_invalid():
    [error] = solve_column(
        pa.table({"hide_and_seek": [HIDE_AND_SEEK], "hideAndSeek": [HIDE_AND_SEEK]}), "error"
    )
    assert "given twice" in error


def test_nulls_are_absent():
    row = {"id": None, "puzzle": {"tiles": None, "goal": None}, "sharks": None}
    assert solve_column([row | {"hideAndSeek": HIDE_AND_SEEK}], "answer") == [2]
    assert solve_column([row], "problem") == ["PROBLEM_PUZZLE"]
    assert solve_column([{"puzzle": {"tiles": THREE_MOVES, "goal": []}}], "answer") == [3]
    assert solve_column(pd.DataFrame({"other": [1, 2]}), "problem") == ["PROBLEM_UNSPECIFIED"] * 2


def test_a_column_of_nulls_may_have_any_type():
    query = "SELECT NULL AS sharks, {'tiles': [1, 2, 0, 3], 'goal': NULL} AS puzzle"
    assert solve_column(duckdb.sql(query), "answer") == [1]
    assert solve_column(
        pd.DataFrame({"puzzle": [float("nan")], "hide_and_seek": [HIDE_AND_SEEK]}), "answer"
    ) == [2]


def test_polars_only_types_raise_only_in_instance_columns():
    frame = pl.DataFrame([{"hide_and_seek": HIDE_AND_SEEK}]).with_columns(wide=pl.lit(5, pl.Int128))
    assert solve_column(frame, "answer") == [2]
    assert solve_column(frame.select("wide"), "status") == ["STATUS_INVALID"]
    with pytest.raises(TypeError, match="column sharks must"):
        solvemill.solve(frame.with_columns(sharks=pl.struct(size="wide")))


def test_empty_decimal_and_uuid_ids():
    name = uuid.UUID(int=1)
    assert solve_column([{"id": ""}, {"id": "a"}, {"id": name}], "id") == [None, "a", str(name)]
    assert solve_column(pa.table({"id": pa.array([name.bytes], pa.uuid())}), "id") == [str(name)]
    assert solve_column(duckdb.sql("SELECT unnest([10.0, 1.5]) AS id"), "id") == ["10", "1.5"]


def test_keys_may_first_appear_in_a_late_row():
    late = {"id": 7, "puzzle": {"tiles": THREE_MOVES, "goal": THREE_MOVES}}
    for leading_row_count in (100, 20_000):
        last = solve([{"puzzle": {"tiles": THREE_MOVES}}] * leading_row_count + [late])[-1]
        assert (last["index"], last["id"], last["answer"]) == (leading_row_count, "7", 0)


@pytest.mark.parametrize(
    ("ids", "texts"),
    [
        (pa.array([2**64 - 1, None], pa.uint64()), [str(2**64 - 1), None]),
        (pa.array([1e15, 1.5, float("nan")]), ["1000000000000000", "1.5", None]),
        (pa.array(["a", None, "a"]).dictionary_encode(), ["a", None, "a"]),
        (pa.array(["a" * 20], pa.string_view()), ["a" * 20]),
    ],
)
def test_ids_become_text(ids, texts):
    assert solve_column(pa.table({"id": ids}), "id") == texts


@pytest.mark.parametrize("value", [True, 1e16, 2.0**53 - 1, -0.0, 0.1, 1e-7, float("inf"), 7, "x"])
def test_json_and_arrow_have_the_same_rules_for_ids_and_numbers(value, tmp_path):
    rows = [{"id": value, "hide_and_seek": HIDE_AND_SEEK}]
    if isinstance(value, float):
        rows.append({"hide_and_seek": {"start": 1, "target": value}})
    results = solvemill.solve(rows).to_pylist()
    assert results == solve_file(write_lines(tmp_path / "a.jsonl", rows))
    for row, result in zip(rows, results, strict=True):
        if result["error"] and (result["error"].startswith("id") or "." in result["error"][:14]):
            with pytest.raises(ValueError, match="instance 0"):
                solvemill.write_instances(tmp_path / "a.binpb", [row])


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="max_node"):
        solvemill.solve([], max_node=1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pa.table({"puzzle": [THREE_MOVES]}), "column puzzle must"),
        (make_struct_table("puzzle", tiles=pa.array([[True]])), "column puzzle.tiles must"),
        (make_struct_table("puzzle", tiles=pa.array([1])), "column puzzle.tiles must"),
        (make_struct_table("sharks", size=pa.array([True])), "column sharks.size must"),
        (
            make_struct_table("sharks", size=pa.array([True]).dictionary_encode()),
            "column sharks.size must",
        ),
        (make_struct_table("sharks", size=pa.array([5], pa.date32())), "column sharks.size must"),
        (pa.table({"id": [[1]]}), "column id must"),
        ([{"id": "a", "puzzle": {"tiles": [1, object()]}}], "column puzzle cannot"),
        ({"hide_and_seek": HIDE_AND_SEEK}, "a list of dicts"),
        ([THREE_MOVES], "a dict"),
    ],
)
def test_a_wrong_type_is_an_error(data, message):
    with pytest.raises(TypeError, match=message):
        solvemill.solve(data)


@pytest.mark.parametrize(
    "option", [{"threads": 0}, {"moves": "up"}, {"max_nodes": -1}, {"goal": "up"}, {"effort": 10}]
)
def test_an_invalid_option_raises(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        solvemill.solve_batches([], **option)


def test_indexes_continue_across_batches():
    rows = 1_200_000
    start = pa.array(range(rows))
    results = solvemill.solve(
        make_struct_table("hide_and_seek", start=start, target=pa.repeat(0, rows))
    )
    assert results["index"] == results["answer"] == pa.chunked_array([start])


def test_a_stream_is_read_and_freed_incrementally():
    alive = weakref.WeakSet()

    class Owner(bytearray):
        __hash__ = object.__hash__

    def generate_batches():
        while True:
            alive.add(zero := Owner(8))
            zeros = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(zero)])
            yield from make_struct_table("hide_and_seek", start=zeros, target=zeros).to_batches()

    results = solvemill.solve_batches(generate_batches())
    assert [next(results)["index"][0].as_py() for _ in range(50)] == list(range(50))
    assert len(alive) < 5


def test_concurrent_calls_are_thread_safe(table, expected):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(solve, [table] * 8)) == [expected] * 8


def test_tables_are_built_with_a_log_line_and_loaded_once(tmp_path, caplog, capfd):
    board = [{"puzzle": {"tiles": THREE_MOVES}}]
    with caplog.at_level(logging.INFO, "solvemill"):
        solve(board, tables=tmp_path)
    assert "building table 3x3" in caplog.text
    [file] = tmp_path.iterdir()
    file.unlink()
    assert solve_column(board, "answer", tables=tmp_path) == [3]
    assert not file.exists()
    assert capfd.readouterr().err == ""


def test_a_table_load_error_is_not_cached(tmp_path):
    board = [{"puzzle": {"tiles": THREE_MOVES}}]
    run_cli("solve", write_lines(tmp_path / "board.jsonl", board), "--tables", tmp_path)
    [file] = tmp_path.glob("*.table")
    os.truncate(file, 100)
    with pytest.raises(RuntimeError, match="rebuild it"):
        solve(board, tables=tmp_path)
    file.unlink()
    assert solve_column(board, "answer", tables=tmp_path) == [3]


def test_options_reach_the_search(tmp_path):
    board = [{"puzzle": {"tiles": HARDEST_FIFTEEN}}]
    assert solve_column(board, "status", max_nodes=100) == ["STATUS_GAVE_UP"]
    with pytest.raises(RuntimeError, match="4x4-large"):
        solve(board, tables=tmp_path, large_tables=True)


def perturb_row(row, random):
    """Returns `row`, or with probability 8/60 an irregular or invalid row."""
    match random.randrange(60):
        case 0:
            return {"hide_and_seek": HIDE_AND_SEEK, "puzzle": {"tiles": THREE_MOVES}}
        case 1:
            return {"hideAndSeek": HIDE_AND_SEEK, "puzzle": row.get("puzzle")}
        case 2:
            return {"hide_and_seek": {"start": random.choice([None, -1]), "target": 1}}
        case 3:
            return {"puzzle": {"tiles": THREE_MOVES, "gaol": THREE_MOVES}}
        case 4:
            return {"puzzle": {"tiles": THREE_MOVES, "goal": THREE_MOVES}}
        case 5:
            return {"puzzle": {"tiles": THREE_MOVES, "width": random.choice([1, 3, 2**32 + 3])}}
        case 6:
            return {"puzzle": {"tiles": [*THREE_MOVES[:8], random.choice([5, -6, 2**32 + 6])]}}
        case 7:
            return random.choice([{}, {"puzzle": {}}])
    return row


@pytest.mark.parametrize("skipped", [0, 3, 64])
def test_answers_are_the_same_with_and_without_solutions(instances, skipped):
    random = Random(skipped)
    rows = [perturb_row(row, random) for row in instances]
    data = pa.Table.from_struct_array(pa.array(rows)).slice(skipped)
    expected = [row | {"solution": None} for row in solve(data, solutions=True)]
    assert solve(data) == expected


def test_freeing_a_result_table_leaves_the_others_valid():
    tables = [
        solvemill.solve([{"hide_and_seek": HIDE_AND_SEEK}] * rows) for rows in (3, 700, 70, 900)
    ]
    del tables[1]
    for table, rows in zip(tables, (3, 70, 900), strict=True):
        table.validate(full=True)
        assert table["problem"].to_pylist() == ["PROBLEM_HIDE_AND_SEEK"] * rows


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist])
def test_search_stats_and_timeout_apply(convert):
    rows = convert([{"tiles": THREE_MOVES}, {"tiles": HARDEST_FIFTEEN}])
    results = solvemill.solve(rows, search_stats=True, timeout=1e-9)
    assert results.column_names[-3:] == ["lower_bound", "nodes", "seconds"]
    looked_up, searched = results.to_pylist()
    assert (looked_up["lower_bound"], looked_up["nodes"], looked_up["seconds"]) == (3, 0, 0.0)
    assert searched["status"] == "STATUS_GAVE_UP"
    assert 0 < searched["lower_bound"] <= 80
    assert searched["seconds"] > 0


def test_keeping_all_renames_a_column_that_the_results_have():
    rows = [{"tiles": THREE_MOVES, "seconds": 9.5}]
    results = solvemill.solve(rows, keep="all", search_stats=True)
    assert results["input_seconds"].to_pylist() == [9.5]
