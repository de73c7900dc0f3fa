name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Let bubblewrap make namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: brew install git-lfs git-crypt jq ripgrep go
      - name: Test with the system's own make
        run: /usr/bin/make test

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: |
          python -m pip install --upgrade "pip>=25.1"
          python -m pip install --group dev ".[ingest,mcp]"
      - name: The tests that pass under Wine
        run: python -X utf8 -m pytest -q @tests/portable.txt
      - name: The whole suite, much of which needs fork, a terminal or make
        continue-on-error: true
        timeout-minutes: 40
        run: python -X utf8 -m pytest -q -n auto -m "not slow" --continue-on-collection-errors
