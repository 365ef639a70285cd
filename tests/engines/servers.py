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
    with (folder / "log").open("w") as log:
        command = ["java", *options, "-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"]
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        while "SERVER STARTED" not in (said := (folder / "log").read_text()):
            assert process.poll() is None, said[-3_000:]
            time.sleep(0.5)
        login = {"host": "127.0.0.1", "port": port, "user": "uplift", "method": "none", "timezone": SESSION_ZONE}
        yield {"type": "trino", **login, "database": "lake", "schema": "shop", "threads": 2}
    finally:
        process.kill()
        process.wait()


def server(kind, folder, tuning=FOR_FEW_ROWS | IN_ONE_PROCESS):
    if kind == "trino":
        return trino_server(folder)
    return postgres_server() if kind == "postgres" else spark_cluster(folder, tuning)
