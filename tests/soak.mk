# make -j2 soak   the HTTP example and the Java executor under wrk, for SOAK_SECONDS each. Nothing may grow.
SOAK_SECONDS ?= 600

.PHONY: soak soak-http soak-java
soak: soak-http soak-java

soak-http: target/examples/net/http_server
	$(call need,wrk,wrk)
	@tests/soak/run.sh $(SOAK_SECONDS) /fanout $< 0

# The heap has a fixed size, so a leak in it ends in an error, and any growth is outside it.
soak-java: target/java/soak/Soak.class
	$(call need,wrk,wrk)
	@tests/soak/run.sh $(SOAK_SECONDS) / $(JDK_BIN)java -Xms64m -Xmx64m -XX:+AlwaysPreTouch -XX:+ExitOnOutOfMemoryError \
		--enable-native-access=ALL-UNNAMED -cp $(JAR):$(<D) Soak

lint-java: target/java/soak/Soak.class

target/java/soak/Soak.class: tests/soak/Soak.java target/weft.jar
	@$(JDK_BIN)javac --release 25 -Xlint:all -Werror -cp $(JAR) -d $(@D) $<
