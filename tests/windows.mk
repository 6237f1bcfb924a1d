# make windows       weft.dll and its import library, built with MinGW-w64
# make test-windows  the C suite under Wine, each case at one carrier count; ONLY and CASE work as with test-c
# make lint-ports    clippy for Windows and macOS, and the header for Windows
WINDOWS := x86_64-pc-windows-gnu
PORTS := $(WINDOWS) aarch64-apple-darwin x86_64-apple-darwin
WINDOWS_CC := x86_64-w64-mingw32-gcc
WINDOWS_LIB := $(TARGET_DIR)/$(WINDOWS)/release/weft.dll
WINDOWS_OUT := $(TARGET_DIR)/$(WINDOWS)/tests
WINE ?= /usr/lib/wine/wine64
# Debian's Wine has no preloader. A heap at a random address can then cover a page that Windows fixes, and the process ends unheard.
RUN_WINE = setarch -R $(WINE)
WINESERVER ?= /usr/lib/wine/wineserver64

# tests/windows has the first. The other files in tests/c rest on fork, /proc or the limits of a Linux process, or
# take minutes under Wine.
WINDOWS_TESTS := windows bad_input blocking cancel channels compact counters dumps hopping hosted locals locks medley names \
	parallel_for pin_reports pinning priorities races readiness regions runtimes scheduling scopes sockets stack_walk \
	stacks storm switching threads timers virtual_time
WINDOWS_CHOSEN := $(filter $(or $(ONLY),%),$(WINDOWS_TESTS))
WINDOWS_HARNESS := $(patsubst %,$(WINDOWS_OUT)/%.o,runner checks children posix process)
WINDOWS_HEADERS := $(HEADER) $(wildcard tests/support/*.h tests/windows/include/*.h tests/windows/include/*/*.h)
COMPILE_FOR_WINDOWS = $(WINDOWS_CC) -std=gnu2x -D__USE_MINGW_ANSI_STDIO -Iinclude -Itests/support \
	-Itests/windows/include -include posix.h $(WARNINGS) -O1 -g
IN_WINE := WINEPREFIX='$(CURDIR)/target/wine' WINEPATH="$(CURDIR)/$(dir $(WINDOWS_LIB));$$(dirname $$($(WINDOWS_CC) -print-libgcc-file-name))" WINEDEBUG=-all \
	WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='

.PHONY: windows test-windows lint-ports
test-platforms: test-windows
lint: lint-ports

windows: $(WINDOWS_LIB)

$(WINDOWS_LIB): FORCE
	$(call need,$(WINDOWS_CC),gcc-mingw-w64-x86-64-win32)
	@cargo build --release --target-dir $(TARGET_DIR) --target $(WINDOWS)

lint-ports:
	$(call need,$(WINDOWS_CC),gcc-mingw-w64-x86-64-win32)
	$(WINDOWS_CC) -x c -std=c99 -pedantic $(WARNINGS) -fsyntax-only $(HEADER)
	cargo clippy --release --target-dir $(TARGET_DIR) $(addprefix --target ,$(PORTS)) -- -D warnings

# One server lasts for all the programs.
test-windows: $(WINDOWS_LIB)
	$(call need,$(WINE),wine64)
	$(if $(WINDOWS_CHOSEN),,$(error no test is named $(ONLY)))
	@mkdir -p target/wine
	@export $(IN_WINE); $(WINESERVER) -p; trap '$(WINESERVER) -k' EXIT; \
		$(RUN_WINE) wineboot > target/wine/boot.log 2>&1; \
		$(MAKE) -k -j2 -O -o $(WINDOWS_LIB) -o $(HEADER) $(addprefix wine-,$(WINDOWS_CHOSEN))

wine-%: $(WINDOWS_OUT)/%.exe $(WINDOWS_OUT)/bcryptprimitives.dll
	@TEST_CARRIERS=$${TEST_CARRIERS-2} $(RUN_WINE) $< $(CASE)

.PRECIOUS: $(WINDOWS_OUT)/%.exe $(WINDOWS_OUT)/%.o

define for_windows
@mkdir -p $(@D)
@$(COMPILE_FOR_WINDOWS) $< $(1) -o $@
endef
LINK_FOR_WINDOWS = $(WINDOWS_HARNESS) $(dir $(WINDOWS_LIB))libweft.dll.a -static -lntdll -lws2_32 -lpthread

$(WINDOWS_OUT)/%.o: tests/windows/%.c $(WINDOWS_HEADERS)
	$(call for_windows,-c)

$(WINDOWS_OUT)/%.o: tests/support/%.c $(WINDOWS_HEADERS)
	$(call for_windows,-c)

$(WINDOWS_OUT)/%.exe: tests/c/%.c $(WINDOWS_HARNESS) $(WINDOWS_HEADERS)
	$(call for_windows,$(LINK_FOR_WINDOWS))

$(WINDOWS_OUT)/%.exe: tests/windows/%.c $(WINDOWS_HARNESS) $(WINDOWS_HEADERS)
	$(call for_windows,$(LINK_FOR_WINDOWS))

$(WINDOWS_OUT)/bcryptprimitives.dll: tests/windows/prng.c
	$(call for_windows,-shared)
