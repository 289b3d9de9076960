VENV := .tools/venv
NODE_TOOLS := .tools/node/node_modules
STUDIO_TOOLS := studio/node_modules
TARGET := $(or $(CARGO_TARGET_DIR),target)
POINTSMAN := $(TARGET)/debug/pointsman
# The Rego compiler knows nothing of WebAssembly, so its own tests need no wasm toolchain.
REGO_LANG := --manifest-path guest-rules/Cargo.toml -p rego-lang --locked
# Those that depend on how JetStream behaves.
STORE_TESTS := chaos::load::runs submitted_runs:: full_store:: leaf_nodes:: outages:: registry::what_ releases:: server_setups:: \
  signals:: storage:: from_c5d7135::its_finished from_e5767cc::its_store waiting_runs:: erasure:: finding:: audit:: \
  on_finish:: backups::
PYTHON := tests benches/peers bindings/python examples/expenses examples/payments

.PHONY: studio demo test test-studio studio-files check-studio studio-pictures test-bindings test-servers simulation build bindings lint lint-guests audit guests check-engines check-install check-image bench chaos \
  fuzz opa differential formulas

studio:
	cargo build --bin pointsman --locked
	@scripts/studio

demo:
	cargo build --bin pointsman --example demo-peers --locked
	@scripts/demo

test: build $(VENV)/installed $(NODE_TOOLS)/installed
	server=$$(scripts/find-nats-server) && browser=$$(scripts/find-chromium) && \
	  PATH="$$(dirname "$$server"):$$PATH" CHROMIUM="$$browser" cargo test --locked
# On its own, the library has the features that an embedder gets, and so serde_json's defaults.
	cargo test -p pointsman -p embedding-example --locked
	cargo test $(REGO_LANG)
	$(MAKE) test-bindings test-studio

test-studio: build $(VENV)/installed $(NODE_TOOLS)/installed $(STUDIO_TOOLS)/installed
	scripts/find-chromium && scripts/find-nats-server
	POINTSMAN=$(POINTSMAN) node --test --test-concurrency=2 --test-reporter=spec studio/tests/*.test.mjs

# The binary has the studio's built files in it, so run this after a change to studio/src.
studio-files: $(STUDIO_TOOLS)/installed
	node studio/tools/bundle.mjs

check-studio: $(STUDIO_TOOLS)/installed
	node studio/tools/bundle.mjs --check

studio-pictures: build $(STUDIO_TOOLS)/installed
	node studio/tools/pictures.mjs

# The packages of `make bindings`, but from the debug build, which saves compiling wasmtime again.
test-bindings: build $(VENV)/installed $(NODE_TOOLS)/installed
	scripts/build-bindings dev $(TARGET)/debug/dist
	scripts/test-bindings $(TARGET)/debug/dist $(POINTSMAN)

# On the oldest and the newest nats-server that we support, but for the one that `make test` has used. It needs apt.
test-servers: build
	for suite in bookworm testing; do server=$$(scripts/find-nats-server $$suite) || exit; \
	  [ "$$($$server -v)" = "$$($$(scripts/find-nats-server) -v)" ] || \
	  PATH="$$(dirname "$$server"):$$PATH" cargo test --locked --test end-to-end -- $(STORE_TESTS) || exit; done

simulation:
	SEEDS=$(or $(SEEDS),100000) cargo test --locked -p pointsman-store --test simulation -- --nocapture

build:
	cargo build --all-targets --locked

bindings: $(VENV)/installed
	scripts/build-bindings release dist

lint: build $(VENV)/installed $(NODE_TOOLS)/installed $(STUDIO_TOOLS)/installed
	cargo fmt --all --check
	cd guest-rules && cargo fmt --all --check
	cd benches/native-peers && cargo fmt --check
	cargo check --workspace --all-features --locked
	cargo clippy --workspace --all-features --all-targets --locked -- -D warnings
	for feature in rules flows peers nats http; do \
	  cargo clippy -p pointsman -p same-features --no-default-features --features pointsman/$$feature --locked \
	    -- -D warnings || exit; done
	RUSTDOCFLAGS='-D warnings' cargo doc --workspace --all-features --no-deps --locked
	cargo clippy $(REGO_LANG) --all-targets -- -D warnings
	$$(scripts/find-cargo-deny) --locked check bans licenses sources
	$(VENV)/bin/ruff format --check $(PYTHON)
	$(VENV)/bin/ruff check $(PYTHON)
	$(VENV)/bin/mypy --strict --cache-dir .tools/mypy tests/differential bindings/python/pointsman examples/expenses examples/payments
	$(NODE_TOOLS)/.bin/biome ci --error-on-warnings
	$(NODE_TOOLS)/.bin/tsc --project bindings/node
	POINTSMAN=$(POINTSMAN) node studio/tools/types.mjs
	$(STUDIO_TOOLS)/.bin/tsc --project studio

# Apart from `lint`, as it fetches RustSec's advisories and its answer changes from day to day.
audit:
	$$(scripts/find-cargo-deny) --locked check advisories

# This and `guests` need a wasm toolchain; scripts/guest-cargo finds or fetches one.
lint-guests:
	scripts/guest-cargo clippy --locked -- -D warnings

guests:
	scripts/build-engines

check-engines:
	@test "$$(scripts/engine-sources-hash)" = "$$(cat guest-rules/prebuilt/sources.sha256)" || \
	  { echo "the committed engines are older than their sources: run 'make guests'" >&2; exit 1; }

check-install: bindings $(NODE_TOOLS)/installed
	scripts/check-install

# It needs `unshare` and user namespaces, in place of a container engine.
check-image: build
	scripts/check-image $(POINTSMAN)

bench: bindings $(STUDIO_TOOLS)/installed
	scripts/install-peers
	cargo build --release --locked --bin pointsman
	cargo run --release --locked -p pointsman-benches --features build --example benches -- $(ONLY)

# The same tests as in `make test`, at full size, one at a time, and on both servers.
chaos: build
	for suite in bookworm testing; do server=$$(scripts/find-nats-server $$suite) && $$server -v && \
	  PATH="$$(dirname "$$server"):$$PATH" CHAOS=full \
	  cargo test --locked --test end-to-end chaos::$(ONLY) -- --test-threads 1 --nocapture || exit; done

fuzz:
	scripts/fuzz $(or $(EACH),60) $(ONLY)

opa: build
	scripts/opa-suite $(POINTSMAN) $(or $(SUITE),$(error give the suite's path: make opa SUITE=cases.jsonl))

differential: build
	opa=$$(scripts/find-opa) && python3 tests/differential/compare.py $(POINTSMAN) "$$opa" --programs $(or $(PROGRAMS),50000)

formulas: build $(VENV)/installed
	office=$$(scripts/find-libreoffice) && $(VENV)/bin/python -B tests/differential/formulas.py $(POINTSMAN) "$$office" --formulas $(or $(FORMULAS),10000)

$(VENV)/installed: tests/requirements.txt
	python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "the tests need Python 3.11 or later")'
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(NODE_TOOLS)/installed: tests/package.json
	mkdir -p $(dir $(NODE_TOOLS))
	cp $< $(dir $(NODE_TOOLS))
	npm install --prefix $(dir $(NODE_TOOLS)) --silent --no-audit --no-fund
	touch $@

$(STUDIO_TOOLS)/installed: studio/package-lock.json
	npm ci --prefix studio --silent --no-audit --no-fund
	touch $@
