# make test-tools  weft under the sanitizers, Valgrind and gdb, and its JSON under a parser
.PHONY: test-tools lint-tools
EXTRA_TEST_TARGETS += test-tools
LINT_TARGETS += lint-tools

TOOL_SUBJECTS := $(addprefix target/tests/tools/,plain address thread)

# The last two link the same library as the first.
$(TOOL_SUBJECTS): target/tests/tools/%: tests/tools/subject.c $(HEADER) $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_C) -O0 -gdwarf-4 $(if $(filter plain,$*),,-fsanitize=$*) $< $(LINK_WEFT) -o $@

# AddressSanitizer clears a stack's marks at each throw, for which it must know the stack.
target/tests/tools/exceptions: tests/tools/exceptions.cpp tests/linking/juggle.cpp $(HEADER) $(LIB)
	@mkdir -p $(@D)
	@$(COMPILE_CXX) -O0 -fsanitize=address $(filter %.cpp,$^) $(LINK_WEFT) -o $@

test-tools: $(TOOL_SUBJECTS) target/tests/tools/exceptions
	$(call need,gdb,gdb)
	$(call need,valgrind,Valgrind)
	$(PYTHON) -B -m unittest discover -q -s tests/tools

# gdb's module exists only inside gdb.
lint-tools: $(BENCH_OUT)/venv/installed
	$(<D)/bin/ruff format --no-cache --config benches/ruff.toml --check tools tests/tools
	$(<D)/bin/ruff check --no-cache --config benches/ruff.toml tools tests/tools
	$(<D)/bin/mypy --strict --ignore-missing-imports --allow-subclassing-any --cache-dir $(BENCH_OUT)/mypy \
		tools tests/tools
