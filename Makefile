# make                 the library, in target/release, and its header, in include
# make demo            a tour, with measured times
# make test            the suites that need only Rust, a C and a C++ compiler, a JDK and Maven
# make test-extra      the suites that need more; .ci/run installs it
# make test-platforms  the suites for aarch64, musl and Windows
# make test-loom       the model checks
# make lint            formatting and warnings, in every language
# make drift           fails if a build changes the committed header
#
# Each folder keeps its rules in a .mk file, which appends its own targets to these lists.
TEST_TARGETS :=
EXTRA_TEST_TARGETS :=
LINT_TARGETS := lint-format lint-shell lint-header
DEMO_TARGETS :=

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# A cross build sets RUST_TARGET, and CC to a compiler for it. For musl, Rust makes no shared library.
# TARGET_DIR lets the Rust checks and the cross builds run beside other suites, without waiting for cargo's lock.
TARGET_DIR := target
BUILD_DIR := $(TARGET_DIR)$(if $(RUST_TARGET),/$(RUST_TARGET))
IS_MUSL := $(filter %-musl,$(RUST_TARGET))
CARGO_OPTIONS := --release --target-dir $(TARGET_DIR) $(if $(IS_MUSL),,--workspace) \
	$(if $(RUST_TARGET),--target $(RUST_TARGET) --config 'target.$(RUST_TARGET).linker="$(CC)"')
LIB_DIR := $(BUILD_DIR)/release
STATIC_LIB := $(LIB_DIR)/libweft.a
SEALED_LIB := $(LIB_DIR)/sealed/libweft.a
LIB := $(if $(IS_MUSL),$(STATIC_LIB),$(LIB_DIR)/libweft.so)
HEADER := include/weft.h

# How a program is built against the library. CFLAGS and CXXFLAGS are the user's to set.
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
# The headers also serve C99 and C++17, which `lint-header` and `test-cpp-clang` check.
C_STANDARD := c23
CXX_STANDARD := c++23
CLANG ?= clang-22
CLANG_FORMAT ?= clang-format-22
COMPILE_C = $(CC) -std=$(C_STANDARD) -D_GNU_SOURCE -pthread -Iinclude $(WARNINGS) $(CFLAGS)
COMPILE_CXX = $(CXX) -std=$(CXX_STANDARD) -pthread -Iinclude $(WARNINGS) $(CXXFLAGS)
LINK_SHARED = -L$(LIB_DIR) -Wl,-rpath,'$(CURDIR)/$(LIB_DIR)' -Wl,--as-needed -lweft -lm -ldl
LINK_STATIC = -static -Wl,--eh-frame-hdr $(SEALED_LIB)
LINK_WEFT = $(if $(IS_MUSL),$(LINK_STATIC),$(LINK_SHARED))

# $(call need,COMMAND,WHAT TO INSTALL), as a line of a recipe, stops with one line if COMMAND is missing.
need = $(if $(shell command -v $(firstword $(1))),,$(error $(firstword $(1)) is missing: install $(2)))

# $(call sources,PATTERNS) lists the hand-written files whose names match.
sources = $(sort $(patsubst ./%,%,$(shell find . \( -name target -o -name .git \) -prune -o \
	-type f \( -false $(foreach pattern,$(1),-o -name '$(pattern)') \) -print)))

# Cargo alone knows whether the library is out of date, so it is always asked. It leaves a fresh file
# untouched, and then make rebuilds nothing that depends on it.
$(LIB): FORCE
	$(call need,cargo,Rust 1.100 or later)
	$(call need,$(CC),a C compiler)
	@cargo build $(CARGO_OPTIONS)

$(filter-out $(LIB),$(STATIC_LIB)) $(HEADER): $(LIB) ;

include $(sort $(filter-out target/%,$(wildcard */*.mk bindings/*/*.mk)))

.PHONY: FORCE all demo test test-extra test-loom drift clean
.PHONY: lint lint-rust lint-others lint-format lint-shell lint-header

all: $(LIB)
test: $(TEST_TARGETS)
test-extra: $(EXTRA_TEST_TARGETS)
lint: lint-rust lint-others
lint-others: $(LINT_TARGETS)

# The parts take turns even under -j, so that their output and their times stay apart.
demo:
	@set -e; for part in $(DEMO_TARGETS); do $(MAKE) $$part; done

# With a target named, the flag stays off the build scripts, which are then shared with other builds.
WITH_LOOM = RUSTFLAGS="--cfg loom" cargo
CHECK_OPTIONS = --release --target-dir $(TARGET_DIR) --target $(shell rustc --print host-tuple)
LOOM_OPTIONS = $(CHECK_OPTIONS) \
	--config 'profile.release.package."*".opt-level=0' \
	$(foreach crate,loom generator,--config profile.release.package.$(crate).opt-level=3)

test-loom:
	$(call need,cargo,Rust 1.100 or later)
	$(WITH_LOOM) test --lib $(LOOM_OPTIONS)

drift: $(HEADER)
	$(call need,git,Git)
	@git --no-pager diff --exit-code -- $(HEADER) || { echo "$(HEADER) has drifted: commit it" >&2; exit 1; }

lint-rust:
	$(call need,cargo-fmt,rustfmt (rustup component add rustfmt))
	$(call need,cargo-clippy,clippy (rustup component add clippy))
	cargo fmt --all --check
	cargo clippy $(CHECK_OPTIONS) --workspace --all-targets -- -D warnings
	$(WITH_LOOM) clippy --all-targets $(LOOM_OPTIONS) -- -D warnings

lint-format:
	$(call need,$(CLANG_FORMAT),clang-format-22)
	@$(CLANG_FORMAT) --dry-run --Werror $(filter-out $(HEADER),$(call sources,*.c *.h *.cc *.cpp *.hpp))

lint-shell:
	$(call need,shellcheck,ShellCheck)
	shellcheck .ci/run $(call sources,*.sh)

lint-header: $(HEADER)
	$(call need,$(CXX),a C++ compiler)
	$(CC) -x c -std=c99 -pedantic $(WARNINGS) -fsyntax-only $(HEADER)
	$(CC) -x c -std=c11 -pedantic $(WARNINGS) -fsyntax-only $(HEADER)
	$(CC) -x c -std=c23 -pedantic $(WARNINGS) -fsyntax-only $(HEADER)
	$(CXX) -x c++ -std=c++17 -pedantic $(WARNINGS) -fsyntax-only $(HEADER)

clean:
	rm -rf target
