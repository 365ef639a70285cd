"""A PostgreSQL server, a Spark cluster and a Trino server on loopback, each given as the output of a dbt profile."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest

# Far from UTC, and with summer time, so that a session's zone would show in the results.
SESSION_ZONE = "America/Los_Angeles"
# On few rows, generating and optimising code costs more than it saves.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
FOR_FEW_ROWS = {
    "spark.driver.extraJavaOptions": f"{_JAVA_OPTIONS} -Xms2g",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.constraintPropagation.enabled": "false",
}
_LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
_SPARK = {"type": "spark", "method": "session", "host": "localhost", "schema": "shop"}
IN_ONE_PROCESS = {"spark.master": "local[2]", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}


# Beyond the demo, a suite takes Spark or Trino ten minutes or more, so those run there only on request.
WIDE_ENGINE = os.environ.get("UPLIFT_TEST_ENGINE", "postgres")


def require(is_present, what):
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def postgres_server():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    require(initdb, "PostgreSQL")
    user = "nobody" if os.getuid() == 0 else None  # the server refuses to run as root
    port = free_port()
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


def _spark_settings(folder, tuning):
    require(shutil.which("java"), "Java")
    return {
        **tuning,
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


@contextmanager
def spark_session(folder, tuning):
    """The engine starts it, from the profile."""
    from pyspark.sql import SparkSession

    with patch.dict(os.environ, _LOOPBACK):
        try:
            yield _SPARK | {"server_side_parameters": _spark_settings(folder, tuning)}
        finally:
            if session := SparkSession._instantiatedSession:
                session.stop()


@contextmanager
def spark_connect_server(folder, tuning):
    from pyspark.sql.connect.session import SparkSession

    port = free_port()
    settings = _spark_settings(folder, tuning) | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    settings |= {"spark.sql.catalogImplementation": "hive", "spark.log.level": "WARN"}
    command = [
        Path(sys.executable).with_name("spark-submit"),
        *(f"--conf={key}={value}" for key, value in settings.items()),
    ]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    with (
        patch.dict(os.environ, _LOOPBACK | {"PYSPARK_PYTHON": sys.executable}),
        _serving(command, folder, lambda _: _is_open(port)),
    ):
        try:
            yield _SPARK | {"server_side_parameters": {"spark.remote": f"sc://127.0.0.1:{port}"}}
        finally:
            if session := SparkSession.getActiveSession():
                session.stop()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(command, folder, is_ready):
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        while not is_ready(said := (folder / "server.log").read_text()):
            assert process.poll() is None, said[-3_000:]
            time.sleep(0.5)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def trino_server(folder):
    """From conda-forge's trino-server, which `.ci/run` installs, with an Iceberg catalog on local files."""
    home = Path(os.environ.get("TRINO_HOME", Path(sys.prefix) / "trino" / "opt" / "trino-server"))
    require(home.exists() and shutil.which("java"), "Trino")
    port, folder = free_port(), folder / "trino"
    for name in ("etc/catalog", "plugin", "lake"):
        (folder / name).mkdir(parents=True)
    (folder / "plugin" / "iceberg").symlink_to(home / "plugin" / "iceberg")
    files = {
        "etc/config.properties": {
            "node.environment": "test",
            "node.internal-address": "127.0.0.1",
            "node.bind-ip": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{port}",
            "web-ui.enabled": "false",
            "task.concurrency": 1,
            "query.min-expire-age": "5s",
            "query.max-history": 5,
        },
        "etc/catalog/lake.properties": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "iceberg.extended-statistics.collect-on-write": "false",
            "hive.metastore.catalog.dir": (folder / "lake").as_uri(),
        },
    }
    for name, settings in files.items():
        (folder / name).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    options = [
        *_JAVA_OPTIONS.split()[:2],
        "-XX:+UseG1GC",
        "-Xmx3g",
        "-Djdk.attach.allowAttachSelf=true",
        "-Dconfig=etc/config.properties",
    ]
    command = ["java", *options, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
    with _serving(command, folder, lambda said: "SERVER STARTED" in said):
        login = {"host": "127.0.0.1", "port": port, "user": "uplift", "method": "none", "timezone": SESSION_ZONE}
        yield {"type": "trino", **login, "database": "lake", "schema": "shop", "threads": 2}


def server(kind, folder, tuning=FOR_FEW_ROWS | IN_ONE_PROCESS):
    if kind in ("spark", "connect"):
        return (spark_session if kind == "spark" else spark_connect_server)(folder, tuning)
    return postgres_server() if kind == "postgres" else trino_server(folder)
