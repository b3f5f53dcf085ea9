"""A reward function for reinforcement learning, on the verdicts of `check`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from solvemill._columns import bind_columns
from solvemill._data_sets import check
from solvemill._declared import PROBLEM_TYPES

Completion: TypeAlias = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]

# The last opening tag decides. If it is not closed, the group is unset and there is no answer.
_ANSWER_PATTERN = r"(?i)<answer>(?:([^<]*)</answer>)?"
# How `detail` starts if every move is legal, but the moves end elsewhere than at the goal.
_MISSED_GOAL_DETAILS = ("the board is not the goal", "the route ends at")
# Only the prompts of `generate --prompts --moves tile` contain this.
_TILE_MOVES_PHRASE = "the direction in which the tile moves"


def compute_rewards(completions: Iterable[Completion], **columns: Any) -> list[float]:
    """Returns a reward from 0 to 1 for each completion, by its last `<answer>` outside reasoning.

    An optimal solution gets 1, a longer one at least 0.5, and legal moves that end closer to
    the goal at most 0.4. Anything else gets 0, as does a bare number other than a correct -1.

    Args:
        completions: Texts, chat messages, or lists of chat messages.
        columns: Each completion's instance, in columns as `solve` reads them. Other keywords,
            `id` and `problem` among them, are ignored, except `moves="blank"` or `"tile"`.
            Without that, a completion has the move convention of its `prompts` or `prompt`.

    Raises:
        ValueError: No column holds an instance, a column's length is not that of `completions`,
            or an instance is invalid or its search gave up.
    """
    if isinstance(completions, str):
        raise TypeError("completions must be a list, not str")
    replies = [{"solution": completion} for completion in completions]
    names = _find_instance_columns(list(columns))
    if not names:
        raise ValueError("no keyword holds an instance; give a column such as tiles")
    for name in names:
        if len(columns[name]) != len(replies):
            raise ValueError(
                f"column {name} has {len(columns[name])} values for {len(replies)} completions"
            )
    if not replies:
        return []
    rows = zip(*(columns[name] for name in names), strict=True)
    instances = [dict(zip(names, row, strict=True)) for row in rows]
    conventions = _find_move_conventions(columns, len(replies))
    verdicts = {moves: _grade_replies(instances, replies, moves) for moves in set(conventions)}
    return [_compute_reward(verdicts[moves][index]) for index, moves in enumerate(conventions)]


def _find_move_conventions(columns: Mapping[str, Any], row_count: int) -> list[str]:
    if isinstance(moves := columns.get("moves"), str):
        return [moves] * row_count
    prompts = columns.get("prompts", columns.get("prompt"))
    if prompts is None or len(prompts) != row_count:
        return ["blank"] * row_count
    return ["tile" if _TILE_MOVES_PHRASE in str(prompt) else "blank" for prompt in prompts]


def _grade_replies(instances: Any, replies: Any, moves: Any) -> list[dict[str, Any]]:
    # Malformed and wrong replies are normal in training, so warnings about them are dropped.
    def is_relevant(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING

    logger = logging.getLogger("solvemill")
    logger.addFilter(is_relevant)
    try:
        verdicts = check(
            instances,
            replies,
            extract=_ANSWER_PATTERN,
            details=True,
            require_solution=True,
            moves=moves,
        )
    finally:
        logger.removeFilter(is_relevant)
    return list(verdicts.to_pylist())


def _find_instance_columns(names: list[str]) -> list[str]:
    # In many data sets, `problem` is the text of the question.
    ignored = {"problem"}
    for problem in ("hide_and_seek", "sharks"):
        # These need several fields, so a lone `target` or `size` is the caller's own column.
        fields = {field.name for field in PROBLEM_TYPES[problem]}.intersection(names)
        if len(fields) == 1:
            ignored |= fields
    names = [name for name in names if name not in ignored]
    plan = bind_columns(tuple(names), ())
    return [names[index] for index in plan.read if index not in (*plan.ids, *plan.optional)]


def _compute_reward(verdict: Mapping[str, Any]) -> float:
    expected, remaining = verdict["expected"], verdict["remaining"]
    if verdict["verdict"] == "unchecked":
        raise ValueError(f"completion {verdict['index']} cannot be graded: {verdict['detail']}")
    if verdict["verdict"] == "optimal":
        return 1.0
    if verdict["verdict"] == "suboptimal":
        return float(0.5 + 0.5 * expected / verdict["given"])
    if remaining is None or not verdict["detail"].startswith(_MISSED_GOAL_DETAILS):
        return 0.0
    return float(0.4 * (1 - remaining / expected)) if 0 <= remaining < expected else 0.0
