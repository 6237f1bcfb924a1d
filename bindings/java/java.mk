# make jar        target/weft.jar, with the native library inside
# make test-java  the Java suite on the default JDK
# make test-jdks  the same on the JDKs in JDK17_HOME, JDK21_HOME and JDK25_HOME
TEST_TARGETS += test-java
EXTRA_TEST_TARGETS += test-jdks
LINT_TARGETS += lint-java
DEMO_TARGETS += demo-java

.PHONY: jar test-java test-jdks lint-java drift-java demo-java

JAR := target/weft.jar
JAVA_OUT := target/java
JAVA_DIR := bindings/java
JAVA_SOURCES := $(shell find $(JAVA_DIR)/src/main/java -name '*.java')
JAVA_NATIVES := $(JAVA_DIR)/src/main/java/dev/weft/Native.java
JAVA_PLATFORM := $(shell uname -s | tr A-Z a-z)-$(shell uname -m)
JDK_BIN := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/)
JAVAC := $(JDK_BIN)javac --release 17 -encoding UTF-8 -Xlint:all -Werror
NEED_JDK = $(call need,$(JDK_BIN)javac,JDK 17 or later)
MAVEN = mvn --batch-mode --quiet --file $(JAVA_DIR)/pom.xml

# These libraries get no run path: they must bind to the copy of libweft that the jar has loaded.
LINK_NATIVE_TASKS = $(COMPILE_C) -shared -fPIC -o $@ $< -L$(LIB_DIR) -lweft

jar: $(JAR)

$(JAVA_NATIVES): $(LIB) ;

$(JAR): $(LIB) $(JAVA_SOURCES)
	$(NEED_JDK)
	@rm -rf $(JAVA_OUT)/classes
	@$(JAVAC) -g -d $(JAVA_OUT)/classes $(JAVA_SOURCES)
	@install -D $(LIB) $(JAVA_OUT)/classes/dev/weft/native/$(JAVA_PLATFORM)/libweft.so
	@install -D -m 644 -t $(JAVA_OUT)/classes/META-INF LICENSE-APACHE LICENSE-MIT
	$(JDK_BIN)jar --create --file $@ -C $(JAVA_OUT)/classes .

$(JAVA_OUT)/libtesttasks.so: $(JAVA_DIR)/src/test/c/tasks.c $(HEADER) $(JAR)
	$(LINK_NATIVE_TASKS)

test-java: $(JAR) $(JAVA_OUT)/libtesttasks.so
	$(call need,mvn,Maven)
	$(MAVEN) test

test-jdks: $(JAR) $(JAVA_OUT)/libtesttasks.so
	$(call need,mvn,Maven)
	$(foreach version,17 21 25,$(if $(JDK$(version)_HOME),,$(error set JDK$(version)_HOME to a JDK $(version))))
	$(MAVEN) test -Djvm='$(JDK17_HOME)/bin/java'
	$(MAVEN) test -Djvm='$(JDK21_HOME)/bin/java'
	$(MAVEN) test -Djvm='$(JDK25_HOME)/bin/java'

# The compiler's warnings are errors in every build, so what is left to check is the Javadoc.
lint-java: $(JAR) $(JAVA_OUT)/demo/Demo.class
	@$(JDK_BIN)javadoc -quiet -Xdoclint:all -Werror -encoding UTF-8 -d $(JAVA_OUT)/javadoc $(JAVA_SOURCES)

drift: drift-java
drift-java: $(JAVA_NATIVES)
	@git --no-pager diff --exit-code -- $< || { echo "$< has drifted: commit it" >&2; exit 1; }

$(JAVA_OUT)/libdemotasks.so: java-demo/tasks.c $(HEADER) $(JAR)
	$(LINK_NATIVE_TASKS)

$(JAVA_OUT)/demo/Demo.class: java-demo/Demo.java $(JAR)
	@$(JAVAC) -cp $(JAR) -d $(@D) $<

demo-java: $(JAVA_OUT)/demo/Demo.class $(JAVA_OUT)/libdemotasks.so
	@$(JDK_BIN)java -Xmx256m --enable-native-access=ALL-UNNAMED -cp $(JAR):$(JAVA_OUT)/demo \
		Demo $(JAVA_OUT)/libdemotasks.so
