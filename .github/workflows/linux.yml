# This workflow has never run: actionlint has checked it, and the script that it calls passes on Debian 12.
name: Linux
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # clang-tidy compares with an earlier commit.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Lint and test
        # Ubuntu's apt has no Chromium to unpack, and the runner has Chrome.
        run: PTEC_CHROMIUM=$(command -v google-chrome) .ci/run
        env:
          PTEC_BASE: ${{ github.event.pull_request.base.sha }}

  own-toolchain:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: tools/demo
        env:
          PTEC_TOOLCHAIN: own
