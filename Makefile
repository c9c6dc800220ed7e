# Every target sets up a virtual environment in .venv first, and builds what it needs.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# Runs the command after it, and shows its output only if it fails.
QUIETLY := sh -c 'output=$$("$$@" 2>&1) || { printf "%s\n" "$$output" >&2; exit 1; }' --
PIP := $(QUIETLY) $(BIN)/python -m pip install --quiet
SOURCES := $(wildcard cpp_ext/*/*.cpp cpp_ext/*/*.hpp) setup.py setup.cfg pyproject.toml
BUILT := .venv/built
SEEDS ?= 0 100000

.PHONY: demo test lint docs wheel sanitize stress races clean

demo: $(BUILT)
	$(BIN)/python examples/demo.py

test: $(BUILT)
	$(BIN)/python -m pytest

lint: $(BUILT)
	@$(PIP) --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(filter cpp_ext/%,$(SOURCES))

docs: $(BUILT)
	@$(PIP) --group docs
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/html

# Builds a wheel from the sdist with $(PYTHON) and $(CXX), and tests it in an empty folder.
wheel: | $(BIN)/python
	@$(PIP) build
	rm -rf dist && $(BIN)/python -m build --sdist
	folder=$$(mktemp -d) && trap 'rm -rf $$folder' EXIT && cd $$folder && \
	  $(PYTHON) -m venv env && \
	  env/bin/pip wheel --quiet --no-deps --no-cache-dir -w $(CURDIR)/dist $(CURDIR)/dist/*.tar.gz && \
	  env/bin/pip install --quiet "$$(echo $(CURDIR)/dist/*.whl)[test]" && \
	  tar xzf $(CURDIR)/dist/*.tar.gz && rm -r geomot-*/geomot && cd geomot-*/ && \
	  ../env/bin/pytest --quiet tests README.md docs

# Copies of the package under GCC's sanitizers.
FLAGS_asan := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
  -fno-wrapv -D_GLIBCXX_ASSERTIONS
FLAGS_tsan := -fsanitize=thread
build/%/geomot: $(BUILT) $(shell find geomot -name '*.py')
	rm -rf build/$* build/temp.* build/lib.*
	@GEOMOT_FLAGS="-O1 -g1 -DGEOMOT_BASELINE_ONLY $(FLAGS_$*)" $(PIP) --no-deps --target build/$* .
	rm -rf build/temp.* build/lib.*
under = cd build/$(1) && PYTHONPATH=$$PWD:$(CURDIR)/tests/support OPENBLAS_NUM_THREADS=1 \
  ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1:suppressions=$(CURDIR)/tests/support/tsan.supp \
  LD_PRELOAD="$$($(CXX) -print-file-name=lib$(1).so) $$($(CXX) -print-file-name=libstdc++.so)" \
  $(BIN)/python

sanitize: build/asan/geomot
	$(call under,asan) -m pytest ../../tests --capture=sys -m "not native_speed"

stress: build/asan/geomot
	$(call under,asan) -m stress $(SEEDS)

races: build/tsan/geomot
	$(call under,tsan) -m pytest ../../tests/base/test_threads.py ../../tests/linalg/test_factoring.py \
	  --capture=sys -m "not native_speed" -k "not forked"
	$(call under,tsan) -m stress 0 500 --large

clean:
	rm -rf .venv build dist out docs/gallery geomot/*.so *.egg-info

$(BIN)/python:
	@$(PYTHON) -m venv .venv
	@$(PIP) "pip>=25.1"

$(BUILT): $(SOURCES) | $(BIN)/python
	@echo "Building geomot in .venv"
	@$(PIP) --editable ".[test]"
	@touch $@
