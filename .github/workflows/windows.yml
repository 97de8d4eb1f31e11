# This workflow has never run. Only actionlint has checked it.
name: Windows
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: tools/build windows # With the runner's conda.
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: build/windows/bin

  run:
    needs: build
    runs-on: windows-2022
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: windows
      - run: ./ptec.exe convert examples/digits/model.pt2 -o digits.pte
      - run: ./ptec.exe verify examples/digits/model.pt2 digits.pte --call examples/digits/call_0
