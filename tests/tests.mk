# Each file in tests/c and tests/cpp is one program, built on tests/support/harness.h.
#
#   make test-c ONLY=timers              one file; test-cpp works the same way
#   make test-c ONLY=timers CASE=early   its cases whose names contain "early"

TEST_DIR := $(BUILD_DIR)/tests
HARNESS := $(patsubst tests/%.c,$(TEST_DIR)/%.o,$(wildcard tests/support/*.c))
TEST_HEADERS := $(sort $(HEADER) $(wildcard include/*.hpp include/weft/*.hpp include/weft/*/*.hpp tests/support/*.h tests/support/*.hpp))
TEST_INPUTS := $(HARNESS) $(TEST_HEADERS) $(LIB) $(if $(IS_MUSL),$(SEALED_LIB))

# NAME-lto is NAME.c with link-time optimization, and NAME-static is NAME.c linked against libweft.a.
C_TESTS := $(patsubst tests/c/%.c,%,$(wildcard tests/c/*.c)) switching-lto process-static
CPP_TESTS := $(patsubst tests/cpp/%.cpp,%,$(wildcard tests/cpp/*.cpp))

# These ask more of the machine than a compiler, so test-c-extra runs them instead of test-c.
EXTRA_C_TESTS := cpu_quota

# $(call chosen_tests,FOLDER,NAMES) gives the programs that ONLY selects.
chosen_tests = $(addprefix $(TEST_DIR)/$(1)/,$(sort $(filter $(or $(ONLY),%),$(2))))

# A recipe that runs all its prerequisites, and fails at the end if any of them did.
define run_tests
$(if $(ONLY),$(if $^,,$(error no test is named $(ONLY))))
@status=0; for program in $^; do $(TEST_EMULATOR) $$program $(CASE) || status=1; done; exit $$status
endef

.PHONY: test-c test-c-extra test-cpp test-cpp-clang
TEST_TARGETS += test-c test-cpp
EXTRA_TEST_TARGETS += test-c-extra test-cpp-clang

test-c: $(call chosen_tests,c,$(filter-out $(EXTRA_C_TESTS),$(C_TESTS)))
	$(run_tests)

test-c-extra: $(call chosen_tests,c,$(EXTRA_C_TESTS))
	$(run_tests)

test-cpp: $(call chosen_tests,cpp,$(CPP_TESTS))
	$(run_tests)

test-cpp-clang: $(call chosen_tests,clang,$(CPP_TESTS))
	$(run_tests)

$(HARNESS): $(TEST_DIR)/%.o: tests/%.c tests/support/harness.h tests/support/children.h
	$(call need,$(CC),a C compiler)
	@mkdir -p $(@D)
	@$(COMPILE_C) -c $< -o $@

$(TEST_DIR)/c/%: tests/c/%.c $(TEST_INPUTS)
	@mkdir -p $(@D)
	@$(COMPILE_C) -Itests/support $< $(HARNESS) $(LINK_WEFT) $(LDLIBS) -o $@

$(TEST_DIR)/c/%-lto: tests/c/%.c $(TEST_INPUTS)
	@mkdir -p $(@D)
	@$(COMPILE_C) -O2 -flto -Itests/support $< $(HARNESS) $(LINK_WEFT) $(LDLIBS) -o $@

$(TEST_DIR)/c/%-static: tests/c/%.c $(TEST_INPUTS) $(SEALED_LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) -Itests/support $< $(HARNESS) $(SEALED_LIB) -lm -ldl $(LDLIBS) -o $@

define build_cpp_test
$(call need,$(CXX),a C++ compiler)
@mkdir -p $(@D)
@$(COMPILE_CXX) -Itests/support $< $(HARNESS) $(LINK_WEFT) $(LDLIBS) -o $@
endef

$(TEST_DIR)/cpp/%: tests/cpp/%.cpp $(TEST_INPUTS)
	$(build_cpp_test)

$(TEST_DIR)/clang/%: override CXX := $(subst clang,clang++,$(CLANG))
$(TEST_DIR)/clang/%: CXX_STANDARD := c++17
$(TEST_DIR)/clang/%: tests/cpp/%.cpp $(TEST_INPUTS)
	$(build_cpp_test)

# C++ exception state, in each way that the C++ runtime can get into a program.
LINKING := $(TEST_DIR)/linking
.PHONY: test-linking
TEST_TARGETS += test-linking

test-linking: $(addprefix $(LINKING)/,shared static static-libstdc++ host)
	$(run_tests)

$(LINKING)/juggle.o: tests/linking/juggle.cpp $(HEADER)
	$(call need,$(CXX),a C++ compiler)
	@mkdir -p $(@D)
	@$(COMPILE_CXX) -fPIC -c $< -o $@

$(LINKING)/linked.o: tests/linking/linked.c tests/support/harness.h
	@mkdir -p $(@D)
	@$(COMPILE_C) -Itests/support -c $< -o $@

$(LINKING)/shared $(LINKING)/static-libstdc++: $(LINKING)/linked.o $(LINKING)/juggle.o $(TEST_INPUTS)
	@$(COMPILE_CXX) $(filter -static-%,-$(@F)) $(filter %.o,$^) $(LINK_WEFT) -o $@

$(LINKING)/static: $(LINKING)/linked.o $(LINKING)/juggle.o $(TEST_INPUTS) $(SEALED_LIB)
	@$(COMPILE_CXX) $(filter %.o,$^) $(SEALED_LIB) -lm -ldl -o $@

$(LINKING)/plugin.so: $(LINKING)/juggle.o $(LIB)
	@$(COMPILE_CXX) -shared $< $(LINK_WEFT) -o $@

$(LINKING)/eager.so: tests/linking/eager.cpp $(LINKING)/juggle.o $(TEST_HEADERS) $(LIB)
	@$(COMPILE_CXX) -fPIC -shared $< $(filter %.o,$^) $(LINK_WEFT) -o $@

$(LINKING)/host: tests/linking/host.c $(LINKING)/plugin.so $(LINKING)/eager.so $(TEST_INPUTS)
	@$(COMPILE_C) -Itests/support -DPLUGINS='"$(CURDIR)/$(LINKING)/"' $< $(HARNESS) $(LINK_WEFT) -o $@

# The Boehm collector, scanning threads' stacks.
.PHONY: test-gc
EXTRA_TEST_TARGETS += test-gc

test-gc: $(TEST_DIR)/gc/boehm
	$(run_tests)

$(TEST_DIR)/gc/boehm: tests/gc/boehm.c $(TEST_INPUTS)
	$(if $(shell pkg-config --libs bdw-gc),,$(error the collector is missing: install libgc-dev and pkg-config))
	@mkdir -p $(@D)
	@$(COMPILE_C) -Itests/support $< $(HARNESS) $(LINK_WEFT) $(shell pkg-config --cflags --libs bdw-gc) -o $@
