"""A call in a forked child, such as a data loader's worker, succeeds or raises. It never hangs."""

from support import THREE_MOVES, run_python

PRELUDE = f"""
import logging, os, signal, sys, threading
import numpy, solvemill

board = {THREE_MOVES}

def run_in_child(function):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        try:
            print(function(), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""

DURING_A_BUILD = """
building, forked = threading.Event(), threading.Event()

def block_table_build(record):
    building.set()
    forked.wait()

def solve():
    return solvemill.solve([dict(tiles=board)], tables=sys.argv[1])["answer"][0]

logging.getLogger("solvemill").setLevel(logging.INFO)
logging.getLogger("solvemill").addFilter(block_table_build)
builder = threading.Thread(target=solve)
builder.start()
building.wait()
run_in_child(solve)
run_in_child(lambda: solvemill.distances([board], tables=sys.argv[1]))
forked.set()
builder.join()
print(solve())
"""

BETWEEN_CALLS = """
def solve_boards():
    boards = numpy.tile(board, (70_000, 1))
    rows = solvemill.solve([dict(tiles=board)] * 3000, threads=4)
    return int(solvemill.distances(boards[:5]).max() + solvemill.distances(boards).min()), len(rows)

for _ in range(5):
    solve_boards()
    run_in_child(solve_boards)
run_in_child(lambda: solvemill.distances([board], tables=sys.argv[1]))
"""

AFTER_CTRL_C = """
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    solvemill.solve([dict(tiles=[*range(48, -1, -1)])], max_nodes=10**12)
except KeyboardInterrupt:
    run_in_child(lambda: solvemill.distances([board]))
"""


def test_a_child_forked_just_after_ctrl_c_works():
    assert run_python(PRELUDE + AFTER_CTRL_C, timeout=120) == "[3]\n"


def test_a_child_forked_during_a_table_build_gets_an_error(tmp_path):
    *children, parent = run_python(PRELUDE + DURING_A_BUILD, tmp_path, timeout=120).splitlines()
    assert ["forked while" in message for message in children] == [True, True]
    assert parent == "3"


def test_a_child_forked_between_calls_solves_and_builds(tmp_path):
    assert run_python(PRELUDE + BETWEEN_CALLS, tmp_path, timeout=120) == "(6, 3000)\n" * 5 + "[3]\n"
