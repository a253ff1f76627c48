# Each target does its own set-up, from a bare Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run demo test lint test-system screenshots bench fuzz

run: $(VENV)/.run
	@$(BIN)/engram-console $(ARGS)

demo: $(VENV)/.run
	@$(BIN)/engram-console demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n auto $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs root on a disposable Debian machine: it makes users, sudo rules and an sshd, and removes them again.
test-system: $(VENV)/.dev
	test -x /usr/sbin/sshd -a -x /usr/bin/sudo -a -x /usr/bin/tmux && /usr/bin/python3 -c 'import ensurepip' || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq openssh-server sudo tmux python3-venv; }
	$(BIN)/python -m pytest -q tests/system $(ARGS)

screenshots: $(VENV)/.run
	$(BIN)/python screenshots/make.py

bench: $(VENV)/.dev
	$(BIN)/python -m tests.bench $(ARGS)

fuzz: $(VENV)/.dev
	HYPOTHESIS_PROFILE=fuzz $(BIN)/python -m pytest -q -n auto tests/properties $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV)/bin; exit 1; }

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.run
