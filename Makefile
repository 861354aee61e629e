PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint format bench gpu-check

install: .venv/installed

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python run.py study=demo logger.mode=offline

test: install
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2

bench: install
	$(BIN)/python -m benchmarks $(BENCH)

gpu-check: install
	$(BIN)/python -m benchmarks.gpu_check $(PARTS)

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
