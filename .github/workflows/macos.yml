# This workflow has never run, and ptec has never been built on a Mac. Only actionlint has checked this file.
name: macOS
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  native:
    runs-on: macos-15
    timeout-minutes: 45
    env:
      PTEC_TOOLCHAIN: own # Apple's clang, with the runner's CMake and Ninja.
    steps:
      - uses: actions/checkout@v4
      - run: tools/demo
      - run: tools/test unit
