PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# A path reaches the shell as a variable, so that no character in it means anything there or to make.
override VIDEOS := $(value VIDEOS)
override INDEX := $(value INDEX)
export VIDEOS INDEX

.PHONY: demo starter embeddings reference test-unit test test-system lint

demo: .venv/installed
ifeq ($(VIDEOS),)
	$(BIN)/python -m tcam.demo demo/archive
	$(BIN)/tcam index demo/archive "$${INDEX:-demo/index}" --set 'path_pattern=(?P<source>\w+)/(?P<recorded_at>[\d_-]+)\.'
	echo 'gate: {lines: {middle: [0.5, 0, 0.5, 1]}}' > demo/areas.yaml
	$(BIN)/tcam count "$${INDEX:-demo/index}" --areas demo/areas.yaml
	$(BIN)/tcam report "$${INDEX:-demo/index}" demo/report --areas demo/areas.yaml
else
	$(BIN)/tcam index "$$VIDEOS" "$${INDEX:-demo/my-index}"
	$(BIN)/tcam report "$${INDEX:-demo/my-index}" demo/my-report
endif

starter: .venv/installed
	$(BIN)/tcam train simulated runs/starter
	$(BIN)/tcam train bodies runs/bodies
	cp runs/starter/model.safetensors tcam/assets/starter.safetensors
	cp runs/bodies/model.safetensors tcam/assets/bodies.safetensors

embeddings: .venv/installed
	$(BIN)/python -m tcam.stages.shipped_texts

reference: .venv/installed
	$(BIN)/python -m tcam.api.reference > docs/reference.md

test-unit: .venv/installed-dev
	$(PYTEST) --dist worksteal tests/unit

test: .venv/installed-dev
	$(PYTEST) tests/integration tests/unit

test-system: .venv/installed-dev
	$(PYTEST) tests/system

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[dev]'
	$(BIN)/pip install --no-deps 'trackeval>=1.3,<2'  # its own requirements would add a second OpenCV
	touch $@ .venv/installed
