"""Solves the rows of a Spark DataFrame. Each executor needs this package."""

from collections.abc import Iterable, Iterator
from typing import Unpack

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from solvemill._columns import bind_columns
from solvemill._declared import Options
from solvemill._engine import convert_to_lists
from solvemill._solve import Solver
from solvemill.spark_job import get_fallback_table_directory


def solve(df: DataFrame, **options: Unpack[Options]) -> DataFrame:
    """Returns `df` with one more column, `result`: a struct of Result's fields but index and id.

    The options are those of `solvemill.solve`; `tables` is a directory on the executors. By default
    a task uses as many threads as it has CPUs.
    """
    names = df.columns
    if any(name.lower() == "result" for name in names):
        raise ValueError("the DataFrame already has a column named result")
    if "goal" in options:
        options["goal"] = convert_to_lists(options["goal"])
    # An invalid option fails on the driver, instead of in every task.
    driver_solver = Solver(options)
    fields = [field for field in driver_solver.schema if field.name not in ("index", "id")]
    # The ids stay in their own columns, where they may have any type and repeat a name.
    ids = bind_columns(tuple(names), driver_solver.planner.options).ids
    indexes = [index for index in range(len(names)) if index not in ids[1:]]
    read_names = [names[index] for index in indexes]
    driver_solver.planner.get_plan(read_names, None)

    def add_results(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        threads: Options = {"threads": task.cpus() if task else None}
        tables = options.get("tables") or get_fallback_table_directory()
        solver = Solver({**threads, **options, "tables": tables})
        for batch in batches:
            arrays = [pa.nulls(len(batch)) if index in ids else batch[index] for index in indexes]
            instances = pa.record_batch(arrays, names=read_names)
            for results in solver.solve([instances]):
                columns = [results.column(field.name) for field in fields]
                rows = batch.slice(results.column("index")[0].as_py(), results.num_rows)
                yield rows.append_column(
                    "result", pa.StructArray.from_arrays(columns, fields=fields)
                )

    # mapInArrow looks every column up by its name, which fails for dotted or duplicate names.
    renamed = df.toDF(*(f"column{index}" for index in range(len(names))))
    result = StructField("result", from_arrow_type(pa.struct(fields)))
    solved = renamed.mapInArrow(add_results, StructType([*renamed.schema.fields, result]))
    return solved.toDF(*names, "result")
