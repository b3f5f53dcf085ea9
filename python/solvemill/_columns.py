"""Gets the engine's plan for a list of columns, and converts the ones that it reads."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from solvemill import _library
from solvemill._engine import warn
from solvemill._json_lines import convert_label, encode_json, encode_line

_JSON_ID_TYPES = {type(None), str, int}
_MAX_CACHED_PLANS = 4096

# Returns the first row's value in the column at an index.
FirstRowGetter: TypeAlias = Callable[[int], Any]


class Plan(NamedTuple):
    """The result of solvemill_python_bind. Each integer is a column index."""

    read: list[int]
    ids: list[int]
    optional: list[int]  # The subset of `read` that may hold unrelated data of any type.
    also: list[int | None]  # The column for each `also` option.
    column_hint: str  # A warning to issue if no column is read; otherwise empty.
    # For each kept column: its output name, its source name, the index to copy (None if the engine
    # produces the column), and whether it is a field of a board.
    kept: list[tuple[str, str, int | None, bool]]


@lru_cache(maxsize=_MAX_CACHED_PLANS)
def bind_columns(names: tuple[Hashable, ...], options: tuple[bytes, ...]) -> Plan:
    """Runs the engine's BindInput and BindOutput, with the options of api/python_calls.cc."""
    plan = _library.Bytes()
    all_options = [*options, *(make_option("name", name) for name in names)]
    _library.raise_for_code(_library.bind_columns(_library.make_option_array(all_options), plan))
    return Plan(*json.loads(plan.take()))


def make_option(flag: str, value: object) -> bytes:
    """Returns the option `flag=value`, with NULs escaped. A column name may be any object."""
    return f"{flag}={value}".replace("\0", "\\0").encode(errors="backslashreplace")


def encode_first_row(first_row: FirstRowGetter, column_count: int) -> Iterable[bytes]:
    """Yields a `value` option for each column. A value that JSON cannot encode becomes `true`.

    Such a value is not a board, and `true` is not one either.
    """
    for index in range(column_count):
        try:
            yield make_option("value", encode_json(first_row(index)))
        except (TypeError, ValueError, OverflowError, RecursionError):
            yield b"value=true"


def check_unique(names: Sequence[Hashable], indexes: Iterable[int]) -> None:
    """Raises a TypeError if a column at one of `indexes` has a duplicate name."""
    counts = Counter(names)
    for index in indexes:
        if counts[names[index]] > 1:
            raise TypeError(f"column {names[index]} is given twice")


class ColumnPlanner:
    """Selects the columns that the engine needs, so the others may have any type."""

    def __init__(self, options: Mapping[str, bytes], *extra_options: bytes) -> None:
        """`options` come from `format_options`, and `extra_options` from api/python_calls.cc."""
        self.options = (
            *(options[name] for name in ("column", "problem", "board") if name in options),
            *(name.encode() for name in ("goal", "blank") if name in options),
            *extra_options,
        )
        self._plans: dict[tuple[Hashable, ...], Plan] = {}
        self._has_warned = False

    def get_plan(
        self, names: Sequence[Hashable], first_row: FirstRowGetter | None, *extra_options: bytes
    ) -> Plan:
        """Returns the plan for the columns `names`, and warns once if it reads none of them."""
        key = tuple(names)
        if plan := self._plans.get(key):
            return plan
        plan = bind_columns(key, (*self.options, *extra_options))
        if first_row and (plan.optional or plan.column_hint):
            values = encode_first_row(first_row, len(key))
            plan = bind_columns.__wrapped__(key, (*self.options, *extra_options, *values))
        check_unique(key, set(plan.read) - set(plan.optional))
        if plan.column_hint and not self._has_warned:
            self._has_warned = True
            warn(plan.column_hint)
        if len(self._plans) >= _MAX_CACHED_PLANS:
            self._plans.clear()
        self._plans[key] = plan
        return plan

    def get_row_plan(self, row: Mapping[Any, Any]) -> tuple[tuple[Any, ...], Plan]:
        """Returns the keys of `row` and their plan. Other rows may have other keys."""
        names = tuple(row)
        plan = self._plans.get(names)
        return names, plan or self.get_plan(names, lambda index: row[names[index]], b"partial")

    def encode_row(self, row: Mapping[Any, Any]) -> str:
        """Returns the needed columns of `row` as a line of JSON."""
        names, (read, ids, optional, also, *_) = self.get_row_plan(row)
        needs_no_conversion = len(read) == len(names) and not optional and not also
        if needs_no_conversion and all(type(row[names[index]]) in _JSON_ID_TYPES for index in ids):
            return encode_line(row)
        selected = {names[index]: row[names[index]] for index in read}
        for index in (*ids, *also):
            if index is not None:
                selected[names[index]] = convert_label(row[names[index]])
        for name in (names[index] for index in optional):
            try:
                encode_line({name: selected[name]})
            except TypeError:
                selected[name] = str(selected[name])
        return encode_line(selected)
