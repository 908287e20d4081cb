name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.10" }
          - { os: ubuntu-24.04, python: "3.14" }
          - { os: ubuntu-24.04-arm, python: "3.12" }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  free-threaded:
    name: Free-threaded Python
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14t"
      - run: sudo apt-get update && sudo apt-get install --yes redis-server
      # Not the `dev` extra: importing hiredis or DuckDB turns the GIL on, and polars has no wheel.
      - run: pip install --editable '.[all]' faststream hypothesis psutil pytest pytest-timeout
      - run: >-
          pytest tests/test_threads.py tests/test_runtime.py tests/test_blocking.py
          tests/test_pipeline.py tests/test_asyncio.py tests/clients/test_embedded_connection.py
          tests/storage tests/workers

  package:
    name: Source archive and wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make wheel

  macos:
    name: macOS wheel
    runs-on: macos-15
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install 'cibuildwheel~=4.4.0'
      - run: cibuildwheel --only cp314-macosx_arm64
