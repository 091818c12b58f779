# Every target sets up what it needs, in .venv.
PYTHON ?= python3
PHOTOS ?=
# More options for `cisbop serve`, as in OPTIONS="--port 8001".
OPTIONS :=

BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# As one word for the shell, whatever signs the name has. cisbop itself expands a leading ~.
FOLDER := $(if $(value PHOTOS),'$(subst ','\'',$(value PHOTOS))')
unexport PHOTOS

.PHONY: demo serve test quick lint bench agreement torch clean

demo: .venv/.demo
	$(BIN)/python -m demo.tour build/demo $(FOLDER)

# PHOTOS are served from the user's own library. Without them, the last demo's pictures are served.
ifdef FOLDER
serve: .venv/.base
	@echo 'To use the command `cisbop` in a terminal, run this in the clone: source $(BIN)/activate'
	$(BIN)/cisbop serve $(OPTIONS) -- $(FOLDER)
else
serve: .venv/.demo $(if $(wildcard build/demo/demo.cisbop),,demo)
	$(BIN)/cisbop serve $(OPTIONS) --library build/demo/demo.cisbop
endif

# Threads within NumPy would only spin beside the other workers. Tests start hundreds of processes,
# which must not each compile cisbop again.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/python -m pytest --dist loadfile --no-loadscope-reorder

# Many tests wait for a browser or a server, so even two cores keep three workers busy.
test: .venv/.dev
	$(BIN)/python -m tests.get_browser
	$(BIN)/python -m tests.get_postgres
	$(PYTEST) --numprocesses 3

quick: .venv/.dev
	$(PYTEST) --numprocesses 2 -m "not slow"

lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports --no-logo
	npx --no-install biome ci

bench: .venv/.dev
	$(BIN)/python -m benchmarks.speed

agreement: .venv/.dev
	$(BIN)/python -m benchmarks.agreement

# With this, `make test` also compares the models with Transformers' own.
torch: .venv/.dev
	$(INSTALL) --editable ".[torch]"

clean:
	rm -rf .venv build dist node_modules

.venv/.made:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
	echo 'cisbop needs Python 3.11 or later, and $(PYTHON) is older or missing:' \
	'install one, and name it as in PYTHON=python3.13' >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip, venv' 2>/dev/null || { \
	echo '$(PYTHON) cannot make a virtual environment:' \
	'on Debian or Ubuntu, run `sudo apt install python3-venv`' >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/.base: .venv/.made pyproject.toml
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.demo: .venv/.made pyproject.toml constraints.txt
	$(INSTALL) --editable . --group demo
	touch $@

.venv/.dev: .venv/.made pyproject.toml constraints.txt
	$(INSTALL) --editable ".[cluster,jxl,parquet,postgres,s3]" --group dev
	touch $@

node_modules/.package-lock.json: package.json
	npm install --no-audit --no-fund
	touch $@
