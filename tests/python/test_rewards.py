"""`solvemill.compute_rewards`."""

import pyarrow as pa
import pytest

import solvemill

BOARD = "103425786"  # DRD solves it.


def compute_board_rewards(*completions, tiles=BOARD):
    return solvemill.compute_rewards(completions, tiles=[tiles] * len(completions))


def test_rewards_rank_optimal_above_suboptimal_above_partial():
    answers = ["DRD", "DRDUD", "DRDUDUD", "DR", "D"]
    rewards = compute_board_rewards(*(f"<answer>{answer}</answer>" for answer in answers))
    assert rewards == pytest.approx([1, 0.8, 0.5 + 1.5 / 7, 0.8 / 3, 0.4 / 3])
    assert {type(reward) for reward in rewards} == {float}


@pytest.mark.parametrize(
    "completion",
    [
        "<answer>DRR</answer>",  # It reduces the distance before its illegal move.
        "<answer>DRDD</answer>",
        "<answer>2 up, 5 right</answer>",
        "<answer>L</answer>",
        "<answer>DU</answer>",
        "<answer>3</answer>",
        "<answer>-1</answer>",
        "<answer></answer>",
        "<answer>DRD or RDD</answer>",
        "<answer>DRD -1</answer>",
        "<answer>-1 DRD</answer>",
        "<answer>D R D 7 9</answer>",
        "<answer>DRD</answer> <answer>U</answer>",
        "<answer>DRD</answer> <answer>DRD",
        "<think><answer>DRD</answer> Let me",
        "<think><answer>DRD</answer></think> Done.",
        "<|channel|>analysis<|message|><answer>DRD</answer>",
        "DRD",
        "\\boxed{DRD}",
        "",
        [{"role": "user", "content": "<answer>DRD</answer>"}],
        [{"role": "assistant", "content": None}],
    ],
    ids=str,
)
def test_anything_else_gets_zero(completion):
    assert compute_board_rewards(completion) == [0]


@pytest.mark.parametrize(
    "completion",
    [
        "<ANSWER>DRD</ANSWER>",
        "<answer>\\boxed{DRD}</answer>",
        "<answer>DRD</answer> I put it in <answer> tags.",
    ],
)
def test_markup_does_not_hide_an_answer(completion):
    assert compute_board_rewards(completion) == [1]


def test_malformed_replies_log_nothing(caplog):
    assert compute_board_rewards("<answer>banana</answer>") == [0]
    assert caplog.records == []


def test_moves_follow_each_prompt_unless_the_keyword_is_given():
    options = {"problem": "puzzle", "count": 2, "min_answer": 3, "labels": True, "solutions": True}
    tables = [solvemill.generate(prompts=True, moves=m, **options) for m in ("tile", "blank")]
    columns = pa.concat_tables(tables).to_pydict()
    completions = [f"<answer>{solution}</answer>" for solution in columns["solution"]]
    assert solvemill.compute_rewards(completions, **columns) == [1, 1, 1, 1]
    assert solvemill.compute_rewards(completions[:2], **tables[0].to_pydict()) == [1, 1]
    assert solvemill.compute_rewards(["<answer>ULU</answer>"], tiles=[BOARD], moves="tile") == [1]


def test_empty_tags_are_correct_for_a_solved_board():
    assert compute_board_rewards("<answer></answer>", tiles="123456780") == [1]


def test_only_a_correct_minus_one_is_rewarded_without_moves():
    completions = ["<answer>-1</answer>", "<answer>0</answer>", "<answer>U</answer>"]
    assert compute_board_rewards(*completions, tiles="213456780") == [1, 0, 0]


def test_hide_and_seek_is_rewarded_like_a_puzzle():
    answers = ["-1 *2 *2 +1", "+12", "-1 *2", "-1 *2 -9", "2"]
    completions = [f"<answer>{answer}</answer>" for answer in answers]
    rewards = solvemill.compute_rewards(completions, start=[5] * 5, target=[17] * 5)
    assert rewards == pytest.approx([1, 0.5 + 1 / 12, 0.2, 0, 0])


@pytest.mark.parametrize("problem", ["puzzle", "hide-and-seek", "sharks"])
@pytest.mark.parametrize("get_columns", [pa.Table.to_pydict, pa.Table.to_pandas])
def test_accepts_a_trainer_batch_from_a_generated_table(problem, get_columns):
    table = solvemill.generate(
        problem=problem, count=2, min_answer=3, ids=True, labels=True, solutions=True
    )
    batch = table.take([0, 0, 1, 1])
    contents = [f"<answer>{solution}</answer>" for solution in batch["solution"].to_pylist()]
    contents[1] = "The labels must not be graded."
    rewards = solvemill.compute_rewards(
        prompts=[[{"role": "user", "content": "Solve it."}]] * 4,
        completions=[[{"role": "assistant", "content": content}] for content in contents],
        completion_ids=[[1, 2, 3, 0]] * 4,
        trainer_state=object(),
        log_metric=print,
        prompt=["Solve it."] * 4,
        **get_columns(batch),
    )
    assert rewards == [1, 0, 1, 1]


def test_columns_that_make_no_instance_are_ignored():
    others = {"problem": ["Solve it."], "target": ["DRD"], "size": [3]}
    assert solvemill.compute_rewards(["<answer>DRD</answer>"], tiles=[BOARD], **others) == [1]


def test_an_empty_batch_has_no_rewards():
    assert solvemill.compute_rewards([], tiles=[]) == []


def test_an_invalid_batch_raises():
    with pytest.raises(ValueError, match="column tiles has 1 values for 2 completions"):
        solvemill.compute_rewards(["a", "b"], tiles=[BOARD])
    with pytest.raises(ValueError, match="completion 0 cannot be graded: the instance is invalid"):
        solvemill.compute_rewards(["a"], tiles=[[1, 1, 1, 1]])
    with pytest.raises(ValueError, match="no keyword holds an instance"):
        solvemill.compute_rewards(["a"], prompts=["b"])
    with pytest.raises(TypeError, match="completions must be a list"):
        solvemill.compute_rewards("a", tiles=[BOARD])


def test_check_reads_chat_messages_in_arrow_and_in_rows():
    rows = [
        {"solution": [{"role": "user", "content": "RDD?"}, {"role": "assistant", "content": "DRD"}]}
    ]
    for answers in (rows, pa.Table.from_pylist(rows), pa.Table.from_pylist(rows).to_pandas()):
        verdicts = solvemill.check([{"tiles": BOARD}], answers, lenient=True)
        assert verdicts["verdict"].to_pylist() == ["optimal"]
