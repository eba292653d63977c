PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# tests/conftest.py groups the tests, and puts the longest groups first.
PYTEST := $(BIN)/pytest -q --numprocesses=2 --dist=loadgroup --no-loadscope-reorder

.PHONY: demo test test-all lint bench

demo: $(READY)
	@$(BIN)/seq2seq-online demo --output_dir=demo $(FLAGS)

test: $(READY)
	$(PYTEST) -m "not exhaustive"

test-all: $(READY)
	$(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/python benchmarks/speed.py $(FLAGS)

# Marked last, so that an interrupted install is taken up again.
$(READY): setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@
