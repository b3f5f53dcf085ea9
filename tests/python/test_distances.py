"""`solvemill.distances` on NumPy arrays."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import solvemill
from support import HARDEST_FIFTEEN, THREE_MOVES, run_python

INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def make_random_boards(count, cells=9):
    return np.random.default_rng(cells).permuted(np.tile(np.arange(cells), (count, 1)), axis=1)


def solve_boards(boards, width=3, **options):
    rows = [{"tiles": board, "width": width} for board in boards]
    return solvemill.solve(rows, **options).to_pydict()


def make_unaligned(boards):
    return np.frombuffer(b"\0" + boards.tobytes(), boards.dtype, offset=1).reshape(boards.shape)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda boards: np.repeat(boards, 2, axis=1)[:, ::2],
    "backwards": lambda boards: boards[::-1].copy()[::-1],
    "swapped": lambda boards: boards.astype(boards.dtype.newbyteorder()),
    "unaligned and read-only": make_unaligned,
    "square": lambda boards: boards.reshape(-1, 3, 3),
    "square Fortran": lambda boards: np.asfortranarray(boards.reshape(-1, 3, 3)),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_accepts_every_integer_dtype_and_layout(dtype, layout):
    boards = make_random_boards(300)
    expected = solve_boards(boards)["answer"]
    assert -1 in expected
    # The second call takes the fast path.
    for _ in range(2):
        actual = solvemill.distances(LAYOUTS[layout](boards.astype(dtype)))
        assert (actual.dtype, actual.tolist()) == (np.int32, expected)


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (2, 3), (3, 2), (2, 4), (5, 2)])
def test_shape_or_width_determines_the_row_count(rows, columns):
    boards = make_random_boards(100, rows * columns)
    expected = solve_boards(boards, columns)["answer"]
    assert solvemill.distances(boards, width=columns).tolist() == expected
    assert solvemill.distances(boards.reshape(-1, rows, columns)).tolist() == expected


@pytest.mark.parametrize("count", [0, 1, 65, 65_536, 65_537])
def test_any_number_of_boards(count):
    distinct_boards = make_random_boards(100)
    indexes = np.arange(count) % len(distinct_boards)
    expected, expected_masks = solvemill.distances(distinct_boards, next_moves=True)
    actual, masks = solvemill.distances(distinct_boards[indexes], next_moves=True)
    np.testing.assert_array_equal(actual, expected[indexes], strict=True)
    np.testing.assert_array_equal(masks, expected_masks[indexes], strict=True)


def test_searches_larger_boards():
    table = solvemill.generate(problem="puzzle", board="4x4", scramble=20, count=30)
    boards = np.array([puzzle["tiles"] for puzzle in table["puzzle"].to_pylist()])
    assert solvemill.distances(boards).tolist() == solve_boards(boards, 4)["answer"]
    assert solvemill.distances([[2, 1, *range(3, 100), 0]]).tolist() == [-1]


@pytest.mark.parametrize(
    "goal", ["blank-first", "snail", THREE_MOVES, np.reshape(THREE_MOVES[::-1], (3, 3))]
)
def test_accepts_a_goal(goal):
    boards = make_random_boards(200)
    expected = solve_boards(boards, goal=goal)["answer"]
    assert expected != solvemill.distances(boards).tolist()
    for _ in range(2):
        assert solvemill.distances(boards, goal=goal).tolist() == expected


def test_a_goal_may_be_mutated_and_determines_the_width():
    goal = np.array([[1, 2, 3], [4, 5, 0]])
    assert solvemill.distances([[1, 2, 3, 4, 0, 5]], goal=goal).tolist() == [1]
    goal[1] = [4, 0, 5]
    assert solvemill.distances([[1, 2, 3, 4, 0, 5]], goal=goal).tolist() == [0]


def test_a_goal_may_be_an_iterator():
    for goal, distance in [("123456780", 3), ("103425786", 0)] * 3:
        assert solvemill.distances([THREE_MOVES], goal=map(int, goal)).tolist() == [distance]


@pytest.mark.parametrize("options", [{}, {"moves": "tile"}, {"goal": "snail"}], ids=str)
def test_the_mask_has_the_next_moves_of_solve(options):
    boards = np.vstack([make_random_boards(300), [*range(1, 9), 0]])
    expected = solve_boards(boards, next_moves=True, **options)
    actual, masks = solvemill.distances(boards, next_moves=True, **options)
    assert actual.tolist() == expected["answer"]
    assert masks.dtype == np.bool_
    assert masks.tolist() == [
        [letter in (moves or "") for letter in "UDLR"] for moves in expected["next_moves"]
    ]


def test_the_mask_marks_exactly_the_moves_that_reduce_the_distance():
    boards = make_random_boards(200).reshape(-1, 3, 3)
    steps = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
    for board, distance, mask in zip(
        boards, *solvemill.distances(boards, next_moves=True), strict=True
    ):
        [blank] = np.argwhere(board == 0)
        for target, marked in zip(blank + steps, mask, strict=True):
            moved = board.copy()
            if target.min() >= 0 and target.max() < 3:
                moved[*blank], moved[*target] = board[*target], 0
            assert marked == (solvemill.distances([moved])[0] == distance - 1)


@pytest.mark.parametrize(
    ("dtype", "tile"),
    [("int8", -1), ("uint8", 9), ("int32", 1), ("int64", 2**32 + 6), ("uint64", 2**64 - 1)],
)
@pytest.mark.parametrize(("count", "row"), [(1, 0), (3000, 2999), (70_000, 66_000)])
def test_an_invalid_board_raises_with_its_row(dtype, tile, count, row):
    boards = np.tile(np.array(THREE_MOVES, dtype), (count, 1))
    solvemill.distances(boards)
    boards[row, -1] = tile
    with pytest.raises(ValueError, match=rf"row {row}: tiles\[8\]"):
        solvemill.distances(boards)


def test_a_board_that_reaches_a_limit_raises_with_its_row():
    with pytest.raises(ValueError, match=r"row 1: .*gave up"):
        solvemill.distances([[*range(1, 16), 0], HARDEST_FIFTEEN], max_nodes=100)


@pytest.mark.parametrize("limit", [{"max_nodes": 100}, {"timeout": 1e-9}])
def test_a_board_that_reaches_a_limit_gets_the_given_up_value(limit):
    boards = [HARDEST_FIFTEEN, [*range(1, 14), 15, 14, 0]]
    distances, mask = solvemill.distances(boards, next_moves=True, given_up=-2, **limit)
    assert distances.tolist() == [-2, -1]
    assert not mask.any()


@pytest.mark.parametrize(
    ("boards", "options", "error", "message"),
    [
        (np.array([THREE_MOVES], float), {}, TypeError, "integers, not float64"),
        (np.ones((1, 4), bool), {}, TypeError, "integers, not bool"),
        ([THREE_MOVES], {"solutions": True}, TypeError, "solutions"),
        ([THREE_MOVES], {"width": 1.5}, TypeError, "integer"),
        (THREE_MOVES, {}, ValueError, "shape"),
        (5, {}, ValueError, "shape"),
        (make_random_boards(1, 6), {}, ValueError, "width is not given"),
        ([THREE_MOVES], {"width": 2}, ValueError, "width 2"),
        ([THREE_MOVES], {"width": 0}, ValueError, "width 0"),
        (make_random_boards(1, 6).reshape(1, 2, 3), {"width": 2}, ValueError, "width 2"),
        ([THREE_MOVES], {"width": 9}, ValueError, "1x9"),
        (make_random_boards(1, 6), {"width": 2, "goal": "1 2 3/4 5 0"}, ValueError, "rows of 3"),
        ([THREE_MOVES], {"goal": [1, 2, 3, 0]}, ValueError, "goal"),
        (
            make_random_boards(1, 6).reshape(1, 2, 3),
            {"goal": [[1, 2], [3, 4], [5, 0]]},
            ValueError,
            "goal",
        ),
    ],
)
def test_invalid_arguments_raise(boards, options, error, message):
    with pytest.raises(error, match=message):
        solvemill.distances(boards, **options)


def test_a_table_load_error_is_not_cached(tmp_path):
    run_python(f"import solvemill; solvemill.distances([{THREE_MOVES}], tables={str(tmp_path)!r})")
    [file] = tmp_path.glob("*.table")
    os.truncate(file, 100)
    with pytest.raises(RuntimeError, match="rebuild it"):
        solvemill.distances([THREE_MOVES], tables=tmp_path)
    file.unlink()
    assert solvemill.distances([THREE_MOVES], tables=tmp_path).tolist() == [3]


@pytest.mark.parametrize("board", [THREE_MOVES, [*range(1, 15), 0, 15]])
def test_no_thread_is_started_for_a_call(board):
    boards = np.tile(board, (2560, 1))
    solvemill.distances(boards, threads=3)
    before, seen, done = set(os.listdir("/proc/self/task")), set(), threading.Event()

    def record_thread_ids():  # A thread may exit before the call returns.
        while not done.is_set():
            seen.update(os.listdir("/proc/self/task"))

    watcher = threading.Thread(target=record_thread_ids)
    watcher.start()
    for _ in range(100):
        solvemill.distances(boards, threads=3)
    done.set()
    watcher.join()
    assert seen - before == {str(watcher.native_id)}


def test_concurrent_calls_are_thread_safe():
    boards = make_random_boards(500)
    expected = solve_boards(boards)["answer"]
    with ThreadPoolExecutor(4) as pool:
        for actual in pool.map(solvemill.distances, [boards] * 100):
            assert actual.tolist() == expected


def test_blank_applies_to_arrays_dicts_tables_and_goals():
    board, goal = [1, -1, 3, 4, 2, 5, 7, 8, 6], [1, 2, 3, 4, 5, 6, 7, -1, 8]
    boards = np.array([board], np.int32)
    assert solvemill.distances(boards, blank=-1).tolist() == [3]
    assert solvemill.distances(boards, blank=-1, goal=goal).tolist() == [4]
    assert boards.tolist() == [board]
    with pytest.raises(ValueError, match="--blank -1"):
        solvemill.distances(boards)
    for data in ([{"tiles": board}], pa.table({"tiles": [board]})):
        assert solvemill.solve(data, blank=-1)["answer"].to_pylist() == [3]
    verdicts = solvemill.check([{"tiles": board}], [{"answer": 4}], goal=goal, blank=-1)
    assert verdicts["verdict"].to_pylist() == ["optimal"]
