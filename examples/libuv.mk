# The example that needs libuv.

.PHONY: test-libuv
EXTRA_TEST_TARGETS += test-libuv

test-libuv: target/examples/libuv/loop
	@timeout 60 $<

target/examples/libuv/loop: examples/libuv/loop.c $(HEADER) $(LIB)
	$(if $(shell pkg-config --libs libuv),,$(error libuv is missing: install libuv1-dev and pkg-config))
	@mkdir -p $(@D)
	@$(COMPILE_C) $< $(LINK_WEFT) $(shell pkg-config --cflags --libs libuv) -o $@
