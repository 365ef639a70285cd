import duckdb
import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from uplift_engine.conventions import Z_95
from uplift_engine.expressions.distributions import chi_square_p, two_sided_p
from uplift_engine.expressions.query import formula


def computed(function, **columns):
    sql = formula(**dict.fromkeys(columns, "float64"))(function).sql(**{name: name for name in columns})
    return [row[0] for row in duckdb.connect().from_arrow(pa.table(columns)).select(sql).fetchall()]


def test_two_sided_p_is_relatively_accurate_into_the_far_tail():
    z = np.linspace(-36, 36, 2001)
    np.testing.assert_allclose(computed(two_sided_p, z=z), 2 * stats.norm.sf(np.abs(z)), rtol=1e-10)


def test_two_sided_p_at_the_edges():
    assert computed(two_sided_p, z=[0.0, Z_95, 1e300, -np.inf, None]) == [1, pytest.approx(0.05), 0, 0, None]


@pytest.mark.parametrize(("degrees", "tolerance"), [(1, 1e-9), (2, 1e-9), (3, 0.15), (10, 0.08), (200, 0.01)])
def test_chi_square_p(degrees, tolerance):
    p = np.array([0.999, 0.9, 0.5, 0.05, 0.001])
    found = computed(chi_square_p, statistic=stats.chi2.isf(p, degrees), degrees=np.full(5, float(degrees)))
    np.testing.assert_allclose(found, p, rtol=tolerance)


def test_chi_square_p_at_the_edges():
    found = computed(chi_square_p, statistic=[1e9, 1e9, -1e-17, None, None, 3.0], degrees=[2.0, 5, 1, 2, 3, 0])
    assert found == [0, 0, pytest.approx(1), None, None, None]
