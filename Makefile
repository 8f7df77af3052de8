# The package is installed into .library here, so that nothing touches the user's own library.
export R_LIBS := $(CURDIR)/.library$(if $(R_LIBS),:$(R_LIBS))
export PATH := $(PATH):$(HOME)/.cargo/bin
export NOT_CRAN := true
CARGO_FLAGS := --manifest-path src/rust/Cargo.toml --workspace --release --locked

.PHONY: run test lint install bench fuzz document check dist test-other-r clean
.PHONY: install-arm64 test-arm64 test-windows check-apple
.NOTPARALLEL:

run: install
	Rscript tools/demo.R

test: lint
	cargo test $(CARGO_FLAGS)
	TESTTHAT_PARALLEL=true Rscript -e 'testthat::test_local(load_package = "installed", reporter = "check")'

lint: install
	sh tools/setup.sh test
	cargo fmt --manifest-path src/rust/Cargo.toml --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	Rscript tools/lint.R

install:
	sh tools/setup.sh run
	mkdir -p .library
	R CMD INSTALL --library=.library .

bench: install
	Rscript bench/run.R '$(SUITE)' '$(CASE)'

# Needs cargo-fuzz. src/rust/fuzz/README.md explains it.
FUZZ_TARGETS ?= stack_assembly r_assembly bytes script
FUZZ_SECONDS ?= 600
fuzz: install
	Rscript src/rust/fuzz/seed.R
	cp src/rust/Cargo.lock src/rust/fuzz
	cd src/rust && for target in $(FUZZ_TARGETS); do \
	  cargo fuzz run --sanitizer none $$target -- -max_total_time=$(FUZZ_SECONDS) \
	    -max_len=2000 -timeout=20 -rss_limit_mb=6000 || exit 1; \
	done

document: install
	sh tools/setup.sh document
	Rscript -e 'roxygen2::roxygenise(load_code = "source")'

# A source tarball that holds its crates, and installs offline.
dist:
	sh tools/setup.sh document
	sh tools/dist.sh

check: dist
	sh tools/setup.sh test
	R CMD check --no-manual rbc_*.tar.gz

# The tests on other versions of R, from conda-forge.
test-other-r:
	sh tools/test-other-r.sh 4.5
	sh tools/test-other-r.sh 4.6

# Debian's R for arm64, under qemu. To run a script there:
#   R_LIBS=.library/arm64 ~/.cache/rbc/arm64/bin/Rscript script.R
ARM64_R := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rbc/arm64
install-arm64: install
	sh tools/setup.sh arm64
	sh tools/cross/install-arm64.sh '$(ARM64_R)'

# Emulation is slow, so these are only the files of tests/testthat that meet the processor most.
ARM64_TESTS ?= jit-library jit-random jit-cases jit-vm-primitives run-program script rounding link self-test
test-arm64: install-arm64
	sh tools/cross/test-arm64.sh '$(ARM64_R)' $(ARM64_TESTS)

test-windows:
	sh tools/setup.sh run
	sh tools/setup.sh windows
	sh tools/cross/test-windows.sh

check-apple:
	sh tools/cross/cargo.sh aarch64-apple-darwin check --workspace --all-targets

clean:
	rm -rf .library src/rust/target src/*.o src/*.so rbc_*.tar.gz rbc.Rcheck
