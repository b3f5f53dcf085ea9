"""Distances of sliding puzzles in NumPy arrays, with low per-call overhead for training loops."""

import math
import operator
import os
from ctypes import addressof, c_char
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, overload

from solvemill import _engine, _library
from solvemill._declared import DISTANCE_KINDS, SOLVE_KINDS, DistanceOptions

# NumPy is imported on first use: `solve` does not need it.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

# Within these limits and with the table loaded, a call is too short to need interrupting, so it
# runs on the calling thread.
_MAX_FAST_PATH_BOARDS = 1 << 16
_MAX_FAST_PATH_CELLS = 12
_MAX_CACHED_PLANS = 64


class _Plan(NamedTuple):
    """The state shared by calls with the same options, dtype and board shape."""

    engine: _engine.Engine
    tile_type: int
    row_count: int
    column_count: int


# Only plans whose table has been loaded are cached.
_plans: dict[object, _Plan] = {}
_engine.table_cache_clear_callbacks.append(_plans.clear)


@overload
def distances(
    boards: "ArrayLike",
    *,
    width: int | None = None,
    goal: object = None,
    next_moves: Literal[False] = False,
    **options: Unpack[DistanceOptions],
) -> "NDArray[np.int32]": ...
@overload
def distances(
    boards: "ArrayLike",
    *,
    width: int | None = None,
    goal: object = None,
    next_moves: Literal[True],
    **options: Unpack[DistanceOptions],
) -> "tuple[NDArray[np.int32], NDArray[np.bool_]]": ...
def distances(
    boards: "ArrayLike",
    *,
    width: int | None = None,
    goal: object = None,
    next_moves: bool = False,
    **options: Unpack[DistanceOptions],
) -> Any:
    """Returns the optimal move count of each board, or -1 where it is unsolvable.

    Args:
        boards: Integers of the shape (N, cells) or (N, rows, columns).
        width: The number of columns, for non-square boards of the shape (N, cells).
        goal: A board, or "blank-last" (the default), "blank-first" or "snail".
        next_moves: Also return an (N, 4) mask of the optimal first moves, in the order UDLR.
        options: `blank` (0 by default), `moves`, `max_nodes`, `timeout`, `checkpoints`,
            `threads`, `tables` and `large_tables`, as for `solve`; and `given_up`, the distance
            to return for a board that reaches `max_nodes` or `timeout`.

    Raises:
        ValueError: A board is invalid, or reached a limit and `given_up` is not set. The message
            names its row.
    """
    import numpy as np

    tiles = np.asarray(boards, order="C")
    if not (tiles.dtype.isnative and tiles.flags.aligned):
        tiles = tiles.astype(tiles.dtype.newbyteorder("="))
    if goal is not None:
        goal = _engine.convert_to_lists(goal)
    key = (
        tiles.dtype,
        tiles.shape[1:],
        width,
        repr(goal),
        os.environ.get("SOLVEMILL_TABLES"),
        *options.items(),
    )
    plan = _plans.get(key)
    uses_fast_path = plan is not None and len(tiles) <= _MAX_FAST_PATH_BOARDS
    if plan is None or not uses_fast_path:
        plan = _make_plan(tiles, width, goal, options)
    engine, tile_type, row_count, column_count = plan
    answers = np.empty(len(tiles), np.int32)
    masks = np.empty((len(tiles), 4), np.bool_) if next_moves else None

    def run_call() -> None:
        code = _library.distances(
            engine.pointer,
            _get_address(tiles),
            tile_type,
            len(tiles),
            row_count,
            column_count,
            _get_address(answers),
            None if masks is None else _get_address(masks),
        )
        if code == _library.FAILED:
            _engine.clear_table_cache()
        _library.raise_for_code(code)

    if uses_fast_path:
        run_call()
    else:
        engine.call(run_call)
        if row_count * column_count <= _MAX_FAST_PATH_CELLS and len(tiles) > 0:
            if len(_plans) >= _MAX_CACHED_PLANS:
                _plans.clear()
            _plans[key] = plan
    return answers if masks is None else (answers, masks)


def _get_address(array: Any) -> int:
    # `array.ctypes.data` takes three times as long, but supports read-only and empty arrays.
    try:
        return addressof(c_char.from_buffer(array))
    except (TypeError, ValueError):
        return int(array.ctypes.data)


def _make_plan(tiles: Any, width: int | None, goal: object, options: DistanceOptions) -> _Plan:
    if tiles.dtype.kind not in "iu":
        raise TypeError(f"boards must hold integers, not {tiles.dtype}")
    row_count, column_count = _get_board_shape(tiles.shape, width, goal)
    formatted = _engine.format_options(options, DISTANCE_KINDS)
    formatted |= _engine.format_options({"goal": goal}, SOLVE_KINDS)
    tile_type = tiles.itemsize * (-1 if tiles.dtype.kind == "i" else 1)
    return _Plan(_engine.open_engine(formatted), tile_type, row_count, column_count)


def _get_board_shape(shape: tuple[int, ...], width: int | None, goal: Any) -> tuple[int, int]:
    """Returns the row and column counts. `shape`, `width` and a 2-D `goal` must agree."""
    import numpy as np

    if len(shape) not in (2, 3):
        raise ValueError(
            f"boards must have the shape (N, cells) or (N, rows, columns), not {shape}"
        )
    cell_count = math.prod(shape[1:])
    widths = {"the boards": shape[2]} if len(shape) == 3 else {}
    if width is not None:
        widths["the argument"] = operator.index(width)
    if np.ndim(goal) == 2:
        widths["the goal"] = np.shape(goal)[1]
    if len(set(widths.values())) > 1:
        conflict = " and ".join(f"width {value} from {source}" for source, value in widths.items())
        raise ValueError(f"{conflict} do not agree")
    column_count = next(iter(widths.values()), math.isqrt(cell_count))
    if not widths and column_count**2 != cell_count:
        raise ValueError(f"{cell_count} cells do not make a square, and width is not given")
    if column_count <= 0 or cell_count % column_count != 0:
        raise ValueError(f"{cell_count} cells do not make rows of width {column_count}")
    return cell_count // column_count, column_count
