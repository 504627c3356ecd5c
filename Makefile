# Every target sets up what it needs. It takes only make, and the Python that .python-version names.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test quick lint

demo: .venv/installed
	$(BIN)/hdloom demo

test: lint
	$(BIN)/pytest -n auto --dist worksteal

quick: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: .python-version pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
