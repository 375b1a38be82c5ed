PYTHON ?= python$(shell cat .python-version)
EXTRAS ?= dev
VENV ?= .venv
BIN := $(VENV)/bin
TEST_HOME := $(abspath $(VENV))/jaxpain-home

# Packages are installed without bytecode, so each command would compile them again.
unexport PYTHONDONTWRITEBYTECODE
# uv then trusts the system's certificates, as pip does.
export UV_NATIVE_TLS = 1

.PHONY: demo test lint installed bench

demo: $(VENV)/installed-$(EXTRAS)
	$(BIN)/jaxpain train --config=demo

# Two tests run at once, and the threads of OpenBLAS would spin while they wait for a core.
test: $(TEST_HOME)/weights/face $(TEST_HOME)/weights/resnet18
	test -z "$$JAXPAIN_SHARED" || JAXPAIN_HOME=$(TEST_HOME) $(BIN)/jaxpain weights face_landmarker \
		--from "$$JAXPAIN_SHARED/models/face_landmarker.task"
	OPENBLAS_NUM_THREADS=1 JAXPAIN_HOME=$(TEST_HOME) $(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/installed-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installed: $(TEST_HOME)/weights/face
	JAXPAIN_HOME=$(TEST_HOME) PATH="$(abspath $(BIN)):$$PATH" .ci/installed

bench: $(VENV)/peers $(VENV)/mediapipe $(TEST_HOME)/weights/face $(TEST_HOME)/weights/resnet18
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/python -m benchmarks --mediapipe=$(VENV)/mediapipe/bin/python $(ARGS)

# OpenVINO goes in without its dependencies, which leaves out its telemetry.
$(VENV)/peers: $(VENV)/installed-bench
	$(BIN)/pip install -q --no-deps openvino
	touch $@

# Later releases of MediaPipe report their use to Google, and this one needs Python 3.12.
$(VENV)/mediapipe: | $(VENV)/installed-$(EXTRAS)
	$(BIN)/uv venv -q --clear --python 3.12 $@.partial
	$(BIN)/uv pip install -q --python $@.partial mediapipe==0.10.21 av onnxruntime
	$(BIN)/uv pip install -q --python $@.partial --no-deps openvino
	mv $@.partial $@

$(VENV)/installed-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	test -x $(BIN)/uv || $(BIN)/pip install -q uv
	$(BIN)/uv pip install -q --python $(VENV) -e ".[$*]"
	touch $@

$(TEST_HOME)/weights/resnet18: | $(VENV)/installed-$(EXTRAS)
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/jaxpain weights resnet18

# Google ships the face models in this wheel. It is only unpacked, never installed.
$(TEST_HOME)/weights/face: | $(VENV)/installed-$(EXTRAS)
	$(BIN)/pip download -q --no-deps --only-binary :all: --python-version 3.11 \
		--platform manylinux_2_28_x86_64 --dest $(VENV)/wheels mediapipe==0.10.21
	JAXPAIN_HOME=$(TEST_HOME) $(BIN)/jaxpain weights face --from $(VENV)/wheels/mediapipe-*.whl
