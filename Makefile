PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
VENV ?= .venv
NEWEST_VENV ?= .venv-newest
BIN := $(VENV)/bin
CHECK_PYTHON := $(PYTHON) -c 'import sys; sys.exit(0 if (3, 12) <= sys.version_info < (3, 15) else "afs needs Python 3.12 to 3.14: make PYTHON=/path/to/python3.14")'

.PHONY: demo lab app site test lint lock test-newest

demo: $(VENV)/ready
	$(BIN)/afs demo $(ARGS)

lab: $(VENV)/ready
	$(BIN)/jupyter lab --config jupyter_lab_config.json $(ARGS)

app: $(VENV)/ready
	$(BIN)/afs app $(ARGS)

site: $(VENV)/ready
	$(BIN)/sphinx-build --conf-dir docs/site --doctree-dir build/site --fresh-env --fail-on-warning . out/site $(ARGS)

test: $(VENV)/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# It does not wait for $(VENV)/ready, which cannot be made while the pins disagree with the bounds.
lock:
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet packaging "$$(grep ^uv== requirements-dev.txt)"
	$(BIN)/python scripts/lock.py $(ARGS)

test-newest:
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv $(NEWEST_VENV)
	$(NEWEST_VENV)/bin/python -m pip install --no-compile --upgrade --upgrade-strategy eager -e ".[notebooks,paper,postgres,dev]"
	$(NEWEST_VENV)/bin/pytest $(ARGS)

$(VENV)/ready: requirements.txt requirements-dev.txt pyproject.toml
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --no-compile -r requirements-dev.txt -e .
	@# Compiling on all cores is quicker than pip's own. Without bytecode, importing torch takes twice as long.
	-$(BIN)/python -W ignore -m compileall -qq -j 0 $(VENV)/lib afs
	touch $@
