# Settings: PROFILE (reference, paper, demo), EXECUTOR (local, pool, pool:N, slurm) and DATA.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
PROFILE ?= $(IRDNET_PROFILE)
EXECUTOR ?= $(IRDNET_EXECUTOR)
DATA ?= $(IRDNET_DATA)
export IRDNET_PROFILE := $(PROFILE)
export IRDNET_EXECUTOR := $(EXECUTOR)
export IRDNET_DATA := $(DATA)
export CHAPTER RUN ONLY

BIN := $(VENV)/bin
BOOK := $(BIN)/python -m irdnet.book
READY := $(VENV)/.installed

.PHONY: book test lint runs reproduce bench install

book: $(READY)
	$(BOOK) build

# papermill trains the demo from nothing; nbval reruns what it wrote and compares every text output.
test: export IRDNET_PROFILE := demo
test: export IRDNET_DATA :=
test: export IRDNET_EXECUTOR := local
test: export IRDNET_STORE := $(CURDIR)/runs/test
test: export IRDNET_CACHE := $(CURDIR)/runs/test/cache
test: export HF_HUB_OFFLINE := 1
test: $(READY)
	$(BIN)/pytest -q
	rm -rf runs/test
	$(BOOK) execute runs/test/notebooks
	$(BIN)/pytest -q --nbval runs/test/notebooks

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

runs: $(READY)
	$(BOOK) runs --folds $(or $(FOLDS),0) --chapter "$$CHAPTER" --only "$$ONLY"

reproduce: $(READY)
	$(BOOK) reproduce --chapter "$$CHAPTER" --run "$$RUN" $(if $(DRY),--dry-run)

bench: $(READY)
	$(BIN)/python -m benchmarks $(TASKS)

install: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
