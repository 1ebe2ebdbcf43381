PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-lowest lint

demo: .venv/installed
	$(BIN)/grader batch examples/class -a relu --out results $(DEMO_FLAGS)

# The tests start hundreds of interpreters, which may be forbidden to write bytecode themselves.
test: lint
	$(BIN)/python -m compileall -q grader
	$(BIN)/grader verify
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n auto -m slow

# With the lowest version of each direct dependency that pyproject.toml allows.
LOWEST := .venv/lowest
LOWEST_TESTS := tests/student tests/batch/test_cluster.py tests/batch/test_regrading.py \
	tests/lms/test_command.py tests/lms/test_gradebook.py tests/values/test_serialize.py \
	tests/authoring/test_release.py tests/review/test_app.py tests/canvas/test_pull.py \
	tests/ci/test_pulls.py::test_a_class_is_graded_and_a_fresh_runner_posts_only_what_changed \
	tests/runner/test_programs.py::test_a_notebook_means_what_it_does_in_ipython
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/grader verify -e relu -e training
	$(LOWEST)/bin/pytest -q $(LOWEST_TESTS)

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

# The lowest numpy has no wheels beyond Python 3.12. Tools that only the tests use are the newest.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --compile-bytecode \
		--resolution lowest-direct --editable '.[instructor,canvas,cluster,github]'
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) hypothesis ipykernel matplotlib playwright
	touch $@
