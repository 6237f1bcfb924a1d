# make reference  the API reference, from the headers, in target/reference/html
# make test-docs  builds and runs the code in the manual, and builds the reference
.PHONY: reference test-docs
EXTRA_TEST_TARGETS += test-docs

reference: $(HEADER)
	$(call need,doxygen,Doxygen)
	@rm -rf target/reference
	@WEFT_VERSION=$$(packaging/version.sh) doxygen docs/Doxyfile
	@echo "The reference is target/reference/html/index.html"

DOCS_OUT := target/tests/docs
# tests.mk is read later.
DOCS_HARNESS := $(patsubst tests/%.c,target/tests/%.o,$(wildcard tests/support/*.c))
DOCS_FLAGS = -iquote $(DOCS_OUT) -Itests/support

test-docs: reference $(DOCS_HARNESS) $(LIB) $(JAR)
	$(if $(JDK21_HOME),,$(error set JDK21_HOME to a JDK 21))
	@grep -q weft_spawn_with target/reference/html/weft_8h.html
	@rm -rf $(DOCS_OUT)
	@$(PYTHON) tests/docs/blocks.py $(DOCS_OUT)
	@$(COMPILE_C) $(DOCS_FLAGS) tests/docs/fragments.c $(DOCS_HARNESS) $(LINK_WEFT) -o $(DOCS_OUT)/docs-c
	@$(COMPILE_CXX) $(DOCS_FLAGS) tests/docs/fragments.cpp $(DOCS_HARNESS) $(LINK_WEFT) -o $(DOCS_OUT)/docs-cpp
	@$(COMPILE_C) $(DOCS_FLAGS) -shared -fPIC tests/docs/tasks.c -L$(LIB_DIR) -lweft -o $(DOCS_OUT)/libtasks.so
	@$(COMPILE_C) $(DOCS_FLAGS) -fsyntax-only tests/docs/hiredis.c
	@$(DOCS_OUT)/docs-c
	@$(DOCS_OUT)/docs-cpp
	@'$(JDK21_HOME)/bin/javac' -Xlint:all -Werror -cp $(JAR) $(DOCS_OUT)/Fragments.java
	cd $(DOCS_OUT) && timeout 60 '$(JDK21_HOME)/bin/java' -cp '$(CURDIR)/$(JAR):.' Fragments
