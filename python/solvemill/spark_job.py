"""Solves an instance file on shared storage with Spark, one task for each range of it.

    spark-submit --archives solvemill.tar.gz#solvemill spark_job.py INPUT OUTPUT_DIR --parts N

OUTPUT_DIR gets part-NNNNN.binpb, then _summary.json and _SUCCESS. Running again solves only the
missing parts. This file needs only pyspark and the solvemill binary.
"""

# Spark 4.0 runs on Python 3.9, which cannot evaluate these annotations.
from __future__ import annotations

import argparse
import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pyspark import SparkFiles, TaskContext
from pyspark.sql import SparkSession

_ARCHIVED_BINARY = "solvemill/bin/solvemill"
# Exit code 4 means that some instance has no answer, but the output is complete.
_EXIT_CODES_OF_COMPLETE_RUNS = (0, 4)
# A plan records their flags in this order, so a new one goes last.
_FORWARDED_OPTIONS = (
    "solutions",
    "max_nodes",
    "large_tables",
    "goal",
    "bounds",
    "effort",
    "next_moves",
    "blank",
    "search_stats",
    "timeout",
)


class JobError(Exception):
    """The job cannot continue."""


@dataclass(frozen=True)
class Part:
    """A line of `solvemill split`."""

    offset: int = 0
    length: int = 0
    first_index: int = 0
    count: int = 0


@dataclass(frozen=True)
class Job:
    """The configuration that the driver and the tasks share."""

    input: Path
    output_directory: Path
    binary: str | None
    solve_flags: Sequence[str]  # The flags that affect the results.
    table_flags: Sequence[str]
    checkpoint_flags: Sequence[str] = ()

    def run_binary(self, *arguments: object) -> str:
        """Runs solvemill on this machine, and returns its standard output."""
        command = [self.binary or _find_binary(), *map(str, arguments)]
        process = subprocess.run(command, capture_output=True, check=False)
        if process.returncode not in _EXIT_CODES_OF_COMPLETE_RUNS:
            message = process.stderr.decode(errors="replace").strip()
            raise JobError(f"{command[0]} {command[1]} exited with {process.returncode}: {message}")
        return process.stdout.decode()

    def list_outputs(self) -> set[str]:
        """Lists the output directory. Unlike a stat, this bypasses NFS's negative lookup cache."""
        self.output_directory.mkdir(parents=True, exist_ok=True)
        return set(os.listdir(self.output_directory))

    def get_part_path(self, index: int) -> Path:
        """Returns the path of the finished part `index`."""
        return self.output_directory / f"part-{index:05}.binpb"

    def solve_part(self, indexed_part: tuple[int, Part]) -> None:
        """Solves one range, as a task."""
        index, part = indexed_part
        task = TaskContext.get()
        # Spark may run two attempts at once. They write the same bytes, so either may win.
        attempt = self.output_directory / f".attempt-{index:05}-{secrets.token_hex(4)}.binpb"
        self.run_binary(
            "solve",
            self.input,
            f"--output={attempt}",
            f"--range={part.offset}:{part.length}",
            f"--first-index={part.first_index}",
            f"--threads={task.cpus() if task else 1}",
            "--quiet",
            *self.solve_flags,
            *self.checkpoint_flags,
            *self.table_flags or _get_fallback_flags(),
        )
        attempt.replace(self.get_part_path(index))

    def plan_parts(self, part_count: int) -> list[Part]:
        """Returns the ranges in _plan.json, which the first run writes and later runs verify."""
        status = self.input.stat()
        settings = {
            "version": self.run_binary("--version").strip(),
            "input": str(self.input),
            "input size": status.st_size,
            "input modification time": status.st_mtime_ns,
            "options": list(self.solve_flags),
        }
        path = self.output_directory / "_plan.json"
        names = self.list_outputs()
        if path.name not in names:
            if any(name.startswith(("part-", "_summary.json", "_SUCCESS")) for name in names):
                raise JobError(
                    f"{self.output_directory} contains another job's files; use a new directory"
                )
            lines = self.run_binary(
                "split", self.input, f"--parts={part_count}", "--quiet"
            ).splitlines()
            ranges = [json.loads(line) for line in lines]
            _write_atomically(path, json.dumps({"settings": settings, "parts": ranges}) + "\n")
        plan = json.loads(path.read_text())
        for name, value in settings.items():
            if plan["settings"][name] != value:
                raise JobError(
                    f"{self.output_directory} was created with the {name} "
                    f"{plan['settings'][name]!r}, not {value!r}; use a new directory"
                )
        # An empty input still gets a result file.
        return [Part(**part) for part in plan["parts"]] or [Part()]

    def finish(self, parts: Sequence[Part]) -> None:
        """Verifies the parts, and writes _summary.json and _SUCCESS."""
        summary = self.run_binary(
            "stats", "--json", "--quiet", *map(self.get_part_path, range(len(parts)))
        )
        found, expected = json.loads(summary)["instances"], sum(part.count for part in parts)
        if found != expected:
            raise JobError(
                f"the parts in {self.output_directory} hold {found} results, not {expected}"
            )
        for stale_file in self.output_directory.glob(".attempt-*"):
            stale_file.unlink(missing_ok=True)
        _write_atomically(self.output_directory / "_summary.json", summary)
        _write_atomically(self.output_directory / "_SUCCESS", "")


def get_fallback_table_directory() -> str | None:
    """Returns a local directory for this user's tasks, or None if the default one is usable."""
    if os.environ.get("SOLVEMILL_TABLES"):
        return None
    cache, home = os.environ.get("XDG_CACHE_HOME", ""), os.environ.get("HOME", "")
    if cache.startswith("/") or home:
        default_directory = Path(
            cache if cache.startswith("/") else f"{home}/.cache", "solvemill/tables"
        )
        with contextlib.suppress(OSError):
            default_directory.mkdir(parents=True, exist_ok=True)
            if os.access(default_directory, os.W_OK) or any(default_directory.glob("*.table")):
                return None
    directory = Path(tempfile.gettempdir(), f"solvemill-tables-{os.getuid()}")
    directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    # Another user with write access could replace the tables, and so change the answers.
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise JobError(f"{directory} is not private to this user; specify a table directory")
    print(
        f"solvemill: there is no writable home, so tables are kept in {directory}", file=sys.stderr
    )
    return str(directory)


def _get_fallback_flags() -> list[str]:
    directory = get_fallback_table_directory()
    return [f"--tables={directory}"] if directory else []


def _find_binary() -> str:
    # YARN and Kubernetes unpack an archive into the working directory.
    for candidate in (SparkFiles.get(_ARCHIVED_BINARY), _ARCHIVED_BINARY, "solvemill"):
        if found := shutil.which(candidate):
            return found
    raise JobError(
        "solvemill is not on the PATH; give --binary, "
        "or spark-submit --archives solvemill.tar.gz#solvemill"
    )


def _write_atomically(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _parse_arguments() -> tuple[Job, int | None]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", type=Path, help="an uncompressed binpb or jsonl instance file")
    parser.add_argument("output_directory", type=Path, help="the directory for the parts")
    parser.add_argument("--parts", type=int, help="the maximum part count (default: 4 per core)")
    parser.add_argument("--binary", help="solvemill's path on every machine")
    forwarded = parser.add_argument_group("as for `solvemill solve`")
    forwarded.add_argument("--solutions", action="store_true")
    forwarded.add_argument("--moves", choices=["blank", "tile"], default="blank")
    forwarded.add_argument("--max-nodes", type=int)
    forwarded.add_argument("--large-tables", action="store_true")
    forwarded.add_argument("--tables")
    forwarded.add_argument("--goal")
    forwarded.add_argument("--blank", type=int)
    forwarded.add_argument("--bounds", action="store_true")
    forwarded.add_argument("--effort", type=int)
    forwarded.add_argument("--next-moves", action="store_true")
    forwarded.add_argument("--search-stats", action="store_true")
    forwarded.add_argument("--timeout", type=float)
    forwarded.add_argument("--checkpoints", type=Path, help="a directory on shared storage")
    arguments = parser.parse_args()

    flags = [f"--moves={arguments.moves}"]
    for name in _FORWARDED_OPTIONS:
        value, flag = getattr(arguments, name), "--" + name.replace("_", "-")
        if value is not None and value is not False:
            flags.append(flag if value is True else f"{flag}={value}")
    table_flags = [f"--tables={arguments.tables}"] if arguments.tables else []
    checkpoint_flags = (
        [f"--checkpoints={arguments.checkpoints.absolute()}"] if arguments.checkpoints else []
    )
    job = Job(
        arguments.input.absolute(),
        arguments.output_directory.absolute(),
        arguments.binary,
        flags,
        table_flags,
        checkpoint_flags,
    )
    return job, arguments.parts


def main() -> None:
    """Runs the job that the command line describes."""
    job, part_count = _parse_arguments()
    with SparkSession.builder.appName("solvemill").getOrCreate() as spark:
        context = spark.sparkContext
        parts = job.plan_parts(4 * context.defaultParallelism if part_count is None else part_count)
        (job.output_directory / "_SUCCESS").unlink(missing_ok=True)
        existing_names = job.list_outputs()
        missing = [
            (index, part)
            for index, part in enumerate(parts)
            if job.get_part_path(index).name not in existing_names
        ]
        if missing:
            context.parallelize(missing, len(missing)).foreach(job.solve_part)
        job.finish(parts)
    print(f"solved {len(missing)} of {len(parts)} parts")


if __name__ == "__main__":
    try:
        main()
    except (JobError, OSError) as error:
        sys.exit(f"solvemill: {error}")
