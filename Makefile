PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# The tests start hundreds of processes, which must not each compile the source again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -rs --numprocesses auto --dist loadfile --no-loadscope-reorder

.PHONY: run test test-quick test-clients lint docs migration bench histories fixture faults

run: .venv/installed  ## Start the server. Options go in ARGS: make run ARGS="--port 9000"
	@exec $(BIN)/claimboard serve $(ARGS)

test: .venv/installed-dev  ## Run the tests
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium \
		|| echo "WARNING: there is no browser, so the tests of the web pages will be SKIPPED."
	$(PYTEST) $(ARGS)

test-quick: .venv/installed-dev  ## Run the rules' tests on SQLite, with no server or browser
	$(PYTEST) tests/board -k "not postgresql" $(ARGS)

test-clients: .venv/installed-dev  ## Test with the real Codex, Claude Code, Gemini CLI, Inspector and conformance suite
	$(BIN)/python -m tests.clients $(ARGS)

lint: .venv/installed-dev  ## Run ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev  ## Write the reference and the lifecycle's page from their declarations
	$(BIN)/python -m claimboard.api.reference > docs/reference.md
	$(BIN)/python -m claimboard.api.lifecycle_page > docs/lifecycle.md

migration: .venv/installed-dev  ## Draft a migration from board/storage/tables: make migration NAME="Add threads"
	$(BIN)/python -m claimboard.board.storage.new_migration "$(NAME)"
	$(BIN)/ruff format src/claimboard/board/storage/migrations

histories: .venv/installed-dev  ## Record a workflow history for each new story, for the tests to replay
	$(BIN)/python -m tests.operations.record_histories

fixture: .venv/installed-dev  ## For a release: keep a database of it, for the tests of later migrations
	$(BIN)/python -m tests.operations.record_database

faults: .venv/installed-dev  ## Kill processes under load for a long while, and check that nothing is lost
	$(BIN)/python -m tests.faults $(ARGS)

bench: .venv/installed-bench  ## Measure Claimboard beside its peers
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Claimboard needs Python 3.11 or later: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Claimboard into .venv..."
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/installed

.venv/installed-bench: .venv/installed-dev
	$(PIP) --editable '.[bench]'
	@touch $@
