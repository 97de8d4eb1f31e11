#!/usr/bin/env bash
# tools/lib/test-js.sh [--full]: tests the npm package and the page, after tools/build.
# --full also installs the package from a git URL of the last commit, which builds it again.
source "$(dirname "$0")/toolchain.sh"
source "$PTEC_ROOT/tools/lib/chromium.sh"
cd "$PTEC_ROOT"

use_npm_packages tests/browser
use_chromium
[[ ${1:-} == --full ]] && export PTEC_TEST_FULL=1
testing=(--no-warnings --test --test-reporter=spec)
node "${testing[@]}" tests/node/package/*.test.js tests/browser/*.test.js
say "Running programs again, as an engine without relaxed SIMD does"
node --import=./tests/node/without-relaxed-simd.js "${testing[@]}" tests/node/package/program.test.js
