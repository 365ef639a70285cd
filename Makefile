PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Two test processes share the cores, where the libraries' own threads would spin against each other.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile
# Macros leave their SQL with any layout, so it is held only to the rules that find faults.
SQL_FAULTS := aliasing.required,ambiguous.distinct,ambiguous.join,ambiguous.join_condition,ambiguous.set_columns,$\
	ambiguous.union,convention.coalesce,convention.is_null,convention.select_trailing_comma,references.from,$\
	aliasing.unique.column,ambiguous.order_by_limit,references.window_alias,structure.distinct

.PHONY: demo test test-slow lint macros

demo: $(VENV)/installed
	$(BIN)/uplift demo

test: $(VENV)/installed-test
	$(PYTEST)

test-slow: $(VENV)/installed-test
	$(PYTEST) -m slow

lint: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint sql
	$(BIN)/python -m tools.render_sql
	$(BIN)/sqlfluff lint --processes 2 --rules $(SQL_FAULTS) target/sql

# Writes all that is generated: the Ibis expressions as macros, the demo's stubs and the JSON Schema.
macros: $(VENV)/installed
	$(BIN)/python -m tools.write_macros
	$(BIN)/uplift sync dbt_project
	$(BIN)/python -m uplift_engine.declaration.schema > docs/declaration.schema.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/installed
