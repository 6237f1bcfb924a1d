# make stress                         random programs over the C API, for STRESS_SECONDS at each carrier count
# make stress STRESS_SEED=7 ...       begins with that program
# make stress-address stress-thread   the same under a sanitizer
STRESS_SECONDS ?= 5
STRESS_SEED ?= 1
STRESS_CARRIERS ?= 1 2 8
STRESS_KINDS := stress stress-address stress-thread

.PHONY: $(STRESS_KINDS)
EXTRA_TEST_TARGETS += $(STRESS_KINDS)

$(STRESS_KINDS): %: target/tests/stress/%
	@set -e; for count in $(STRESS_CARRIERS); do WEFT_CARRIERS=$$count $< $(STRESS_SECONDS) $(STRESS_SEED); done

# Only a few of the harness's functions are kept, since the rest need its main.
$(addprefix target/tests/stress/,$(STRESS_KINDS)): \
		$(wildcard tests/stress/* tests/support/*.h) tests/support/process.c $(HEADER) $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) $(patsubst stress-%,-fsanitize=%,$(filter stress-%,$(@F))) -Itests/support $(filter %.c,$^) \
		-ffunction-sections -Wl,--gc-sections $(LINK_WEFT) -o $@
