# make jar        target/weft.jar, with the native library inside
# make install-maven  puts it in the local Maven repository, with its POM, sources and Javadoc
# make test-java  the Java suite on the default JDK
# make test-jdks  the same on the JDKs in JDK17_HOME, JDK21_HOME and JDK25_HOME
# make test-install-maven  builds and runs a Maven project on the installed jar
# make test-java-servers  the Jetty and Spring Boot examples under wrk, on JDK 21 and 25
# make bench-java  JMH beside the JDK's scheduler, on each of BENCH_JDKS; JMH=... passes options to JMH
TEST_TARGETS += test-java
EXTRA_TEST_TARGETS += test-jdks test-install-maven test-java-servers
LINT_TARGETS += lint-java
DEMO_TARGETS += demo-java

.PHONY: jar install-maven test-java test-jdks test-install-maven test-java-servers
.PHONY: bench-java bench-java-build lint-java drift-java demo-java

JAR := target/weft.jar
JAVA_OUT := target/java
JAVA_DIR := bindings/java
JAVA_SOURCES := $(shell find $(JAVA_DIR)/src/main/java -name '*.java')
# A class that is defined inside the JDK's own package, and so travels as a resource.
JDK_SOURCES := $(shell find $(JAVA_DIR)/src/main/jdk -name '*.java')
JAVA_NATIVES := $(JAVA_DIR)/src/main/java/dev/weft/Native.java
# Loader.java arrives at the same names.
JAVA_PLATFORM := $(shell uname -s | tr A-Z a-z)-$(subst arm64,aarch64,$(shell uname -m))
JAR_VERSION = $(shell packaging/version.sh)
JDK_BIN := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/)
JAVAC := $(JDK_BIN)javac --release 17 -encoding UTF-8 -Xlint:all -Werror
NEED_JDK = $(call need,$(JDK_BIN)javac,JDK 17 or later)
# Maven's own runs are too short to repay the optimizing compiler.
MAVEN = MAVEN_OPTS="-XX:TieredStopAtLevel=1 $$MAVEN_OPTS" mvn --batch-mode --quiet
TEST_JAR = $(MAVEN) --file $(JAVA_DIR)/pom.xml test
jdk_home = $(or $(JDK$(1)_HOME),$(error set JDK$(1)_HOME to a JDK $(1)))

# These libraries get no run path: they must bind to the copy of libweft that the jar has loaded.
LINK_NATIVE_TASKS = $(COMPILE_C) -shared -fPIC -o $@ $< -L$(LIB_DIR) -lweft

jar: $(JAR)

$(JAVA_NATIVES): $(LIB) ;

$(JAR): $(LIB) $(JAVA_SOURCES) $(JDK_SOURCES) Cargo.toml
	$(NEED_JDK)
	@rm -rf $(JAVA_OUT)/classes
	@$(JAVAC) -g -d $(JAVA_OUT)/classes $(JAVA_SOURCES)
	@$(JAVAC) -g -d $(JAVA_OUT)/jdk $(JDK_SOURCES)
	@install -m 644 $(JAVA_OUT)/jdk/sun/nio/ch/PollerSwitch.class $(JAVA_OUT)/classes/dev/weft/PollerSwitch.bin
	@install -D $(LIB) $(JAVA_OUT)/classes/dev/weft/native/$(JAVA_PLATFORM)/$(notdir $(LIB))
	@install -D -m 644 -t $(JAVA_OUT)/classes/META-INF LICENSE-APACHE LICENSE-MIT
	@echo 'Implementation-Version: $(JAR_VERSION)' >$(JAVA_OUT)/manifest
	$(JDK_BIN)jar --create --file $@ --manifest $(JAVA_OUT)/manifest --module-version $(JAR_VERSION) \
		-C $(JAVA_OUT)/classes .

$(JAVA_OUT)/weft-sources.jar: $(JAR)
	@$(JDK_BIN)jar --create --file $@ -C $(JAVA_DIR)/src/main/java .

$(JAVA_OUT)/weft-javadoc.jar: $(JAR)
	@rm -rf $(JAVA_OUT)/javadoc
	@$(JDK_BIN)javadoc -quiet -Xdoclint:all -Werror -encoding UTF-8 -d $(JAVA_OUT)/javadoc $(JAVA_SOURCES)
	@$(JDK_BIN)jar --create --file $@ -C $(JAVA_OUT)/javadoc .

install-maven: $(JAR) $(JAVA_OUT)/weft-sources.jar $(JAVA_OUT)/weft-javadoc.jar
	$(call need,mvn,Maven)
	@sed 's/@VERSION@/$(JAR_VERSION)/' $(JAVA_DIR)/weft.pom >$(JAVA_OUT)/weft.pom
	@$(MAVEN) org.apache.maven.plugins:maven-install-plugin:3.2.0:install-file -Dfile=$(JAR) \
		-DpomFile=$(JAVA_OUT)/weft.pom -Dsources=$(JAVA_OUT)/weft-sources.jar -Djavadoc=$(JAVA_OUT)/weft-javadoc.jar
	@echo 'dev.weft:weft:$(JAR_VERSION) is in the local Maven repository'

test-install-maven: $(JAR)
	@$(JAVA_DIR)/test-install.sh $(JAR_VERSION)

$(JAVA_OUT)/libtesttasks.so: $(JAVA_DIR)/src/test/c/tasks.c $(HEADER) $(JAR)
	$(LINK_NATIVE_TASKS)

test-java: $(JAR) $(JAVA_OUT)/libtesttasks.so
	$(call need,mvn,Maven)
	$(TEST_JAR)

test-jdks: $(JAR) $(JAVA_OUT)/libtesttasks.so
	$(call need,mvn,Maven)
	$(TEST_JAR) -Djvm='$(call jdk_home,17)/bin/java'
	$(TEST_JAR) -Djvm='$(call jdk_home,21)/bin/java'

# The compiler's warnings are errors in every build, so what is left to check is the Javadoc.
lint-java: $(JAVA_OUT)/weft-javadoc.jar $(JAVA_OUT)/demo/Demo.class

drift: drift-java
drift-java: $(JAVA_NATIVES)
	@git --no-pager diff --exit-code -- $< || { echo "$< has drifted: commit it" >&2; exit 1; }

$(JAVA_OUT)/libdemotasks.so: java-demo/tasks.c $(HEADER) $(JAR)
	$(LINK_NATIVE_TASKS)

$(JAVA_OUT)/demo/Demo.class: java-demo/Demo.java $(JAR)
	@$(JAVAC) -cp $(JAR) -d $(@D) $<

# There is more to see on a JDK with virtual threads.
DEMO_JAVA ?= $(addsuffix /bin/,$(or $(JDK25_HOME),$(JDK21_HOME),$(JAVA_HOME)))java

demo-java: $(JAVA_OUT)/demo/Demo.class $(JAVA_OUT)/libdemotasks.so
	@'$(DEMO_JAVA)' -Xmx256m --enable-native-access=ALL-UNNAMED -cp $(JAR):$(JAVA_OUT)/demo \
		Demo $(JAVA_OUT)/libdemotasks.so

# The jars that a folder's pom.xml asks for.
.PRECIOUS: $(JAVA_OUT)/%/classpath
$(JAVA_OUT)/%/classpath: %/pom.xml
	$(call need,mvn,Maven)
	$(MAVEN) --file $< org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath \
		-Dmdep.outputFile='$(CURDIR)/$@' -Dmdep.regenerateFile

# $(call java_path,FOLDER) is the class path of the program in FOLDER.
java_path = "$(JAR):$(JAVA_OUT)/$(1)/classes:$$(cat $(JAVA_OUT)/$(1)/classpath)"
# $(call java_program,JDK,FOLDER) starts the command that runs it.
java_program = '$(call jdk_home,$(1))/bin/java' --enable-native-access=ALL-UNNAMED -cp $(call java_path,$(2))

# Spring's and JMH's annotations are not all claimed by a processor, and some name classes that are absent.
JAVA_PROGRAMS := examples/java/jetty examples/java/spring-boot benches/java
$(foreach folder,$(JAVA_PROGRAMS),$(eval $(JAVA_OUT)/$(folder)/built: $(wildcard $(folder)/*.java)))
$(JAVA_OUT)/%/built: $(JAVA_OUT)/%/classpath $(JAR)
	@rm -rf $(@D)/classes && mkdir $(@D)/classes
	@'$(call jdk_home,21)/bin/javac' -encoding UTF-8 -proc:full -Xlint:all,-processing,-classfile -Werror \
		-cp $(call java_path,$*) -d $(@D)/classes $(filter %.java,$^)
	@touch $@

test-java-servers: $(JAVA_OUT)/examples/java/jetty/built $(JAVA_OUT)/examples/java/spring-boot/built
	$(call need,wrk,wrk)
	$(call need,curl,curl)
	@set -e; $(foreach version,21 25, \
		examples/java/test-server.sh $(call java_program,$(version),examples/java/jetty) JettyExample; \
		examples/java/test-server.sh $(call java_program,$(version),examples/java/spring-boot) example.SpringBootExample;)

BENCH_JDKS ?= 25 21
BENCH_ROUNDS ?= 3

$(JAVA_OUT)/libtwice.so: benches/java/twice.c | $(JAR)
	$(COMPILE_C) -shared -fPIC -o $@ $< $(addprefix -I'$(call jdk_home,21)'/include/,. linux)

bench-java-build: $(JAVA_OUT)/benches/java/built $(JAVA_OUT)/libtwice.so

bench-java: bench-java-build
	$(call need,wrk,wrk)
	@set -e; $(foreach version,$(BENCH_JDKS), \
		$(call java_program,$(version),benches/java) -Dbench.library=$(JAVA_OUT)/libtwice.so -Dbench.rounds=$(BENCH_ROUNDS) bench.Table $(JMH);)
