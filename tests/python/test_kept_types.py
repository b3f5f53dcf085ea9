"""Kept columns round-trip with their types and values, for each tool that writes tables."""

import csv
import datetime as dt
import io
import json
import math
import os
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption
import pytest
from polars.testing import assert_frame_equal

import solvemill
from support import (
    HIDE_AND_SEEK,
    THREE_MOVES,
    run_cli,
    run_command,
    run_python,
    solve_file,
    write_lines,
)

LAST_DAY = dt.datetime(9999, 12, 31)
A_UUID = uuid.UUID(int=2**127 + 1)
LONG_TEXT = "text that is too long to inline in a view"
OUTPUTS = {
    "out.parquet": pq.read_table,
    "out.arrow": lambda path: pa.ipc.open_file(path).read_all(),
}
SPARK_VERSION = "org.apache.spark.version"
LEGACY_DATES = "org.apache.spark.legacyDateTime"
LEGACY_INT96 = "org.apache.spark.legacyINT96"
OLD_TIME = dt.datetime(1500, 3, 1)


@pytest.fixture(autouse=True)
def _change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_table(**columns):
    """Returns a table of `columns`, with a hide-and-seek instance in each row."""
    table = pa.table(columns)
    for name, value in HIDE_AND_SEEK.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    return table


def write_arrow(table, path="in.arrow"):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)
    return path


def write_stream(table, path="stream.arrow"):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return path


def write_parquet(path, metadata, *, flavor=None, **columns):
    pq.write_table(make_table(**columns).replace_schema_metadata(metadata), path, flavor=flavor)
    return path


def solve_directory():
    run_cli("solve", "in/", "--keep=all", "-o", "out/", "--to=parquet")
    return "out/*=*/*.parquet"


def solve_for_stderr(exit_code, *arguments):
    return run_command("solvemill", "solve", *arguments, exit_codes=(exit_code,)).stderr


def make_arrow_columns():
    """Returns a column of each Arrow type. Most hold a value, a null and the value again."""
    numbers = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"
    typed = [
        *((column_type, 100) for column_type in numbers.split()),
        *((column_type, LONG_TEXT) for column_type in ("string", "large_string", pa.string_view())),
        *(
            (column_type, b"\xff" * 20)
            for column_type in ("binary", "large_binary", pa.binary_view())
        ),
        *((f"duration[{unit}]", -90) for unit in ("s", "ms", "us", "ns")),
        *(
            (column_type, 1001)
            for column_type in ("time32[ms]", "time64[us]", "time64[ns]", "timestamp[ns]")
        ),
        *(
            (column_type(9, 2), Decimal("-1.50"))
            for column_type in (pa.decimal32, pa.decimal64, pa.decimal128)
        ),
        (pa.decimal256(70, 2), Decimal(10**60)),
        (pa.null(), None),
        (pa.bool_(), True),
        (pa.binary(2), b"ab"),
        (pa.date32(), LAST_DAY.date()),
        (pa.timestamp("us"), LAST_DAY),
        (pa.timestamp("ms", "Asia/Seoul"), 1),
        (pa.uuid(), A_UUID.bytes),
        (pa.json_(), "{}"),
        (pa.bool8(), 1),
        (pa.dictionary(pa.int32(), pa.string(), ordered=True), "a"),
        (pa.list_(pa.string_view()), [LONG_TEXT, None]),
        (pa.large_list(pa.date32()), [1, 2]),
        (pa.map_(pa.string(), pa.list_(pa.int8())), [("a", [1])]),
        (pa.struct({"a": pa.string_view(), "b": pa.list_(pa.int8())}), {"a": LONG_TEXT, "b": []}),
    ]
    columns = {
        f"c{i}": pa.array([value, None, value], column_type)
        for i, (column_type, value) in enumerate(typed)
    }
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(18).reshape(3, 2, 3))
    return columns | {"tensor": tensor, "pairs": pa.array([[1, 2]] * 3, pa.list_(pa.int8(), 2))}


def test_pyarrow_reads_back_what_it_wrote(tmp_path):
    # pyarrow's partitioned writer does not support view types.
    for day in (1, 2):
        os.makedirs(f"in/day={day}")
        pq.write_table(make_table(**make_arrow_columns()), f"in/day={day}/part.parquet")
    written = pq.read_table("in")
    files = sorted(tmp_path.glob(solve_directory()))
    assert pq.read_table(files).select(written.schema.names) == written


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("side", ["instances", "answers"])
def test_verdicts_keep_columns_as_results_do(tmp_path, output, side):
    table = make_table(**make_arrow_columns(), id=["a", "b", "c"])
    write_arrow(table)
    run_cli("solve", "in.arrow", "--keep=all", "-o", output)
    # In Parquet, a fixed-size list column with a null becomes a variable-size list.
    names = [name for name in make_arrow_columns() if name not in ("tensor", "pairs")]
    expected = OUTPUTS[output](output).select(names)
    keep = "--keep=" + ",".join(names)
    if side == "instances":
        rows = write_lines(tmp_path / "rows.jsonl", [{"id": "a", "answer": 0}])
        run_cli("check", "in.arrow", rows, keep, "-o", output)
    else:
        # The rows come from two files in another order, and one instance has none.
        os.mkdir("rows")
        answers = table.append_column("answer", [[0] * 3])
        write_arrow(answers.slice(2), "rows/1.arrow")
        write_arrow(answers.slice(0, 1), "rows/2.arrow")
        instances = write_lines(
            tmp_path / "in.jsonl", [HIDE_AND_SEEK | {"id": name} for name in "abc"]
        )
        run_cli("check", instances, "rows", keep, "-o", output)
    verdicts = OUTPUTS[output](output).select(names)
    assert verdicts.schema.types == expected.schema.types
    assert verdicts[0:1] == expected[0:1]
    assert verdicts[2:3] == expected[2:3]
    assert verdicts["c0"].to_pylist() == [100, None, 100]


def test_an_arrow_file_keeps_the_types_that_parquet_lacks():
    table = make_table(
        **make_arrow_columns(),
        views=pa.ListViewArray.from_arrays([2, 0, 1], [1, 2, 0], [LONG_TEXT, "b", "c"]),
        gap=pa.array([[LONG_TEXT], None, ["b"]], pa.list_(pa.string_view(), 1)),
        months=pa.array([(1, 2, 3)] * 3, pa.month_day_nano_interval()),
        runs=pa.RunEndEncodedArray.from_arrays([3], [7]),
    )
    run_cli("solve", write_arrow(table), "--keep=all", "-o", "out.arrow")
    assert pa.ipc.open_file("out.arrow").read_all().select(table.schema.names) == table

    run_cli("solve", "in.arrow", "--keep=views,gap", "-o", "out.parquet")
    kept = pq.read_table("out.parquet", columns=["views", "gap"])
    assert kept.to_pylist() == table.select(["views", "gap"]).to_pylist()
    assert "column months" in solve_for_stderr(2, "in.arrow", "--keep=months", "-o", "out.parquet")
    assert "column runs cannot be read as text" in solve_for_stderr(3, "in.arrow", "--keep=runs")


def test_pandas_reads_back_what_it_wrote(tmp_path):
    typed = {
        "Int64": 2**60 + 1,
        "UInt8": 200,
        "Float32": 0.5,
        "boolean": True,
        "float64": math.inf,
        "str": "é",
        "string": "é",
        "int64[pyarrow]": 2**60 + 1,
        "datetime64[ns]": 1,
        "datetime64[us, Asia/Seoul]": 1,
        "timedelta64[ns]": 1,
        "period[M]": "2026-03",
        "interval[float64, right]": pd.Interval(0.0, 1.0),
        "object": Decimal("1.50"),
    }
    frame = pd.DataFrame(
        {
            column_type: pd.Series([value, None], dtype=column_type)
            for column_type, value in typed.items()
        }
    )
    frame["rank"] = pd.Categorical(["low", None], ["low", "unused", "high"], ordered=True)
    frame.assign(**HIDE_AND_SEEK, day=[1, 2]).to_parquet("in", partition_cols=["day"])
    results = pd.read_parquet(sorted(tmp_path.glob(solve_directory())))
    pd.testing.assert_frame_equal(results[frame.columns], frame)


def test_polars_reads_back_what_it_wrote():
    typed = [
        *(
            (column_type, 100)
            for column_type in (pl.Int8, pl.UInt16, pl.UInt64, pl.Float32, pl.Float64)
        ),
        *(
            (column_type, LONG_TEXT)
            for column_type in (pl.String, pl.Categorical, pl.Enum(["unused", LONG_TEXT]))
        ),
        *(
            (column_type, 1000)
            for column_type in (pl.Date, pl.Time, pl.Duration("ns"), pl.Datetime("ns", "UTC"))
        ),
        (pl.Null, None),
        (pl.Boolean, True),
        (pl.Binary, b"\xff"),
        (pl.Decimal(20, 2), Decimal("1.50")),
        (pl.List(pl.Categorical), [LONG_TEXT]),
        (pl.Array(pl.Int32, 2), [1, 2]),
        (pl.Array(pl.String, (1, 2)), [["a", LONG_TEXT]]),
        (pl.Struct({"a": pl.String, "b": pl.Array(pl.Int8, 1)}), {"a": LONG_TEXT, "b": [1]}),
    ]
    frame = pl.DataFrame(
        pl.Series(f"c{i}", [value, None, value], column_type)
        for i, (column_type, value) in enumerate(typed)
    ).with_columns(**HIDE_AND_SEEK, day=pl.Series([1, 1, 2]))
    frame = frame.cast(dict.fromkeys(HIDE_AND_SEEK, pl.Int64))
    frame.write_parquet("in", partition_by="day")
    results = pl.read_parquet(solve_directory(), hive_partitioning=True)
    assert_frame_equal(results.select(frame.columns), frame)

    frame.write_ipc("in.arrow")
    run_cli("solve", "in.arrow", "--keep=all", "-o", "out.arrow")
    assert_frame_equal(pl.read_ipc("out.arrow").select(frame.columns), frame)
    # Fixed-size list columns with a null become variable-size lists.
    run_cli("solve", "in.arrow", "--keep=all", "-o", "out.parquet")
    results = pl.read_parquet("out.parquet").select(frame.columns)
    assert results.rows() == frame.rows()
    assert results.dtypes[:-6] == frame.dtypes[:-6]


def test_duckdb_reads_back_what_it_wrote():
    # DuckDB's extreme intervals and zones do not fit Parquet, and a null among its arrays of a
    # fixed size makes a file that libparquet finds invalid.
    duckdb.sql("""
        COPY (SELECT COLUMNS(c -> c NOT IN ('interval', 'time_tz') AND c NOT LIKE '%fixed%'),
                     INTERVAL '1 month 2 days 3 seconds' AS span, '01:02:03+00'::TIMETZ AS zoned,
                     [1, 2]::INT[2] AS pair, '{}'::JSON AS document,
                     5::LONG AS start, 17::LONG AS target, row_number() OVER () % 2 AS day
              FROM test_all_types())
        TO 'in' (FORMAT parquet, PARTITION_BY day)""")
    written = duckdb.sql("FROM 'in/*/*.parquet'")
    results = duckdb.sql(f"FROM '{solve_directory()}'").select(*(f'"{c}"' for c in written.columns))
    assert results.types == written.types
    as_text = "COLUMNS(*)::VARCHAR"
    assert results.select(as_text).fetchall() == written.select(as_text).fetchall()
    assert "column span cannot be read as text" in solve_for_stderr(3, "in/", "--keep=span")


@pytest.mark.parametrize("time", [pa.scalar(LAST_DAY), pa.scalar(1001, pa.timestamp("ns"))])
def test_int96_timestamps_keep_their_range_or_their_nanoseconds(time):
    pq.write_table(make_table(time=[time]), "in.parquet", flavor="spark")
    run_cli("solve", "in.parquet", "--keep=time", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["time"].cast(time.type)[0] == time


def test_int96_timestamps_that_fit_no_unit_are_rejected():
    table = make_table(far=[LAST_DAY], fine=[pa.scalar(1001, pa.timestamp("ns"))])
    pq.write_table(table, "in.parquet", flavor="spark")
    process = run_command("solvemill", "solve", "in.parquet", "--keep=all", exit_codes=(3,))
    assert "the column far has a time outside" in process.stderr


def test_an_int96_timestamp_is_not_joined_with_a_local_one():
    write_parquet("a", {}, flavor="spark", time=[LAST_DAY])
    write_parquet("b", {}, time=[LAST_DAY])
    assert "timestamp[us] as INT96" in solve_for_stderr(
        2, "a", "b", "--keep=time", "-o", "out.parquet"
    )


@pytest.mark.parametrize("output", OUTPUTS)
def test_the_metadata_of_a_file_is_kept(output):
    kept = {b"owner": b"\xff", SPARK_VERSION.encode(): b"4.1.2", LEGACY_DATES.encode(): b""}
    write_parquet("in", kept | {"parquet.avro.schema": "{}"}, day=[OLD_TIME.date()])
    run_cli("solve", "in", "--keep=day", "-o", output)
    results = OUTPUTS[output](output)
    assert results.schema.metadata == kept
    assert results["day"].to_pylist() == [OLD_TIME.date()]


def test_inputs_with_different_calendars_stop_the_run():
    write_parquet("a", {SPARK_VERSION: "2.4.8"}, day=[OLD_TIME.date()], note=["a"])
    write_parquet("b", {SPARK_VERSION: "4.1.2"}, day=[OLD_TIME.date()], note=["b"])
    assert "legacy calendar" in solve_for_stderr(2, "a", "b", "--keep=day", "-o", "out.parquet")
    run_cli("solve", "a", "b", "--keep=note", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["note"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize("key", [LEGACY_DATES, LEGACY_INT96])
def test_int96_timestamps_have_their_own_calendar(key):
    metadata = {SPARK_VERSION: "4.1.2", key: ""}
    write_parquet("in", metadata, flavor="spark", day=[OLD_TIME.date()], time=[OLD_TIME])
    for column, column_key in {"day": LEGACY_DATES, "time": LEGACY_INT96}.items():
        run_cli("solve", "in", "--keep", column, "-o", "out.parquet")
        is_legacy = LEGACY_DATES.encode() in pq.read_metadata("out.parquet").metadata
        assert is_legacy == (key == column_key)
    error = solve_for_stderr(3, "in", "--keep=day,time", "-o", "out.parquet")
    assert f"the column {'time' if key == LEGACY_DATES else 'day'} cannot be kept" in error


def test_only_dates_that_both_calendars_share_have_text():
    first_day = dt.date(1582, 10, 15)
    columns = {"day": [first_day], "old": [[first_day - dt.timedelta(1)]]}
    write_parquet("in", {SPARK_VERSION: "2.4.8"}, **columns, time=[dt.datetime(1899, 12, 31, 1)])
    assert solve_file("in", "--keep=day")[0]["day"] == "1582-10-15"
    for column in ("old", "time"):
        error = solve_for_stderr(3, "in", "--keep", column)
        assert f"the column {column} cannot be read as text: it has a date before" in error


@pytest.mark.parametrize(
    "value",
    [
        "'infinity'::TIMESTAMP",
        "'-infinity'::TIMESTAMPTZ",
        "['infinity'::DATE]",
        "{'a': '50000-01-01'::TIMESTAMP}",
    ],
)
def test_a_time_that_has_no_text_stops_the_run(value):
    duckdb.sql(f"COPY (SELECT {value} AS far, 5 AS start, 17 AS target) TO 'in.parquet'")
    error = solve_for_stderr(3, "in.parquet", "--keep=far")
    assert "the column far cannot be read as text: it has a time that is infinite" in error
    run_cli("solve", "in.parquet", "--keep=far", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["far"] == pq.read_table("in.parquet")["far"]


@pytest.mark.parametrize("version", ["V1", "V2", "NONE"])
def test_duckdb_reads_back_its_geometries(version):
    duckdb.sql(f"""COPY (SELECT 'POINT (1 2)'::GEOMETRY AS shape, 5 AS start, 17 AS target)
                   TO 'in.parquet' (GEOPARQUET_VERSION '{version}')""")
    for output in OUTPUTS:
        run_cli("solve", "in.parquet", "--keep=point=shape", "-o", output)
    selection = "SELECT typeof(point) LIKE 'GEOMETRY%', point::VARCHAR FROM 'out.parquet'"
    assert duckdb.sql(selection).fetchall() == [(True, "POINT (1 2)")]
    schema = pa.ipc.open_file("out.arrow").schema
    if version != "NONE":
        assert json.loads(schema.metadata[b"geo"])["primary_column"] == "point"
    if version != "V1":
        assert schema.field("point").metadata[b"ARROW:extension:name"] == b"geoarrow.wkb"


@pytest.mark.parametrize("output", OUTPUTS)
def test_geoparquet_metadata_describes_the_output(output):
    def make_geo(primary, **columns):
        return {"version": "1.1.0", "primary_column": primary, "columns": columns}

    def write_geo(path, geo):
        write_parquet(path, {"geo": json.dumps(geo)}, a=[b""], b=[b""], box=[{"xmin": 1.0}])

    def read_geo(*arguments):
        run_cli("solve", *arguments, "-o", output)
        metadata = OUTPUTS[output](output).schema.metadata or {}
        return json.loads(metadata.get(b"geo", "null"))

    point = {"encoding": "WKB", "geometry_types": ["Point"], "bbox": [1, 2, 1, 2]}
    covered = point | {"covering": {"bbox": {"xmin": ["box", "xmin"]}}}
    geo = make_geo("b", a=point, b=covered)
    write_geo("in", geo)
    assert read_geo("in", "--keep=all") == geo
    assert read_geo("in", "--keep=box") is None
    assert read_geo("in", "--keep=a") == make_geo("a", a=point)
    assert read_geo("in", "--keep=c=b") == make_geo("c", c=point)
    covering = read_geo("in", "--keep=b,extent=box")["columns"]["b"]["covering"]
    assert covering == {"bbox": {"xmin": ["extent", "xmin"]}}

    write_geo("moved", make_geo("a", a=point | {"bbox": [3, 4, 3, 4]}))
    unbounded = {"encoding": "WKB", "geometry_types": []}
    assert read_geo("in", "moved", "--keep=a") == make_geo("a", a=unbounded)
    write_geo("projected", make_geo("a", a=point | {"crs": {"id": {"code": 3857}}}))
    assert "3857" in solve_for_stderr(2, "in", "projected", "--keep=a", "-o", output)


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_128_bit_integers_stop_only_a_run_that_needs_them(method):
    frame = pl.DataFrame(
        [
            pl.Series("big", [2**100], pl.Int128),
            pl.Series("nested", [[1]], pl.List(pl.UInt128)),
            pl.Series("span", [90], pl.Duration("ms")),
        ]
    ).with_columns(**HIDE_AND_SEEK)
    getattr(frame, method)("in")
    assert [(row["answer"], row["span"]) for row in solve_file("in", "--keep=span")] == [
        (2, "90ms")
    ]
    for column, flag in {"big": "--column=id=big", "nested": "--keep=nested"}.items():
        error = solve_for_stderr(3, "in", flag, "-o", "out.parquet")
        assert f"the column {column} cannot be read: Arrow's libraries have no 128-bit" in error


@pytest.mark.parametrize("values", ["([1, 2]::INT[2]), (NULL)", "('24:00:00'::TIME)"])
def test_an_unsupported_column_is_not_reported_as_corrupt(values):
    rows = f"SELECT *, 5 AS start, 17 AS target FROM (VALUES {values}) AS t(odd)"
    duckdb.sql(f"COPY ({rows}) TO 'in.parquet'")
    assert solve_file("in.parquet")[0]["answer"] == 2
    error = solve_for_stderr(3, "in.parquet", "--keep=odd")
    assert "the column odd cannot be read: " in error
    assert "damaged" not in error
    assert "corrupt" not in error


def test_an_encrypted_footer_is_not_reported_as_corrupt():
    properties = pyarrow.parquet.encryption.create_encryption_properties(footer_key=bytes(16))
    pq.write_table(make_table(note=["a"]), "in.parquet", encryption_properties=properties)
    assert "in.parquet: Arrow's libraries cannot read it: " in solve_for_stderr(3, "in.parquet")


@pytest.mark.parametrize("output", OUTPUTS)
def test_ordered_categories_keep_their_order_or_stop_the_run(output):
    parts = {"all": ["low", "middle", "high"], "some": ["low", "high"]}
    for name, ranks in parts.items():
        pd.DataFrame(
            {"rank": pd.Categorical(ranks, ranks, ordered=True), **HIDE_AND_SEEK}
        ).to_parquet(name)
    run_cli("solve", "all", "some", "--keep=rank", "-o", output)
    assert list(OUTPUTS[output](output).to_pandas()["rank"].cat.categories) == parts["all"]
    error = solve_for_stderr(3, "some", "all", "--keep=rank", "-o", output)
    assert "the column rank cannot be kept: its ordered categories differ" in error


def test_categories_may_begin_after_the_first_group():
    shops = [None] * 140_000 + ["a", "b"]
    for name, values in {"a": shops[:-2], "b": shops[-2:]}.items():
        pd.DataFrame({"shop": pd.Categorical(values, ["a", "b"]), **HIDE_AND_SEEK}).to_parquet(name)
    run_cli("solve", "a", "b", "--keep=shop", "-o", "out.arrow")
    assert pl.read_ipc("out.arrow")["shop"].to_list() == shops


def test_lists_of_categories_may_be_null_in_a_whole_group():
    tags = pl.Series("tags", [None] * 140_000 + [["a"]], pl.List(pl.Categorical))
    tags.to_frame().with_columns(**HIDE_AND_SEEK).write_ipc("in.arrow")
    run_cli("solve", "in.arrow", "--keep=tags", "-o", "out.arrow")
    assert pl.read_ipc("out.arrow")["tags"].equals(tags)


def test_string_views_do_not_inflate_the_output():
    rows = pl.int_range(140_000, eager=True)
    frame = pl.DataFrame({"text": LONG_TEXT + rows.cast(pl.String)}).with_columns(**HIDE_AND_SEEK)
    frame.write_ipc("in.arrow")
    run_cli("solve", "in.arrow", "--keep=text", "-o", "out.arrow")
    assert pl.read_ipc("out.arrow")["text"].equals(frame["text"])
    assert os.path.getsize("out.arrow") < 3 * os.path.getsize("in.arrow")


@pytest.mark.parametrize("output", ["out.parquet", "out.arrow"])
def test_categories_may_differ_between_inputs(output):
    parts = {"a": range(100), "b": range(100, 200), "c": range(1000)}
    for name, numbers in parts.items():
        shops = pd.Categorical(map(str, numbers))
        pd.DataFrame({"shop": shops, **HIDE_AND_SEEK}).to_parquet(name)
    run_cli("solve", *parts, "--keep=shop", "-o", output)
    shops = (pd.read_parquet if output == "out.parquet" else pd.read_feather)(output)["shop"]
    assert shops.dtype == "category"
    assert list(shops) == [str(number) for numbers in parts.values() for number in numbers]


def test_polars_reads_categories_that_appear_after_the_first_batch():
    shops = (pl.int_range(140_000, eager=True) // 1000).cast(pl.String)
    for name, part in {"a": shops[:135_000], "b": shops[135_000:]}.items():
        pq.write_table(make_table(shop=pa.array(part.to_list()).dictionary_encode()), name)
    run_cli("solve", "a", "b", "--keep=shop", "-o", "out.arrow")
    kept = pl.read_ipc("out.arrow")["shop"]
    assert kept.dtype == pl.Categorical
    assert kept.cast(pl.String).equals(shops)


@pytest.mark.parametrize("index", [pd.RangeIndex(30, 5, -10), pd.Index([7, 1, 9])])
def test_an_index_named_id_gives_the_ids(index):
    frame = pd.DataFrame(HIDE_AND_SEEK, index.rename("id"))
    frame.to_parquet("in.parquet", row_group_size=2)
    for path in ("in.parquet", write_arrow(pa.table(frame)), write_stream(pa.table(frame))):
        assert [row["id"] for row in solve_file(path)] == list(map(str, index))


def test_each_named_level_of_an_index_gives_a_column():
    levels = {"id": range(3), "start": range(5, 8), "shop": ["a", "b", "c"]}
    index = pd.MultiIndex.from_arrays(list(levels.values()), names=list(levels))
    pd.DataFrame({"target": 8}, index).to_parquet("in.parquet")
    results = solve_file("in.parquet", "--keep=shop")
    rows = [(row["id"], row["answer"], row["shop"]) for row in results]
    assert rows == [("0", 1, "a"), ("1", 2, "b"), ("2", 1, "c")]


def test_a_partitioned_range_index_named_id_stops_the_run():
    frame = pd.DataFrame(HIDE_AND_SEEK | {"day": [1, 2, 1]}, pd.RangeIndex(3, name="id"))
    frame.to_parquet("in", partition_cols=["day"])
    assert "the column id cannot be read: it is pandas' range index" in solve_for_stderr(3, "in")
    frame.reset_index().to_parquet("reset", partition_cols=["day"])
    assert [row["id"] for row in solve_file("reset")] == ["0", "2", "1"]


def test_a_column_may_be_both_read_and_kept():
    table = make_table(
        key=pa.array([A_UUID.bytes], pa.uuid()),
        day=[LAST_DAY.date()],
        shop=pa.array([LAST_DAY.date()]).dictionary_encode(),
    )
    for name in ("key", "day", "shop"):
        run_cli(
            "solve", write_arrow(table), f"--column=id={name}", "--keep", name, "-o", "out.arrow"
        )
        results = pa.ipc.open_file("out.arrow").read_all()
        assert results[name] == table[name]
        assert results["id"].to_pylist() == [str(table[name][0].as_py())]


def test_kept_values_are_formatted_as_text():
    values_by_text = {
        "2026-03-01": [dt.date(2026, 3, 1)],
        "01:02:00.000000": [dt.time(1, 2)],
        "1970-01-01 00:00:01Z": pa.array([1], pa.timestamp("s", "UTC")),
        "90ms": pa.array([90], pa.duration("ms")),
        "-12345678901234567890.50": [Decimal("-12345678901234567890.50")],
        "-Infinity": [-math.inf],
    }
    names = [f"c{i}" for i in range(len(values_by_text))]
    write_arrow(make_table(**dict(zip(names, values_by_text.values(), strict=True))))
    for output_format, parse in {"jsonl": json.loads, "csv": parse_first_csv_row}.items():
        row = parse(run_cli("solve", "in.arrow", "--keep=all", "--to", output_format))
        assert [row[name] for name in names] == list(values_by_text)


def parse_first_csv_row(text):
    return next(csv.DictReader(io.StringIO(text)))


def test_nonstandard_infinity_and_nan_become_valid_json(tmp_path):
    row = HIDE_AND_SEEK | {"a": math.inf, "b": [-math.inf, math.nan, {'NaN"\\': "Infinity"}]}
    # The second row is read by the first one's pattern.
    for result in solve_file(write_lines(tmp_path / "in.jsonl", [row] * 2), "--keep=a,b"):
        assert result["a"] == "Infinity"
        assert result["b"] == ["-Infinity", None, {'NaN"\\': "Infinity"}]


def test_csv_output_escapes_spreadsheet_formulas():
    formulas = ["\n=1", "\uff1d1", "\uff0b1", "\uff0d1", "\uff201", "-1.2+3", "-1e2-3"]
    numbers = ["-1.2", "-1,2", "-1.2e+3", "-1E5"]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([("start", "target", "id", "note")])
        csv.writer(file).writerows((5, 17, text, text) for text in formulas + numbers)
    run_cli("solve", "in.csv", "--keep=note", "-o", "out.csv")
    with open("out.csv", newline="") as file:
        notes = [row["note"] for row in csv.DictReader(file)]
    assert notes == ["'" + text for text in formulas] + numbers
    lines = run_cli("convert", "out.csv", "--to=jsonl").splitlines()
    assert [json.loads(line)["id"] for line in lines] == formulas + numbers


def test_tensors_and_list_views_are_read_in_logical_order():
    stored = np.array([THREE_MOVES]).reshape(1, 3, 3).transpose(0, 2, 1).copy()
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(stored.transpose(0, 2, 1))
    assert tensors.type.permutation == [1, 0]
    views = pa.ListViewArray.from_arrays([2], [9], [9, 9, *THREE_MOVES, 9])
    for tiles in (tensors, views):
        table = pa.table({"tiles": tiles})
        assert solve_file(write_arrow(table))[0]["answer"] == 3
        assert solvemill.solve(table)["answer"].to_pylist() == [3]
        frame = table.to_pandas(types_mapper=pd.ArrowDtype).assign(id=pd.Series([1], dtype=object))
        assert solvemill.solve(frame)["answer"].to_pylist() == [3]

    days = pa.ListViewArray.from_arrays([2, 0], [1, 2], pa.array([0, 1, 2], pa.date32()))
    results = solve_file(write_arrow(make_table(days=days)), "--keep=days")
    assert [row["days"] for row in results] == [["1970-01-03"], ["1970-01-01", "1970-01-02"]]


def test_a_null_among_boards_of_a_fixed_size_is_one_invalid_row():
    tiles = pl.Series("tiles", [THREE_MOVES, None, THREE_MOVES], pl.Array(pl.Int8, 9))
    tiles.to_frame().write_parquet("in.parquet")
    assert [row["answer"] for row in solve_file("in.parquet")] == [3, None, 3]


def test_feather_version_1_is_rejected_by_name(tmp_path):
    (tmp_path / "in.feather").write_bytes(b"FEA1" + bytes(16) + b"FEA1")
    assert "Feather version 1" in solve_for_stderr(3, "in.feather")


def test_a_long_value_in_every_row_takes_little_memory():
    prompts = pa.DictionaryArray.from_arrays([0] * 4000, ["x" * 100_000])
    pq.write_table(make_table(prompt=prompts), "in.parquet", store_schema=False)
    # A child's ru_maxrss starts at its parent's RSS, so the parent must be small.
    script = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"""
    flags = ["--keep=prompt", "--threads=2", "-o", "out.parquet"]
    assert int(run_python(script, "solvemill", "solve", "in.parquet", *flags)) < 350


def test_a_row_over_the_limit_stops_the_run():
    pq.write_table(make_table(prompt=["", "", "x" * (17 << 20), ""]), "in.parquet")
    error = solve_for_stderr(3, "in.parquet", "--keep=prompt", "-o", "out.parquet")
    assert "record 3: it is over the limit of 16 MiB" in error


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_row_that_could_not_be_read_back_is_not_written(tmp_path, output):
    def convert(tile_count, exit_code):
        write_lines(tmp_path / "in.jsonl", [{"tiles": THREE_MOVES}, {"tiles": [1] * tile_count}])
        return run_command(
            "solvemill", "convert", "in.jsonl", "-o", output, exit_codes=(exit_code,)
        )

    # A tile takes three bytes in that JSON, and four in a table.
    error = convert(4 << 20, 3).stderr
    assert "record 2" in error
    assert "it would be over the limit of 16 MiB" in error
    assert not os.path.exists(output)
    convert((4 << 20) - 100, 0)
    assert [row["answer"] for row in solve_file(output)] == [3, None]
