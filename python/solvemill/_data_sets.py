"""Generates instances and grades answers, as `solvemill generate` and `solvemill check` do."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import pyarrow as pa

from solvemill import _library
from solvemill._columns import ColumnPlanner, make_option
from solvemill._declared import (
    CHECK_KINDS,
    GENERATE_KINDS,
    PROBLEM_TYPES,
    RESULT_COLUMNS,
    VERDICT_COLUMNS,
    CheckOptions,
    GenerateOptions,
)
from solvemill._engine import Engine, format_options, open_engine
from solvemill._inputs import Instances, iterate_rows
from solvemill._json_lines import convert_label, encode_line, read_table
from solvemill._solve import FIELD_TYPES, make_schema

_ENGINE_OPTIONS = ("column", "threads", "tables", "large_tables")


def generate(*, exclude: Instances = (), **options: Unpack[GenerateOptions]) -> pa.Table:
    """Returns seeded instances, with the columns `id`, `puzzle`, `hide_and_seek` and `sharks`.

    With `labels`, the columns are those that `solve(..., keep="all")` would give for that table.
    `prompts` adds the column `prompt`.

    Args:
        exclude: Instances to exclude, in any form that `solve` takes.
        options: The flags of `solvemill generate`: `problem`, `count` or `per_answer`, and others.

    Raises:
        ValueError: The options are incompatible.
        RuntimeError: Fewer matching instances exist than were requested.
    """
    if options.get("problem") is None:
        raise TypeError("generate() needs the keyword argument 'problem'")
    formatted = format_options(options, GENERATE_KINDS)
    engine, flags = _open_engine_for_call(formatted, _ENGINE_OPTIONS)
    read_options = {
        name: formatted[name] for name in ("column", "board", "goal") if name in formatted
    }
    planner = ColumnPlanner(read_options, b"exclusion")
    excluded_lines = "".join(
        map(planner.encode_row, iterate_rows(exclude, planner.get_plan))
    ).encode()

    def run_call() -> bytes:
        instances = _library.Bytes()
        _library.raise_for_code(
            _library.generate(engine.pointer, flags, excluded_lines, len(excluded_lines), instances)
        )
        return instances.take()

    leading_fields = (
        make_schema(RESULT_COLUMNS, options) if options.get("labels") else [("id", pa.string())]
    )
    prompt = [("prompt", pa.string())] if options.get("prompts") else []
    return read_table(
        engine.call(run_call), pa.schema([*leading_fields, *PROBLEM_TYPES.items(), *prompt])
    )


def check(instances: Instances, answers: Instances, **options: Unpack[CheckOptions]) -> pa.Table:
    """Returns the verdicts on `answers`. Both are in any form that `solve` takes.

    The schema's metadata has the scores under the key "summary", as JSON. Warnings go to the
    logger `solvemill`.

    Args:
        options: The flags of `solvemill check`.
    """
    formatted = format_options(options, CHECK_KINDS)
    engine, flags = _open_engine_for_call(formatted, (*_ENGINE_OPTIONS, "problem", "board"))
    carried_columns = _CarriedColumns(
        text.strip()
        for keyword in ("by", "sample", "keep")
        for text in formatted.get(keyword, b"").decode().partition("=")[2].split(",")
    )
    answer_lines = carried_columns.encode_rows(
        answers, {}, b"answers", *filter(None, [formatted.get("answers_column")])
    )
    instance_lines = carried_columns.encode_rows(instances, formatted)

    def run_call() -> tuple[bytes, bytes]:
        verdicts, scores = _library.Bytes(), _library.Bytes()
        code = _library.check(
            engine.pointer,
            flags,
            instance_lines,
            len(instance_lines),
            answer_lines,
            len(answer_lines),
            verdicts,
            scores,
        )
        _library.raise_for_code(code)
        return verdicts.take(), scores.take()

    verdicts, scores = engine.call(run_call)
    verdict_schema = make_schema(VERDICT_COLUMNS, options)
    names = (
        list(json.loads(verdicts.partition(b"\n")[0]))
        if verdicts
        else list(carried_columns.sources)
    )
    carried_names = [name for name in names if name not in verdict_schema.names]
    types = [(name, carried_columns.infer_type(name)) for name in carried_names]
    table = read_table(
        verdicts, pa.schema([*verdict_schema, *((name, type_) for name, type_ in types if type_)])
    )
    return table.select(
        [*verdict_schema.names, *carried_names] if verdicts else table.schema.names
    ).replace_schema_metadata({"summary": scores})


def _open_engine_for_call(
    options: Mapping[str, bytes], engine_option_names: tuple[str, ...]
) -> tuple[Engine, Any]:
    """Returns an engine with the options in `engine_option_names`, and the rest as a C array."""
    engine = open_engine(
        {name: options[name] for name in engine_option_names if name in options}, b"format=jsonl"
    )
    return engine, _library.make_option_array(
        [text for name, text in options.items() if name not in engine_option_names]
    )


class _CarriedColumns:
    """Passes the `by`, `sample` and `keep` columns to the engine, and infers their types."""

    def __init__(self, texts: Iterable[str]) -> None:
        pairs = (text.partition("=") for text in texts if text)
        self.sources = {new.strip(): old.strip() or new for new, _, old in pairs}
        self._values: dict[str, set[str]] = {}

    def encode_rows(
        self, rows: Instances, options: Mapping[str, bytes], *extra_options: bytes
    ) -> bytes:
        """Returns `rows` as JSON Lines. Pass the answers first: their columns take precedence."""
        sources = ["all"] if "all" in self.sources else list(self.sources.values())
        planner = ColumnPlanner(
            options, *extra_options, *(make_option("also", source) for source in sources)
        )
        answer_column_names = set(self._values)
        lines = []
        for row in iterate_rows(rows, planner.get_plan):
            lines.append(planner.encode_row(row))
            names, plan = planner.get_row_plan(row)
            requested = map(str, names) if "all" in sources else sources
            for name, index in zip(requested, plan.also, strict=False):
                if index is not None and name not in answer_column_names:
                    value = encode_line({name: convert_label(row[names[index]])})
                    self._values.setdefault(name, set()).add(value)
        return "".join(lines).encode()

    def infer_type(self, name: str) -> pa.DataType | None:
        """Returns None if the engine produces column `name`: `read_table` then infers its type."""
        source = self.sources.get(name, name)
        if source not in self._values or source in FIELD_TYPES:
            return None
        values = [json.loads(line)[source] for line in sorted(self._values[source])]
        try:
            return pa.array(values, from_pandas=True).type
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(f"column {name} must hold values of one type: {error}") from error
