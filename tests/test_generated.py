"""What is generated and committed equals what `make macros` would write."""

import json
from itertools import product

from tests.support.projects import uplift
from tools.write_macros import DIALECTS, macro_file, macro_text, published_modules
from uplift_engine.declaration.schema import project_schema
from uplift_engine.paths import DEMO_PROJECT, PACKAGE


def test_the_macros_are_those_of_the_ibis_expressions():
    files = product(published_modules(), DIALECTS)
    expected = {macro_file(*each): text for each in files if (text := macro_text(*each))}
    assert set(PACKAGE.glob("engines/*/generated/*")) == set(expected)
    assert [path.name for path, text in expected.items() if path.read_text(encoding="utf-8") != text] == []


def test_the_stubs_of_the_demo_are_in_sync():
    assert "Files changed: 0" in uplift("sync", DEMO_PROJECT, "--check")


def test_the_json_schema_is_that_of_the_declaration():
    assert json.loads((DEMO_PROJECT.parent / "docs/declaration.schema.json").read_text()) == project_schema()
