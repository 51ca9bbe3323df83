name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          # The oldest supported release. The script also tries the newest LTS.
          node-version: "20.19"
          cache: npm
          cache-dependency-path: |
            package-lock.json
            test/agents/package-lock.json
      - run: bash .ci/run
