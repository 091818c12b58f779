# Every target sets up what it needs, in .venv.
PYTHON ?= python3
PHOTOS ?=

BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo serve test lint bench agreement torch clean

demo: .venv/.demo
	$(BIN)/python -m demo.tour build/demo $(if $(PHOTOS),"$(PHOTOS)")

# It keeps to the pictures of the last demo, unless PHOTOS names others.
serve: .venv/.demo $(if $(PHOTOS),demo) $(if $(wildcard build/demo/demo.cisbop),,demo)
	$(BIN)/cisbop serve --library build/demo/demo.cisbop

test: .venv/.dev
	$(BIN)/python -m tests.get_browser
	$(BIN)/python -m tests.get_postgres
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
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
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/.demo: .venv/.made pyproject.toml constraints.txt
	$(INSTALL) --editable . --group demo
	touch $@

.venv/.dev: .venv/.made pyproject.toml constraints.txt
	$(INSTALL) --editable ".[cluster,jxl,neural,parquet,postgres,s3]" --group dev
	touch $@

node_modules/.package-lock.json: package.json
	npm install --no-audit --no-fund
	touch $@
