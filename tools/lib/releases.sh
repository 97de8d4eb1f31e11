# shellcheck shell=bash
# Sourced by tools/test: our programs on other releases of ExecuTorch, and archives from the newest PyTorch.
source tools/lib/cases.sh

for release in $(awk '!/^#/ { print $1 }' tools/lib/executorch-releases.txt); do
  say "Running on ExecuTorch $release"
  use_executorch "$release"
  for folder in $cases/{zoo,pitfalls,features,faults}; do
    check "$folder" --stock --old-release
  done
done

say "Exporting models with the newest PyTorch"
use_stock
use_newest_torch
for registry in pitfalls features faults; do
  export_once newest-$registry "$PTEC_NEWEST_TORCH_PYTHON" $scripts/$registry.py $cases/newest-$registry
  check $cases/newest-$registry
  check $cases/newest-$registry --stock
done
