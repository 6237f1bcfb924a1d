# make bench           builds weft's workloads and every peer that has a toolchain, then measures
# make bench BENCH=... passes options to the runner (BENCH=--help lists them)
# make bench-build     only builds; bench-weft builds weft's programs alone
.PHONY: bench bench-build bench-weft test-bench lint-bench lint-bench-peers
EXTRA_TEST_TARGETS += test-bench
LINT_TARGETS += lint-bench

PYTHON ?= python3
GO ?= go
BENCH_OUT := target/bench
BENCH_PEERS := benches/peers
BENCH_RUST := --manifest-path $(BENCH_PEERS)/rust/Cargo.toml
BENCH_JDK_BIN = $(addsuffix /bin/,$(or $(JDK25_HOME),$(JAVA_HOME)))

BENCH_CXX := $(wildcard benches/weft-c++/*.cpp)

bench: bench-build
	$(call need,$(PYTHON),Python 3.15 or later)
	@$(PYTHON) benches/run.py $(BENCH)

bench-build: bench-weft $(addprefix $(BENCH_OUT)/,go jdk weft-java tokio may boost openmp floor)
bench-weft: $(BENCH_OUT)/weft $(if $(BENCH_CXX),$(BENCH_OUT)/weft-c++)

$(BENCH_OUT):
	@mkdir -p $@

$(BENCH_OUT)/weft: $(wildcard benches/weft/*.[ch]) $(HEADER) $(LIB) | $(BENCH_OUT)
	$(COMPILE_C) $(filter %.c,$^) -o $@ $(LINK_WEFT)

$(BENCH_OUT)/bench.o: benches/weft/bench.c benches/weft/bench.h $(HEADER) | $(BENCH_OUT)
	$(COMPILE_C) -c $< -o $@

$(BENCH_OUT)/weft-c++: $(BENCH_CXX) $(BENCH_OUT)/bench.o $(wildcard benches/weft-c++/*.hpp include/*.hpp include/weft/*.hpp include/weft/*/*.hpp) $(LIB)
	$(COMPILE_CXX) -Ibenches/weft $(filter %.cpp %.o,$^) -o $@ $(LINK_WEFT)

# $(call peer_needs,PROBE,WHAT) opens a recipe's line, and ends it without a program if PROBE fails.
peer_needs = @{ $(1); } >/dev/null 2>&1 || { echo "$(@F) is left out: it needs $(2)" >&2; rm -f $@; exit 0; };

.PHONY: bench-http
bench-http: target/examples/net/http_server $(BENCH_OUT)/go-http
	$(call need,wrk,wrk)
	@benches/http.sh $^

$(BENCH_OUT)/go-http: $(BENCH_PEERS)/go/http/main.go | $(BENCH_OUT)
	$(call need,$(GO),Go 1.27)
	CGO_ENABLED=0 GOTOOLCHAIN=local $(GO) build -C $(BENCH_PEERS)/go -buildvcs=false -o '$(CURDIR)/$@' ./http

$(BENCH_OUT)/go: $(wildcard $(BENCH_PEERS)/go/go.mod $(BENCH_PEERS)/go/*.go) | $(BENCH_OUT)
	$(call peer_needs,GOTOOLCHAIN=local $(GO) list -C $(BENCH_PEERS)/go -buildvcs=false,Go 1.27 on PATH or in GO) \
	CGO_ENABLED=0 GOTOOLCHAIN=local $(GO) build -C $(BENCH_PEERS)/go -buildvcs=false -o '$(CURDIR)/$@' .

$(BENCH_OUT)/jdk: $(wildcard $(BENCH_PEERS)/jdk/*) | $(BENCH_OUT)
	$(call peer_needs,'$(BENCH_JDK_BIN)javac' --release 25 -version,JDK 25 in JDK25_HOME or JAVA_HOME) \
	'$(BENCH_JDK_BIN)javac' --release 25 -Xlint:all -Werror -d $@-classes $(filter %.java,$^) && \
	ln -sf "$$(command -v '$(BENCH_JDK_BIN)java')" $@-java && install $(filter %.sh,$^) $@

$(BENCH_OUT)/weft-java: $(BENCH_OUT)/jdk FORCE
	$(call peer_needs,test -e $<,the JDK peer) \
	$(MAKE) -s jar && ln -sf $(<F) $@

$(BENCH_OUT)/tokio $(BENCH_OUT)/may: $(wildcard $(addprefix $(BENCH_PEERS)/rust/,Cargo.* src/*.rs src/bin/*)) | $(BENCH_OUT)
	$(call peer_needs,cargo --version,cargo) \
	cargo build --release --locked $(BENCH_RUST) --target-dir $(BENCH_OUT)/cargo --bin peer-$(@F) && \
	install $(BENCH_OUT)/cargo/release/peer-$(@F) $@

# Static Boost: in the shared library every thread-local access goes through __tls_get_addr.
$(BENCH_OUT)/boost: $(BENCH_PEERS)/boost/peer.cpp benches/weft/kernels.h | $(BENCH_OUT)
	$(call peer_needs,$(CXX) -E -x c++ -include boost/fiber/fiber.hpp /dev/null,libboost-fiber-dev) \
	$(CXX) -std=$(CXX_STANDARD) -O3 -DNDEBUG $(WARNINGS) -pthread $< -o $@ \
		-Wl,-Bstatic -lboost_fiber -lboost_context -Wl,-Bdynamic

$(BENCH_OUT)/openmp: $(BENCH_PEERS)/openmp/loop.c benches/weft/kernels.h | $(BENCH_OUT)
	$(call peer_needs,$(CC) -fopenmp -E -x c -include omp.h /dev/null,a C compiler with OpenMP) \
	$(CC) -std=gnu23 $(CFLAGS) $(WARNINGS) -fopenmp $< -o $@

$(BENCH_OUT)/floor: $(BENCH_PEERS)/floor/echo.c | $(BENCH_OUT)
	$(CC) -std=gnu23 -O2 $(WARNINGS) -pthread $< -o $@

# The runner's own tests, then weft's workloads at a small size: each checks its result, and none is timed.
test-bench: bench-weft
	$(call need,$(PYTHON),Python 3.15 or later)
	$(PYTHON) -m unittest discover -q -s benches
	$(PYTHON) benches/run.py --peers none --rounds 1 --size 0.01 --skip spike,idle,sleepers,sleepers_compact

$(BENCH_OUT)/venv/installed: benches/lint-requirements.txt | $(BENCH_OUT)
	$(call need,$(PYTHON),Python 3.15 or later)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check -r $<
	@touch $@

lint-bench: $(BENCH_OUT)/venv/installed
	$(<D)/bin/ruff format --no-cache --check benches
	$(<D)/bin/ruff check --no-cache benches
	$(<D)/bin/mypy --strict --cache-dir $(BENCH_OUT)/mypy benches
	cargo fmt --check $(BENCH_RUST)

# Apart from `lint`, since it needs Go and builds tokio. The other peers are built with warnings as errors.
lint-bench-peers:
	$(call need,$(GO),Go 1.27)
	! "$$($(GO) env GOROOT)/bin/gofmt" -l $(BENCH_PEERS)/go | grep .
	$(GO) vet -C $(BENCH_PEERS)/go ./...
	cargo clippy --locked $(BENCH_RUST) --target-dir $(BENCH_OUT)/cargo -- -D warnings
