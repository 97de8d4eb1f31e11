# shellcheck shell=bash
# Sourced by tools/test: whole models through `--backend cuda` on the host, and through `--backend aot`.
source tools/lib/cases.sh

# The last LibTorch that was built with NativeRT.
install_nativert() {
  conda_create "$1" tools/lib/nativert.txt
  clang++ -std=c++20 -w tests/nativert/run.cpp -o "$1/bin/run" -isystem "$1/include" \
    -isystem "$1/include/torch/csrc/api/include" -L "$1/lib" -Wl,-rpath,"$1/lib" -ltorch_cpu -lc10
}
nativert=$PTEC_CACHE/nativert
once "$nativert" <(cat tools/lib/nativert.txt tests/nativert/run.cpp) install_nativert "$nativert"

for folder in $cases/{zoo,pitfalls,features}; do
  LD_LIBRARY_PATH=$PTEC_ROOT/build/native/cuda-host PTEC_CUDA_CACHE='' check "$folder" --backend cuda
  check "$folder" --backend aot
done

say "Compiling ahead of time with NVRTC"
for model in mobilenet_v2 resnet18 ${full:+resnet50 efficientnet_b0 vit_b_16}; do
  LD_LIBRARY_PATH=$PTEC_CACHE/cuda/lib build/native/bin/ptec convert "$cases/zoo/$model/model.pt2" -o $cases/cuda.pte \
    --backend cuda --cuda-arch sm_80,sm_90 | grep ' 1 delegate call and 0 kernel calls' || die "$model is not one partition"
done

say "Running packages in NativeRT and AOTInductor's loader"
"$PTEC_TORCH_PYTHON" $scripts/packages.py $cases/zoo mobilenet_v2 resnet18 minilm nested_io --nativert "$nativert/bin/run"
