import pytest

from tests.engines.servers import server
from tests.engines.shops import DUCKDB

SERVERS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("postgres", "spark")]


@pytest.fixture(scope="module", params=["duckdb", *SERVERS])
def output(request, tmp_path_factory):
    """Each warehouse in turn, as the output of a dbt profile."""
    if request.param == "duckdb":
        yield DUCKDB
    else:
        with server(request.param, tmp_path_factory.mktemp("server")) as started:
            yield started
