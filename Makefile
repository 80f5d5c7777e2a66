PYTHON ?= python3
BIN := .venv/bin
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(wildcard core/*.?pp core/kernels/*)
SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS

.PHONY: demo test lint sanitize bench clean

demo: .venv/.package
	$(BIN)/unseen demo

test: .venv/.tools
	$(BIN)/pytest -n auto

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sanitize: .venv/.tools
	PATH="$(abspath $(BIN)):$$PATH" cmake -S . -B build/sanitize -G Ninja -DCMAKE_CXX_FLAGS="$(SANITIZERS)"
	$(BIN)/cmake --build build/sanitize
	$(BIN)/ctest --test-dir build/sanitize --output-on-failure --parallel 2

# TABLES may name CSV files, or folders of them, with the label last.
bench: .venv/.tools
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks.core
	$(BIN)/python -m benchmarks.similarity $(TABLES)
	$(BIN)/python -m benchmarks.measures $(TABLES)

clean:
	rm -rf .venv build

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.package: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.tools: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]" cmake ninja
	touch $@ .venv/.package
