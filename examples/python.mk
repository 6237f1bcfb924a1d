# The example that calls weft from Python. It prints the sum of the squares below 10,000.

.PHONY: test-python
EXTRA_TEST_TARGETS += test-python

test-python: target/examples/python/libtasks.so
	$(call need,$(PYTHON),Python 3.15 or later)
	test "$$(LD_LIBRARY_PATH=$(LIB_DIR) timeout 60 $(PYTHON) examples/python/spawn.py $<)" = 333283335000

target/examples/python/libtasks.so: examples/python/tasks.c $(HEADER) $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) -shared -fPIC $< $(LINK_WEFT) -o $@
