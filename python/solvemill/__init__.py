"""Exact answers in bulk: sliding puzzles, hide and seek, and sharks."""

from solvemill import _library
from solvemill._data_sets import check, generate
from solvemill._declared import Options
from solvemill._distances import distances
from solvemill._files import ResultFileError, read_results, write_instances
from solvemill._rewards import compute_rewards
from solvemill._solve import RESULT_SCHEMA, solve, solve_batches

__version__ = _library.VERSION

__all__ = [
    "RESULT_SCHEMA",
    "Options",
    "ResultFileError",
    "check",
    "compute_rewards",
    "distances",
    "generate",
    "read_results",
    "solve",
    "solve_batches",
    "write_instances",
]
