# make test-install  each way of getting weft, from outside the checkout
# make test-abi      the library against tests/abi/baseline.txt
# make abi-baseline  records the present ABI there, for a release
.PHONY: test-install lint-package test-abi abi-baseline lint-install
EXTRA_TEST_TARGETS += test-abi test-install
LINT_TARGETS += lint-install

export CLANG
ABI_FILES := $(HEADER) $(LIB) tests/abi/baseline.txt

test-install: all
	$(call need,cmake,CMake)
	$(call need,ninja,Ninja)
	$(call need,pkg-config,pkg-config)
	@tests/install/run.sh

# Cargo's own check of a package would compile every dependency again.
lint: lint-package
lint-package:
	cargo package --quiet --locked --allow-dirty --no-verify --target-dir $(TARGET_DIR)
	@set -e; copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
		tar -xmf $(TARGET_DIR)/package/weft-$$(packaging/version.sh).crate -C "$$copy" --strip-components 1; \
		cargo check --quiet $(CHECK_OPTIONS) --manifest-path "$$copy/Cargo.toml"

test-abi: $(ABI_FILES)
	$(call need,$(CLANG),clang-22)
	@$(PYTHON) -B -m unittest discover -q -s tests/abi
	@$(PYTHON) tests/abi/abi.py check $(ABI_FILES)

abi-baseline: $(LIB)
	$(call need,$(CLANG),clang-22)
	@$(PYTHON) tests/abi/abi.py record $(ABI_FILES)

INSTALL_PYTHON := tests/abi tests/docs examples/python

lint-install: $(BENCH_OUT)/venv/installed
	$(<D)/bin/ruff format --no-cache --config benches/ruff.toml --check $(INSTALL_PYTHON)
	$(<D)/bin/ruff check --no-cache --config benches/ruff.toml $(INSTALL_PYTHON)
	$(<D)/bin/mypy --strict --cache-dir $(BENCH_OUT)/mypy $(INSTALL_PYTHON)
	rustfmt --check --edition 2024 tests/install/neighbour.rs
