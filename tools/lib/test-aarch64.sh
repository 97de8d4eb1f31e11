#!/usr/bin/env bash
# Builds the command line for 64-bit ARM Linux, and converts and runs models with it under qemu-user.
source "$(dirname "$0")/toolchain.sh"
source "$PTEC_ROOT/tools/lib/python.sh"
cd "$PTEC_ROOT"

export PTEC_AARCH64=$PTEC_CACHE/aarch64
once "$PTEC_AARCH64" tools/lib/aarch64.txt conda_create "$PTEC_AARCH64" tools/lib/aarch64.txt
[[ -f build/aarch64/build.ninja ]] || cmake --preset aarch64 --log-level=WARNING
cmake --build build/aarch64 --target ptec neuralnetworks

use_torch
cases=build/aarch64/cases
[[ -f $cases/mobilenet_v2/model.pt2 ]] || "$PTEC_TORCH_PYTHON" tests/conformance/zoo.py $cases mobilenet_v2
qemu="$PTEC_AARCH64/bin/qemu-execve-aarch64 -cpu cortex-a72 -L $PTEC_AARCH64/aarch64-conda-linux-gnu/sysroot"
for backend in xnnpack nnapi; do
  python tests/conformance/check.py $cases --backend $backend --same-bytes-as build/native/bin/ptec \
    --cli "$qemu -E LD_LIBRARY_PATH=build/aarch64/nnapi-host build/aarch64/bin/ptec"
done
