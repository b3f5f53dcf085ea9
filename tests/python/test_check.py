"""`solvemill.check`, compared with `solvemill check`."""

import json
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import solvemill
from support import THREE_MOVES, make_flags, parse_lines, run_cli, write_lines


@pytest.fixture(scope="module")
def boards():
    return solvemill.generate(problem="puzzle", count=60, ids=True, unique=True)


def generate_attempts(boards, seed):
    """Yields optimal, suboptimal, wrong, free-text and missing solutions."""
    random = Random(seed)
    for row in solvemill.solve(boards, solutions=True).to_pylist():
        moves = row["solution"] or "unsolvable"
        choices = [moves, moves, moves + "UD", moves[1:], f"I would play {moves}", None]
        yield {"id": row["id"], "solution": random.choice(choices)}


def assert_matches_cli(directory, boards, rows, convert, options):
    files = (
        write_lines(directory / "boards.jsonl", boards.to_pylist()),
        write_lines(directory / "answers.jsonl", rows),
    )
    expected = parse_lines(
        run_cli("check", *files, *make_flags(options), "--summary", directory / "s.json")
    )
    verdicts = solvemill.check(boards, convert(rows), **options)
    assert verdicts.schema.names == list(expected[0])
    assert verdicts.to_pylist() == expected
    assert verdicts.schema.metadata[b"summary"] == (directory / "s.json").read_bytes()


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist, pd.DataFrame])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lenient": True, "moves": "auto"},
        {"bounds": True, "effort": 1},
        {"goal": "snail"},
        {"lenient": True, "details": True, "by": "problem"},
        {"extract": "play (.*)", "keep": "reply=solution,puzzle"},
    ],
    ids=str,
)
def test_verdicts_match_the_cli(tmp_path, boards, convert, options):
    assert_matches_cli(tmp_path, boards, list(generate_attempts(boards, 0))[::-1], convert, options)


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist, pd.DataFrame])
def test_groups_and_samples_match_the_cli(tmp_path, boards, convert):
    rows = [
        row | {"model": model, "temperature": 0.5, "try": number}
        for model in ("large", "small")
        for number in range(3)
        for row in generate_attempts(boards, f"{model}{number}")
    ]
    options = {"by": "model,temperature", "sample": "try", "pass_at": "1,3"}
    assert_matches_cli(tmp_path, boards, rows, convert, options)
    from_lists = solvemill.check(
        boards, rows, by=["model", "temperature"], sample="try", pass_at=[1, 3]
    )
    assert from_lists.equals(solvemill.check(boards, rows, **options), check_metadata=True)


def test_columns_of_both_inputs_keep_their_types(tmp_path, boards):
    boards = boards.append_column("level", pa.array([row % 3 for row in range(60)], pa.int8()))
    rows = pa.Table.from_pylist(
        [
            row | {"temperature": 0.1, "greedy": True, "tags": ["a"]}
            for row in generate_attempts(boards, 0)
        ]
    )
    pq.write_table(boards, tmp_path / "boards.parquet")
    pq.write_table(rows, tmp_path / "rows.parquet")
    options = {"by": "level,temperature", "keep": "greedy,tags,puzzle", "details": True}
    run_cli(
        "check",
        tmp_path / "boards.parquet",
        tmp_path / "rows.parquet",
        *make_flags(options),
        "-o",
        tmp_path / "verdicts.parquet",
    )
    written = pq.read_table(tmp_path / "verdicts.parquet")
    expected_types = [pa.int8(), pa.float64(), pa.bool_(), pa.list_(pa.string())]
    assert written.schema.types[-5:-1] == expected_types

    in_python = solvemill.check(boards, rows, **options)
    assert in_python.to_pylist() == written.to_pylist()
    assert in_python["level"].to_pylist() == boards["level"].to_pylist()


def test_the_results_of_solve_are_optimal(instances):
    verdicts = solvemill.check(instances, solvemill.solve(instances, solutions=True))
    assert verdicts["verdict"].to_pylist() == ["optimal"] * (len(instances) - 1) + ["unchecked"]


def test_writes_the_summary_and_logs_an_unmatched_row(tmp_path, caplog):
    rows = [{"id": "a", "answer": 3}, {"id": "stray", "answer": 3}]
    solvemill.check([{"id": "a", "tiles": THREE_MOVES}], rows, summary=tmp_path / "scores.json")
    [group] = json.loads((tmp_path / "scores.json").read_text())["groups"]
    assert group["verdicts"]["optimal"] == 1
    assert "stray" in caplog.text


def test_empty_instances_raise():
    with pytest.raises(ValueError, match="no instances"):
        solvemill.check([], [])


@pytest.mark.parametrize("convert", [list, pa.Table.from_pylist, pd.DataFrame])
def test_an_id_column_with_another_name_raises(convert):
    instances = [{"id": "a", "start": 0, "target": 0}, {"id": "b", "start": 1, "target": 0}]
    rows = convert([{"puzzle_id": "b", "answer": 0}, {"puzzle_id": "a", "answer": 1}])
    with pytest.raises(ValueError, match='answers_column="id=puzzle_id"'):
        solvemill.check(instances, rows)
    by_id = solvemill.check(instances, rows, answers_column="id=puzzle_id")
    assert by_id["verdict"].to_pylist() == ["wrong"] * 2
    by_position = solvemill.check(instances, rows, match="position")
    assert by_position["verdict"].to_pylist() == ["optimal"] * 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"by": "modle"}, ValueError, "modle"),
        ({"by": "model"}, TypeError, "column model"),
        ({"pass_at": 0}, ValueError, "pass_at"),
        ({"solutions": True}, TypeError, "solutions"),
    ],
)
def test_invalid_options_raise(options, error, message):
    rows = [{"index": 0, "answer": 3, "model": model} for model in ("large", 7)]
    with pytest.raises(error, match=message):
        solvemill.check([{"tiles": THREE_MOVES}], rows, **options)
