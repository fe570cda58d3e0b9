# Each target sets up what it needs, from python3 and make alone.
PYTHON ?= python3
BIN := .venv/bin
SIMLAB := $(BIN)/simlab
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
FILES := $(sort $(wildcard experiments/*.yaml experiments/*.yml))
EXPERIMENTS := $(basename $(notdir $(FILES)))
file-of = $(filter experiments/$(1).yaml experiments/$(1).yml,$(FILES))
# experiments/NAME.py, if there is one, is the plugin of experiments/NAME.yaml.
plugin-of = $(addprefix --plugin ,$(wildcard experiments/$(1).py))

.PHONY: run all help test test-all lint figures explore gallery reference screenshot bench $(EXPERIMENTS)
.NOTPARALLEL:

run: rejection lindley ## the rejection-sampling posterior, then the Lindley sweep

all: $(EXPERIMENTS) ## every file in experiments/

$(EXPERIMENTS): .venv/installed
	@$(SIMLAB) run $(call file-of,$@) $(call plugin-of,$@) $(ARGS)

figures: .venv/installed ## the papers' figures, into results/figures
	@$(SIMLAB) figures

explore: .venv/installed ## the lesson, as lesson.html; ARGS=results/lindley makes the page of a run
	@$(SIMLAB) explore $(ARGS)

gallery: figures ## copy them into docs/
	sed 's|](\(.*\.png\))|](gallery/\1)|' results/figures/figures.md > docs/gallery.md
	cp results/figures/*.png docs/gallery/

reference: .venv/installed ## docs/keys.md and docs/python.md, from the declared keys and the docstrings
	$(BIN)/python -m tools.reference

screenshot: .venv/installed-test ## the README's picture of the lesson; needs Chromium
	$(BIN)/python -m tools.screenshot

test: lint ## the checks and the tests
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist worksteal -m "not slow"

test-all: test ## and the slow tests too
	$(BIN)/pytest --quiet -m slow

lint: .venv/installed-test ## ruff, strict mypy, the order of imports, and that parts keep to their folders
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m tools.check_names
	$(BIN)/python -m tools.count_any

bench: .venv/installed-bench ## speed against hand-written code and peers; ARGS names sections
	$(BIN)/python -m benchmarks $(ARGS)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F '|' '{printf "make %-18s %s\n", $$1, $$2}'
	@printf '\nExperiments; ARGS="--set n=50" passes options on:\n'
	@$(foreach name,$(EXPERIMENTS),printf 'make %-18s %s\n' $(name) "$$(sed -n 's/^title: *//p' $(call file-of,$(name)))";)

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing simlab into .venv"
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "simlab needs Python 3.11 or later: set PYTHON=")'
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) --editable .
	@touch $@

.venv/installed-test: .venv/installed
	@$(PIP) --editable ".[cluster,test]"
	@touch $@

.venv/installed-bench: .venv/installed
	@$(PIP) --editable ".[bench]"
	@touch $@
