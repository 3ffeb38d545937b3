PYTHON ?= python3
VENV ?= .venv
SEED ?= 1
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := $(VENV)/.installed
NPM_INSTALL := npm install --no-audit --no-fund --no-package-lock

.PHONY: test install lint check formatters demo docs bench bench-remote soak fuzz test-long test-clients test-conformance

test: $(INSTALLED)  ## Install everything and run the tests
	PATH="$(CURDIR)/.formatters/node_modules/.bin:$$PATH" $(BIN)/python -m pytest -q -n auto --dist worksteal

install: $(INSTALLED)  ## Install Collab and the tools for working on it into .venv

lint: $(INSTALLED)  ## Style, types, and this project's own ledger
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/collab validate --strict COLLAB.md

check: lint test

formatters:  ## Install Prettier and markdownlint, whose tests are skipped without them (needs Node 20)
	$(NPM_INSTALL) --prefix .formatters prettier markdownlint-cli

demo: $(INSTALLED)  ## Three agents and a person work a small project over MCP
	$(BIN)/python examples/demo.py

docs: $(INSTALLED)  ## Write the references from the code, and the real output into the manual's examples
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/examples.py

bench: $(INSTALLED)  ## Collab beside its floor and its peers (needs Node 20)
	$(NPM_INSTALL) --prefix .peers backlog.md task-master-ai tasks-axi
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/peers.py .peers
	$(BIN)/python benchmarks/shapes.py
	$(BIN)/python benchmarks/intake.py

soak: $(INSTALLED)  ## 16 workers and 20,000 operations, among kills, hand edits and git; takes SEED=
	$(BIN)/python benchmarks/soak.py --seed $(SEED)

fuzz: $(INSTALLED)  ## Ten minutes each on the parser and the merge
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python benchmarks/fuzz.py parse -max_total_time=600
	$(BIN)/python benchmarks/fuzz.py merge -max_total_time=600

test-long: $(INSTALLED)  ## Full-length races, thousands of cases for the property tests, and 60 commits under pre-commit
	LONG_TESTS=1 $(BIN)/python -m pytest -q -n auto --dist worksteal tests/format/test_properties.py tests/merge tests/store \
		tests/model/test_views.py tests/rules/test_liveness.py tests/rules/test_subtasks.py tests/mcp_server/test_long_plan.py
	MODEL_SEEDS=2000 $(BIN)/python -m pytest -q -n auto tests/store/test_model.py
	$(BIN)/python tests/support/contention.py 60
	$(BIN)/python benchmarks/hooks.py

test-clients: $(INSTALLED)  ## The real agent clients against a stand-in model (needs Node 20)
	$(NPM_INSTALL) --prefix .clients @anthropic-ai/claude-code @openai/codex @google/gemini-cli opencode-ai
	REAL_CLIENTS=.clients/node_modules/.bin $(BIN)/python -m pytest tests/clients/real

test-conformance: $(INSTALLED)  ## The MCP conformance suite's general scenarios, over HTTP (needs npm)
	$(NPM_INSTALL) --prefix .conformance node@22 @modelcontextprotocol/conformance@0.1.16
	PATH="$(CURDIR)/.conformance/node_modules/.bin:$$PATH" $(BIN)/python tests/mcp_server/http/conformance.py conformance

bench-remote: $(INSTALLED)  ## HTTP under load, the cost of a shared claim, and eight clones racing
	$(BIN)/python benchmarks/http_load.py
	$(BIN)/python benchmarks/shared_branch.py cost
	$(BIN)/python benchmarks/shared_branch.py race

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
