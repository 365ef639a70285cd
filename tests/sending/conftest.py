import pytest

from tests.engines.servers import WIDE_ENGINE, server
from tests.engines.shops import DUCKDB


@pytest.fixture(scope="module", params=["duckdb", pytest.param(WIDE_ENGINE, marks=pytest.mark.slow)])
def output(request, tmp_path_factory):
    """Each warehouse in turn, as the output of a dbt profile."""
    if request.param == "duckdb":
        yield DUCKDB
    else:
        with server(request.param, tmp_path_factory.mktemp("server")) as started:
            yield started
