"""Constants and helpers shared by the tests, which run under tools/with-python."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
STAGE = Path(os.environ["SOLVEMILL_STAGE"])

THREE_MOVES = [1, 0, 3, 4, 2, 5, 7, 8, 6]
HIDE_AND_SEEK = {"start": 5, "target": 17}
# 80 moves from the goal, the maximum. Solving 1000 copies takes longer than any test's timeout.
HARDEST_FIFTEEN = [0, 12, 9, 13, 15, 11, 10, 14, 3, 7, 2, 5, 4, 8, 6, 1]


def run_command(*command, exit_codes=(0,), **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode in exit_codes, process.stderr[-5000:]
    return process


def run_cli(*arguments):
    return run_command("solvemill", *arguments, exit_codes=(0, 4)).stdout


def run_python(script, *arguments, **options):
    return run_command(sys.executable, "-c", script, *arguments, **options).stdout


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def solve_file(path, *flags):
    """Returns the results of `solvemill solve`, as dicts."""
    return parse_lines(run_cli("solve", path, *flags))


def make_flags(options):
    """Returns the command-line flags for keywords whose values are numbers, text or True."""
    return [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]


def get_answers(results):
    return [(row["id"], row["status"], row["answer"]) for row in results]
