"""The installed wheel's libraries, metadata and imports."""

import importlib.metadata
import re
import sys
from pathlib import Path

import pytest

import solvemill
from support import run_command, run_python

LIBRARIES = Path(solvemill.__file__).parent / "lib"

LOAD_ENGINE = f"import ctypes; ctypes.CDLL('{LIBRARIES}/libsolvemill.so')"
LOAD_ARROW = "import duckdb, pyarrow.dataset"
USE_BOTH = """
import pyarrow, solvemill
# Printing a number uses libstdc++'s locales, which two loaded copies may share and corrupt.
assert "12345" in str(pyarrow.array([12345]))
assert solvemill.solve([{"puzzle": {"tiles": [1, 2, 0, 3]}}])["answer"][0].as_py() == 1
print(open("/proc/self/maps").read())
"""


@pytest.mark.parametrize("order", [(LOAD_ENGINE, LOAD_ARROW), (LOAD_ARROW, LOAD_ENGINE)])
def test_the_engine_and_pyarrow_keep_their_own_libraries(order):
    mapped = run_python("\n".join([*order, USE_BOTH]))
    copies = {Path(path).parent for path in re.findall(r"/.*libstdc\+\+.*", mapped)}
    assert copies == {LIBRARIES, Path(sys.prefix, "lib")}


def test_the_engine_needs_only_its_own_libraries_and_not_arrow():
    listing = run_command("ldd", LIBRARIES / "libsolvemill.so").stdout
    assert "libtbb" in listing
    assert not list(LIBRARIES.glob("*arrow*"))
    for name, path in re.findall(r"(\S+) => (.*)", listing):
        assert path.startswith(str(LIBRARIES)) or re.match(r"lib(c|m|dl|rt|pthread)\.so", name)


def test_the_wheel_is_typed_and_licensed():
    distribution = importlib.metadata.distribution("solvemill")
    assert distribution.version == solvemill.__version__
    names = {file.name for file in distribution.files}
    assert {"py.typed", "result_pb2.pyi", "LICENSE", "gcc.txt"} <= names
    assert distribution.metadata["License-Expression"] == "Apache-2.0"
    licenses = distribution.metadata.get_all("License-File")
    assert {"LICENSE", "gcc.txt"} <= set(licenses)
    assert all(distribution.read_text(f"licenses/{name}") for name in licenses)


def test_solving_tables_imports_neither_protobuf_nor_spark():
    script = """
import sys, solvemill
solvemill.solve([{"start": 5, "target": 17}])
print({"google.protobuf", "pyspark"} & sys.modules.keys())
"""
    assert run_python(script) == "set()\n"
