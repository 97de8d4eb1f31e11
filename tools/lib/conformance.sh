# shellcheck shell=bash
# Sourced by tools/test: compares both builds, and ExecuTorch's runtime on our files, with eager PyTorch.
source tools/lib/cases.sh

in_node="node build/wasm/package/bin/ptec.js"

check_everywhere() {
  for backend in xnnpack portable; do
    check "$1" --backend $backend
    check "$1" --backend $backend --cli "$in_node" --same-bytes-as build/native/bin/ptec
  done
  check "$1" --stock
}

(cd $scripts && python -m unittest --quiet test_harness)

foreign=(mobilenet_v2 nested_io)
slice=(--entries 60)
if [[ -n ${full:-} ]]; then
  foreign=(mobilenet_v2 minilm gpt2 nested_io) slice=()
fi

for folder in $cases/{zoo,pitfalls,features,faults} tests/archives ${full:+$cases/layers $cases/more_models}; do
  check_everywhere "$folder"
done
for folder in $cases/{pitfalls,features,faults}; do
  check "$folder" --stock --backend portable
done
for mode in int8-dynamic int4 fp16; do
  check $cases/faults twin_layers --stock --min-snr 15 -- --quantize $mode
done
check $cases/faults twin_layers --stock --min-snr 15 -- --quantize int8 --calibration $cases/faults/twin_layers/call_0

say "Checking what is delegated"
python $scripts/delegation.py $cases/zoo

with_driver() { LD_LIBRARY_PATH=$PTEC_ROOT/build/native/nnapi-host "$@"; }
for folder in $cases/{zoo,pitfalls,features}; do
  with_driver check "$folder" --backend nnapi
done
say "Checking NNAPI with PyTorch's converter and loader"
with_driver "$PTEC_STOCK_PYTHON" $scripts/nnapi.py $cases/zoo mobilenet_v2 resnet18

say "Saving models again as .pt2"
"$PTEC_TORCH_PYTHON" $scripts/round_trip.py $cases/zoo

say "Checking random guards and writes"
export_once properties "$PTEC_TORCH_PYTHON" $scripts/properties.py $cases/properties
check $cases/properties
check $cases/properties --stock
[[ -z ${full:-} ]] || check_everywhere $cases/properties

export_once pretrained "$PTEC_TORCH_PYTHON" $scripts/pretrained.py $cases/pretrained
check $cases/pretrained
check $cases/pretrained --cli "$in_node"

say "Running ExecuTorch's own conversions"
export_once executorch "$PTEC_STOCK_PYTHON" $scripts/executorch_files.py $cases/zoo $cases/executorch "${foreign[@]}"
for program in xnnpack.pte portable.pte; do
  check $cases/executorch --program $program
done
# Its exporter cannot delegate a linear layer inside a branch.
export_once executorch-portable "$PTEC_STOCK_PYTHON" $scripts/executorch_files.py $cases/zoo $cases/executorch-portable branching --backend portable
check $cases/executorch-portable --program portable.pte

say "Checking OpInfo samples"
export_once opinfo "$PTEC_TORCH_PYTHON" $scripts/opinfo.py export $cases/opinfo "${slice[@]}"
for backend in xnnpack portable; do
  python $scripts/opinfo.py check $cases/opinfo --backend $backend --expect $scripts/expected/opinfo.txt
done

say "Checking quantization"
use_samples
export_once pt2e "$PTEC_STOCK_PYTHON" $scripts/pt2e.py $cases/pt2e
export_once pt2e-executorch "$PTEC_STOCK_PYTHON" $scripts/executorch_files.py $cases/pt2e $cases/pt2e-executorch mobilenet_v2 --backend xnnpack --no-calls
verify_quantized() { build/native/bin/ptec verify "$1/model.pt2" "$2" --call "$1/call_0" --min-snr 20; }
for case in "$cases"/pt2e/*/; do
  summary=$(build/native/bin/ptec convert "$case/model.pt2" -o $cases/pt2e/model.pte)
  if [[ $case == */dynamic_* ]]; then
    # XNNPACK cannot choose the model's grid, but the layers must stay there.
    [[ $summary != *ptec::quantized_* ]] || die "$case has a layer that is not delegated"
    check $cases/pt2e "$(basename "$case")"
  else
    [[ $summary == *'(100%)'* ]] || die "$case is not wholly delegated"
  fi
  verify_quantized "$case" $cases/pt2e/model.pte
done
verify_quantized $cases/pt2e/mobilenet_v2 $cases/pt2e-executorch/mobilenet_v2/xnnpack.pte
trials=(minilm)
[[ -z ${full:-} ]] || trials=()
for runtime in "" --stock; do
  "$PTEC_TORCH_PYTHON" $scripts/quantized.py $cases/quantized "${trials[@]}" $runtime
done

if [[ -n ${full:-} ]]; then
  with_driver "$PTEC_TORCH_PYTHON" $scripts/quantized.py $cases/quantized resnet18 --modes int8 --backend nnapi
fi

say "Generating text with GPT-2"
export_once gpt2 "$PTEC_TORCH_PYTHON" examples/gpt2/export.py $cases/gpt2
build/native/bin/ptec convert $cases/gpt2/gpt2.pt2 -o $cases/gpt2/gpt2.pte
for generate in build/native/bin/generate "node examples/gpt2/generate.js"; do
  $generate $cases/gpt2/gpt2.pte $cases/gpt2 | diff - $cases/gpt2/expected.txt
done
