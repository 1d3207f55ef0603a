# Needs Python 3.11 to 3.13, and make. Every target installs what it needs into .venv, with your own pip settings.

# gensim has no build for Python 3.14. Unless PYTHON is given, the first of these that fits is taken.
FITS := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do $$p -c '$(FITS)' 2>/dev/null && break; p=python3; done; echo $$p)
BIN := .venv/bin
# Several pinned versions have no build for Intel Macs, so pip takes the last ones that do.
PLATFORM = $(shell $(BIN)/python -c 'import platform; print(platform.system(), platform.machine())' 2>/dev/null)
VERSIONS = $(if $(findstring Darwin x86_64,$(PLATFORM)),--only-binary $(COMPILED),-c constraints.txt)
COMPILED := cryptography,llvmlite,numba,numpy,onnxruntime
INSTALL = $(BIN)/python -m pip install --disable-pip-version-check --quiet --no-compile $(VERSIONS)
# On all cores, where pip would use one. Some packages ship files for other Pythons, which do not compile.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x '/site-packages/.*/tests/' .venv/lib src flows || true
ACTIVATE := PATH="$$PWD/$(BIN):$$PATH"

.PHONY: help install demo test test-fast options reproduce bench lint extras

help:
	@echo "make demo       Compare text representations on Reuters R8"
	@echo "make test       Run the tests. Choose some with ARGS=tests/data"
	@echo "make test-fast  Run those that need no server, in about a third of the time"
	@echo "make options    Write docs/options.md and the editors' hints, after a change to an option"
	@echo "make reproduce  Run the DVC pipeline"
	@echo "make bench      Time vectorduel beside its peers. Choose cases with ARGS"
	@echo "make lint       Check style, types, import layers and the wheel"
	@echo "make install    Only install, into .venv"
	@echo "make extras     Also install Dask, ELMo, spaCy, Flair, OpenAI's client and fine-tuning (with PyTorch), whose tests otherwise skip"

install: .venv/.base
extras: .venv/.extras

demo: .venv/.base
	$(BIN)/vectorduel compare r8 --preset quick

test: .venv/.dev
	$(ACTIVATE) pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

test-fast: .venv/.dev
	$(ACTIVATE) pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder -m "not slow" $(ARGS)

options: .venv/.base
	$(BIN)/python docs/write_options.py

reproduce: .venv/.base
	$(BIN)/vectorduel data fetch
	$(ACTIVATE) dvc repro

bench: .venv/.peer
	$(ACTIVATE) python benchmarks/speed.py $(ARGS)

# flows/ is vectorduel.flows only once it is packaged, so types and layers are checked on the unpacked wheel.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint
	$(BIN)/python -m build -qq --no-isolation --outdir build/lint
	$(BIN)/python -m zipfile -e build/lint/*.whl build/lint
	diff -r -x __pycache__ -x flows src/vectorduel build/lint/vectorduel
	diff -r -x __pycache__ flows build/lint/vectorduel/flows
	cd build/lint && ls vectorduel/py.typed vectorduel/flows/prefect.yaml >/dev/null
	cd build/lint && ../../$(BIN)/lint-imports --no-cache ../../pyproject.toml
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache vectorduel

# Each marker is written last, so a failed step runs again the next time.
.venv/.created:
	@$(PYTHON) -c '$(FITS)' || { echo "Python 3.11, 3.12 or 3.13 is needed. Install one, and name it: make $(MAKECMDGOALS) PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.base: .venv/.created pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(INSTALL) -e .
	@$(COMPILE)
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) -e '.[dev]'
	@$(COMPILE)
	@touch $@

# PyTorch goes first and alone, so that a CPU build is taken wherever pip's settings offer one.
.venv/.extras: .venv/.dev
	$(INSTALL) torch
	$(INSTALL) -e '.[dask,elmo,finetune,flair,openai,spacy,transformers]'
	@$(COMPILE)
	@touch $@

.venv/.peer: .venv/.base
	$(INSTALL) --no-deps vlac==0.1.2.5
	@touch $@
