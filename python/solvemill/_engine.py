"""Opens engines from keyword arguments, and runs library calls that Ctrl-C can interrupt."""

import logging
import operator
import os
import queue
import re
import signal
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from ctypes import c_void_p
from typing import Any, TypeVar

from solvemill import _library
from solvemill._declared import SEPARATORS

T = TypeVar("T")

_MAX_CACHED_TABLE_OWNERS = 8
_POLL_SECONDS = 0.1
_CANCEL_TIMEOUT_SECONDS = 10
# As in the engine, workers leave all but synchronous signals to the host program's threads.
_BLOCKED_SIGNALS = signal.valid_signals() - {
    signal.Signals["SIG" + name]
    for name in ("BUS", "FPE", "ILL", "SEGV", "SYS", "TRAP", "PIPE", "TTIN", "TTOU", "XFSZ")
}
_logger = logging.getLogger("solvemill")


def _log_message(_context: object, is_warning: int, text: bytes) -> None:
    _logger.log(logging.WARNING if is_warning else logging.INFO, "%s", os.fsdecode(text))


_LOG_CALLBACK = _library.LogCallback(_log_message)


def format_options(options: Mapping[str, Any], kinds: Mapping[str, str]) -> dict[str, bytes]:
    """Maps each keyword that is set to `flag=value`, with NULs between repeated options."""
    formatted = {}
    for name, value in options.items():
        if name not in kinds:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        values = _convert_to_pairs(value) if kinds[name] == "pairs" else [value]
        texts = [
            text for item in values if (text := _format_value(name, kinds[name], item)) is not None
        ]
        if any(b"\0" in text for text in texts):
            raise ValueError(f"{name}: the value contains a null character")
        if texts:
            flag = name.replace("_", "-").encode()
            formatted[name] = b"\0".join(flag + b"=" + text for text in texts)
    return formatted


def _convert_to_pairs(value: Any) -> list[Any]:
    """Returns `value`, which is a dict, one "FIELD=NAME" or a list of them, as a list."""
    if isinstance(value, Mapping):
        return [f"{field}={name}" for field, name in value.items()]
    return [value] if value is None or isinstance(value, str) else list(value)


def _format_value(name: str, kind: str, value: Any) -> bytes | None:
    if kind == "flag":
        return b"on" if value else None
    if kind == "path":
        return os.fsencode(os.path.abspath(value)) if value else None
    if value is None:
        return None
    if kind == "integer":
        if not hasattr(value, "__index__"):
            raise TypeError(f"{name}: {value!r} is not an integer")
        return str(operator.index(value)).encode()
    if isinstance(value, re.Pattern):
        raise TypeError(f"{name}: give the pattern as text, in RE2's syntax, not compiled")
    value = convert_to_lists(value)
    items = value if isinstance(value, list) else [value]
    return SEPARATORS.get(name, ",").join(map(str, items)).encode()


def convert_to_lists(value: Any) -> Any:
    """Converts arrays, iterators and NumPy scalars to nested lists and Python scalars.

    The engine cannot parse `str` of an array, and an iterator can be read only once.
    """
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str) or not isinstance(value, Iterable):
        return value
    return [convert_to_lists(item) for item in value]


class Engine:
    """Owns a solvemill_engine, and closes it when garbage-collected."""

    def __init__(self, options: Sequence[bytes], table_owner: "Engine | None") -> None:
        pointer = c_void_p()
        shared = None if table_owner is None else table_owner.pointer
        option_array = _library.make_option_array([b"python", *options])
        _library.raise_for_code(_library.open_engine(option_array, shared, pointer))
        self.pointer: int | None = pointer.value
        # Not at exit, when an interrupted call may still be using it.
        weakref.finalize(self, _library.close, self.pointer).atexit = False  # type: ignore[misc]

    def call(self, function: Callable[[], T]) -> T:
        """Runs `function` and issues the engine's warnings. Ctrl-C cancels the engine."""

        def cancel(future: Future[T]) -> None:
            _library.cancel(self.pointer)
            _worker_pool.add_cancelled_call(future)

        try:
            result = run_interruptibly(function, self, cancel)
        except RuntimeError:
            clear_table_cache()
            raise
        lines = _library.Bytes()
        _library.raise_for_code(_library.take_warnings(self.pointer, lines))
        for line in lines.take().decode().splitlines():
            warn(line)
        return result


def warn(message: str) -> None:
    """Issues one of the engine's warnings about columns."""
    warnings.warn(message, stacklevel=2)


def run_interruptibly(
    function: Callable[[], T], keep_alive: object, on_interrupt: Callable[[Future[T]], object]
) -> T:
    """Runs `function` on a worker thread, since Python handles signals only between bytecodes.

    On Ctrl-C it calls `on_interrupt` and raises without waiting. `keep_alive` stays referenced
    until `function` returns.
    """
    future = _worker_pool.submit(function, keep_alive)
    try:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(_POLL_SECONDS)
    except BaseException:
        on_interrupt(future)
        raise
    return future.result()


# An LRU cache of the engines that own tables, keyed by table options; the most recent is last.
_table_owners: dict[tuple[bytes, ...], Engine] = {}
# Called by `clear_table_cache`, for modules that cache their own engines.
table_cache_clear_callbacks: list[Callable[[], None]] = []


def open_engine(options: Mapping[str, bytes], *extra_options: bytes) -> Engine:
    """Returns a new engine that shares tables with earlier engines of the same table options."""
    table_option = format_options(
        {"tables": os.environ.get("SOLVEMILL_TABLES")}, {"tables": "path"}
    )
    options = {**table_option, **options}
    key = tuple(options[name] for name in ("tables", "large_tables") if name in options)
    if (table_owner := _table_owners.pop(key, None)) is None:
        table_owner = Engine(key, None)
        _library.set_log(table_owner.pointer, _LOG_CALLBACK, None)
    _table_owners[key] = table_owner
    for oldest in list(_table_owners)[:-_MAX_CACHED_TABLE_OWNERS]:
        _table_owners.pop(oldest, None)
    return Engine([*options.values(), *extra_options], table_owner)


def clear_table_cache() -> None:
    """Drops the cached tables. They cache a load error, whose cause the caller may fix."""
    _table_owners.clear()
    for callback in table_cache_clear_callbacks:
        callback()


class _WorkerPool:
    """Reusable daemon threads. Unlike a ThreadPoolExecutor's, they do not delay exit."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Empties the pool. A forked child does not inherit the threads."""
        self._idle_queues: list[queue.SimpleQueue[Any]] = []
        self._cancelled: set[Future[Any]] = set()

    def add_cancelled_call(self, future: Future[Any]) -> None:
        """Makes a fork wait for `future`: a call in progress would make the child's calls fail."""
        self._cancelled.add(future)
        future.add_done_callback(self._cancelled.discard)

    def wait_for_cancelled_calls(self) -> None:
        """Runs before a fork. After a timeout, the child's calls raise RuntimeError."""
        wait(self._cancelled.copy(), _CANCEL_TIMEOUT_SECONDS)

    def submit(self, function: Callable[[], T], keep_alive: object) -> Future[T]:
        """Runs `function` on an idle or new thread, and references `keep_alive` until it ends."""
        try:
            task_queue = self._idle_queues.pop()
        except IndexError:
            task_queue = queue.SimpleQueue()
            threading.Thread(
                target=self._run_worker, args=[task_queue], name="solvemill", daemon=True
            ).start()
        future: Future[T] = Future()
        task_queue.put((function, future, keep_alive))
        return future

    def _run_worker(self, task_queue: queue.SimpleQueue[Any]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _BLOCKED_SIGNALS)
        while True:
            self._run_task(task_queue, *task_queue.get())

    def _run_task(
        self,
        task_queue: queue.SimpleQueue[Any],
        function: Callable[[], T],
        future: Future[T],
        _: object,
    ) -> None:
        # Become idle before completing `future`, or the next call would start another thread.
        try:
            result = function()
        except Exception as error:
            self._idle_queues.append(task_queue)
            future.set_exception(error)
        else:
            self._idle_queues.append(task_queue)
            future.set_result(result)


_worker_pool = _WorkerPool()
os.register_at_fork(before=_worker_pool.wait_for_cancelled_calls, after_in_child=_worker_pool.reset)
