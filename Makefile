# `make` sets up and runs the pipeline; `make test` sets up and tests.
# `make TORCH=no` goes without torch, and so without the live benchmark.
PYTHON ?= python3
TORCH ?= yes
CORES ?= 8

BIN := .venv/bin
comma := ,
EXTRAS := slurm$(if $(filter no,$(TORCH)),,$(comma)torch)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# With another Python on the PATH, every measured command would have its packages watched too.
PYTEST := PATH="$(CURDIR)/$(BIN):$$PATH" pytest

.PHONY: all test thorough check lint clean

all: .venv/installed-$(TORCH)
	$(BIN)/snakemake --cores $(CORES) all

# One worker more than two cores, as many tests wait on processes that sleep.
test: lint
	$(PYTEST) --numprocesses 3 --dist worksteal -m "not thorough"

# The longest tests, which would take CI past half an hour.
thorough: .venv/installed-dev-$(TORCH)
	$(PYTEST) --numprocesses 3 --dist worksteal -m thorough

# The quick tests: those that are not marked `slow`.
check: lint
	$(PYTEST) --numprocesses 2 --dist worksteal -m "not slow and not thorough"

lint: .venv/installed-dev-$(TORCH)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules
	$(BIN)/mypy

# raw/ stays, and so does any file in results/ that benchloom did not write.
clean:
	test ! -x $(BIN)/benchloom || $(BIN)/benchloom clean
	rm -rf .snakemake

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "benchloom needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed-$(TORCH): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$(EXTRAS)]'
	touch $@

.venv/installed-dev-$(TORCH): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$(EXTRAS),models,dev]'
	touch $@ .venv/installed-$(TORCH)
