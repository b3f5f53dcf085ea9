"""Each row's result equals the reference solver's for that row alone, in every input format."""

import csv
import subprocess
import warnings
from collections import deque
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cache
from random import Random

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import solvemill
from support import parse_lines, run_cli, solve_file, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:ignoring the column")

FIELDS = {"puzzle": ["tiles", "width"], "hide_and_seek": ["start", "target"]}
NUMBER_TYPES = [pa.int16(), pa.int64(), pa.float64(), pa.decimal128(9, 2), pa.string(), "category"]


def find_min_cost(start, is_goal, get_neighbors):
    """Breadth-first search, where a step costs 0 or 1."""
    queue, seen = deque([(start, 0)]), set()
    while queue:
        state, cost = queue.popleft()
        if is_goal(state):
            return cost
        if state not in seen:
            seen.add(state)
            for neighbor, step in get_neighbors(state):
                (queue.append if step else queue.appendleft)((neighbor, cost + step))
    return -1


@cache
def solve_puzzle(tiles, width):
    def get_neighbors(board):
        blank = board.index(0)
        for cell, tile in enumerate(board):
            if abs(cell // width - blank // width) + abs(cell % width - blank % width) == 1:
                yield tuple({0: tile, tile: 0}.get(item, item) for item in board), 1

    return find_min_cost(tiles, (*range(1, len(tiles)), 0).__eq__, get_neighbors)


def generate_instance(problem, random):
    if problem == "puzzle":
        width = random.choice([2, 2, 2, 3])
        tiles = random.sample(range(2 * width), 2 * width)
        values = {"tiles": tiles, "width": 3 if width == 3 else None}
        return values, solve_puzzle(tuple(tiles), width)
    start, target = random.randrange(20), random.randrange(40)

    def get_neighbors(position):
        return [
            (neighbor, cost)
            for neighbor, cost in ((2 * position, 0), (position - 1, 1), (position + 1, 1))
            if 0 <= neighbor < 90
        ]

    return {"start": start, "target": target}, find_min_cost(start, target.__eq__, get_neighbors)


def generate_table(random, may_nest):
    """Returns dicts with the same keys, and their answers; None for an invalid row."""
    problems = random.choice([["puzzle"], ["hide_and_seek"], list(FIELDS)])
    forms = random.choice([["flat"], ["nested"], ["flat", "nested"]]) if may_nest else ["flat"]
    names = [name for problem in problems for name in FIELDS[problem]] * ("flat" in forms)
    rows, answers = [], []
    for index in range(random.choice([3, 40, 255, 256, 257, 600])):
        row = {"id": f"r{index}"} | dict.fromkeys(names + problems * ("nested" in forms))
        form, problem = random.choice(forms), random.choice(problems)
        values, answer = generate_instance(problem, random)
        irregularity = random.choice(
            ["missing", "negative", "two problems", "extra fields", *[None] * 8]
        )
        if irregularity == "negative":
            values |= {"tiles": [-7, 1, 2, 3]} if problem == "puzzle" else {"start": -7}
        given = {} if irregularity == "missing" else {problem: values}
        if irregularity == "two problems":
            given = {item: generate_instance(item, random)[0] for item in problems} | given
        for problem, values in given.items():
            row |= {problem: values} if form == "nested" else values
        if irregularity == "extra fields" and form == "nested" and names:
            row |= generate_instance(random.choice(problems), random)[0]
        rows.append(row)
        answers.append(answer if len(given) == 1 and irregularity != "negative" else None)
    return rows, answers


def convert_to_arrow(rows, random):
    """Gives each flat column a random accepted type, and at random an uppercase name."""
    format_name = random.choice([str, str.upper])
    columns = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name == "id" or name in FIELDS:
            columns[name] = pa.array(values)
            continue
        column_type = random.choice(NUMBER_TYPES)
        if column_type in (pa.string(), "category"):
            array = pa.array([None if value is None else str(value) for value in values], "string")
            columns[format_name(name)] = (
                array.dictionary_encode() if column_type == "category" else array
            )
        else:
            wrap = pa.list_ if name == "tiles" else lambda column_type: column_type
            columns[format_name(name)] = pa.array(values, wrap(pa.int16())).cast(wrap(column_type))
    return pa.table(columns)


def write_file(path, rows, random):
    if path.suffix == ".jsonl":
        write_lines(path, rows)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(convert_to_arrow(rows, random), path, row_group_size=300)
    else:
        pyarrow.feather.write_feather(convert_to_arrow(rows, random), path, chunksize=300)


def generate_submissions(answers, random):
    """Returns shuffled submissions, some off by one, and the expected verdicts."""
    errors = [random.choice([0, 0, 1]) for _ in answers]
    submissions = [
        {"id": f"r{index}", "answer": (answer or 0) + error}
        for index, (answer, error) in enumerate(zip(answers, errors, strict=True))
    ]
    random.shuffle(submissions)
    return submissions, [
        "unchecked" if answer is None else "wrong" if error else "optimal"
        for answer, error in zip(answers, errors, strict=True)
    ]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet", "arrow"])
def test_answers_and_verdicts_from_files(tmp_path, extension, seed):
    random = Random(f"{extension} {seed}")
    rows, answers = generate_table(random, may_nest=extension != "csv")
    instances, submission_path = tmp_path / f"in.{extension}", tmp_path / f"answers.{extension}"
    write_file(instances, rows, random)
    results = solve_file(instances, "--to=jsonl")
    assert [row["answer"] for row in results] == answers
    assert [row["id"] for row in results] == [row["id"] for row in rows]

    submissions, verdicts = generate_submissions(answers, random)
    write_file(submission_path, submissions, random)
    assert [
        row["verdict"] for row in parse_lines(run_cli("check", instances, submission_path))
    ] == verdicts


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "convert",
    [
        lambda rows, _: rows,
        lambda rows, _: pd.DataFrame(rows),
        convert_to_arrow,
        lambda rows, random: convert_to_arrow(rows, random).to_pandas(),
        lambda rows, random: pl.from_arrow(convert_to_arrow(rows, random)),
    ],
    ids=["dicts", "objects", "arrow", "pandas", "polars"],
)
def test_answers_and_verdicts_in_process(convert, seed):
    random = Random(seed)
    rows, answers = generate_table(random, may_nest=True)
    data = convert(rows, random)
    assert solvemill.solve(data)["answer"].to_pylist() == answers
    submissions, verdicts = generate_submissions(answers, random)
    assert solvemill.check(data, convert(submissions, random))["verdict"].to_pylist() == verdicts


def generate_labeled_table(random):
    """Returns flat rows of valid puzzles, some with a goal, beside a user's own columns."""
    width, cell_count = random.choice([(None, 4), (None, 9), (3, 6), (2, 6)])
    has_goal = random.choice([False, True])
    rows = []
    for index in range(random.choice([1, 5, 300])):
        tiles, goal = (random.sample(range(cell_count), cell_count) for _ in range(2))
        rows.append({"id": f"r{index}", "tiles": tiles, "answer": index, "note": f" {index}"})
        rows[-1] |= {"width": width} if width else {}
        rows[-1] |= {"goal": random.choice([goal, goal, None])} if has_goal else {}
    return rows


def try_solving(path, *flags):
    """Returns the answers, or None if the run is rejected."""
    process = subprocess.run(
        ["solvemill", "solve", path, "--to=jsonl", *flags], capture_output=True, check=False
    )
    assert process.returncode in (0, 2, 3, 4), process.stderr
    return (
        [row["answer"] for row in parse_lines(process.stdout)]
        if process.returncode in (0, 4)
        else None
    )


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
def test_renaming_or_adding_a_column_never_gives_other_answers(tmp_path, extension, seed):
    random = Random(f"{extension} {seed}")
    rows, path = generate_labeled_table(random), tmp_path / f"in.{extension}"
    write_file_with_inferred_types(path, rows)
    expected = try_solving(path)
    assert expected is not None
    assert None not in expected
    new_names = ["next_state", "cols", "x", "Goal State", "rows"]
    changes = [
        [{(new if name == old else name): value for name, value in row.items()} for row in rows]
        for old, new in zip(rows[0], random.choices(new_names, k=len(rows[0])), strict=True)
    ]
    for value in (lambda row: row["tiles"][::-1], lambda _: 2, lambda _: "text"):
        name = random.choice(new_names)
        changes.append([row | {name: value(row)} for row in rows])
    for changed in changes:
        write_file_with_inferred_types(path, changed)
        answers = try_solving(path) or expected
        assert all(new in (old, None) for old, new in zip(expected, answers, strict=True))
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            answers = solvemill.solve(changed)["answer"].to_pylist()
            assert all(new in (old, None) for old, new in zip(expected, answers, strict=True))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
def test_keep_all_output_solves_to_the_same_answers(tmp_path, extension, seed):
    random = Random(f"{extension} {seed}")
    source, kept = tmp_path / f"in.{extension}", tmp_path / "kept"
    if seed % 2:
        write_file(source, generate_table(random, may_nest=extension != "csv")[0], random)
        flags = []
    else:
        rows = generate_labeled_table(random)
        write_file_with_inferred_types(source, [{"state": row.pop("tiles"), **row} for row in rows])
        flags = ["--column=tiles=state", random.choice(["--goal=snail", "--goal=blank-last"])]
    expected = try_solving(source, *flags)
    assert expected
    for output_format in ("jsonl", "csv", "parquet"):
        run_cli("solve", source, *flags, "--keep=all", "--to", output_format, "-o", kept)
        assert try_solving(kept) == expected


def write_file_with_inferred_types(path, rows):
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path)
    else:
        write_file(path, rows, None)


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist, pd.DataFrame, pl.DataFrame])
def test_an_ambiguous_table_raises_and_names_the_keywords(convert):
    data = convert([{"tiles": "123456780", "end": "123456708", "when": date(2026, 3, 1)}])
    with pytest.raises(ValueError, match=r'column="goal=end".*goal="blank-last"'):
        solvemill.solve(data, keep="all")
    assert solvemill.solve(data, column="goal=end")["answer"].to_pylist() == [1]
    assert solvemill.solve(data, goal="blank-last")["answer"].to_pylist() == [0]
    with pytest.raises(ValueError, match='no column "ned"'):
        solvemill.solve(data, column="goal=ned", goal="blank-last")
    wide = convert([{"tiles": [1, 2, 3, 4, 5, 6, 7, 0, 9, 10, 11, 12, 13, 14, 15, 8]}])
    assert solvemill.solve(wide, board=(2, 8))["answer"].to_pylist() == [1]
    assert solvemill.check(wide, [{"answer": 1}], board="2x8")["verdict"].to_pylist() == ["optimal"]


def test_a_column_may_first_appear_in_a_later_batch_of_dicts():
    rows = [{"tiles": "123456708"}] * 20_000 + [{"tiles": "123456780", "end": "123456708"}]
    results = solvemill.solve(rows, column="goal=end", keep="all")
    assert [results[name][-1].as_py() for name in ("answer", "end")] == [1, "123456708"]


def test_an_index_named_id_gives_the_ids():
    frame = pd.DataFrame({"id": ["a"], "start": [5], "target": [17]}).set_index("id")
    assert solvemill.solve(frame)["id"].to_pylist() == ["a"]


def test_a_decimal_is_exact_at_any_size():
    large = 10**18 - 1
    for column_type in (pa.decimal128(38, 3), pa.decimal256(60, 20)):
        table = pa.table(
            {"start": pa.array([large, Decimal("0.5")], column_type), "target": [large - 1, 1]}
        )
        first, second = solvemill.solve(table).to_pylist()
        assert first["answer"] == 1
        assert "start is 0.500" in second["error"]


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist, pd.DataFrame])
def test_column_option_maps_other_names(convert):
    rows = [dict(zip(["c0", "c1", "c2", "c3"], [1, 2, 0, 3], strict=True)) | {"name": "a"}]
    with pytest.warns(UserWarning, match='column="tiles=c0..c3"'):
        assert solvemill.solve(convert(rows))["answer"].to_pylist() == [None]
    column = {"tiles": "c0..c3", "id": "name"}
    [result] = solvemill.solve(convert(rows), column=column, keep="tiles,c0").to_pylist()
    assert [result[name] for name in ("id", "answer", "tiles", "c0")] == ["a", 1, [1, 2, 0, 3], 1]
    replies = convert([{"id": "a", "Reply": "R"}])
    verdicts = solvemill.check(
        convert(rows), replies, column=column, answers_column="solution=reply"
    )
    assert verdicts["verdict"].to_pylist() == ["optimal"]


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist])
@pytest.mark.parametrize("nest", [False, True])
def test_a_kept_board_reads_back_as_the_same_puzzle(convert, nest):
    board = {"tiles": [1, 2, 3, 4, 5, 6, 7, 0, 9, 10, 11, 12, 13, 14, 15, 8], "width": 8}
    results = solvemill.solve(convert([{"puzzle": board} if nest else board]), keep="tiles")
    assert solvemill.solve(results.select(["tiles", "width"]))["answer"].to_pylist() == [1]
