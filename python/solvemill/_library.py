"""The functions of solvemill.h and api/python_calls.cc. Each releases the GIL while it runs."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

USAGE, FAILED, NO_ANSWER, CANCELLED, BAD_INPUT = 2, 3, 4, 5, 6

_library = ctypes.CDLL(str(Path(__file__).parent / "lib" / "libsolvemill.so"))


class Bytes(ctypes.Structure):
    """A solvemill_bytes: an output buffer that the library allocates."""

    _fields_ = (("data", c_void_p), ("size", c_size_t), ("owner", c_void_p))

    def take(self) -> bytes:
        """Returns a copy, and frees the buffer."""
        try:
            return bytes((ctypes.c_char * self.size).from_address(self.data)) if self.size else b""
        finally:
            _free(self)


def _load_function(name: str, result_type: Any, *argument_types: Any) -> Any:
    return ctypes.CFUNCTYPE(result_type, *argument_types)((f"solvemill_{name}", _library))


LogCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
_OPTIONS, _HANDLE, _OUTPUT = POINTER(c_char_p), POINTER(c_void_p), POINTER(Bytes)
_INPUT = (c_char_p, c_size_t)

_get_message = _load_function("message", c_char_p)
_free = _load_function("free", None, _OUTPUT)
open_engine = _load_function("open", c_int, _OPTIONS, c_void_p, _HANDLE)
set_log = _load_function("set_log", None, c_void_p, LogCallback, c_void_p)
cancel = _load_function("cancel", None, c_void_p)
close = _load_function("close", None, c_void_p)
solve = _load_function("solve", c_int, c_void_p, *_INPUT, _OUTPUT)
generate = _load_function("generate", c_int, c_void_p, _OPTIONS, *_INPUT, _OUTPUT)
check = _load_function("check", c_int, c_void_p, _OPTIONS, *_INPUT, *_INPUT, _OUTPUT, _OUTPUT)
solve_arrow = _load_function(
    "solve_arrow", c_int, c_void_p, c_void_p, c_void_p, c_int64, c_void_p, c_void_p
)
distances = _load_function(
    "distances", c_int, c_void_p, c_void_p, c_int, c_size_t, c_int, c_int, c_void_p, c_void_p
)
open_results = _load_function("open_results", c_int, c_char_p, _HANDLE)
read = _load_function("read", c_int, c_void_p, _OUTPUT)
create_instances = _load_function("create_instances", c_int, c_char_p, _HANDLE)
write = _load_function("write", c_int, c_void_p, c_char_p, *_INPUT)
commit = _load_function("commit", c_int, c_void_p)
close_file = _load_function("close_file", None, c_void_p)
bind_columns = _load_function("python_bind", c_int, _OPTIONS, _OUTPUT)
verify = _load_function("python_verify", c_int, c_void_p)
take_warnings = _load_function("python_warnings", c_int, c_void_p, _OUTPUT)

VERSION: str = _load_function("version", c_char_p)().decode()


def make_option_array(options: Sequence[bytes]) -> Any:
    """Returns a NULL-terminated array of C strings. NULs separate a repeated option's values."""
    parts = [part for option in options for part in option.split(b"\0")]
    return (c_char_p * (len(parts) + 1))(*parts)


def raise_for_code(code: int, errors: Mapping[int, type[Exception]] | None = None) -> None:
    """Raises unless `code` is success. Call it on the same thread: messages are thread-local."""
    if code != 0:
        default = RuntimeError if code in (FAILED, CANCELLED) else ValueError
        raise (errors or {}).get(code, default)(os.fsdecode(_get_message()))
