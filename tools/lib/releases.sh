# shellcheck shell=bash
# Sourced by tools/test: our programs on other releases of ExecuTorch, and archives from the newest PyTorch.
source tools/lib/cases.sh

# The list has 0.2.0 too, the oldest that can be installed, for which ptec does not write.
for release in 0.7.0 1.0.0 1.1.0 1.4.0 1.6.0; do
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
