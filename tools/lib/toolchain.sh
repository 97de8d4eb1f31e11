# shellcheck shell=bash
# Source this to work by hand. Where there is a conda tool, it installs the whole pinned toolchain and puts it on PATH.
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

use_native
if [[ -n $pinned ]]; then
  use_web
  use_numpy
  install_group linters
fi
export PATH=$PTEC_ROOT/node_modules/.bin:$PATH
