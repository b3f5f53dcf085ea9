"""Dict inputs: each is validated independently, and batches have a bounded size."""

import datetime
import decimal
import itertools
from random import Random
from types import MappingProxyType

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import solvemill
from support import HIDE_AND_SEEK, THREE_MOVES, run_python

STARTS = [True, 1, 5.0, 0.5, 10**18, 2**64, 2.0**60, "7", "x", None, [5], {}, np.True_, np.int8(3)]
IDS = [True, 1, 1.0, 1.5, "a", 2**70, None, [1], b"\xff"]
ROWS = [
    *({"hide_and_seek": {"start": start, "target": 9}} for start in STARTS),
    *({"start": start, "target": 9} for start in STARTS),
    *({"id": id_, "hide_and_seek": HIDE_AND_SEEK} for id_ in IDS),
    *({"tiles": [first, *THREE_MOVES[1:]]} for first in (True, 1, 1.0)),
    {"tiles": "103425786"},
    {},
]


def solve_rows(rows):
    return solvemill.solve(rows).drop_columns("index").to_pylist()


@pytest.mark.parametrize("convert", [list, lambda rows: pd.DataFrame(rows, dtype=object)])
def test_a_result_does_not_depend_on_other_rows(convert):
    expected = [solve_rows([row])[0] for row in ROWS]
    assert expected[0]["status"] == "STATUS_INVALID"
    for seed in range(10):
        indexes = Random(seed).choices(range(len(ROWS)), k=60)
        assert solve_rows(convert([ROWS[index] for index in indexes])) == [
            expected[index] for index in indexes
        ]


@pytest.mark.parametrize(
    "tiles",
    [
        tuple(THREE_MOVES),
        np.array(THREE_MOVES, np.uint8),
        np.array(THREE_MOVES, np.float32),
        np.reshape(THREE_MOVES, (3, 3)),
        list(np.array(THREE_MOVES)),
        list(map(decimal.Decimal, THREE_MOVES)),
        pd.Series(THREE_MOVES),
    ],
)
def test_accepts_numpy_pandas_and_decimal_values(tiles):
    row = MappingProxyType({"puzzle": MappingProxyType({"tiles": tiles, "width": pd.NA})})
    assert solve_rows([row])[0]["answer"] == 3


@pytest.mark.parametrize(
    ("float_type", "bits"), [(np.float16, 11), (np.float32, 24), (np.float64, 53)]
)
def test_a_float_must_be_small_enough_to_be_exact(float_type, bits):
    exact, inexact = solve_rows(
        {"start": float_type(n), "target": 0} for n in (2**bits - 1, 2**bits)
    )
    assert exact["answer"] == 2**bits - 1
    assert inexact["status"] == "STATUS_INVALID"
    assert "exact" in inexact["error"]


def test_an_inexact_float_is_invalid_in_every_container():
    narrow = pa.array([2**24], pa.float32())
    flat = pa.table({"id": ["a"], "start": narrow, "target": [1]})
    nested = pa.table({"hide_and_seek": flat.drop_columns("id").to_struct_array()})
    for data in (
        [{"start": narrow[0], "target": 1}],
        [{"start": np.array(2**24, np.float32), "target": 1}],
        flat.to_pandas().astype({"id": object}),
        flat,
        nested,
    ):
        assert solve_rows(data)[0]["status"] == "STATUS_INVALID"
        assert solvemill.check(data, [{"answer": 0}])["verdict"].to_pylist() == ["unchecked"]


def test_ids_become_text():
    ids = [2**70, np.int64(7), b"a", datetime.date(2026, 3, 2), np.datetime64("2026-03-02"), pd.NaT]
    texts = [str(2**70), "7", "a", "2026-03-02", "2026-03-02", None]
    assert [row["id"] for row in solve_rows({"id": id_} | HIDE_AND_SEEK for id_ in ids)] == texts


def test_a_generator_may_reuse_its_dict():
    def generate_rows():
        row = {"start": 0}
        for row["target"] in range(3):
            yield row

    results = solvemill.solve(generate_rows(), keep="target")
    assert results["target"].to_pylist() == [0, 1, 2]
    assert results["answer"].to_pylist() == [0, 1, 1]


@pytest.mark.parametrize(("id_size", "max_rows"), [(1, 16_384), (1 << 20, 4)])
def test_a_batch_is_bounded_in_rows_and_in_bytes(id_size, max_rows):
    row_counter = itertools.count()
    infinite_rows = ({"id": "x" * id_size} | HIDE_AND_SEEK for _ in row_counter)
    batches = solvemill.solve_batches(infinite_rows)
    assert [next(batches).num_rows for _ in range(2)] == [max_rows] * 2
    assert next(row_counter) == 2 * max_rows


def test_a_row_may_exceed_the_record_size_limit():
    rows = [
        HIDE_AND_SEEK,
        {"tiles": [10**6] * 3_000_000},
        HIDE_AND_SEEK | {"id": "x" * (17 << 20)},
        HIDE_AND_SEEK,
    ]
    results = solvemill.solve(rows)
    assert results["index"].to_pylist() == [0, 1, 2, 3]
    assert results["answer"].to_pylist() == [2, None, 2, 2]


def test_a_different_unknown_key_in_each_row_takes_little_memory():
    script = """
import re, solvemill

def measure_peak_mib(count):
    rows = [{"hide_and_seek": {"start": 5, "target": 17, f"key{n}": n}} for n in range(count)]
    assert f'"key{count - 1}"' in solvemill.solve(rows, threads=2)["error"][-1].as_py()
    return int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) >> 10

print(-measure_peak_mib(1) + measure_peak_mib(16_000))
"""
    assert int(run_python(script)) < 200
