name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Everything
        if: runner.os == 'Linux'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # the Harness's sandbox needs them
          .ci/run

      - name: Everything that needs no Linux program
        if: runner.os == 'macOS'
        run: CI='' make lint test # without CI, a test that lacks a program is skipped

      # The end-to-end and channel tests need POSIX signals and terminals. The demo runs the real Harness.
      - name: The linters, the unit tests and the demo
        if: runner.os == 'Windows'
        env:
          PYTHONUTF8: "1"
        run: |
          pip install --quiet --constraint constraints.txt --editable '.[dev]'
          ruff check .
          ruff format --check .
          mypy --exclude testing/contract.py
          lint-imports --no-cache
          CI='' pytest tests/unit
          switchboard demo

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --wait
