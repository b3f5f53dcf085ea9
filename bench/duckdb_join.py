"""Times `solvemill solve` on a table against a join in DuckDB, for Parquet and for CSV.

    tools/with-python python bench/duckdb_join.py [--rows 4000000] [--rounds 7]

The table has 3x3 boards as text, ten-byte ids and one more column, which is kept. DuckDB joins it
to all 9! distances, which it already holds in memory, and writes the id, the answer and that
column. The two run alternately, with the files on a RAM disk. The time of a one-row run is
subtracted from solvemill's, since DuckDB starts no process. A ratio is solvemill's time divided by
DuckDB's.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

WRITERS = {"parquet": pq.write_table, "csv": pyarrow.csv.write_csv}
# Without `types`, DuckDB infers an integer type for the boards in CSV.
SQL_SOURCES = {"parquet": "'in.parquet'", "csv": "read_csv('in.csv', types = {'tiles': 'VARCHAR'})"}


def run_cli(command: str) -> None:
    subprocess.run(["solvemill", *command.split(), "--quiet"], check=True)


def measure_seconds(function: Callable[[str], object], argument: str) -> float:
    start = time.perf_counter()
    function(argument)
    return time.perf_counter() - start


def generate_boards(flags: str) -> pa.ChunkedArray:
    run_cli(f"generate --problem puzzle {flags} -o generated.parquet")
    tiles = pc.struct_field(pq.read_table("generated.parquet")["puzzle"], "tiles")
    return pc.binary_join(tiles.cast(pa.list_(pa.string())), "")


def prepare_inputs(row_count: int) -> duckdb.DuckDBPyConnection:
    """Writes the inputs, and returns a database that holds the distances."""
    table = pa.table(
        {
            "id": [f"b{row:09}" for row in range(row_count)],
            "tiles": generate_boards(f"--count {row_count}"),
            "customer": [f"customer-{row % 1000}" for row in range(row_count)],
        }
    )
    for extension, write in WRITERS.items():
        write(table, f"in.{extension}")
        write(table[:1], f"one.{extension}")
    pq.write_table(pa.table({"tiles": generate_boards("--count 362880 --unique")}), "all.parquet")
    run_cli("solve all.parquet -o answers.parquet")
    database = duckdb.connect()
    database.sql("""CREATE TABLE distances AS SELECT tiles, answer
                    FROM 'all.parquet' POSITIONAL JOIN 'answers.parquet'""")
    return database


def compare_times(
    database: duckdb.DuckDBPyConnection, extension: str, thread_count: int, round_count: int
) -> tuple[float, ...]:
    """Returns the medians of solvemill's seconds, DuckDB's seconds and their ratio."""
    database.sql(f"SET threads = {thread_count}")
    flags = f"--keep customer --threads {thread_count}"
    join = f"""COPY (SELECT id, answer, customer FROM {SQL_SOURCES[extension]}
               LEFT JOIN distances USING (tiles)) TO 'joined.{extension}'"""
    samples = []
    for _ in range(round_count):
        for name in ("out", "joined"):
            with open(f"{name}.{extension}", "w"):
                pass  # Truncate the previous output outside the timed interval.
        solvemill_seconds = measure_seconds(
            run_cli, f"solve in.{extension} {flags} -o out.{extension}"
        )
        solvemill_seconds -= measure_seconds(
            run_cli, f"solve one.{extension} {flags} -o one-result.{extension}"
        )
        duckdb_seconds = measure_seconds(database.sql, join)
        samples.append((solvemill_seconds, duckdb_seconds, solvemill_seconds / duckdb_seconds))
    format_query = (
        f"SELECT count(*), sum(hash(id, answer, customer)) FROM '{{}}.{extension}'".format
    )
    if (
        database.sql(format_query("out")).fetchall()
        != database.sql(format_query("joined")).fetchall()
    ):
        raise SystemExit(f"out.{extension} differs from DuckDB's joined.{extension}")
    return tuple(map(statistics.median, zip(*samples, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    format_row = "{:8}{:>9}{:>10}{:>10}{:>8}".format
    print(format_row("format", "threads", "ns/row", "DuckDB's", "ratio"))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        os.chdir(directory)
        database = prepare_inputs(arguments.rows)
        for extension in WRITERS:
            for thread_count in (1, 2):
                *times, ratio = compare_times(database, extension, thread_count, arguments.rounds)
                ns_per_row = (f"{seconds * 1e9 / arguments.rows:.0f}" for seconds in times)
                print(format_row(extension, thread_count, *ns_per_row, f"{ratio:.2f}"))


if __name__ == "__main__":
    main()
