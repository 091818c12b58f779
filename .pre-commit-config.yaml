# The hooks run the versions that `make lint` installs, so they always agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: Ruff
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: Ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^src/.*\.py$
        pass_filenames: false
      - id: imports
        name: import-linter
        entry: .venv/bin/lint-imports
        language: system
        files: ^src/.*\.py$
        pass_filenames: false
      - id: biome
        name: Biome
        entry: npx --no-install biome check --write --no-errors-on-unmatched
        language: system
        types_or: [javascript, css]
