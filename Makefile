PYTHON ?= python$(shell cat .python-version)
RESULTS ?= results
BIN := .venv/bin

demo: .venv/installed-images
	$(BIN)/spikingsorn reproduce counting --short --out results

test: .venv/installed-test .venv/stubs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.venv/stubs $(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

# The code in the docs, the wheel, a Dask cluster, kills and sanitizers.
test-full: .venv/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

# The manual, as site/html/index.html. It runs the notebooks, and fails on any warning.
docs: .venv/installed-docs
	rm -rf site
	OPENBLAS_NUM_THREADS=1 $(BIN)/sphinx-build -M html . site --conf-dir docs --fail-on-warning --quiet

# The manual's gallery and tables of claims, from what `make reproduce` wrote; the tutorials' figures, from their code.
gallery: .venv/installed-docs
	$(BIN)/python docs/_tools/figures.py --results $(RESULTS)
	$(BIN)/python docs/_tools/tables.py $(RESULTS)

tutorial-figures: .venv/installed-docs
	$(BIN)/python docs/_tools/figures.py --tutorials docs/tutorials/*.md

reproduce: .venv/installed-images
	$(BIN)/spikingsorn reproduce all --out results

benchmark: .venv/installed-images
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# mypy needs ten minutes with the type stubs of NumPy 2.6, so it reads those of 2.5.
.venv/stubs: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ 'numpy==2.5.*'

# One stamp for each extra of pyproject.toml.
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.PHONY: demo test test-full docs gallery tutorial-figures reproduce benchmark
