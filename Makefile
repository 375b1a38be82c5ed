PYTHON ?= python$(shell cat .python-version)
EXTRAS ?= dev
VENV ?= .venv
BIN := $(VENV)/bin
TEST_HOME := $(abspath $(VENV))/jaxpain-home

# Packages are installed without bytecode, so each command would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint installed bench

demo: $(VENV)/installed-$(EXTRAS)
	$(BIN)/jaxpain train --config=demo

test: $(TEST_HOME)/weights/face $(TEST_HOME)/weights/resnet18
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/installed-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installed: $(TEST_HOME)/weights/face
	JAXPAIN_HOME=$(TEST_HOME) PATH="$(abspath $(BIN)):$$PATH" .ci/installed

bench: $(VENV)/installed-peers $(TEST_HOME)/weights/face
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/python -m benchmarks $(ARGS)

$(VENV)/installed-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --no-compile -e ".[$*]"
	touch $@

$(TEST_HOME)/weights/resnet18: | $(VENV)/installed-$(EXTRAS)
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/jaxpain weights resnet18

# Google ships the face models in this wheel. It is only unpacked, never installed.
$(TEST_HOME)/weights/face: | $(VENV)/installed-$(EXTRAS)
	$(BIN)/pip download -q --no-deps --only-binary :all: --python-version 3.11 \
		--platform manylinux_2_28_x86_64 --dest $(VENV)/wheels mediapipe==0.10.21
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/jaxpain weights face --from $(VENV)/wheels/mediapipe-*.whl
