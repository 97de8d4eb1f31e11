# shellcheck shell=bash
# Sourced by every script in tools/: where things live, and steps that run only once.
set -euo pipefail

PTEC_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export PTEC_ROOT
export PTEC_CACHE=${PTEC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ptec}

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

# once FOLDER PINS COMMAND...: runs COMMAND unless it has already filled FOLDER from the same PINS file.
once() {
  local stamp=$1/.ptec-stamp wanted
  wanted=$(sha256sum <"$2")
  shift 2
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  "$@"
  echo "$wanted" >"$stamp"
}

# use_npm_packages FOLDER: installs what the package-lock.json of that folder of the repository pins.
use_npm_packages() {
  local folder=$PTEC_ROOT/$1
  once "$folder/node_modules" "$folder/package-lock.json" npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund
}

# conda_create FOLDER PINS [OPTION...]: a fresh conda-forge environment, with its downloads in our cache too.
conda_create() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "set-up needs micromamba, mamba or conda on PATH; see docs/building.md"
  say "Installing $(basename "$1") from conda-forge into $1"
  rm -rf "$1"
  mkdir -p "$PTEC_CACHE"
  MAMBA_ROOT_PREFIX=$PTEC_CACHE/mamba CONDA_PKGS_DIRS=$PTEC_CACHE/mamba/pkgs CONDA_REGISTER_ENVS=false \
    XDG_CACHE_HOME=$PTEC_CACHE/mamba \
    "$conda" create --yes --prefix "$1" --override-channels --channel conda-forge --file "$2" "${@:3}" >&2
}
