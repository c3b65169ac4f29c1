PYTHON ?= python3
BIN := .venv/bin

demo: .venv/installed-images
	$(BIN)/spikingsorn reproduce counting --short --out results

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

# Notebooks, the code in the docs, the wheel, a Dask cluster, kills and sanitizers.
test-full: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

reproduce: .venv/installed-images
	$(BIN)/spikingsorn reproduce all --out results

benchmark: .venv/installed-images
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra of pyproject.toml.
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.PHONY: demo test test-full reproduce benchmark
