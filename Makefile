# Each target installs what it needs into .venv and .tools. PYTHON=... chooses the interpreter.

BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: help demo test test-heavy test-all chaos lint docs bench constraints redis servers
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-12s %s\n", $$1, $$2}' Makefile

demo: .venv/.installed ## Run the demo, which needs no Redis
	$(BIN)/stretto demo

test: .venv/.installed-dev redis ## Run all tests but the heavy ones
	$(PYTEST) -m "not heavy"

test-heavy: servers ## Run only the heavy tests
	$(PYTEST) -m heavy

test-all: servers ## Run every test
	$(PYTEST)

chaos: .venv/.installed-dev redis ## Run 25,000 workflows through faults, then a large backlog
	@sh scripts/ensure-postgres.sh
	@sh scripts/ensure-iproute2.sh
	$(BIN)/python -m tests.chaos $(ARGS)

lint: .venv/.installed-dev ## Check style, types and the layering of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed-dev ## Regenerate the pages of docs/reference that come from the code
	$(BIN)/python -m scripts.reference

# Only the tables go to standard output.
bench: ## Run the benchmarks; ARGS=--help lists the options
	@$(MAKE) --silent .venv/.installed-bench redis >&2
	@sh scripts/ensure-postgres.sh >&2
	@sh scripts/bench-peers.sh >&2
	@$(BIN)/python -m benchmarks $(ARGS)

constraints: ## Regenerate constraints.txt; ARGS=--upgrade also moves the pins that still fit
	@sh scripts/pin.sh $(ARGS)

redis: .venv/.installed-dev
	@sh scripts/ensure-redis.sh

servers: .venv/.installed-heavy
	@for script in scripts/ensure-*.sh; do sh $$script || exit; done

.venv/.installed: pyproject.toml constraints.txt
	@sh scripts/install.sh .
	@touch $@

.venv/.installed-bench: pyproject.toml constraints.txt
	@sh scripts/install.sh '.[bench]'
	@touch $@ .venv/.installed

.venv/.installed-heavy: pyproject.toml constraints.txt
	@sh scripts/install.sh '.[dev,parquet,agents,mock-s3]'
	@touch $@ .venv/.installed-dev .venv/.installed

.venv/.installed-dev: pyproject.toml constraints.txt
	@sh scripts/install.sh '.[dev]'
	@touch $@ .venv/.installed
