PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test wheel benchmarks lock

demo: .venv/demo.installed
	$(BIN)/narratives demo

test: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

# Installs the built wheel outside the checkout, with the newest libraries, and runs studies with it.
wheel: .venv/dev.installed
	$(BIN)/pytest -q -m wheel

benchmarks: .venv/bench.installed
	$(BIN)/python -m benchmarks

lock: .venv/dev.installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev --extra bench pyproject.toml --output-file requirements.lock

.venv/%.installed: pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[$*]"
	touch $@
