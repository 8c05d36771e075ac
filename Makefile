PYTHON ?= python3
BIN := .venv/bin
# A test with a sandbox waits for half of its time, so two cores keep five workers busy.
WORKERS ?= 5
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder

.PHONY: setup demo lint test test-quick test-exhaustive acceptance bench docs requirements

setup: .venv/installed
	@$(BIN)/python -m compileall -q components sandbox
	@$(BIN)/python -m tools.vendor

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one with PYTHON=.")'
	@echo "Installing the Python packages into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt
	@touch $@

demo: setup
	@$(BIN)/python -m stacks.demo $(if $(MANIFESTS),--manifests "$$MANIFESTS") $(if $(EXPLORE),--explore)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: setup lint
	$(PYTEST) $(ARGS)

# All that needs no sandbox.
test-quick: .venv/installed
	$(PYTEST) --quick $(ARGS)

test-exhaustive: setup
	$(PYTEST) -m exhaustive $(ARGS)

# Runs Control Plane's Terraform acceptance tests, which CPLN_SANDBOX_ACCEPTANCE_BINARY names, on the API stand-in.
acceptance: .venv/installed
	$(if $(SOURCE),,$(error Name the folder that has the tests' files in internal/provider with SOURCE=))
	$(BIN)/python -m tools.acceptance "$$SOURCE" $(ARGS)

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

# Writes kinds.md, commands.md, fields/ and the tables of warnings in validation.md, all in docs/3-reference/, from the code.
docs: .venv/installed
	$(BIN)/python -m tools.reference
	$(BIN)/python -m tools.warning_tables
	$(BIN)/python -m tools.status_types

# Pins what pyproject.toml resolves to today.
requirements:
	$(PYTHON) -m venv --clear .cpln/resolve
	.cpln/resolve/bin/pip install --quiet --editable '.[dev,labeler,policy,sandbox]'
	{ echo '# Written by `make requirements`.'; echo '--editable .'; \
	  .cpln/resolve/bin/pip freeze --exclude-editable; } > requirements.txt
