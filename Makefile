PYTHON ?= python3
# The folder of public data, for the benchmarks. Without it they use simulations alone.
DATA ?= ../shared/data
BIN := .venv/bin
PEERS := benchmarks/.work/peers
CASSIOPEIA := benchmarks/.work/cassiopeia
OLDEST := .venv/oldest
# One more than the cores, since a test in the browser spends much of its time waiting.
PARALLEL := --numprocesses 3 --dist loadfile --no-loadscope-reorder
# Idle threads of OpenBLAS and OpenMP sleep at once. They would otherwise spin, on cores that the other workers need.
NO_SPINNING := OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive
QUICK := -m "not slow" tests/model tests/analysis tests/inputs tests/outputs/test_summary.py tests/outputs/test_tables.py

.PHONY: compiled demo test test-quick test-oldest lint format bench bench-browser bench-ways calibration pictures

demo: $(BIN)/phylovision
	$(BIN)/phylovision simulate --metastatic --cells 600 --genes 3000 --sites 30 --seed 5 -o demo/inputs --force
	$(BIN)/phylovision run -e demo/inputs/expression.h5ad -t demo/inputs/tree.nwk -m demo/inputs/metadata.tsv \
		-s demo/inputs/signatures.gmt --characters demo/inputs/characters.tsv --trait invasiveness \
		--start cell_type=progenitor --title "Simulated tumour" -o demo/example.html --force

test: .venv/dev-installed compiled
	$(NO_SPINNING) $(BIN)/pytest $(PARALLEL) $(PYTEST_ARGS)

test-quick: .venv/dev-installed compiled
	$(NO_SPINNING) $(BIN)/pytest $(PARALLEL) $(QUICK) $(PYTEST_ARGS)

# Old libraries warn about one another, so there deprecations are no errors.
test-oldest: $(OLDEST)/installed compiled
	$(NO_SPINNING) $(OLDEST)/bin/pytest $(PARALLEL) -W ignore::DeprecationWarning -W ignore::FutureWarning $(PYTEST_ARGS)

lint: .venv/dev-installed templates/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m phylovision_cli.cli.browser_types > templates/declared.d.ts
	npm --prefix templates run check

format: .venv/dev-installed templates/node_modules
	$(BIN)/ruff format .
	npm --prefix templates run format

bench: $(BIN)/phylovision $(PEERS)/installed $(CASSIOPEIA)/installed compiled
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/bin/python --data $(DATA)
	$(BIN)/python -m benchmarks.trees --cassiopeia $(CASSIOPEIA)/bin/python --data $(DATA)

bench-browser: .venv/dev-installed compiled
	$(BIN)/python -m benchmarks.browser

bench-ways: .venv/dev-installed compiled
	$(BIN)/python -m benchmarks.ways_in
	$(BIN)/python -m benchmarks.questions

calibration: $(BIN)/phylovision compiled
	$(BIN)/python -m benchmarks.calibration --data $(DATA)

pictures: demo .venv/dev-installed
	$(BIN)/python -m docs.pictures.take demo/example.html

# As pip does for an installed copy. Where Python may not write bytecode, each process would compile it all again.
compiled: | $(BIN)/python
	$(BIN)/python -m compileall -q phylovision phylovision_cli

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/phylovision: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[cluster,dev]"
	touch $@

$(OLDEST)/installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m tests.oldest_versions > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/constraints.txt --editable ".[cluster,dev]"
	touch $@

templates/node_modules: templates/package-lock.json
	npm --prefix templates ci
	touch $@

$(PEERS)/installed $(CASSIOPEIA)/installed: benchmarks/.work/%/installed: benchmarks/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@
