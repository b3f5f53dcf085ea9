"""Reads result files and writes instance files of any size, with the generated protobuf classes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from ctypes import c_void_p
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeAlias

from solvemill import _library
from solvemill._columns import ColumnPlanner
from solvemill._engine import run_interruptibly
from solvemill._json_lines import MAX_RECORD_BYTES

# Protobuf is imported on first use: `solve` does not need it, so Spark's executors do not.
if TYPE_CHECKING:
    from solvemill.instance_pb2 import Instance
    from solvemill.result_pb2 import Result

StrPath: TypeAlias = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 20
# With `goal` and `board` set, the plan reads no column only to check it for ambiguity.
_PLANNER = ColumnPlanner({"goal": b"", "board": b"board=3x3"})


class ResultFileError(ValueError):
    """A file is truncated, corrupt or not a result file."""


_READ_ERRORS = {_library.BAD_INPUT: ResultFileError, _library.FAILED: ResultFileError}
_WRITE_ERRORS: dict[int, type[Exception]] = {_library.FAILED: OSError}


def read_results(path: StrPath) -> Iterator["Result"]:
    """Yields the results in a result file, which may be a .zst or .gz.

    Raises:
        ResultFileError: The file is truncated or corrupt. The checksum is at its end, so
            results are verified only once the iteration has ended.
    """
    from solvemill.result_pb2 import ResultFile

    os.stat(path)  # Raises FileNotFoundError, instead of ResultFileError.
    with _File(path, _READ_ERRORS) as file:
        file.open(_library.open_results)
        while True:
            chunk = _library.Bytes()
            file.call(_library.read, chunk)
            if not (records := chunk.take()):
                return
            yield from ResultFile.FromString(records).results


def write_instances(path: StrPath, instances: Iterable["Instance | Mapping[str, Any]"]) -> int:
    """Writes a binpb instance file, and returns its instance count.

    Takes `Instance` messages, or dicts of their fields. The file is compressed if `path` ends
    in .zst or .gz, and appears only when it is complete.

    Raises:
        ValueError: An instance does not fit the schema or the size limit (the message has its
            index), or `path` has the extension of another format.
    """
    os.stat(os.path.dirname(os.path.abspath(path)))
    instance_count = 0
    with _File(path, _WRITE_ERRORS) as file:
        file.open(_library.create_instances)

        def write_chunk(format_name: bytes, chunk: bytearray) -> None:
            file.call(_library.write, format_name, bytes(chunk), len(chunk))
            chunk.clear()

        for are_dicts, group in groupby(instances, lambda instance: isinstance(instance, Mapping)):
            format_name = b"jsonl" if are_dicts else b"binpb"
            chunk = bytearray()
            for instance in group:
                chunk += _encode_record(instance, instance_count)
                instance_count += 1
                if len(chunk) >= _CHUNK_BYTES:
                    write_chunk(format_name, chunk)
            write_chunk(format_name, chunk)
        file.call(_library.commit)
    return instance_count


class _File:
    """Owns a solvemill_file. Ctrl-C interrupts a call that blocks on a pipe."""

    def __init__(self, path: StrPath, errors: Mapping[int, type[Exception]]) -> None:
        # To the engine, a bare "-" is a standard stream.
        self._path = os.fsencode("./-" if os.fspath(path) == "-" else path)
        if b"\0" in self._path:
            raise ValueError("`path` contains a null character")
        self._errors = errors
        self._may_block = os.path.exists(path) and not os.path.isfile(path)
        self._pointer = c_void_p()
        self._interrupted_calls: list[Future[None]] = []

    def __enter__(self) -> "_File":
        return self

    def __exit__(self, *_: object) -> None:
        if self._interrupted_calls:
            self._interrupted_calls[0].add_done_callback(
                lambda _: _library.close_file(self._pointer)
            )
        else:
            _library.close_file(self._pointer)

    def open(self, function: Any) -> None:
        """Opens the file with the library function `function`."""
        self._run_call(function, self._path, self._pointer)

    def call(self, function: Any, *arguments: object) -> None:
        """Calls the library function `function` with the open file and `arguments`."""
        self._run_call(function, self._pointer, *arguments)

    def _run_call(self, function: Any, *arguments: object) -> None:
        def run_call() -> None:
            _library.raise_for_code(function(*arguments), self._errors)

        if self._may_block:
            run_interruptibly(run_call, self, self._interrupted_calls.append)
        else:
            run_call()


def _encode_record(instance: "Instance | Mapping[str, Any]", index: int) -> bytes:
    from solvemill.instance_pb2 import InstanceFile

    if not isinstance(instance, Mapping):
        record = InstanceFile(instances=[instance]).SerializeToString()
        size = instance.ByteSize()
    elif len(read := _PLANNER.get_row_plan(instance)[1].read) < len(instance):
        unknown_name = next(
            name for column_index, name in enumerate(instance) if column_index not in read
        )
        raise ValueError(f"instance {index}: an instance has no field {unknown_name!r}")
    else:
        try:
            record = _PLANNER.encode_row(instance).encode()
        except TypeError as error:
            raise ValueError(f"instance {index}: {error}") from error
        size = len(record)
    if size > MAX_RECORD_BYTES:
        raise ValueError(f"instance {index}: it is over the limit of 16 MiB for a record")
    return record
