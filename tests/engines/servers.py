"""A PostgreSQL server and a Spark cluster on loopback, each given as the output of a dbt profile."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

# Far from UTC, and with summer time, so that a session's zone would show in the results.
SESSION_ZONE = "America/Los_Angeles"
# On few rows, generating and optimising code costs more than it saves.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
FOR_FEW_ROWS = {
    "spark.driver.extraJavaOptions": f"{_JAVA_OPTIONS} -Xms2g",
    "spark.executor.extraJavaOptions": _JAVA_OPTIONS,
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.constraintPropagation.enabled": "false",
}
# Each further Java process loads and compiles Spark anew, so only the demo runs on executors of its own.
IN_ONE_PROCESS = {"spark.master": "local[2]", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}


def require(is_present, what):
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


@contextmanager
def postgres_server():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    require(initdb, "PostgreSQL")
    user = "nobody" if os.getuid() == 0 else None  # the server refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:

        def call(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        call("initdb", "--username=uplift", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone={SESSION_ZONE}"
        call("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            login = {"host": "127.0.0.1", "port": port, "user": "uplift", "password": "", "dbname": "postgres"}
            yield {"type": "postgres", **login, "schema": "shop"}
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def spark_cluster(folder, tuning):
    """Two executor processes, unless `tuning` says otherwise. The engine starts the session, from the profile."""
    require(shutil.which("java"), "Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.maxPlanStringLength": "1000",
        "spark.sql.ui.explainMode": "simple",
        "spark.locality.wait": "0",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": SESSION_ZONE,
        "spark.sql.warehouse.dir": str(folder / "tables"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        try:
            profile = {"type": "spark", "method": "session", "host": "localhost", "schema": "shop"}
            yield profile | {"server_side_parameters": settings | tuning}
        finally:
            if session := SparkSession._instantiatedSession:
                session.stop()


def server(kind, folder, tuning=FOR_FEW_ROWS | IN_ONE_PROCESS):
    return postgres_server() if kind == "postgres" else spark_cluster(folder, tuning)
