# The package is installed into .library here, so that nothing touches the user's own library.
export R_LIBS := $(CURDIR)/.library$(if $(R_LIBS),:$(R_LIBS))
export PATH := $(PATH):$(HOME)/.cargo/bin
export NOT_CRAN := true
CARGO_FLAGS := --manifest-path src/rust/Cargo.toml --workspace --release --locked

.PHONY: run test lint install bench fuzz document check dist test-other-r clean
.NOTPARALLEL:

run: install
	Rscript tools/demo.R

test: lint
	cargo test $(CARGO_FLAGS)
	Rscript -e 'testthat::test_local(load_package = "installed", reporter = "check")'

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

clean:
	rm -rf .library src/rust/target src/*.o src/*.so rbc_*.tar.gz rbc.Rcheck
