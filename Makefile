# The extras, which the tests need, install only on the Python that .python-version names.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin

.PHONY: example test lint demo

example: .venv/installed  ## Recognize the example file, which is synthetic speech
	$(BIN)/aar recognize examples/synthetic-malayalam.wav

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: .venv/installed  ## Train, recognize and score on synthetic Tamil; needs espeak-ng
	$(BIN)/python recipes/synthetic_tamil.py

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "aar needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[all,dev]'
	@touch $@
