"""SIGINT handling. Each test runs in a subprocess."""

import os

import pytest

from support import HARDEST_FIFTEEN, run_python

CALLS = {
    "dicts": "solvemill.solve([{'tiles': board}] * 1000)",
    "arrow": "solvemill.solve(pyarrow.table({'tiles': [board] * 1000}))",
    "distances": "solvemill.distances([board] * 1000)",
    "check": "solvemill.check([{'tiles': board}] * 1000, [{'answer': 80}] * 1000)",
}

SCRIPT = """
import logging, os, signal, sys, threading, time
import numpy, pyarrow, solvemill
from solvemill import _engine

def interrupt(*_):
    os.kill(os.getpid(), signal.SIGINT)

board = {board}
if sys.argv[1] == "search":
    solvemill.solve([dict(tiles=board)], max_nodes=0)
    threading.Timer(0.5, interrupt).start()
else:
    logging.getLogger("solvemill").setLevel(logging.INFO)
    logging.getLogger("solvemill").addFilter(interrupt)
try:
    {call}
except KeyboardInterrupt:
    print(solvemill.solve([dict(start=5, target=17)])["answer"][0])

# The interrupted call itself must end, so every worker must become idle.
count_workers = lambda: [thread.name for thread in threading.enumerate()].count("solvemill")
while len(_engine._worker_pool._idle_queues) < count_workers():
    time.sleep(0.01)
"""


def run_and_interrupt(call, phase, **options):
    return run_python(
        SCRIPT.format(board=HARDEST_FIFTEEN, call=call), phase, timeout=120, **options
    )


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_cancels_a_search(call):
    assert run_and_interrupt(CALLS[call], "search") == "2\n"


@pytest.mark.parametrize("call", ["dicts", "distances"])
def test_ctrl_c_cancels_a_table_build(tmp_path, call):
    environment = os.environ | {"SOLVEMILL_TABLES": str(tmp_path)}
    assert run_and_interrupt(CALLS[call], "build", env=environment) == "2\n"


@pytest.mark.parametrize(
    "call", ["list(solvemill.read_results(p))", "solvemill.write_instances(p, [])"]
)
def test_ctrl_c_interrupts_a_blocked_pipe(tmp_path, call):
    os.mkfifo(tmp_path / "pipe")
    script = f"""
import os, signal, sys, threading, solvemill
p = sys.argv[1]
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python(script, tmp_path / "pipe", timeout=120) == "interrupted\n"


def test_worker_threads_block_signals():
    script = """
import os, signal, sys
# Other packages start threads on import, which must block SIGTERM too.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
import numpy, pyarrow, solvemill
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
solvemill.solve([{"start": 5, "target": 17}], threads=3)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.kill(os.getpid(), signal.SIGTERM)
print(signal.sigwait([signal.SIGTERM]).name)
"""
    assert run_python(script) == "SIGTERM\n"
