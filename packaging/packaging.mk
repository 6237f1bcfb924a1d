# make install    PREFIX=/usr/local; also LIBDIR, INCLUDEDIR, DATADIR and DESTDIR. docs/install.md has the rest
# make uninstall  with the same settings
# make dist       a binary archive, in target/dist

INSTALLED := $(LIB) $(SEALED_LIB)
DIST_NAME = weft-$(shell packaging/version.sh)-$(or $(RUST_TARGET),$(shell rustc --print host-tuple))

.PHONY: install uninstall dist
export PREFIX LIBDIR INCLUDEDIR DATADIR DESTDIR

all: $(INSTALLED)

# The unwinder that comes with a C compiler for musl may have been built for glibc, so Rust's own goes in.
MUSL_UNWINDER = $(shell rustc --print target-libdir --target $(RUST_TARGET))/self-contained/libunwind.a

$(SEALED_LIB): $(STATIC_LIB) packaging/seal.sh
	@CC='$(CC)' packaging/seal.sh $< $@ $(if $(IS_MUSL),'$(MUSL_UNWINDER)')

# Under sudo there is often no Rust, and then what `make` has built is installed.
install: $(if $(filter install,$(MAKECMDGOALS)),$(if $(shell cargo --version >/dev/null 2>&1 && echo found),$(INSTALLED)))

install uninstall:
	@packaging/install.sh $@ $(LIB_DIR)

dist: $(INSTALLED)
	@rm -rf target/dist/$(DIST_NAME)
	@DESTDIR=target/dist PREFIX=/$(DIST_NAME) LIBDIR= INCLUDEDIR= DATADIR= RELOCATABLE=1 \
		packaging/install.sh install $(LIB_DIR)
	@cp -R README.md CHANGELOG.md docs target/dist/$(DIST_NAME)/share/doc/weft
	tar -czf target/dist/$(DIST_NAME).tar.gz --sort=name --owner=0 --group=0 -C target/dist $(DIST_NAME)
	@rm -rf target/dist/$(DIST_NAME)
