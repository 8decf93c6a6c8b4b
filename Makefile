PYTHON ?= python3
SEED ?= 1
SEEDS ?= 20
BIN := .venv/bin

.PHONY: run chat console demo init voice test faults lint bench

run: .venv/runtime
	@$(BIN)/switchboard

chat console demo init: .venv/runtime
	@$(BIN)/switchboard $@

voice: .venv/runtime
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[voice]'

test: .venv/dev
	$(BIN)/pytest --numprocesses=3 --dist=loadfile

faults: .venv/dev
	FAULT_SEED=$(SEED) FAULT_SEEDS=$(SEEDS) $(BIN)/pytest --verbose tests/faults

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/dev .venv/nanobot/installed
	$(BIN)/python -m bench $(ONLY)

.venv/nanobot/installed: | $(BIN)/pip
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install --quiet nanobot-ai==0.5.0 'python-telegram-bot[socks,webhooks]==22.8' 'python-socks[asyncio]<3'
	$(@D)/bin/pip install --quiet --no-deps litellm==1.115.1
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Switchboard needs Python 3.11 or newer: make PYTHON=python3.12" * (sys.version_info < (3, 11)) or 0)'
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/runtime
