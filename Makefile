# A thin front to CMake. On Debian, each target first installs the packages that it needs and lacks.

BUILD ?= build
SCENES ?= ../shared/scenes
PEERS ?= $(BUILD)/peers
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 600

BUNNY := /usr/share/glmark2/models/bunny.obj
VENV := $(abspath $(BUILD))/venv
JOBS := $(shell getconf _NPROCESSORS_ONLN)
export PATH := $(VENV)/bin:$(PATH)

CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DRAYKILN_PEERS=$(abspath $(PEERS)) \
	-DRAYKILN_SCENES=$(abspath $(SCENES)) $(CMAKE_FLAGS)
CONFIGURE_TESTS = $(CONFIGURE) -DRAYKILN_PYTHON=ON -DPython3_EXECUTABLE=$(VENV)/bin/python --no-warn-unused-cli
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS)
ONLY = --tests-regex "^($$(echo $(1) | tr ' ' '|'))$$"
WITH_FUZZERS := -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DRAYKILN_FUZZ=ON -DRAYKILN_SANITIZE=address,undefined
COUNTERS_IN_FILES := -mllvm -runtime-counter-relocation -Qunused-arguments
THREAD_TESTS := faults_pool_test trace_host_test build_tree_test build_call_test build_update_test \
	scene_create_test scene_parts_test codec_scene_test lifecycle_serialize_test

UNPACKED_SCENES := $(patsubst $(SCENES)/%.xz,$(BUILD)/scenes/%,$(wildcard $(SCENES)/*.xz))

.PHONY: all demo test test-gpu test-sanitized test-threads test-arm test-windows fuzz coverage lint bench clean test-tools embree
.PHONY: install deb wheel test-install bench-python bench-gpu bench-unpack
.DELETE_ON_ERROR:
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@$(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD)

demo: all
	@scripts/install-packages demo
	$(BUILD)/raykiln bake $(BUNNY) -o $(BUILD)/bunny.rks
	$(BUILD)/raykiln render $(BUILD)/bunny.rks -o $(BUILD)/bunny.png

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

deb: all
	@scripts/install-packages deb
	cd $(BUILD) && cpack

wheel:
	@scripts/install-packages build python
	@scripts/install-python-tools $(VENV) scripts/requirements-wheel.txt
	$(VENV)/bin/python -m build --outdir $(BUILD)/dist

test: test-tools
	@$(CONFIGURE_TESTS) -B $(BUILD)
	@cmake --build $(BUILD) --target all test_programs
	$(CTEST) --test-dir $(BUILD)

test-gpu: test-tools
	@$(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD) --target all gpu_test_programs
	$(CTEST) --test-dir $(BUILD) --label-regex gpu

# Builds the library several times over. The installs from git take what is committed.
test-install: test-tools deb wheel
	RAYKILN_BUILD=$(abspath $(BUILD)) $(VENV)/bin/python -B -m pytest -p no:cacheprovider tests/install

test-sanitized: test-tools
	@$(CONFIGURE_TESTS) -B $(BUILD)/sanitized -DRAYKILN_SANITIZE=address,undefined
	@cmake --build $(BUILD)/sanitized --target all test_programs
	$(CTEST) --test-dir $(BUILD)/sanitized

test-threads: test-tools
	@$(CONFIGURE_TESTS) -B $(BUILD)/threads -DRAYKILN_SANITIZE=thread -DRAYKILN_CUDA=OFF
	@cmake --build $(BUILD)/threads --target $(THREAD_TESTS)
	$(CTEST) --test-dir $(BUILD)/threads $(call ONLY,$(THREAD_TESTS))

# Each fuzzer runs for FUZZ_SECONDS, and keeps its corpus for the next time.
fuzz: test-tools
	@scripts/install-packages clang
	@$(CONFIGURE_TESTS) -B $(BUILD)/fuzz $(WITH_FUZZERS) -DRAYKILN_FUZZ_SECONDS=$(FUZZ_SECONDS) -DRAYKILN_CUDA=OFF
	@cmake --build $(BUILD)/fuzz --target fuzzers
	$(CTEST) --test-dir $(BUILD)/fuzz --tests-regex ^fuzz_

coverage: test-tools
	@scripts/install-packages clang
	@$(CONFIGURE_TESTS) -B $(BUILD)/coverage -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DRAYKILN_CUDA=OFF \
		"-DCMAKE_C_FLAGS=-O1 -DRK_SANITIZED -fprofile-instr-generate -fcoverage-mapping $(COUNTERS_IN_FILES)"
	scripts/coverage $(BUILD)/coverage $(JOBS)

# Builds for another platform, runs the tests under its emulator, and compares its results with this machine's.
test-arm: TRIPLET := aarch64-linux-gnu
test-windows: TRIPLET := x86_64-w64-mingw32
test-windows: export WINEPREFIX := $(abspath $(BUILD))/windows/wine
test-windows: export WINEDEBUG := -all
test-windows: export LC_ALL := C.UTF-8
test-arm test-windows: test-%: all
	@scripts/install-packages demo test $*
	@scripts/build-cross-libraries $(TRIPLET) $(BUILD)/$*/libraries
	@$(CONFIGURE) -B $(BUILD)/$* --toolchain $(CURDIR)/cmake/toolchains/$(TRIPLET).cmake --no-warn-unused-cli \
		-DCMAKE_FIND_ROOT_PATH=$(abspath $(BUILD))/$*/libraries -DRAYKILN_CUDA=OFF \
		-DRAYKILN_NATIVE_PROGRAM=$(abspath $(BUILD))/raykiln
	@cmake --build $(BUILD)/$* --target all test_programs
	$(CTEST) --test-dir $(BUILD)/$*

# clang-tidy reads the benchmark too, and the headers that the build makes.
lint: test-tools embree
	@scripts/install-packages lint
	@scripts/install-python-tools $(VENV) scripts/requirements-lint.txt
	@$(CONFIGURE_TESTS) -B $(BUILD)
	@cmake --build $(BUILD) --target all test_programs benchmarks
	scripts/lint $(BUILD) $(JOBS)

# Embree takes its trees from malloc, and traces faster if that gives it huge pages.
HUGE_PAGES := glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=33554432:glibc.malloc.top_pad=67108864
bench: embree $(UNPACKED_SCENES)
	@$(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD) --target bench
	GLIBC_TUNABLES=$(HUGE_PAGES) \
		$(BUILD)/raykiln-bench $(BENCH_FLAGS) $(or $(UNPACKED_SCENES),$(BUNNY))

bench-python: test-tools $(UNPACKED_SCENES)
	@scripts/install-packages open3d
	@scripts/install-python-tools $(VENV) scripts/requirements-bench.txt
	@$(CONFIGURE_TESTS) -B $(BUILD)
	@cmake --build $(BUILD) --target raykiln_python
	PYTHONPATH=$(BUILD)/python $(VENV)/bin/python bench/python/against_peers.py $(BENCH_FLAGS) $(or $(UNPACKED_SCENES),$(BUNNY))

bench-gpu: $(UNPACKED_SCENES)
	@scripts/install-packages build demo test
	@$(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD) --target bench_gpu
	$(BUILD)/raykiln-bench-gpu $(BENCH_FLAGS) $(or $(UNPACKED_SCENES),$(BUNNY))

# The kitchen, or else the first scene, also makes the one large structure and the 10,000 small ones.
bench-unpack: all $(UNPACKED_SCENES)
	@cmake --build $(BUILD) --target bench_unpack
	$(BUILD)/raykiln-bench-unpack $(filter %/kitchen.ply,$(UNPACKED_SCENES)) \
		$(or $(filter-out %/kitchen.ply,$(UNPACKED_SCENES)),$(BUNNY))

clean:
	rm -rf $(BUILD)

test-tools:
	@scripts/install-packages build demo python test
	@scripts/install-python-tools $(VENV) scripts/requirements-test.txt
	@scripts/fetch-peer $(PEERS) mesa-lavapipe || echo "The tests that need lavapipe will be skipped."

embree:
	@scripts/install-packages build demo bench
	@scripts/fetch-peer $(PEERS) embree=4.4

$(BUILD)/scenes/%: $(SCENES)/%.xz
	@mkdir -p $(@D)
	xz --decompress --stdout $< > $@
