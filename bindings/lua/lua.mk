# make lua        the module, as target/lua/weft.so
# make test-lua   its tests and its example

LUA ?= lua5.4
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)
LUA_MODULE := target/lua/weft.so
RUN_LUA = LUA_CPATH_5_4='$(CURDIR)/target/lua/?.so' timeout 60 $(LUA)

.PHONY: lua test-lua
EXTRA_TEST_TARGETS += test-lua

lua: $(LUA_MODULE)

# Lua's own symbols come from the program that loads the module.
$(LUA_MODULE): $(wildcard bindings/lua/*.[ch]) $(HEADER) $(LIB)
	$(if $(LUA_CFLAGS),,$(error Lua's headers are missing: install liblua5.4-dev and pkg-config, or set LUA_CFLAGS))
	@mkdir -p $(@D)
	@$(COMPILE_C) $(LUA_CFLAGS) -shared -fPIC -fvisibility=hidden $(filter %.c,$^) $(LINK_WEFT) -o $@

test-lua: $(LUA_MODULE)
	$(call need,$(LUA),lua5.4)
	@$(RUN_LUA) bindings/lua/test.lua
	@$(RUN_LUA) examples/lua/echo.lua >/dev/null
