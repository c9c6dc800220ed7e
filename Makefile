# Every target sets up a virtual environment in .venv and builds the extension first.

PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(wildcard cpp_ext/*/*.cpp cpp_ext/*/*.hpp) setup.py setup.cfg pyproject.toml
BUILT := .venv/built

.PHONY: demo test lint sanitize clean

demo: $(BUILT)
	$(BIN)/python examples/demo.py

test: $(BUILT)
	$(BIN)/python -m pytest

lint: $(BUILT)
	$(BIN)/python -m pip install --quiet --group lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(filter cpp_ext/%,$(SOURCES))

# Runs the tests against a second build with the address and undefined-behaviour sanitizers.
SANITIZED := build/sanitized
sanitize: $(BUILT)
	rm -rf $(SANITIZED) build/temp.* build/lib.*
	GEOMOT_FLAGS="-O1 -g -fsanitize=address,undefined,float-cast-overflow \
	  -fno-sanitize-recover=all -fno-wrapv -D_GLIBCXX_ASSERTIONS -DGEOMOT_BASELINE_ONLY" \
	  $(BIN)/python -m pip install --quiet --no-deps --target $(SANITIZED) .
	rm -rf build/temp.* build/lib.*
	cd $(SANITIZED) && ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$$PWD \
	  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ../../$(BIN)/python -m pytest ../../tests --capture=sys -m "not native_speed"

clean:
	rm -rf .venv build out geomot/*.so *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"

$(BUILT): $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@
