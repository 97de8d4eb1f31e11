#!/usr/bin/env bash
# Builds and runs examples/sdk outside the checkout: against the unpacked CPack archive, and through FetchContent.
# It needs the native build. If that has LibTorch, the first way builds the example for it too.
source "$(dirname "$0")/toolchain.sh"

build=$PTEC_ROOT/build/native
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# quietly COMMAND...: shows the output only if COMMAND fails.
quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && return 1; }; }

# build_and_test FOLDER CMAKE_OPTION...
build_and_test() {
  quietly cmake -S "$1" -B "$1/build" -G Ninja "${@:2}"
  quietly cmake --build "$1/build" --parallel "$(getconf _NPROCESSORS_ONLN)"
  ctest --test-dir "$1/build" --output-on-failure --no-tests=error
}

say "Building the examples against the package"
quietly cmake --build "$build" --target ptec
libtorch=$(sed -n 's/^PTEC_LIBTORCH:PATH=//p' "$build/CMakeCache.txt")
[[ -z $libtorch ]] || quietly cmake --build "$build" --target ptec_torch
quietly cpack --config "$build/CPackConfig.cmake" -B "$scratch/archive"
mkdir "$scratch/moved"
tar -xf "$scratch"/archive/*.tar.gz -C "$scratch/moved" --strip-components 1
if grep -rlF "$PTEC_ROOT" "$scratch/moved/lib/cmake"; then die "the package refers to the checkout"; fi
cp -R "$PTEC_ROOT/examples/sdk" "$scratch/installed"
build_and_test "$scratch/installed" -DCMAKE_PREFIX_PATH="$scratch/moved" -DPTEC_LIBTORCH="$libtorch"
quietly "$scratch/moved/bin/ptec" convert "$scratch/installed/build/traced.pt2" -o "$scratch/traced.pte"

say "Building the examples through FetchContent"
# A repository of the working tree as it is, with whatever is not committed yet.
snapshot() { git --git-dir "$scratch/ptec.git" --work-tree "$PTEC_ROOT" -c user.name=test -c user.email=test "$@"; }
git init --quiet --bare --initial-branch main "$scratch/ptec.git"
snapshot add --all
snapshot commit --quiet --no-gpg-sign --message Snapshot
cp -R "$PTEC_ROOT/tests/sdk" "$scratch/fetched"
cp -R "$PTEC_ROOT/examples/sdk" "$scratch/fetched/examples"
build_and_test "$scratch/fetched" -DCMAKE_BUILD_TYPE=Release -DPTEC_GIT_URL="file://$scratch/ptec.git" \
  -DCMAKE_{C,CXX}_COMPILER_LAUNCHER="$scratch/fetched/compile-like-checkout.sh"
