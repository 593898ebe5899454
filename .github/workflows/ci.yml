name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-24.04, python: "3.11"}
          - {os: ubuntu-24.04-arm, python: "3.13"}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install the programs under test
        run: |
          sudo apt-get update
          grep -vx chromium .ci/debian-packages |
            xargs sudo apt-get install --yes --no-install-recommends
          GOBIN=$PWD/.tools/bin go install github.com/jesseduffield/lazygit@v0.62.1
      # Ubuntu's Chromium is a snap, which cannot read the tests' temporary folders.
      - name: Install Playwright's Chromium
        run: |
          make setup
          PLAYWRIGHT_BROWSERS_PATH=$PWD/.tools/browsers .venv/bin/playwright install --with-deps --no-shell chromium
          mkdir -p .tools/bin
          ln -s "$PWD"/.tools/browsers/chromium-*/chrome-linux*/chrome .tools/bin/chromium
      - run: make test

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the programs under test
        run: brew install dialog fish fzf htop nano tig tmux
      - run: make test

  windows:
    runs-on: windows-2025
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install --requirement requirements-dev.txt
      - run: python -m pip install --no-deps --no-build-isolation --editable .
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy
      - run: pytest -n auto
