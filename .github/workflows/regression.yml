name: regression

on:
  workflow_dispatch:
  pull_request:
    paths: ["src/**", "setup.py"]

permissions:
  contents: read

jobs:
  regression:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install ".[peers]"
      # Both sides are built and timed in turns on this one runner. Until there is a tag, the release is main.
      - run: python -m bench.regression "$(git describe --tags --abbrev=0 --match 'v*' || git rev-parse origin/main)"
