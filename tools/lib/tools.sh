# shellcheck shell=bash
# The programs that build and check ptec, in groups, so that a command sets up only the groups that it uses.
# Where there is a conda tool, use_GROUP installs the versions in GROUP.txt. Otherwise it checks what is on PATH.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

groups=$PTEC_CACHE/tools
pinned=
if [[ ${PTEC_TOOLCHAIN:-} != own ]] && conda_tool >/dev/null; then
  pinned=1
  # Several groups have a clang or a python, so the order matters.
  export PATH=$groups/native/bin:$groups/numpy/bin:$groups/web/bin:$groups/linters/bin:$PATH
  export npm_config_cache=$PTEC_CACHE/npm
fi

install_group() {
  local pins=$PTEC_ROOT/tools/lib/$1.txt
  once "$groups/$1" "$pins" conda_create "$groups/$1" "$pins"
  hash -r
}

# need PURPOSE PROGRAM...
need() {
  local program missing=
  for program in "${@:2}"; do
    has "$program" || missing="$missing, $program"
  done
  [[ -z $missing ]] || die "$1 needs ${missing#, } on PATH, or micromamba, mamba or conda to install a pinned toolchain"
}

# A C++ compiler, CMake and Ninja.
use_native() {
  if [[ -z $pinned ]]; then
    local compiler=${CXX:-c++}
    need "building ptec" "${compiler%% *}" cmake ninja
    cmake -P "$PTEC_ROOT/tools/lib/cmake-version.cmake" 2>/dev/null ||
      die "building ptec needs CMake 3.25 or later, and PATH has $(cmake --version | sed -n 1p)"
    return
  fi
  install_group native
  export CC=clang CXX=clang++
  export CMAKE_C_COMPILER_LAUNCHER=$groups/native/bin/ccache CMAKE_CXX_COMPILER_LAUNCHER=$groups/native/bin/ccache
  export CCACHE_DIR=$PTEC_CACHE/ccache CCACHE_BASEDIR=$PTEC_ROOT CCACHE_NOHASHDIR=1
  export CCACHE_DEPEND=1 # A miss then runs the compiler once, not the preprocessor first.
  if [[ $(uname) == Darwin && -z ${SDKROOT:-} ]]; then
    SDKROOT=$(xcrun --show-sdk-path) || die "clang needs Apple's SDK; run xcode-select --install"
    export SDKROOT
  fi
}

# Adds Emscripten, Node and TypeScript.
use_web() {
  use_native
  if [[ -n $pinned ]]; then
    install_group web
    EMSCRIPTEN=$(echo "$groups"/web/lib/emscripten-*)
    export EM_CONFIG=$PTEC_ROOT/tools/lib/emscripten.config EM_CACHE=$groups/web/cache
    export EM_LLVM_ROOT=$groups/web/bin EM_NODE_JS=$groups/web/bin/node EM_BINARYEN_ROOT=$groups/web
  else
    need "the WebAssembly build" em-config node npm
    EMSCRIPTEN=$(em-config EMSCRIPTEN_ROOT)
  fi
  export EMSCRIPTEN
  # When npm runs our `prepare` script, it has just installed these.
  [[ ${npm_lifecycle_event:-} == prepare && -d $PTEC_ROOT/node_modules ]] || use_npm_packages .
}

# Python with NumPy, which compares answers in the tests.
use_numpy() {
  if [[ -n $pinned ]]; then install_group numpy; else need "testing ptec" python; fi
}

# use_linters PROGRAM...
use_linters() {
  if [[ -n $pinned ]]; then install_group linters; else need "linting" "$@"; fi
}

# NVRTC and NVIDIA's headers, in $PTEC_CACHE/cuda.
use_cuda() {
  local pins=$PTEC_ROOT/tools/lib/cuda.txt
  once "$PTEC_CACHE/cuda" "$pins" conda_create "$PTEC_CACHE/cuda" "$pins" --no-deps
}

# Zig and LLVM's tools, to build for Windows and macOS.
use_cross() {
  install_group cross
  export PTEC_CROSS=$groups/cross ZIG_GLOBAL_CACHE_DIR=$PTEC_CACHE/zig ZIG_LOCAL_CACHE_DIR=$PTEC_CACHE/zig
}

# The C and C++ libraries of 64-bit ARM Linux, and qemu-user.
use_aarch64() {
  local pins=$PTEC_ROOT/tools/lib/aarch64.txt
  export PTEC_AARCH64=$PTEC_CACHE/aarch64
  once "$PTEC_AARCH64" "$pins" conda_create "$PTEC_AARCH64" "$pins"
}

# configure PRESET [OPTION...]: without options, only if that has not been done.
configure() {
  [[ $# == 1 && -f build/$1/build.ninja ]] || cmake --preset "$@" --log-level=WARNING -Wno-deprecated
}
