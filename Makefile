# Everything that these targets install or build stays in .venv/ and build/, but for the built
# files of the package, which are copied into python/skipstone/, and what Maven keeps in ~/.m2.
# See docs/internals/contributing.md.

PYTHON ?= python3
VENV ?= $(CURDIR)/.venv
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
# OFF compiles each file by itself: the first build takes twice as long, and an edit far less.
UNITY ?= ON
# The fuzzers need Clang. With another compiler `make sanitize` still works.
SANITIZE_CXX ?= $(firstword $(foreach name,clang++-19 clang++ c++,$(shell command -v $(name))))

export PATH := $(VENV)/bin:$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# Paths relative to the checkout let a clone elsewhere use the same compiler cache.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR := 1

CONFIGURE := cmake -S . -G Ninja --log-level=WARNING -DPython_EXECUTABLE='$(VENV)/bin/python' \
	-DSKIPSTONE_ARROW_FROM_PYARROW=ON -DSKIPSTONE_TOOLS='$(VENV)/tools' -DSKIPSTONE_UNITY=$(UNITY)
CPP_FILES = $(shell find $(wildcard include src python tests examples bench) \
	-path python/skipstone -prune -o \( -name '*.c' -o -name '*.cc' -o -name '*.h' \) -print)
JNI_FILES = $(wildcard jvm/src/main/cpp/*.cc)
MAVEN := mvn --batch-mode --quiet --file jvm/pom.xml
# Set it to some files for a quick look: make lint TIDY=src/io/file.cc
TIDY ?= $(filter %.cc,$(CPP_FILES))

.PHONY: build module demo test test-cpp test-python test-duckdb2 test-networked lint format sanitize \
	tsan fuzz soak bench wheel clean build-sanitized
.NOTPARALLEL:

# Without the Spark connector, CMake looks again for a JDK, which may have come since.
build: module
	@test -f build/release/stage/lib/skipstone-spark.jar || $(CONFIGURE) -B build/release
	cmake --build build/release --target stage
	@scripts/link-checkout build/release '$(VENV)'

# All that Python and the command line need.
module: tools-build
	@grep -qs '^SKIPSTONE_UNITY:BOOL=$(UNITY)$$' build/release/CMakeCache.txt && \
		test -f build/release/build.ninja || $(CONFIGURE) -B build/release -DSKIPSTONE_PYTHON=ON
	cmake --build build/release --target stage_core
	@scripts/link-checkout build/release '$(VENV)'

demo: module
	rm -rf build/demo
	build/bin/skipstone demo build/demo
	@echo "Try: build/bin/skipstone info build/demo/events"

soak: build needs-test tools-test
	SKIPSTONE_KILL_ROUNDS=200 SKIPSTONE_HISTORIES=20 build/bin/python -m pytest tests/python/write $(ARGS)

test: test-cpp test-python test-duckdb2 test-networked

test-cpp: tools-build tools-test
	@$(CONFIGURE) -B build/release -DSKIPSTONE_PYTHON=ON -DSKIPSTONE_TESTS=ON
	cmake --build build/release
	ctest --test-dir build/release --parallel $(JOBS) --output-on-failure --no-tests=error

test-python: build needs-test needs-engines tools-test
	build/bin/python -m pytest --numprocesses $(JOBS) --ignore tests/python/networked $(ARGS)

# DuckDB 2 has no packaged DuckLake extension, so only the tests that need none run under it.
test-duckdb2: build needs-test needs-duckdb2
	PYTHONPATH='$(VENV)/duckdb2' build/bin/python -m pytest --numprocesses $(JOBS) \
		tests/python/engines/test_duckdb*.py $(ARGS)

# Where no namespace can be made, the tests run outside one and skip.
test-networked: tools-test build needs-test needs-engines
	$$(scripts/loopback-only true && echo scripts/loopback-only) \
		build/bin/python -m pytest tests/python/networked $(ARGS)

# clang-tidy sees each file by itself, so it also finds an include that a batch would supply.
lint: tools-build tools-test needs-test needs-engines needs-lint
	@$(CONFIGURE) -B build/lint -DSKIPSTONE_PYTHON=ON -DSKIPSTONE_TESTS=ON -DSKIPSTONE_UNITY=OFF
	@echo conflict markers; ! grep -nE '^(<{7}|>{7}) ' *.md docs/*.md docs/*/*.md
	ruff check
	ruff format --check
	mypy
	@echo clang-format; clang-format --dry-run --Werror $(CPP_FILES) $(JNI_FILES)
	$(MAVEN) -Dmaven.compiler.failOnWarning spotless:check compile
	@echo clang-tidy; echo $(TIDY) | xargs -r -n 1 -P $(JOBS) clang-tidy --quiet -p build/lint

format: tools-test needs-lint
	ruff check --fix-only
	ruff format
	@echo clang-format; clang-format -i $(CPP_FILES) $(JNI_FILES)
	$(MAVEN) spotless:apply

build-sanitized: tools-build tools-test
	@scripts/check-system sanitizers '$(SANITIZE_CXX)'
	@$(CONFIGURE) -B build/sanitize -DCMAKE_CXX_COMPILER='$(SANITIZE_CXX)' \
		-DSKIPSTONE_TESTS=ON -DSKIPSTONE_SANITIZE=ON
	cmake --build build/sanitize

sanitize: build-sanitized
	ctest --test-dir build/sanitize --parallel $(JOBS) --output-on-failure --no-tests=error

# The sanitizer cannot see Arrow's own allocator hand memory from one thread to another. The tests
# that are left out are slow and use one thread; those of api write from many.
tsan: tools-build tools-test
	@scripts/check-system sanitizers '$(SANITIZE_CXX)'
	@$(CONFIGURE) -B build/tsan -DCMAKE_CXX_COMPILER='$(SANITIZE_CXX)' \
		-DSKIPSTONE_TESTS=ON -DSKIPSTONE_TSAN=ON
	cmake --build build/tsan
	ARROW_DEFAULT_MEMORY_POOL=system TSAN_OPTIONS='suppressions="$(CURDIR)/tests/tsan/suppressions.txt"' \
		ctest --test-dir build/tsan --parallel $(JOBS) \
		--exclude-regex '^(filter|sources/ducklake/write.*)$$' --output-on-failure --no-tests=error

fuzz: build-sanitized
	scripts/fuzz build/sanitize -max_total_time=$(FUZZ_SECONDS) $(ARGS)

bench: tools-test build needs-test needs-engines needs-duckdb2 needs-bench
	scripts/loopback-only build/bin/python -m bench $(ARGS)

# The compiler cache goes by the compiler's name, and scikit-build-core would say g++ for c++.
wheel: tools-build
	CXX=$${CXX:-c++} python -m pip wheel --no-deps --no-build-isolation --wheel-dir dist \
		--config-settings 'build-dir=build/wheel-{wheel_tag}' .

clean:
	rm -rf build dist python/skipstone/_core.*.so python/skipstone/include python/skipstone/lib

# tools-GROUP fetches the headers and programs for `build` or `test` that the system lacks.
tools-%: needs-build
	@'$(VENV)/bin/python' scripts/install_tools.py $*

# needs-GROUP installs that dependency group of pyproject.toml, if it has changed.
needs-%:
	@scripts/check-system compiler '$(PYTHON)'
	@$(PYTHON) scripts/install_group.py '$(VENV)' $*
