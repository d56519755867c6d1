# Each target installs what it needs into .venv. ARGS goes to the command that it runs.
PYTHON ?= python3
JOBS ?= 4
BIN := .venv/bin

.PHONY: help demo test test-slow lint kernels faults kafka bench soak dashboard

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

demo: .venv/base ## Watch the worker mine a generated shop; needs no Kafka
	@$(BIN)/panemine demo $(ARGS)

# Most Kafka tests wait rather than compute, so more processes than cores is faster.
PYTEST = $(BIN)/pytest --numprocesses $(JOBS) --dist loadgroup -ra

test: kernels ## Run the tests, but for the slow ones
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: kernels ## Run the rest: faults, logins, installs, the image, the stack and the page
	$(PYTEST) -m slow $(ARGS)

lint: .venv/dev ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Once, rather than in every test process at the same time.
kernels: .venv/dev
	$(BIN)/python -c 'import miner; miner.load_kernels(everything=True)'

faults: kernels ## Run the fault suite for ten rounds
	PANEMINE_TEST_FAULT_ROUNDS=10 $(PYTEST) tests/faults $(ARGS)

kafka: .venv/dev ## Run a throwaway Kafka broker on 127.0.0.1:9092; needs Java and Maven
	@$(BIN)/python -m tests.support.brokers --topic baskets $(ARGS)

bench: .venv/bench ## Time panemine against its peers
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/bench ## Watch a busy worker for leaks
	$(BIN)/python -m benchmarks.worker.soak $(ARGS)

dashboard: .venv/dev ## Build the Grafana dashboard's JSON again
	$(BIN)/python -m deploy.grafana.dashboard

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Needs Python 3.11+: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base: EXTRAS := [serve]
.venv/dev: EXTRAS := [dev]
.venv/bench: EXTRAS := [dev,bench]
.venv/base .venv/dev .venv/bench: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(EXTRAS)'
	@touch $@
