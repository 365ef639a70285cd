"""Spark, through the session that dbt-spark's `session` method uses."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from uplift_engine.errors import UpliftError
from uplift_engine.expressions.dialects import translate_text
from uplift_engine.warehouse.engines.base import NotBuilt, Parameters, Warehouse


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

    def write(self, relation: str, rows: pa.Table | pa.RecordBatchReader, replace: bool = False) -> None:
        table = rows if isinstance(rows, pa.Table) else rows.read_all()
        frame = self.connection.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))
        frame.coalesce(1).write.saveAsTable(relation, mode="overwrite" if replace else "append")


@contextmanager
def connect(credentials: Any, relations: dict[str, str], read_only: bool) -> Iterator[Warehouse]:
    builder = SparkSession.builder.enableHiveSupport().config(map=credentials.server_side_parameters)
    try:
        yield Spark(builder.getOrCreate(), relations)
    except PySparkException as error:
        raise UpliftError(f"Spark answered: {str(error).splitlines()[0]}") from None
