# shellcheck shell=bash
# Installs the pinned toolchain if needed, and puts it on PATH. Source it to work by hand.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

toolchain=$PTEC_CACHE/toolchain
export PATH=$toolchain/bin:$PTEC_ROOT/node_modules/.bin:$PATH
export npm_config_cache=$PTEC_CACHE/npm

once "$toolchain" "$PTEC_ROOT/tools/lib/toolchain.txt" conda_create "$toolchain" "$PTEC_ROOT/tools/lib/toolchain.txt"
use_npm_packages .
"$PTEC_ROOT/tools/fetch-sources"

# conda-forge pairs Emscripten with a binaryen that is too old for it; npm has the right one.
binaryen=$PTEC_ROOT/build/binaryen
if [[ ! -x $binaryen/bin/wasm-opt ]]; then
  mkdir -p "$binaryen/bin"
  ln -sf "$PTEC_ROOT"/node_modules/binaryen/bin/{wasm-opt,wasm-metadce} "$toolchain/bin/wasm-emscripten-finalize" "$binaryen/bin"
fi

EMSCRIPTEN=$(dirname "$(readlink -f "$toolchain/bin/emcc")")
export EMSCRIPTEN EM_BINARYEN_ROOT=$binaryen EM_LLVM_ROOT=$toolchain/bin EM_NODE_JS=$toolchain/bin/node
export EM_CONFIG=$PTEC_ROOT/tools/lib/emscripten.config EM_CACHE=$PTEC_CACHE/emscripten
export CC=clang CXX=clang++ CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CCACHE_DIR=$PTEC_CACHE/ccache CCACHE_BASEDIR=$PTEC_ROOT CCACHE_NOHASHDIR=1
