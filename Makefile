PYTHON ?= python3
BIN := .venv/bin
# The versions that the tests and figures are from. The package itself takes torch 2.11 or later.
TORCH ?= torch==2.14.1 torchvision==0.29.1

.PHONY: install demo test lint format bench gpu-check

install: .venv/installed

.venv/installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python run.py study=demo logger.mode=offline

test: install
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(BENCH)

gpu-check: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.gpu_check $(PARTS)

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
