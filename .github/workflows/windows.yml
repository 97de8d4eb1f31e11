# This workflow has never run. Only actionlint has checked it.
# ptec does not build on Windows yet, so it only fetches the sources and checks their hashes.
name: Windows
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  sources:
    runs-on: windows-2022
    timeout-minutes: 15
    env:
      PTEC_TOOLCHAIN: own
    steps:
      - uses: actions/checkout@v4
      - run: tools/fetch-sources
        shell: bash
