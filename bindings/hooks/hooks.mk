# make test-hooks          libweft_hooks beside plain pthreads, linked and preloaded
# make test-hooks-clients  libcurl, hiredis and libpq against their servers
# make bench-hooks         measures the hooks against their targets; BENCH=name picks workloads
#
# To run some cases, give one of the programs in target/tests/hooks a part of their names.
TEST_TARGETS += test-hooks
EXTRA_TEST_TARGETS += test-hooks-clients
.PHONY: test-hooks test-hooks-clients bench-hooks

HOOKS_LIB := $(LIB_DIR)/libweft_hooks.so
HOOKS_OUT := target/tests/hooks
HOOKS_HEADERS := $(HEADER) $(wildcard tests/support/*.h tests/hooks/*/*.h tests/hooks/*/*.hpp)
HOOKS_HARNESS := $(patsubst %.c,target/%.o,$(wildcard tests/support/*.c))
HOOKS_SEQUENCES := $(patsubst %.cpp,target/%.o,$(wildcard tests/hooks/sequences/*.cpp))
HOOKS_CLIENTS = $(or $(shell pkg-config --cflags --libs libcurl hiredis libpq),\
	$(error install pkg-config, libcurl4-openssl-dev, libhiredis-dev and libpq-dev))
LINK_HOOKS = -L$(LIB_DIR) -Wl,--push-state,--no-as-needed -lweft_hooks -Wl,--pop-state $(LINK_WEFT)

test-hooks: $(addprefix $(HOOKS_OUT)/,linked plain parking allocating) $(LIB)
	@$(HOOKS_OUT)/linked
	@LD_PRELOAD=$(HOOKS_LIB) $(HOOKS_OUT)/plain
	@$(HOOKS_OUT)/parking
	@$(HOOKS_OUT)/allocating
	@tests/hooks/symbols.sh $(LIB_DIR)

test-hooks-clients: $(HOOKS_OUT)/real-clients $(LIB)
	@$(HOOKS_OUT)/real-clients

$(HOOKS_SEQUENCES): target/%.o: %.cpp $(HOOKS_HEADERS)
	$(call need,$(CXX),a C++ compiler)
	@mkdir -p $(@D)
	@$(COMPILE_CXX) -O1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -DPLAIN_PROGRAM='"$(HOOKS_OUT)/plain"' \
		-Itests/support -c $< -o $@

$(HOOKS_OUT)/plain: $(HOOKS_SEQUENCES) $(HOOKS_HARNESS) | $(LIB)
	@$(COMPILE_CXX) $^ $(LINK_WEFT) -o $@

$(HOOKS_OUT)/linked: $(HOOKS_SEQUENCES) $(HOOKS_HARNESS) | $(LIB)
	@$(COMPILE_CXX) $^ $(LINK_HOOKS) -o $@

$(HOOKS_OUT)/parking: tests/hooks/parking.c $(HOOKS_HARNESS) $(HOOKS_HEADERS) | $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) -Itests/support $(filter %.c %.o,$^) $(LINK_HOOKS) -o $@

$(HOOKS_OUT)/liballocator.so: tests/hooks/allocator/library.c
	@mkdir -p $(@D)
	@$(COMPILE_C) -shared -fPIC $< -o $@

$(HOOKS_OUT)/allocating: tests/hooks/allocator/allocating.c $(HOOKS_OUT)/liballocator.so $(HOOKS_HARNESS) \
		$(HOOKS_HEADERS) | $(LIB)
	@$(COMPILE_C) -Itests/support $(filter %.c %.o %.so,$^) $(LINK_HOOKS) -o $@

$(HOOKS_OUT)/real-clients: $(wildcard tests/hooks/clients/*.c) $(HOOKS_HARNESS) $(HOOKS_HEADERS) | $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) -Itests/support $(filter %.c %.o,$^) $(LINK_HOOKS) $(HOOKS_CLIENTS) -o $@

bench-hooks: target/bench/hooks $(LIB)
	@$< $(BENCH)

# It is built with the tests, so that it cannot rot.
test-hooks-clients: target/bench/hooks
target/bench/hooks: benches/hooks/hooks.c tests/hooks/clients/servers.c $(filter-out %/runner.o,$(HOOKS_HARNESS)) \
		$(HOOKS_HEADERS) | $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) -DHOOKS_LIB='"$(HOOKS_LIB)"' -Itests/support -Itests/hooks/clients $(filter %.c %.o,$^) \
		$(LINK_WEFT) $(HOOKS_CLIENTS) -o $@
