"""Parquet, Arrow and CSV files that other programs write and read."""

import datetime
import decimal
import random

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import solvemill
from support import THREE_MOVES, get_answers, run_cli, run_command, solve_file


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=300)


WRITERS = {
    "in.parquet": lambda table, path: pq.write_table(table, path, row_group_size=300),
    "in.feather": pyarrow.feather.write_feather,
    "in.arrow": write_stream,
}
READERS = {"out.parquet": pq.read_table, "out.arrow": pyarrow.feather.read_table}


@pytest.mark.parametrize("name", WRITERS)
def test_nested_rows_give_the_results_of_json(tmp_path, instances, expected, name):
    WRITERS[name](pa.Table.from_struct_array(pa.array(instances)), tmp_path / name)
    assert solve_file(tmp_path / name, "--to=jsonl") == expected


@pytest.mark.parametrize("output", READERS)
@pytest.mark.parametrize("name", WRITERS)
def test_kept_columns_keep_their_types_and_values(tmp_path, name, output):
    rows = range(1000)
    kept = {
        "customer": pa.array(f"c{row // 7}" for row in rows).dictionary_encode(),
        "date": [datetime.date(2026, 1, 1) + datetime.timedelta(row) for row in rows],
        "price": [decimal.Decimal(row) / 100 for row in rows],
        "big": pa.array((2**64 - 1 - row for row in rows), pa.uint64()),
        "nested": [{"a": [row], "b": None if row % 3 else "é"} for row in rows],
    }
    table = pa.table({"tiles": [THREE_MOVES] * len(rows), **kept})
    WRITERS[name](table, tmp_path / name)
    run_cli("solve", tmp_path / name, "--keep", ",".join(kept), "-o", tmp_path / output)
    results = READERS[output](tmp_path / output)
    assert results["answer"].to_pylist() == [3] * len(rows)
    assert results.schema.names == solvemill.RESULT_SCHEMA.names + list(kept)
    for column in kept:
        assert results[column].type == table[column].type
        assert results[column].to_pylist() == table[column].to_pylist()


@pytest.mark.parametrize("output", READERS)
def test_the_bytes_of_many_row_groups_do_not_depend_on_threads(tmp_path, output):
    rows = range(300_000)
    shops = pa.array(f"s{row // 1000}" for row in rows).dictionary_encode()
    table = pa.table({"start": rows, "target": rows[::-1], "shop": shops})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=50_000)
    written = set()
    for threads in (1, 2, 5):
        flags = ["--keep=shop", f"--threads={threads}", "-o", tmp_path / output]
        run_cli("solve", tmp_path / "in.parquet", *flags)
        written.add((tmp_path / output).read_bytes())
    assert len(written) == 1
    assert READERS[output](tmp_path / output)["shop"].to_pylist() == shops.to_pylist()


@pytest.mark.parametrize("options", [{}, {"sep": ";", "encoding": "utf-8-sig", "index": False}])
def test_reads_csv_written_by_pandas(tmp_path, options):
    frame = pd.DataFrame({"id": ["007", "a,b"], "tiles": [THREE_MOVES] * 2, "width": [3, None]})
    frame.to_csv(tmp_path / "in.csv", **options)
    assert get_answers(solve_file(tmp_path / "in.csv", "--to=jsonl")) == [
        ("007", "STATUS_SOLVED", 3),
        ("a,b", "STATUS_SOLVED", 3),
    ]


def test_corrupt_parquet_never_silently_changes_an_answer(tmp_path):
    path = tmp_path / "in.parquet"
    run_cli("generate", "--problem=puzzle", "--count=3000", "-o", path)
    original, expected_output = path.read_bytes(), run_cli("solve", path, "--to=judge")
    generator = random.Random(1)
    rejected_count = 0
    for _ in range(30):
        corrupted = bytearray(original)
        corrupted[generator.randrange(len(original))] ^= 1 << generator.randrange(8)
        path.write_bytes(corrupted)
        process = run_command("solvemill", "solve", path, "--to=judge", exit_codes=(0, 3))
        rejected_count += process.returncode == 3
        assert process.returncode == 3 or process.stdout == expected_output
    assert rejected_count > 10


def test_python_accepts_flat_columns_and_boards_as_text():
    rows = [{"tiles": "1 x 3/4 2 5/7 8 6"}, {"tiles": "103425786"}]
    for data in (rows, pa.Table.from_pylist(rows), pd.DataFrame(rows)):
        assert solvemill.solve(data)["answer"].to_pylist() == [3, 3]
    assert solvemill.solve([{"tiles": [[1, 2, 0], [4, 5, 3]]}])["answer"].to_pylist() == [1]
    assert solvemill.solve([{"tiles": "103824765"}], goal="snail")["answer"].to_pylist() == [1]


def test_python_rejects_a_flat_goal_with_a_nested_puzzle():
    rows = [{"puzzle": {"tiles": THREE_MOVES}, "goal": THREE_MOVES}]
    for data in (rows, pa.Table.from_pylist(rows), pd.DataFrame(rows)):
        with pytest.raises(ValueError, match='give column="goal=goal"'):
            solvemill.solve(data)
        assert solvemill.solve(data, column="goal=goal")["answer"].to_pylist() == [0]
        assert solvemill.solve(data, goal="blank-last")["answer"].to_pylist() == [3]


@pytest.mark.parametrize("group_rows", [999, 200_000])
def test_row_group_order_does_not_depend_on_thread_count(tmp_path, group_rows):
    rows = range(300_000)
    starts = [None if row % 1000 == 7 else row for row in rows]
    table = pa.table(
        {"id": [f"r{row}" for row in rows], "start": starts, "target": [0] * len(rows)}
    )
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=group_rows)
    serial_output, parallel_output = tmp_path / "one.parquet", tmp_path / "many.parquet"
    for threads, output in ((1, serial_output), (5, parallel_output)):
        run_cli(
            "solve", tmp_path / "in.parquet", "--keep=start", "--threads", threads, "-o", output
        )
    assert serial_output.read_bytes() == parallel_output.read_bytes()

    file = pq.ParquetFile(parallel_output, page_checksum_verification=True)
    assert (file.num_row_groups, file.schema_arrow.field("status").type) == (3, pa.string())
    # Each -1 step takes one second, so the answer for target 0 equals `start`.
    expected = {
        "index": list(rows),
        "id": table["id"].to_pylist(),
        "answer": starts,
        "start": starts,
    }
    assert file.read(list(expected)).to_pydict() == expected
    assert (
        pl.read_parquet(parallel_output, columns=list(expected)).to_dict(as_series=False)
        == expected
    )
    last = duckdb.sql(f"SELECT id, status FROM '{parallel_output}' WHERE index = 299007").fetchall()
    assert last == [("r299007", "STATUS_INVALID")]
    verdicts = run_cli("check", tmp_path / "in.parquet", parallel_output, "--threads", 5)
    assert verdicts.count('"optimal"') == 299_700
