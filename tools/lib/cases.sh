# shellcheck shell=bash
# Sourced by the suites that run whole models: exports those, with PyTorch's answers.
source "$(dirname "${BASH_SOURCE[0]}")/suite.sh"

use_stock
use_numpy

cases=build/cases
scripts=tests/conformance

# Exports are kept until a script that makes them changes.
fresh_folder() { rm -rf "$1" && mkdir -p "$1"; }
once $cases <(cat $scripts/*.py examples/*/export.py "${stock_pins[@]}" && echo "$full") fresh_folder $cases

# export_once NAME COMMAND...: COMMAND fills the folder $cases/NAME.
export_once() {
  local folder=$cases/$1
  shift
  mkdir -p "$folder"
  once "$folder" <(echo "$@") "$@"
}

check() {
  say "check.py $*"
  python $scripts/check.py "$@"
}

models=(mobilenet_v2 resnet18 minilm unet recurrent cached_attention branching nested_io)
[[ -z $full ]] || models=()

say "Exporting models with PyTorch"
export_once zoo "$PTEC_TORCH_PYTHON" $scripts/zoo.py $cases/zoo "${models[@]}"
for registry in pitfalls features faults ${full:+layers more_models}; do
  export_once "$registry" "$PTEC_TORCH_PYTHON" "$scripts/$registry.py" "$cases/$registry"
done

# What surrounds a backbone in a real model. Fills the folders of `pipelines`.
export_pipelines() {
  pipelines=()
  for registry in vision complex_numbers sizes cliffs halves long_lanes rare_operators; do
    export_once "$registry" "$PTEC_TORCH_PYTHON" "$scripts/$registry.py" "$cases/$registry"
    pipelines+=("$cases/$registry")
  done
  export_once torchao "$PTEC_STOCK_PYTHON" $scripts/torchao_models.py $cases/torchao
  pipelines+=("$cases/torchao")
}
