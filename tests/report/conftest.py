import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support.projects import Shop, uplift

# Markup for a page, for Plotly and for a spreadsheet, and a command to a terminal.
ARM = "=1+1 </script><img src=x onerror=alert(1)><a href='x'>$a$ %{y} \x1b[2J"
EXPORTED = ["uplift_checks", "uplift_policy"]


def customers(units=12_000):
    """The mail gains 30 points on new customers and loses 20 on the others. It lowers `stayed` by 5.

    A second call adds one visit, and further calls add none. The mail raises `renewed` by 40 points on new customers
    and by 20 on the others, and that outcome is lost for two in five.
    """
    random = np.random.default_rng(0)
    is_new, is_treated = random.random(units) < 0.4, random.random(units) < 0.5
    calls = random.integers(1, 5, units)
    return pd.DataFrame(
        {
            "id": [f"secret{number}" for number in range(units)],
            "arm": np.where(is_treated, ARM, "none"),
            "kind": np.where(is_new, "<b>new</b>", "old"),
            "age": random.integers(18, 80, units),
            "bought": random.random(units) < 0.3 + is_treated * np.where(is_new, 0.3, -0.2),
            "stayed": random.random(units) < 0.5 - 0.05 * is_treated,
            "calls": calls,
            "visits": random.normal(np.minimum(calls, 2)),
            "renewed": np.where(
                np.arange(units) % 5 < 2, np.nan, random.random(units) < 0.3 + is_treated * np.where(is_new, 0.4, 0.2)
            ),
            "region": [f"region {number % 14}" for number in range(units)],
        }
    )


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A project of five experiments, and what `uplift build` printed."""
    assignments = {"source": "raw.customers", "unit": "id", "arm": "arm", "control": "none"}
    experiments = {
        "mail": {
            "assignments": assignments,
            "outcome": {"column": "bought"},
            "features": [{"static": True, "columns": ["kind", "age"]}],
            "segments": ["kind"],
            "learners": ["t", "response"],
            "economics": {"value": 10, "cost": 0.5},
        },
        "harm": {"assignments": assignments | {"shares": {"none": 0.5, ARM: 0.5}}, "outcome": {"column": "stayed"}},
        "calls": {
            "assignments": {"source": "raw.customers", "unit": "id", "dose": "calls"},
            "outcome": {"column": "visits"},
            "economics": {"value": 1, "cost": 0.4},
        },
        "capped": {
            "assignments": assignments,
            "outcome": {"column": "renewed", "if_missing": "leave_out"},
            "features": [{"static": True, "columns": ["kind"]}],
            "attributes": [{"static": True, "columns": ["region"]}],
            "segments": ["region"],
            "learners": ["linear"],
            "split": {"holdout": 0.5},
            "economics": {"value": 10, "cost": 0.5, "budget": 1234},
            "report": {"title": "Spring <i>renewals</i>", "unit": "subscriber", "currency": "$"},
        },
        "observed": {
            "assignments": assignments,
            "outcome": {"column": "stayed"},
            "features": [{"static": True, "columns": ["age"]}],
            "observational": True,
            "learners": [],
        },
    }
    shop = Shop(tmp_path_factory.mktemp("report") / "it's [a] shop", experiments, customers=customers())
    return shop, uplift("build", shop.folder)


@pytest.fixture
def shop(built):
    return built[0]


@pytest.fixture
def copied(shop, tmp_path):
    """A copy that a test may change."""
    folder = shutil.copytree(shop.folder, tmp_path / "it's [a] copy", symlinks=True)
    copy = Shop.__new__(Shop)
    copy.folder, copy.tables, copy.project = folder, set(shop.tables), type(shop.project)(folder)
    return copy
