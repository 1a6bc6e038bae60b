PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-slow models

demo: .venv/installed
	$(BIN)/damagegraph demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto

lint: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: .venv/installed-all
	$(BIN)/pytest -m slow

models: .venv/installed-all
	$(BIN)/python -m extractors.training.rebuild

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed

.venv/installed-all: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,neural,cluster]"
	touch $@ .venv/installed .venv/installed-dev
