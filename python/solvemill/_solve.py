"""Solves tables and streams in process, and appends the input columns that `keep` lists."""

import ctypes
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from solvemill import _library
from solvemill._columns import (
    ColumnPlanner,
    FirstRowGetter,
    Plan,
    bind_columns,
    check_unique,
    encode_first_row,
    make_option,
)
from solvemill._declared import PROBLEM_TYPES, RESULT_COLUMNS, SOLVE_KINDS, Options
from solvemill._engine import Engine, format_options, open_engine
from solvemill._inputs import (
    Instances,
    Part,
    Row,
    Rows,
    format_temporal_ids,
    iterate_parts,
    make_empty_batch,
)
from solvemill._json_lines import MAX_RECORD_BYTES, join_chunks, read_table

Keep: TypeAlias = str | Iterable[str] | None

_TYPE_CHANGED = "keep: a column must have the type that it had in the first batch"


def make_schema(
    columns: Iterable[tuple[pa.Field, str]], options: Mapping[str, object]
) -> pa.Schema:
    """Returns the `columns` that are unconditional, or that a keyword in `options` enables."""
    return pa.schema(
        [field for field, names in columns if not names or any(map(options.get, names.split()))]
    )


RESULT_SCHEMA = make_schema(RESULT_COLUMNS, {})

FIELD_TYPES = {
    field.name: field.type for problem_type in PROBLEM_TYPES.values() for field in problem_type
}
FIELD_TYPES |= PROBLEM_TYPES

# Bounds a call's memory, and keeps a batch's text far from a string array's 2 GiB.
_MAX_BATCH_ROWS = 1 << 19

_get_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_make_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class _ExportedBatch:
    """Storage for an ArrowSchema and an ArrowArray, from which pyarrow moves a record batch."""

    def __init__(self) -> None:
        self.schema = (ctypes.c_void_p * 10)()
        self.array = (ctypes.c_void_p * 10)()

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return (
            _make_capsule(self.schema, b"arrow_schema", None),
            _make_capsule(self.array, b"arrow_array", None),
        )


def solve(data: Instances, *, keep: Keep = None, **options: Unpack[Options]) -> pa.Table:
    """Returns a table with one row for each instance, in order.

    Its columns are those of RESULT_SCHEMA, then those that `bounds`, `next_moves` and
    `search_stats` add, and then the kept ones.

    Args:
        data: Dicts, or anything with Arrow's stream interface, with the columns `id`, `puzzle`,
            `hide_and_seek` and `sharks`, or flat ones named after a problem's fields. Any may be
            absent or null, and others are ignored.
        keep: The columns to copy into the results, or "all".
        options: The flags of `solvemill solve` that `solvemill.Options` lists.

    Raises:
        TypeError: A column has the wrong type. An invalid row is a result, not an error.
        ValueError: An option is out of range.
        RuntimeError: The run failed, as when a puzzle table is missing or corrupt.
    """
    solver = Solver(options, keep)
    batches = solver.solve(iterate_parts(data, solver.get_plan))
    if not solver.kept.is_used:
        return pa.Table.from_batches(batches, solver.schema)
    return _concatenate_batches(batches)


def solve_batches(
    reader: Instances, *, keep: Keep = None, **options: Unpack[Options]
) -> pa.RecordBatchReader:
    """Like `solve`, but reads and solves each batch only when its results are requested.

    `reader` may also be an iterable of record batches, as `ParquetFile.iter_batches` returns.
    With `keep`, the first batch is solved immediately, and fixes the kept columns' types.
    """
    solver = Solver(options, keep)
    batches = solver.solve(iterate_parts(reader, solver.get_plan))
    if not solver.kept.is_used:
        return pa.RecordBatchReader.from_batches(solver.schema, batches)
    return _stream_batches(batches)


class Solver:
    """Validates the options of one call, and solves its batches."""

    def __init__(self, options: Options, keep: Keep = None) -> None:
        keep = keep if keep is None or isinstance(keep, str) else list(keep)
        self._options = format_options(options, SOLVE_KINDS)
        self._engines = {"": open_engine(self._options, b"format=jsonl")}
        self.schema = make_schema(RESULT_COLUMNS, options)
        # The engine follows a path such as a.b itself, so it needs the column a.
        paths = [name.rpartition("=")[2] for name in _split_keep(keep) if "." in name]
        self.planner = ColumnPlanner(self._options, *(make_option("also", path) for path in paths))
        self.kept = _KeptColumns(keep, self.planner, self.schema.names)

    def get_plan(self, names: Sequence[Hashable], first_row: FirstRowGetter | None) -> Plan:
        """Returns the plan for the columns `names`, with the kept columns added to `read`."""
        plan = self.planner.get_plan(names, first_row)
        kept = set(self.kept.find_indexes(names, first_row))
        optional = [index for index in plan.optional if index not in kept]
        return plan._replace(read=sorted(kept.union(plan.read)), optional=optional)

    def solve(self, parts: Iterable[Part]) -> Iterator[pa.RecordBatch]:
        """Yields the results, numbered from 0. With kept columns, there is at least one batch."""
        index = 0
        part = None
        for part in parts:
            solve_part = self._solve_rows if isinstance(part, Rows) else self._solve_table
            for results in solve_part(part, index):
                yield results
                index += results.num_rows
        _library.raise_for_code(_library.verify(self._get_engine().pointer))
        if self.kept.is_used and index == 0:
            results = make_empty_batch(self.schema)
            if isinstance(part, pa.RecordBatch):
                yield self.kept.add_from_batch(results, part)
            else:
                self.kept.find_indexes([], None)
                yield self.kept.add_from_rows(results, [], part and part.typed)

    def _solve_table(self, table: pa.RecordBatch, first_index: int) -> Iterator[pa.RecordBatch]:
        names = table.schema.names
        # For `keep`, only whether a column holds structs matters here.
        self.kept.find_indexes(
            names, lambda index: {} if pa.types.is_struct(table[index].type) else ""
        )
        plan = self.planner.get_plan(names, None)
        for start in range(0, table.num_rows, _MAX_BATCH_ROWS):
            batch = table.slice(start, _MAX_BATCH_ROWS)
            instances = format_temporal_ids(batch, plan.ids).select(plan.read)
            results = self._solve_batch(instances, first_index + start)
            yield self.kept.add_from_batch(results, batch) if self.kept.is_used else results

    def _solve_rows(self, part: Rows, first_index: int) -> Iterator[pa.RecordBatch]:
        has_kept_columns = self.kept.is_used
        # A generator may mutate and yield the same dict repeatedly, so kept rows are copied.
        lines = (
            (self.planner.encode_row(row), dict(row) if has_kept_columns else ())
            for row in part.rows
        )
        start = 0
        for chunk, rows in join_chunks(lines):
            self._bind_kept_columns(rows)
            results = self._solve_lines(chunk, first_index + start)
            if has_kept_columns:
                typed = part.typed and part.typed.slice(start, len(rows))
                results = self.kept.add_from_rows(results, rows, typed)
            yield results
            start += len(rows)

    def _bind_kept_columns(self, rows: Sequence[Any]) -> None:
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        self.kept.find_indexes(names, lambda index: rows[0].get(names[index]))

    def _get_engine(self) -> Engine:
        fields = ",".join(self.kept.fields)
        if fields not in self._engines:
            keep = f"keep={fields}".encode()
            self._engines[fields] = open_engine(self._options, b"format=jsonl", keep)
        return self._engines[fields]

    def _solve_batch(self, batch: pa.RecordBatch, first_index: int) -> pa.RecordBatch:
        engine = self._get_engine()
        schema, array = batch.__arrow_c_array__()

        def run_call() -> pa.RecordBatch:
            results = _ExportedBatch()
            code = _library.solve_arrow(
                engine.pointer,
                _get_capsule_pointer(schema, b"arrow_schema"),
                _get_capsule_pointer(array, b"arrow_array"),
                first_index,
                results.schema,
                results.array,
            )
            _library.raise_for_code(code, {_library.USAGE: TypeError})
            return pa.record_batch(results)

        return engine.call(run_call)

    def _solve_lines(self, lines: bytes, first_index: int) -> pa.RecordBatch:
        if len(lines) > MAX_RECORD_BYTES:  # Too long for a line, but Arrow has no such limit.
            return self._solve_batch(pa.RecordBatch.from_pylist([json.loads(lines)]), first_index)
        engine = self._get_engine()

        def run_call() -> bytes:
            results = _library.Bytes()
            _library.raise_for_code(_library.solve(engine.pointer, lines, len(lines), results))
            return results.take()

        pairs = (field.rpartition("=")[::2] for field in self.kept.fields)
        types = [(name, FIELD_TYPES[source]) for name, source in pairs if source in FIELD_TYPES]
        table = read_table(engine.call(run_call), pa.schema([*self.schema, *types]))
        [results] = table.combine_chunks().to_batches()
        return results.set_column(0, "index", pc.add(results["index"], first_index))


def _split_keep(keep: Keep) -> list[str]:
    """Returns the names that `keep` lists."""
    names = keep.split(",") if isinstance(keep, str) else [] if keep is None else list(keep)
    return [name.strip() for name in names]


class _KeptColumns:
    """The columns to keep, as the engine binds them for all the column names seen so far."""

    def __init__(self, keep: Keep, planner: ColumnPlanner, reserved: Sequence[str]) -> None:
        names = _split_keep(keep)
        self.is_used = bool(names)
        self.fields: list[str] = []  # The kept columns that the engine produces, as NEW=OLD.
        self._result_column_count = len(reserved)
        self._names: dict[Hashable, None] = {}
        self._kept: list[tuple[str, Hashable | None, bool]] = []
        self._options = (
            *planner.options,
            b"partial",
            *(make_option("keep", name) for name in names),
            *(make_option("reserved", name) for name in reserved),
            *([b"all"] if isinstance(keep, str) else []),
        )

    def find_indexes(
        self, names: Sequence[Hashable], first_row: FirstRowGetter | None
    ) -> list[int]:
        """Returns the kept columns' indexes in `names`. The first call must have all of `keep`."""
        if not self.is_used:
            return []
        if not self._kept or any(name not in self._names for name in names):
            self._names |= dict.fromkeys(names)
            all_names = list(self._names)
            indexes = {name: index for index, name in enumerate(names)}

            def get_value(index: int) -> Any:
                return (
                    first_row(indexes[all_names[index]])
                    if first_row and all_names[index] in indexes
                    else None
                )

            options = (*self._options, *encode_first_row(get_value, len(all_names)))
            kept = bind_columns.__wrapped__(tuple(all_names), options).kept
            self.fields = [f"{name}={source}" for name, source, index, _ in kept if index is None]
            self._kept = [
                (name, None if index is None else all_names[index], is_board)
                for name, _, index, is_board in kept
            ]
        sources = {source for _, source, _ in self._kept}
        kept_indexes = [index for index, name in enumerate(names) if name in sources]
        check_unique(names, kept_indexes)
        return kept_indexes

    def add_from_batch(self, results: pa.RecordBatch, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Returns `results` with the kept columns of `batch`, whose buffers are shared."""
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        return self._add_columns(
            results, lambda name, invalid_rows: _mask_rows(columns.get(str(name)), invalid_rows)
        )

    def add_from_rows(
        self, results: pa.RecordBatch, rows: Sequence[Row], typed: pa.Table | None
    ) -> pa.RecordBatch:
        """Like `add_from_batch`. Columns that `typed` lacks get the types that pyarrow infers."""
        columns = {} if typed is None else dict(zip(typed.schema.names, typed.columns, strict=True))

        def get_column(name: Any, invalid_rows: Sequence[int]) -> pa.Array | None:
            if str(name) in columns:
                return _mask_rows(columns[str(name)].combine_chunks(), invalid_rows)
            values = [row.get(name) for row in rows]
            for index in invalid_rows:
                values[index] = None
            return _infer_array(name, values)

        return self._add_columns(results, get_column)

    def _add_columns(
        self,
        results: pa.RecordBatch,
        get_column: Callable[[Hashable, Sequence[int]], pa.Array | None],
    ) -> pa.RecordBatch:
        """`get_column` takes a source's name, and the rows to make null."""
        engine_columns = dict(zip(results.schema.names, results.columns, strict=True))
        columns = dict(list(engine_columns.items())[: self._result_column_count])
        invalid_rows = pc.indices_nonzero(pc.equal(results["status"], "STATUS_INVALID")).to_pylist()
        for name, source, is_board in self._kept:
            column = engine_columns.get(name)
            if source is not None:
                column = get_column(source, invalid_rows if is_board else [])
            columns[name] = pa.nulls(results.num_rows) if column is None else column
        return pa.record_batch(columns)


def _mask_rows(column: pa.Array | None, rows: Sequence[int]) -> pa.Array | None:
    """Returns `column` with nulls in `rows`. Slices work for every type, and kernels do not."""
    if column is None or not rows:
        return column
    null = pa.nulls(1, column.type)
    starts = [0, *(row + 1 for row in rows)]
    parts = [
        part for start, end in zip(starts, rows, strict=False) for part in (column[start:end], null)
    ]
    return pa.concat_arrays([*parts, column[starts[-1] :]])


def _concatenate_batches(batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """Returns one table, promoting each kept column to a type common to all `batches`."""
    tables = [pa.Table.from_batches([batch]) for batch in batches]
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise TypeError(f"keep: a column must hold values of one type: {error}") from error


def _stream_batches(batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
    """Returns a stream, whose kept columns have the types of the first batch."""
    first = next(batches)

    def cast_to_first_schema(batch: pa.RecordBatch) -> pa.RecordBatch:
        if new_names := [name for name in batch.schema.names if name not in first.schema.names]:
            raise TypeError(
                f"keep: the column {new_names[0]} is not in the first batch; use `solve`"
            )
        # A cast could drop a struct's fields, or turn numbers into text.
        try:
            schema = pa.unify_schemas([first.schema, batch.schema], promote_options="permissive")
            if schema == first.schema:
                return batch.cast(schema)
        except pa.ArrowException as error:
            raise TypeError(f"{_TYPE_CHANGED}: {error}") from error
        name = next(field.name for field in schema if field != first.schema.field(field.name))
        raise TypeError(f"{_TYPE_CHANGED}: {name} has become {schema.field(name).type}")

    return pa.RecordBatchReader.from_batches(
        first.schema, chain([first], map(cast_to_first_schema, batches))
    )


def _infer_array(name: str, values: list[Any]) -> pa.Array:
    # pyarrow takes only flat NumPy arrays.
    values = [value.tolist() if getattr(value, "ndim", 1) > 1 else value for value in values]
    message = f"keep: column {name} must hold values of one type"
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(f"{message}: {error}") from error
    if pa.types.is_floating(array.type) and any(isinstance(value, bool) for value in values):
        raise TypeError(f"{message}: it has booleans among numbers")
    return array
