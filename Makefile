# make demo                     run a flash sale across processes, and check its totals
# make quickstart [FILE=a.csv]  append, reopen and consume events, and print the rates
# make test [ARGS="-k xadd"]    run the tests, then those of storage with the portable primitives
# make soak [SEED=7]            kill -9 producers and consumers 1,000 times
# make endurance                ten minutes of steady load, in which nothing may creep up
# make fuzz [TARGET=node]       run each parser, or one, under clang's libFuzzer for DURATION=60 s
# make bench [ARGS=--help]      compare with Redis, burner-redis and SQLite
# make wheel                    build the source archive and from it a wheel, and try that (Linux)
# make cross                    compile the C core for every platform that has wheels
# make lint                     check formatting and types
# make format                   fix formatting, and derive the stubs of rstream.asyncio
# make clean                    remove the virtual environment and all that was built
#
# Each target creates the virtual environment if it must, and rebuilds the engine if it is stale.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile

CORE := $(wildcard csrc/*/*.[ch])
C_TESTS := $(wildcard tests/c/*.[ch] tests/fuzz/*.[ch])
CYTHON := $(shell find rstream -name '*.pyx' -o -name '*.pxd')
NODE_CLIENTS := $(if $(shell command -v npm),tests/clients/node_modules)

.PHONY: demo quickstart test soak endurance fuzz bench wheel cross lint format clean

demo: $(VENV)/.engine
	@$(BIN)/python examples/flash_sale.py

quickstart: $(VENV)/.engine
	@$(BIN)/python examples/quickstart.py $(if $(FILE),"$(FILE)")

test: $(VENV)/.engine $(VENV)/.tools $(NODE_CLIENTS)
	$(PYTEST) $(ARGS)
	RSTREAM_PORTABLE=1 $(PYTEST) $(ARGS) -m storage || test $$? = 5 # ARGS selected none

soak: $(VENV)/.engine $(VENV)/.tools
	$(BIN)/pytest tests/storage/test_kill.py --capture=no --timeout=0 \
	    --kills=1000 --kill-seed=$(or $(SEED),$$(date +%s))

endurance: $(VENV)/.engine $(VENV)/.tools
	$(BIN)/python -m benchmarks.endurance $(ARGS)

fuzz: $(VENV)/.engine
	$(BIN)/python tests/fuzz/run.py --seconds=$(or $(DURATION),60) $(ARGS) $(TARGET)

bench: $(VENV)/.engine $(VENV)/.tools
	$(BIN)/python -m benchmarks $(ARGS)

wheel: | $(BIN)/pip
	$(INSTALL) auditwheel build patchelf
	rm -rf dist wheelhouse
	$(BIN)/python -m build --quiet
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --wheel-dir wheelhouse dist/*.whl
	clean=$$(mktemp -d) && trap 'rm -rf "$$clean"' EXIT && $(BIN)/python -m venv "$$clean" \
	    && "$$clean/bin/pip" install --quiet --disable-pip-version-check wheelhouse/*.whl \
	    && "$$clean/bin/python" -I tools/check_wheel.py \
	    && "$$clean/bin/python" -I examples/quickstart.py

cross: | $(BIN)/pip
	$(INSTALL) 'ziglang~=0.17.1'
	$(BIN)/python tools/cross_compile.py

lint: $(VENV)/.engine $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@echo cython-lint; PATH="$(BIN):$$PATH" cython-lint $(CYTHON) # it runs pycodestyle by name
	@echo clang-format; $(BIN)/clang-format --dry-run -Werror $(CORE) $(C_TESTS)
	$(BIN)/python tools/async_stubs.py --check
	$(BIN)/mypy --strict rstream
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml rstream

format: $(VENV)/.tools
	$(BIN)/python tools/async_stubs.py
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	@echo clang-format; $(BIN)/clang-format -i $(CORE) $(C_TESTS)

clean:
	rm -rf $(VENV) build dist wheelhouse *.egg-info rstream/_engine/*.so \
	    tests/clients/node_modules

tests/clients/node_modules: tests/clients/package.json
	cd tests/clients && npm install --loglevel=error
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.engine: $(CORE) $(CYTHON) setup.py pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

# Asking pip for `.[dev]` would compile the engine again, so read the extras from its metadata.
$(VENV)/.tools: pyproject.toml | $(VENV)/.engine
	$(BIN)/python -I -c 'from importlib.metadata import requires; \
	    print(*(line.split(";")[0] for line in requires("rstream-embedded")), sep="\n")' \
	    | grep -v '^rstream-embedded' > $@.txt
	$(INSTALL) --requirement $@.txt
	@touch $@
