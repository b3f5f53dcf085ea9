"""Converts the supported input types to record batches where possible, otherwise to rows."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol, TypeAlias

import pyarrow as pa

from solvemill._columns import FirstRowGetter, Plan
from solvemill._json_lines import get_values


class ArrowStream(Protocol):
    """A table or stream of pyarrow, pandas, Polars, DuckDB and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Row: TypeAlias = Mapping[str, Any]
Instances: TypeAlias = ArrowStream | Iterable[ArrowStream] | Iterable[Row]


class Rows(NamedTuple):
    """Rows whose values have no common type."""

    rows: Iterator[Row]
    typed: pa.Table | None = None  # The columns of `rows` that have an Arrow type.


Part: TypeAlias = pa.RecordBatch | Rows

# Returns the plan for the columns with the given names. Its `read` includes kept columns.
Planner: TypeAlias = Callable[[Sequence[Hashable], FirstRowGetter | None], Plan]


def iterate_parts(data: Instances, get_plan: Planner) -> Iterator[Part]:
    """Splits `data` in order. Frame columns that the plan does not read may have any type."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        return _split_pandas_frame(data, get_plan)
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(data, polars.DataFrame):
        return _split_polars_frame(data, get_plan)
    if isinstance(data, pa.RecordBatchReader):
        return _split_reader(data)
    if hasattr(data, "__arrow_c_stream__"):
        return _split_reader(pa.RecordBatchReader.from_stream(data))
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise TypeError(f"expected a list of dicts or an Arrow stream, not {type(data).__name__}")
    return _split_items(iter(data), get_plan)


def iterate_rows(data: Instances, get_plan: Planner) -> Iterator[Row]:
    """Like `iterate_parts`, but yields each row as a mapping."""
    for part in iterate_parts(data, get_plan):
        if isinstance(part, Rows):
            yield from part.rows
            continue
        names = part.schema.names
        plan = get_plan(names, partial(_get_first_value, part) if part.num_rows else None)
        columns = {names[index]: get_values(part[index]) for index in plan.read}
        yield from _zip_columns(columns, part.num_rows)


def _get_first_value(batch: pa.RecordBatch, index: int) -> Any:
    return get_values(batch[index][:1])[0]


def _zip_columns(columns: Mapping[str, Iterable[Any]], row_count: int) -> Iterator[Row]:
    rows = zip(*columns.values(), strict=True) if columns else repeat((), row_count)
    return (dict(zip(columns, row, strict=True)) for row in rows)


def make_empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    """Returns a batch of no rows."""
    return pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema)


def format_temporal_ids(batch: pa.RecordBatch, indexes: Iterable[int]) -> pa.RecordBatch:
    """Casts the date and time columns among `indexes` to strings, in pyarrow's format."""
    for index in indexes:
        column_type = batch[index].type
        if pa.types.is_temporal(
            column_type.value_type if pa.types.is_dictionary(column_type) else column_type
        ):
            batch = batch.set_column(index, batch.schema.names[index], batch[index].cast("string"))
    return batch


def _split_reader(reader: pa.RecordBatchReader) -> Iterator[Part]:
    """Yields at least one batch, since `keep` needs the columns of an empty stream too."""
    batch = None
    for batch in reader:
        yield batch
    if batch is None:
        yield make_empty_batch(reader.schema)


def _split_pandas_frame(frame: Any, get_plan: Planner) -> Iterator[Part]:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    plan = get_plan(
        list(frame.columns), (lambda index: frame.iat[0, index]) if len(frame) else None
    )
    frame = frame.iloc[:, plan.read]
    object_names = [name for name in frame.columns if frame[name].dtype == "object"]
    typed = pa.Table.from_pandas(frame.drop(columns=object_names), preserve_index=False)
    if typed.num_columns > 0 and not object_names:
        return _split_reader(typed.to_reader())
    # pyarrow would infer one type per object column, so a row's value would depend on other rows.
    columns = {
        name: frame[name] if name in object_names else get_values(typed[str(name)].combine_chunks())
        for name in frame.columns
    }
    return iter([Rows(_zip_columns(columns, len(frame)), typed)])


def _split_polars_frame(frame: Any, get_plan: Planner) -> Iterator[Part]:
    """Tests each column first: pyarrow rejects Polars-only types without naming the column."""
    plan = get_plan(
        frame.columns, (lambda index: frame[:, index][:1].to_list()[0]) if len(frame) else None
    )
    names = []
    for index in plan.read:
        name = frame.columns[index]
        try:
            pa.RecordBatchReader.from_stream(frame.head(0).select(name))
            names.append(name)
        except pa.ArrowException as error:
            if index not in plan.optional:
                raise TypeError(f"column {name} must not hold {frame.schema[name]}") from error
    if not names:
        return iter([Rows(_zip_columns({}, len(frame)))])
    return _split_reader(pa.RecordBatchReader.from_stream(frame.select(names)))


def _split_items(items: Iterator[Any], get_plan: Planner) -> Iterator[Part]:
    for item in items:
        if hasattr(item, "__arrow_c_stream__"):
            yield from iterate_parts(item, get_plan)
        else:
            yield Rows(map(_check_row, chain([item], items)))


def _check_row(item: object) -> Row:
    if type(item) is dict or isinstance(item, Mapping):  # The first test is faster.
        return item
    raise TypeError(f"expected each row to be a dict, not {type(item).__name__}")
