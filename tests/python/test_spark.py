"""Spark, on a cluster of two executors. Startup is slow, so each test has many assertions."""

import ast
import json
import os
import sys
import tempfile
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

import solvemill.spark
from solvemill.spark_job import Job, JobError, get_fallback_table_directory
from support import (
    HIDE_AND_SEEK,
    STAGE,
    THREE_MOVES,
    get_answers,
    run_cli,
    run_command,
    solve_file,
    write_lines,
)

CLUSTER = {
    "spark.master": "local-cluster[2,1,512]",
    "spark.executor.memory": "512m",
    "spark.ui.enabled": "false",
    # Otherwise the first executor to start might get every task.
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.cores.max": "2",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}
JOB = STAGE / "share/solvemill/spark_job.py"


@pytest.fixture(scope="module")
def spark_home(tmp_path_factory):
    """A local cluster's workers keep their files here. This process's sessions share one JVM."""
    home = tmp_path_factory.mktemp("spark")
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(os.path.join(pyspark.__path__[0], name))
    return home


@pytest.fixture(autouse=True)
def _set_spark_environment(spark_home, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_HOME", str(spark_home))
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.13")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.chdir(tmp_path)


def submit_job(*arguments, cluster=CLUSTER, **options):
    settings = [f"--conf={name}={value}" for name, value in cluster.items()]
    return run_command("spark-submit", *settings, *arguments, **options)


def assert_every_type_is_kept(spark, directory):
    """Not a separate test, since starting a session takes longer than these assertions."""
    values = [
        *(
            "true",
            "1Y",
            "1S",
            "1",
            "1L",
            "1.5F",
            "double('inf')",
            "1.50BD",
            "1e30BD",
            "'é'",
            "X'FF'",
        ),
        *("DATE'9999-12-31'", "TIMESTAMP_NTZ'9999-12-31'", "TIMESTAMP'9999-12-31 01:02:03.456789'"),
        *("INTERVAL '1-2' YEAR TO MONTH", "INTERVAL '1 02:03:04.5' DAY TO SECOND"),
        *("array(TIMESTAMP'2026-03-01', NULL)", "map('a', 1)", "named_struct('a', array(1))"),
        """parse_json('{"a": [1]}')""",
    ]
    columns = [f"if(id = 0, {value}, NULL) AS c{i}" for i, value in enumerate(values)]
    table = spark.range(2, numPartitions=1).selectExpr(*columns, "5L start", "17L target", "id day")
    table.write.partitionBy("day").parquet(str(directory / "in"))
    run_cli("solve", directory / "in", "--keep=all", "-o", f"{directory}/out/", "--to=parquet")
    written = spark.read.parquet(str(directory / "in"))
    results = spark.read.parquet(str(directory / "out")).select(written.columns)
    assert results.schema == written.schema
    rows = [set(frame.selectExpr("string(struct(*))").collect()) for frame in (results, written)]
    assert rows[0] == rows[1]


def test_a_data_frame_gets_its_results(tmp_path, instance_file, expected):
    def fail_once(batches):
        task = pyspark.TaskContext.get()
        (tmp_path / f"executor-{os.getsid(0)}-{os.getppid()}").touch()
        if task.partitionId() == 1 and task.attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise OSError("injected failure")
        yield from batches

    settings = CLUSTER | {"spark.sql.execution.arrow.maxRecordsPerBatch": "100"}
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        frame = spark.read.json(str(instance_file)).selectExpr("*", "array(id) AS kept")
        flaky = frame.repartition(4).mapInArrow(fail_once, frame.schema)
        solved = solvemill.spark.solve(flaky, solutions=True)
        assert solved.columns == [*frame.columns, "result"]
        results = {row.kept[0]: row.result.asDict() for row in solved.collect()}
        with pytest.raises(ValueError, match="already has"):
            solvemill.spark.solve(solved)
        frame.write.json(str(tmp_path / "written"))
        assert_every_type_is_kept(spark, tmp_path)

    assert results == {
        row["id"]: {name: value for name, value in row.items() if name not in ("index", "id")}
        for row in solve_file(instance_file, "--solutions")
    }
    assert (tmp_path / "failed").exists()
    assert len(list(tmp_path.glob("executor-*"))) >= 2
    written = sorted((tmp_path / "written").glob("part-*.json"))
    assert get_answers(solve_file(*written)) == get_answers(expected)


def test_unusual_column_names_and_executors_without_a_home_directory(tmp_path, spark_home):
    (tmp_path / "file").touch()
    environment = {
        "SOLVEMILL_TABLES": "",
        "XDG_CACHE_HOME": "",
        "HOME": tmp_path / "file",  # Not even root can create a directory in it.
        "TMPDIR": tmp_path,
    }
    settings = {f"spark.executorEnv.{name}": str(value) for name, value in environment.items()}
    with SparkSession.builder.config(map=CLUSTER | settings).getOrCreate() as spark:
        rows = spark.range(4, numPartitions=4)
        tiles = f"array{tuple(THREE_MOVES)}"
        unusual_columns = [
            "id AS `a.b`",
            "id",
            "-id AS id",
            "'x' AS `back``tick`",
            "1 AS size",
            "2 AS size",
        ]
        nested = rows.selectExpr(*unusual_columns, f"named_struct('tiles', {tiles}) AS puzzle")
        solved = solvemill.spark.solve(nested)
        assert solved.schema.fields[:-1] == nested.schema.fields
        assert [(*row[:-2], row.result.answer) for row in solved.collect()] == [
            (number, number, -number, "x", 1, 2, 3) for number in range(4)
        ]

        flat = rows.selectExpr(f"{tiles} AS tiles")
        options = {"bounds": True, "next_moves": True, "search_stats": True, "timeout": 99.5}
        result = solvemill.spark.solve(flat, **options).first().result
        assert (result.nodes, result.seconds) == (0, 0.0)
        assert (result.answer, result.upper_bound, result.next_moves) == (3, 3, "D")
        assert solvemill.spark.solve(rows).first().result.status == "STATUS_INVALID"

    shared = tmp_path / f"solvemill-tables-{os.getuid()}"
    assert len(list(shared.glob("*.table"))) == 1
    logs = "".join(log.read_text() for log in spark_home.glob("work/*/*/stderr"))
    assert f"tables are kept in {shared}" in logs


def test_the_job_survives_a_failed_task_and_resumes(tmp_path, instance_file):
    source, out = tmp_path / "instances.binpb", tmp_path / "out"
    run_cli("convert", instance_file, "-o", source)
    flags = ["--solutions", "--goal=blank-first", "--bounds", "--effort=1", "--next-moves"]
    flags += ["--timeout=999.5", f"--checkpoints={tmp_path}/searches"]
    run_cli("solve", source, *flags, "-o", "local.binpb", "--summary", "local.json")
    # The first range to be solved is written in full, and then its task fails.
    flaky = tmp_path / "flaky"
    flaky.write_text(
        f"""#!/bin/sh
        solvemill "$@"; code=$?
        [ "$1" = solve ] && echo >>{tmp_path}/runs && mkdir {tmp_path}/failed && exit 3
        exit $code"""
    )
    flaky.chmod(0o755)
    job = [JOB, source, out, "--parts=5", *flags]

    def assert_output_is_complete():
        parts = [f"part-{number:05}.binpb" for number in range(5)]
        assert sorted(os.listdir(out)) == ["_SUCCESS", "_plan.json", "_summary.json", *parts]
        run_cli("merge", *out.glob("part-*"), "-o", "merged.binpb")
        assert (tmp_path / "merged.binpb").read_bytes() == (tmp_path / "local.binpb").read_bytes()
        assert (out / "_summary.json").read_text() == (tmp_path / "local.json").read_text()

    submit_job(*job, "--binary", flaky)
    assert (tmp_path / "runs").read_text() == "\n" * 6
    assert_output_is_complete()

    # Now only the tarball has the binary.
    (out / "part-00003.binpb").unlink()
    kept = {part: part.stat().st_ino for part in out.glob("part-*")}
    path = os.environ["PATH"].replace(f"{STAGE}/bin:", "")
    archive = f"--archives={STAGE}/solvemill.tar.gz#solvemill"
    assert "solved 1 of 5" in submit_job(archive, *job, env=os.environ | {"PATH": path}).stdout
    assert {part: part.stat().st_ino for part in kept} == kept
    assert_output_is_complete()


def test_the_job_rejects_a_changed_input_or_options(tmp_path):
    source, out = tmp_path / "empty.binpb", tmp_path / "out"
    source.touch()
    job = Job(source, out, "solvemill", [], [])
    [part] = job.plan_parts(3)
    job.solve_part((0, part))
    job.finish([part])
    assert json.loads((out / "_summary.json").read_text())["instances"] == 0

    with pytest.raises(JobError, match="options"):
        Job(source, out, "solvemill", ["--solutions"], []).plan_parts(3)
    source.write_bytes(b"\x0a\x00")
    with pytest.raises(JobError, match="input size"):
        job.plan_parts(3)


def test_the_job_lists_its_directory_instead_of_calling_stat(tmp_path, monkeypatch):
    source, out = write_lines(tmp_path / "in.jsonl", [HIDE_AND_SEEK] * 3), tmp_path / "out"
    job = Job(source, out, "solvemill", [], [])
    parts = job.plan_parts(3)
    # Simulates NFS's negative lookup cache: every path appears to be missing.
    monkeypatch.setattr(Path, "exists", lambda *_: False)
    monkeypatch.setattr(os.path, "exists", lambda _: False)
    job.solve_part((0, parts[0]))
    assert job.plan_parts(1) == parts
    assert job.get_part_path(0).name in job.list_outputs()


def test_the_job_falls_back_to_a_private_table_directory(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("SOLVEMILL_TABLES")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert get_fallback_table_directory() is None

    source = write_lines(tmp_path / "in.jsonl", [{"tiles": THREE_MOVES}])
    monkeypatch.setenv("HOME", str(source))
    job = Job(source, tmp_path / "out", "solvemill", [], [])
    job.solve_part((0, *job.plan_parts(1)))
    [table] = tmp_path.glob("solvemill-tables-*/*.table")
    assert str(table.parent) in capsys.readouterr().err

    table.parent.chmod(0o777)
    with pytest.raises(JobError, match="not private to this user"):
        get_fallback_table_directory()


def test_the_job_supports_python_3_9_without_the_package():
    tree = ast.parse(JOB.read_text(), feature_version=(3, 9))
    # Without this, 3.9 would fail on annotations such as `str | None`.
    assert "from __future__ import annotations" in map(ast.unparse, tree.body)
    imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    assert not any(name.startswith("solvemill") for name in imported)
