"""Spark, through the session that dbt-spark's `session` method uses."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException, PythonException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType
from pyspark.sql.utils import is_remote

from uplift_engine.engines.base import Batches, Compute, NotBuilt, Parameters, Warehouse, missing_columns
from uplift_engine.engines.translation import translate_text
from uplift_engine.errors import UpliftError

_WIDTHS = ("string", "double", "bigint", "int", "smallint")


@dataclass(frozen=True)
class _OnExecutors:
    frame: DataFrame
    schema: pa.Schema

    def read_all(self) -> pa.Table:
        return self.frame.toArrow()


class Spark(Warehouse):
    dialect = "spark"

    def stream(self, sql: str, parameters: Parameters = ()) -> pa.RecordBatchReader:
        """The driver holds the whole result."""
        try:
            return self.connection.sql(translate_text(sql, self.dialect, parameters)).toArrow().to_reader()
        except AnalysisException as error:
            if error.getCondition() == "TABLE_OR_VIEW_NOT_FOUND":
                raise NotBuilt(str(error).partition(" Verify")[0]) from None
            raise

    def map(self, sql: str, compute: Compute, schema: pa.Schema) -> Batches:
        """On the executors. Left alone, they would start whichever `python3` is on the path."""
        if not is_remote():  # a Connect server has its own
            self.connection.sparkContext.pythonExec = os.environ.get("PYSPARK_PYTHON", sys.executable)
        rows = self.connection.sql(translate_text(sql, self.dialect))
        frame = rows.mapInArrow(
            lambda batches: (new for old in batches for new in compute(pa.table(old))), _typed(schema)
        )
        return _OnExecutors(frame, schema)

    def write(self, relation: str, rows: pa.Table | Batches, replace: bool = False) -> None:
        frame = rows.frame if isinstance(rows, _OnExecutors) else self._frame(rows).coalesce(1)
        frame.write.saveAsTable(relation, mode="overwrite" if replace else "append")

    def table_at(self, database: str | None, schema: str, identifier: str) -> str:
        return f"{schema}.{identifier}"  # as dbt-spark writes it

    def truncate(self, relation: str) -> None:
        self.connection.sql(f"truncate table {relation}")

    def register(self, name: str, rows: pa.Table) -> None:
        self._frame(rows).createOrReplaceTempView(name)

    def hold(self, name: str, select: str) -> None:
        self.connection.sql(select).localCheckpoint().createOrReplaceTempView(name)

    def transaction(self, *relations: str) -> AbstractContextManager[Any]:
        return nullcontext()

    def extend(self, relation: str, source: str, columns: Sequence[str]) -> None:
        present, given = (dict(self.connection.table(name).dtypes) for name in (relation, source))
        for name in missing_columns(relation, columns, present, given, _WIDTHS):
            self.connection.sql(f"alter table {relation} add column {_quote(name)} {given[name]}")
        listed = ", ".join(map(_quote, columns))
        self.connection.sql(f"insert into {relation} ({listed}) select {listed} from {source}")

    def _frame(self, rows: pa.Table) -> DataFrame:
        return self.connection.createDataFrame(rows, _typed(rows.schema))


def _typed(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def _quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def connect(credentials: Any, read_only: bool) -> Iterator[Warehouse]:
    logging.getLogger("SQLQueryContextLogger").disabled = True  # it prints a Java stack for errors that are handled
    builder = SparkSession.builder.enableHiveSupport().config(map=credentials.server_side_parameters)
    try:
        yield Spark(builder.getOrCreate())
    except PythonException as error:
        cause = str(error).strip().splitlines()[-1]
        mend = "Executors need this engine, installed in the Python that PYSPARK_PYTHON names"
        raise UpliftError(f"Python failed on one of Spark's executors: {cause}\n{mend}.") from None
    except PySparkException as error:
        raise UpliftError(f"Spark answered: {str(error).strip().splitlines()[0]}") from None
