# make test-aarch64  the C and C++ suites under qemu-user
# make test-musl     the C suite, linked statically against musl
#
# Each case runs at one carrier count. ONLY and CASE work with test-c-aarch64, test-cpp-aarch64 and test-musl.
.PHONY: test-aarch64 test-musl test-platforms
test-platforms: test-musl test-aarch64

AARCH64 := aarch64-unknown-linux-gnu
MUSL := x86_64-unknown-linux-musl
# Debian's cross compilers know C23 only by its draft name.
ON_PLATFORM = $(MAKE) -j2 TEST_CARRIERS=2 C_STANDARD=c2x

test-aarch64: test-c-aarch64 test-cpp-aarch64 test-linking-aarch64

test-%-aarch64:
	$(call need,aarch64-linux-gnu-g++,g++-aarch64-linux-gnu)
	$(call need,qemu-aarch64,qemu-user)
	@$(ON_PLATFORM) test-$* RUST_TARGET=$(AARCH64) CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ \
		TEST_EMULATOR='qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu'

# Debian's musl has no kernel headers, so the tests borrow the system's.
test-musl:
	$(call need,musl-gcc,musl-tools)
	@$(ON_PLATFORM) test-c RUST_TARGET=$(MUSL) CC=musl-gcc \
		CFLAGS='$(CFLAGS) -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu'
