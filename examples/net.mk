# The programs in examples/net need libhttp-parser-dev and libssl-dev. Their tests need curl, wrk and openssl.

NET_DIR := target/examples/net
NET_EXAMPLES := $(patsubst examples/net/%.c,$(NET_DIR)/%,$(wildcard examples/net/*.c))

.PHONY: examples-net test-net
EXTRA_TEST_TARGETS += test-net

examples-net: $(NET_EXAMPLES)

test-net: $(NET_EXAMPLES)
	$(call need,curl,curl)
	$(call need,wrk,wrk)
	$(call need,openssl,OpenSSL)
	@timeout 300 tests/net/run.sh $(NET_DIR)

$(NET_DIR)/%: examples/net/%.c examples/net/common.h $(HEADER) $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) $< $(LINK_WEFT) -lhttp_parser -lssl -lcrypto -o $@
