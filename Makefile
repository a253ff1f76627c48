# Each target does its own set-up, from a bare Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# The real clients that test-live runs. Name another version to try it.
CLAUDE_VERSION ?= 2.1.358
OLD_CLAUDE_VERSION ?= 2.1.293
CODEX_VERSION ?= 0.177.3
CLIENTS ?= .venv-clients
export CLAUDE_VERSION OLD_CLAUDE_VERSION CODEX_VERSION CLIENTS
LIVE_CLIENTS := claude-$(CLAUDE_VERSION) claude-$(OLD_CLAUDE_VERSION) codex-$(CODEX_VERSION)
NPM_INSTALL := npm install --no-save --no-package-lock --no-audit --no-fund --loglevel=error --prefix

# The tests start the program hundreds of times, and would compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test test-slow lint test-lowest test-live live-packages test-system screenshots bench fuzz

run: $(VENV)/.run
	@$(BIN)/engram-console $(ARGS)

demo: $(VENV)/.run
	@$(BIN)/engram-console demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m 'not slow' $(ARGS)

# These mostly wait, so more of them run at once than there are cores.
test-slow: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n $$((2 * $$(getconf _NPROCESSORS_ONLN))) --dist worksteal -m slow $(ARGS)

# The tests that reach each dependency, on the lowest versions that pyproject.toml allows. Snapshots need the pinned ones.
LOWEST_TESTS := tests/cli/test_status.py tests/cli/test_naming.py tests/cli/test_bytes_in_names.py tests/config \
	tests/probe tests/host tests/alerts/test_watch.py tests/fleet/test_watching.py tests/judge/test_aspirations.py \
	tests/judge/test_plain.py tests/screen/test_keys.py
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	$(PYTHON) tests/lowest.py > .venv-lowest/pins.txt
	grep -E '^(hypothesis|prometheus_client|pytest|pytest-xdist)==' constraints.txt > .venv-lowest/tools.txt
	.venv-lowest/bin/python -m pip install --quiet -r .venv-lowest/pins.txt -r .venv-lowest/tools.txt --editable .
	.venv-lowest/bin/python -m pytest -q -n auto --dist worksteal $(if $(ARGS),$(ARGS),$(LOWEST_TESTS))

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs root, for its namespaces. See docs/testing.md.
test-live: $(VENV)/.dev live-packages $(LIVE_CLIENTS:%=$(CLIENTS)/%/.installed)
	$(BIN)/python -m pytest -q $(if $(filter tests/live/%,$(ARGS)),,tests/live) $(ARGS)

live-packages:
	@missing=; \
	for need in tmux:tmux ip:iproute2 sudo:sudo npm:npm /lib/systemd/systemd:systemd; do \
		command -v $${need%:*} >/dev/null || missing="$$missing $${need#*:}"; \
	done; \
	test -z "$$missing" || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; }

$(CLIENTS)/claude-%/.installed: | live-packages
	$(NPM_INSTALL) $(@D) @anthropic-ai/claude-code@$*
	@touch $@

$(CLIENTS)/codex-%/.installed: | live-packages
	$(NPM_INSTALL) $(@D) @openai/codex@$*
	@touch $@

# Needs root on a disposable Debian machine: it makes users, sudo rules and an sshd, and removes them again.
test-system: $(VENV)/.dev
	test -x /usr/sbin/sshd -a -x /usr/bin/sudo -a -x /usr/bin/tmux && /usr/bin/python3 -c 'import ensurepip' || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq openssh-server sudo tmux python3-venv; }
	$(BIN)/python -m pytest -q tests/system $(ARGS)

screenshots: $(VENV)/.run
	$(BIN)/python screenshots/make.py

# Measures a wheel built from this tree, in an environment that has nothing else.
bench: $(VENV)/.dev
	test -d .venv-bench || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --constraint constraints.txt .
	ENGRAM_CONSOLE=$(CURDIR)/.venv-bench/bin/engram-console $(BIN)/python -m tests.bench $(ARGS)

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
