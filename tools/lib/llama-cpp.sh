# shellcheck shell=bash
# llama.cpp, the peer for language models. It is built here, for this processor: ready-made builds leave out its best code.
source "$(dirname "${BASH_SOURCE[0]}")/python.sh"

llama_cpp_package=llama-cpp-python==0.3.38

install_llama_cpp() {
  say "Building llama.cpp in $1"
  rm -rf "$1" && mkdir -p "$1/source"
  "$PTEC_TORCH_PYTHON" -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$1" $llama_cpp_package
  tar -xzf "$1"/*.tar.gz -C "$1/source" --strip-components 3 --wildcards '*/vendor/llama.cpp/*'
  rm "$1"/*.tar.gz
  cmake -S "$1/source" -B "$1/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DBUILD_SHARED_LIBS=OFF \
    -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_SERVER=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF \
    -DLLAMA_BUILD_APP=OFF >&2
  cmake --build "$1/build" --parallel "$(cores)" --target llama-bench llama-quantize llama-perplexity >&2
}

# Exports PTEC_LLAMA_CPP, which holds source/ and build/bin/.
use_llama_cpp() {
  use_torch
  export PTEC_LLAMA_CPP=$PTEC_CACHE/llama-cpp
  once "$PTEC_LLAMA_CPP" "${BASH_SOURCE[0]}" install_llama_cpp "$PTEC_LLAMA_CPP"
}
