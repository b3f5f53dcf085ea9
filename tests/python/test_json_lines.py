"""Other tools read the JSON Lines that the command line writes, and the reverse."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow.json
import pytest

import solvemill
from support import THREE_MOVES, get_answers, run_cli, solve_file, write_lines

# More rows and bytes than either reader samples to infer its types.
EARLY_ROWS = 30_000


def read_with_duckdb(path):
    return duckdb.read_json(str(path)).to_arrow_table()


@pytest.fixture(scope="module")
def late_file(tmp_path_factory, instances):
    """Ids, other problems and an invalid instance come only at the end."""
    rows = [{"puzzle": {"tiles": THREE_MOVES}}] * EARLY_ROWS + instances
    return write_lines(tmp_path_factory.mktemp("late") / "late.jsonl", rows)


@pytest.mark.parametrize("read", [pyarrow.json.read_json, read_with_duckdb])
def test_results_load_as_a_table(tmp_path, late_file, expected, read):
    run_cli("solve", late_file, "-o", tmp_path / "results.jsonl")
    table = read(tmp_path / "results.jsonl")
    assert table.schema.names == solvemill.RESULT_SCHEMA.names
    late = table.slice(EARLY_ROWS).to_pylist()
    assert [row["answer"] for row in late] == [row["answer"] for row in expected]
    assert expected[-1]["error"] in late[-1]["error"]


@pytest.mark.parametrize("read", [pyarrow.json.read_json, read_with_duckdb])
def test_instances_load_as_a_table(tmp_path, instance_file, expected, read):
    run_cli("convert", instance_file, "-o", tmp_path / "instances.jsonl")
    assert solvemill.solve(read(tmp_path / "instances.jsonl")).to_pylist() == expected


def test_a_problem_in_late_rows_loads_with_a_larger_sample(tmp_path, late_file, expected):
    path = tmp_path / "late.jsonl"
    run_cli("convert", late_file, "-o", path)
    one_block = pyarrow.json.ReadOptions(block_size=path.stat().st_size)
    for table in (
        pyarrow.json.read_json(path, one_block),
        duckdb.read_json(str(path), sample_size=-1),
    ):
        assert get_answers(solvemill.solve(table).slice(EARLY_ROWS).to_pylist()) == get_answers(
            expected
        )


@pytest.mark.parametrize(
    "copy",
    [
        lambda source, copy: pd.read_json(source, lines=True).to_json(
            copy, orient="records", lines=True
        ),
        lambda source, copy: pl.read_ndjson(source, infer_schema_length=None).write_ndjson(copy),
        lambda source, copy: duckdb.sql(f"COPY (FROM '{source}') TO '{copy}' (FORMAT json)"),
    ],
    ids=["pandas", "polars", "duckdb"],
)
def test_files_rewritten_by_other_tools_give_the_same_answers(
    tmp_path, instance_file, expected, copy
):
    copy(instance_file, tmp_path / "copy.jsonl")
    assert get_answers(solve_file(tmp_path / "copy.jsonl")) == get_answers(expected)
