"""Converts rows to and from JSON Lines, in which the engine validates each row independently."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.json

MAX_RECORD_BYTES = 16 << 20
_CHUNK_BYTES = 4 << 20
_CHUNK_ROWS = 1 << 14
_EXACT_INTEGER_LIMITS = {pa.float16(): 1 << 11, pa.float32(): 1 << 24}


def _is_absent(value: Any) -> bool:
    """Whether `value` is None, NaN, pandas.NA or pandas.NaT."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _is_inexact(value: Any) -> bool:
    """Whether `value` is a scalar NumPy float to which more than one integer rounds."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.floating | numpy.ndarray):
        return False
    is_float = value.ndim == 0 and value.dtype.kind == "f"
    return bool(is_float and abs(value) >= 2 << numpy.finfo(value.dtype).nmant)


def _format_inexact(value: object, float_type: object) -> str:
    """Returns a string that the engine rejects. As a double, `value` would be accepted."""
    return f"{value} as {float_type}, too large to be exact"


def get_values(array: pa.Array) -> list[Any]:
    """Like `to_pylist`, but applies `_format_inexact` to floats too large to be exact."""
    if pa.types.is_struct(array.type):
        names = [field.name for field in array.type]
        columns = [array.is_valid().to_pylist(), *map(get_values, array.flatten())]
        return [
            dict(zip(names, row, strict=True)) if is_valid else None
            for is_valid, *row in zip(*columns, strict=True)
        ]
    axes = array.type.permutation if isinstance(array.type, pa.FixedShapeTensorType) else None
    if axes and axes != sorted(axes):  # `to_pylist` would give the order in memory.
        return [item.to_numpy().ravel().tolist() if item.is_valid else None for item in array]
    values: list[Any] = array.to_pylist()
    if (limit := _EXACT_INTEGER_LIMITS.get(array.type)) is None:
        return values
    return [
        _format_inexact(item, array.type) if item and abs(item) >= limit else item
        for item in values
    ]


def _convert_for_json(value: Any) -> Any:
    """Returns a JSON-serializable equivalent of a `value` that the json module rejects."""
    if _is_inexact(value):
        return _format_inexact(value, value.dtype)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        if value.is_nan():
            return None
        return int(value) if value.is_finite() and value == int(value) else str(value)
    if isinstance(value, range):
        return list(value)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # The engine rejects a surrogate.
    if isinstance(value, pa.Scalar):
        return get_values(pa.repeat(value, 1))[0]
    if _is_absent(value):
        return None
    raise TypeError(f"{type(value).__name__} is not a number, text or a list")


encode_json = json.JSONEncoder(
    check_circular=False, separators=(",", ":"), default=_convert_for_json
).encode


def convert_label(value: Any) -> Any:
    """Returns an id or a group key as a JSON value. A UUID or a date becomes a string."""
    if value is None or isinstance(value, str | int | float | list | dict):
        return value
    try:
        return convert_label(_convert_for_json(value))
    except TypeError:
        return str(value)


def encode_line(row: Mapping[str, Any]) -> str:
    """Returns `row` as a JSON line, or raises a TypeError naming the unencodable column."""
    try:
        return encode_json(row) + "\n"
    except (TypeError, ValueError, RecursionError) as error:
        if len(row) > 1:
            for name, value in row.items():
                encode_line({name: value})
        raise TypeError(f"column {next(iter(row))} cannot hold that value: {error}") from None


def join_chunks(rows: Iterable[tuple[str, Any]]) -> Iterator[tuple[bytes, list[Any]]]:
    """Groups (line, payload) pairs into chunks of bounded size, each with its list of payloads.

    A chunk larger than MAX_RECORD_BYTES contains exactly one line.
    """
    lines: list[str] = []
    payloads: list[Any] = []
    size = 0
    for line, payload in rows:
        if lines and size + len(line) > MAX_RECORD_BYTES:
            yield "".join(lines).encode(), payloads
            lines, payloads, size = [], [], 0
        lines.append(line)
        payloads.append(payload)
        size += len(line)
        if size >= _CHUNK_BYTES or len(lines) == _CHUNK_ROWS:
            yield "".join(lines).encode(), payloads
            lines, payloads, size = [], [], 0
    if lines:
        yield "".join(lines).encode(), payloads


def read_table(lines: bytes, schema: pa.Schema) -> pa.Table:
    """Reads the engine's output. The types of columns that `schema` lacks are inferred."""
    if not lines:
        return schema.empty_table()
    # A block must hold the longest line.
    read_options = pyarrow.json.ReadOptions(
        use_threads=False, block_size=min(len(lines), 256 << 20)
    )
    parse_options = pyarrow.json.ParseOptions(explicit_schema=schema)
    return pyarrow.json.read_json(pa.BufferReader(lines), read_options, parse_options)
