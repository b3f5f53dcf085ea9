"""Times the Python package.

    tools/with-python python bench/python.py [tables] [distances] [dicts] [rewards]
        [--scale 0.1] [--rounds 3]

tables: solvemill.solve on an Arrow table against the command line on binpb files. The two run
alternately, with the files on a RAM disk. A ratio is the command line's time divided by Python's,
so above 1 Python is faster. The command line's time on an empty file is subtracted, to compare the
cost per row.

distances: solvemill.distances on a batch of 256 boards, against np.sort of the same boards.

dicts: the time and memory of rows that have no common Arrow type, against homogeneous rows.

rewards: solvemill.check of 8 short replies, against solvemill.solve of their board.
"""

import argparse
import contextlib
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import time
import timeit
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.json

import solvemill

ROW_COUNTS = {
    "puzzle": 2_000_000,
    "hide-and-seek": 2_000_000,
    "sharks": 100_000,
    "mixed": 2_000_000,
}


def run_cli(*arguments):
    subprocess.run(["solvemill", *arguments, "--quiet"], check=True)


def measure_seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def prepare_table(problem, row_count):
    """Writes instances.binpb, and returns it as a table. Exits if their results differ."""
    run_cli("generate", f"--problem={problem}", f"--count={row_count}", "-o", "instances.binpb")
    run_cli("convert", "instances.binpb", "-o", "instances.jsonl")
    run_cli("solve", "instances.binpb", "-o", "results.jsonl")
    table = pyarrow.json.read_json("instances.jsonl").combine_chunks()
    expected = pyarrow.json.read_json("results.jsonl").cast(solvemill.RESULT_SCHEMA)
    if not solvemill.solve(table).equals(expected):
        raise SystemExit(f"{problem}: Python's results differ from the command line's")
    return table


def narrow_integers(table):
    """Returns the table with int32 where the schema has it; JSON readers give int64."""

    def narrow_field(field):
        if field.name in ("id", "hide_and_seek") or pa.types.is_null(field.type):
            return field
        if pa.types.is_struct(field.type):
            return field.with_type(pa.struct(map(narrow_field, field.type)))
        return field.with_type(pa.list_(pa.int32()) if pa.types.is_list(field.type) else pa.int32())

    return table.cast(pa.schema(map(narrow_field, table.schema)))


def compare_times(table: pa.Table, thread_count, round_count):
    """Returns the medians of each side's nanoseconds per row, and of their ratio."""
    samples = []
    for _ in range(round_count):
        flags = ["-o", "results.binpb", f"--threads={thread_count}"]
        total_time = measure_seconds(run_cli, "solve", "instances.binpb", *flags)
        python_time = measure_seconds(solvemill.solve, table, threads=thread_count)
        os.remove("results.binpb")
        cli_time = total_time - measure_seconds(run_cli, "solve", "empty.binpb", *flags)
        samples.append(
            (cli_time * 1e9 / len(table), python_time * 1e9 / len(table), cli_time / python_time)
        )
    return map(statistics.median, zip(*samples, strict=True))


def time_tables(arguments):
    format_row = "{:14}{:>9}{:>9}{:>10}{:>11}{:>7}".format
    print(format_row("workload", "integers", "threads", "binpb ns", "Python ns", "ratio"))
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory, contextlib.chdir(directory):
        solvemill.write_instances("empty.binpb", [])
        for problem, row_count in ROW_COUNTS.items():
            wide = prepare_table(problem, round(row_count * arguments.scale))
            narrow = narrow_integers(wide)
            tables = {"int32": narrow, "int64": wide} if narrow != wide else {"int64": wide}
            for integer_type, table in tables.items():
                for thread_count in sorted({1, len(os.sched_getaffinity(0))}):
                    cli_time, python_time, ratio = compare_times(
                        table, thread_count, arguments.rounds
                    )
                    figures = f"{cli_time:.1f}", f"{python_time:.1f}", f"{ratio:.2f}"
                    print(format_row(problem, integer_type, thread_count, *figures))


def print_ratio(name, function, baseline, round_count, call_count=1):
    """Alternates `function` and `baseline`. Prints their median times per call and median ratio."""
    samples = []
    function()
    for _ in range(round_count):
        function_us, baseline_us = (
            timeit.timeit(timed, number=call_count) * 1e6 / call_count
            for timed in (function, baseline)
        )
        samples.append((function_us, baseline_us, function_us / baseline_us))
    function_us, baseline_us, ratio = map(statistics.median, zip(*samples, strict=True))
    print(f"{name}: {function_us:,.1f} us over {baseline_us:,.1f} us is {ratio:.2f}")


def time_distances(arguments):
    shuffled = np.random.default_rng(0).permuted(np.tile(np.arange(9), (256, 1)), axis=1)
    for integer_type, next_moves in product(("int64", "int32", "uint8"), (False, True)):
        boards = shuffled.astype(integer_type)
        print_ratio(
            f"256 3x3 boards of {integer_type}{', with next moves' * next_moves}, over np.sort",
            partial(solvemill.distances, boards, next_moves=next_moves),
            partial(np.sort, boards, axis=1),
            arguments.rounds,
            call_count=500,
        )


def make_hide_and_seek_rows(starts):
    return [{"hide_and_seek": {"start": start, "target": 1}} for start in starts]


def measure_peak_mib(row_count):
    """Solves `row_count` rows with a distinct unknown key each. Returns the peak RSS in MiB."""
    solvemill.solve([{"hide_and_seek": {f"key{row}": row}} for row in range(row_count)])
    # Unlike ru_maxrss, VmHWM is not inherited from the parent process.
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) >> 10


def time_dicts(arguments):
    print_ratio(
        "10,000 dicts that alternate 5.0 and 10**18, over integers",
        partial(solvemill.solve, make_hide_and_seek_rows([5.0, 10**18] * 5000)),
        partial(solvemill.solve, make_hide_and_seek_rows([5, 10**18] * 5000)),
        arguments.rounds,
    )
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        one_row_mib, many_rows_mib = (
            pool.apply(measure_peak_mib, [row_count]) for row_count in (1, 16_000)
        )
    print(
        f"16,000 dicts with a different unknown key each: peak {many_rows_mib} MiB; "
        f"one dict: {one_row_mib} MiB"
    )


def time_rewards(arguments: argparse.Namespace) -> None:
    board = [{"id": "a", "tiles": "867254301"}]
    replies = [
        {"id": "a", "n": n, "solution": f"Let me think. <answer>{'ULDR' * n}</answer> Good luck!"}
        for n in range(1, 9)
    ]
    for options in ({"lenient": True}, {"extract": "<answer>(.*?)</answer>"}):
        print_ratio(
            f"check of 8 replies with {next(iter(options))} and details, over solve of their board",
            partial(solvemill.check, board, replies, sample="n", details=True, **options),
            partial(solvemill.solve, board),
            arguments.rounds,
            call_count=100,
        )


BENCHMARKS = {
    "tables": time_tables,
    "distances": time_distances,
    "dicts": time_dicts,
    "rewards": time_rewards,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", choices=BENCHMARKS, help="by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the row counts")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    for name in arguments.names or BENCHMARKS:
        BENCHMARKS[name](arguments)


if __name__ == "__main__":
    main()
