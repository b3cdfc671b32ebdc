# Each target does its own set-up, in .venv. It needs make and the Python of .python-version.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV_STAMP := .venv/.python-$(PYTHON_VERSION)
BIN := .venv/bin
EXTRAS := deep dev gis slurm
# Only `lint` and `format` need Node.js, for the modules of the report.
BIOME := npx --yes @biomejs/biome@2.6.13
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-slow test-install bench lint format pins

demo: .venv/.installed
	$(BIN)/ethomine demo

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 -m "not slow and not install"

test-slow: .venv/.installed-dev
	$(BIN)/pytest -n 2 -m slow

# Needs root, conda and Slurm. .ci/run shows how to get them.
test-install: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m install --durations 10

# Takes a few hours, and needs ETHOMINE_DATA. PARTS="contrast peers" runs only those.
bench: .venv/.installed-dev
	$(INSTALL) --extra=bench
	$(BIN)/python benchmarks/run.py $(PARTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIOME) ci
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint --directory "$$(mktemp -d)"

format: .venv/.installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/snakefmt Snakefile rules
	$(BIOME) check --write

# Keeps the versions already pinned. Delete the file first to take the newest.
pins: $(VENV_STAMP)
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --no-annotate --no-header \
		$(addprefix --extra=,$(EXTRAS)) pyproject.toml --output-file envs/requirements.txt

# The stamp is named after the version, so a .venv of another Python is replaced.
$(VENV_STAMP):
	@$(PYTHON) -c '' 2>/dev/null || { echo "$(PYTHON) is missing: install it (for example with \
	'uv python install $(PYTHON_VERSION)'), or run make with PYTHON=/path/to/python$(PYTHON_VERSION)." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	touch $@

# Without compiled bytecode, each job takes three times as long to start.
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
	--constraint envs/requirements.txt --editable . --requirements pyproject.toml

.venv/.installed: pyproject.toml envs/requirements.txt $(VENV_STAMP)
	$(INSTALL)
	touch $@

.venv/.installed-dev: pyproject.toml envs/requirements.txt $(VENV_STAMP)
	$(INSTALL) $(addprefix --extra=,$(EXTRAS))
	touch $@ .venv/.installed
