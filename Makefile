PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/grader batch examples/class --out results $(DEMO_FLAGS)

# The tests start hundreds of interpreters, which may be forbidden to write bytecode themselves.
test: lint
	$(BIN)/python -m compileall -q grader
	$(BIN)/grader verify
	$(BIN)/pytest -q -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Only Linux has the sandbox. The example class is our own code, so elsewhere it runs without.
ifneq ($(shell uname -s),Linux)
DEMO_FLAGS := --no-sandbox
endif

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	-$(BIN)/python -m compileall -qq -j0 .venv/lib
	touch $@
