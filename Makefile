# Every target builds the whole workspace, so that wasmtime is compiled once, with one set of features.
VENV := .tools/venv
POINTSMAN := $(or $(CARGO_TARGET_DIR),target)/debug/pointsman
WORKSPACES := . guest-rules benches
# The Rego compiler knows nothing of WebAssembly, so its own tests need no wasm toolchain.
REGO_LANG := --manifest-path guest-rules/Cargo.toml -p rego-lang --locked

.PHONY: demo test build lint lint-guests guests check-engines check-install bench chaos opa differential

demo: build
	@scripts/demo

test: build $(VENV)/installed
	server=$$(scripts/find-nats-server) && browser=$$(scripts/find-chromium) && \
	  PATH="$$(dirname "$$server"):$$PATH" CHROMIUM="$$browser" cargo test --workspace --locked
	cargo test $(REGO_LANG)

build:
	cargo build --workspace --all-targets --locked

lint: $(VENV)/installed
	for folder in $(WORKSPACES); do (cd $$folder && cargo fmt --all --check) || exit; done
	cargo check --workspace --locked
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --manifest-path benches/Cargo.toml --target-dir target --all-targets --locked -- -D warnings
	cargo clippy $(REGO_LANG) --all-targets -- -D warnings
	$(VENV)/bin/ruff format --check tests
	$(VENV)/bin/ruff check tests
	$(VENV)/bin/mypy --strict --cache-dir .tools/mypy tests/differential

# This and `guests` need a wasm toolchain; scripts/guest-cargo finds or fetches one.
lint-guests:
	scripts/guest-cargo clippy --locked -- -D warnings

guests:
	scripts/build-engines

check-engines:
	@test "$$(scripts/engine-sources-hash)" = "$$(cat guest-rules/prebuilt/sources.sha256)" || \
	  { echo "the committed engines are older than their sources: run 'make guests'" >&2; exit 1; }

check-install:
	scripts/check-install

bench:
	scripts/install-peers
	cargo run --release --locked --manifest-path benches/Cargo.toml --example benches -- $(ONLY)

# The same tests as in `make test`, at full size and one at a time.
chaos: build
	server=$$(scripts/find-nats-server) && PATH="$$(dirname "$$server"):$$PATH" CHAOS=full \
	  cargo test --workspace --locked --test end-to-end chaos:: -- --test-threads 1 --nocapture

opa: build
	scripts/opa-suite $(POINTSMAN) $(or $(SUITE),$(error give the suite's path: make opa SUITE=cases.jsonl))

differential: build
	opa=$$(scripts/find-opa) && python3 tests/differential/compare.py $(POINTSMAN) "$$opa" --programs $(or $(PROGRAMS),50000)

$(VENV)/installed: tests/requirements.txt
	python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "the tests need Python 3.11 or later")'
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
