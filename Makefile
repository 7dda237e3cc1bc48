PYTHON ?= python3
BIN := .venv/bin
STUBS ?= .typing
# More than a small machine has cores, since many tests wait on other processes.
WORKERS ?= 4
# The tests start hundreds of processes, and each would compile every module changed since `setup`.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-all test-fast transcripts check-package lint layers stubs check-stubs

setup: .venv/.ready

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q coordinator core party protos veilmine
	touch $@

demo: setup
	$(BIN)/veilmine demo

# Workers that each start a thread for every core spend their time waiting for each other.
test test-all test-fast: export OPENBLAS_NUM_THREADS = 1

test: setup
	$(BIN)/pytest -q -n $(WORKERS) -m "not exhaustive"

test-all: setup
	$(BIN)/pytest -q -n $(WORKERS)

test-fast: setup
	$(BIN)/pytest -q -n auto -m "not slow"

# Writes the frozen transcripts that are missing, or that are of another wire version.
transcripts: setup
	$(BIN)/pytest -q tests/core/protocols/test_transcripts.py -k as_frozen --write-transcripts

check-package: setup
	.ci/package

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(MAKE) -s layers

# import-linter needs the installed layout, in which every folder is inside `veilmine`.
layers: setup
	flat=$$(mktemp -d) && trap 'rm -r "$$flat"' EXIT && mkdir "$$flat/veilmine" && \
		ln -s "$(CURDIR)"/veilmine/* "$(CURDIR)"/.typing/veilmine/* "$$flat/veilmine" && cd "$$flat" && \
		"$(CURDIR)/$(BIN)/lint-imports" --no-cache --no-logo "$(CURDIR)/pyproject.toml"

# .typing/veilmine/protos is a link to protos/, so the stubs land beside their source.
stubs: setup
	$(BIN)/python -m grpc_tools.protoc -Iveilmine/protos=protos \
		--python_out=$(STUBS) --pyi_out=$(STUBS) --grpc_python_out=$(STUBS) protos/*.proto

check-stubs: setup
	fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(MAKE) -s stubs STUBS="$$fresh" && \
		diff -r -x '*.proto' -x __init__.py -x __pycache__ protos "$$fresh/veilmine/protos"
