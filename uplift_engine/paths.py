"""Where the dbt files that ship with the engine are."""

from pathlib import Path

_ENGINE = Path(__file__).parent

# A wheel holds them inside the Python package, and a checkout beside it.
DEMO_PROJECT = (_ENGINE if (_ENGINE / "dbt_project").is_dir() else _ENGINE.parent) / "dbt_project"
PACKAGE = DEMO_PROJECT / "uplift"
