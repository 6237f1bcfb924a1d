# Each file in examples/c and examples/cpp is one program. Run with no arguments, it ends by itself with
# status 0, which the tests check.

EXAMPLE_DIR := target/examples
EXAMPLE_INPUTS := $(sort $(HEADER) $(wildcard include/*.hpp include/weft/*.hpp include/weft/*/*.hpp)) $(LIB)
EXAMPLES := $(addprefix target/,$(basename $(sort $(wildcard examples/c/*.c examples/cpp/*.cpp))))

.PHONY: examples test-examples demo-c
TEST_TARGETS += test-examples
DEMO_TARGETS += demo-c

examples: $(EXAMPLES)

demo-c: $(EXAMPLE_DIR)/c/demo
	@$<

test-examples: $(EXAMPLES)
	@passed=0; failed=0; \
	for program in $^; do \
		if timeout 60 $$program </dev/null >$$program.log 2>&1; then passed=$$((passed + 1)); \
		else echo "FAILED $$program: status $$?"; cat $$program.log; failed=$$((failed + 1)); fi; \
	done; \
	echo "examples: $$passed passed, $$failed failed"; [ $$failed = 0 ]

$(EXAMPLE_DIR)/c/%: examples/c/%.c $(EXAMPLE_INPUTS)
	@mkdir -p $(@D)
	@$(COMPILE_C) $< $(LINK_WEFT) $(LDLIBS) -o $@

$(EXAMPLE_DIR)/cpp/%: examples/cpp/%.cpp $(EXAMPLE_INPUTS)
	$(call need,$(CXX),a C++ compiler)
	@mkdir -p $(@D)
	@$(COMPILE_CXX) $< $(LINK_WEFT) $(LDLIBS) -o $@
