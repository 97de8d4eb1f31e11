# shellcheck shell=bash
# Sourced by every script in tools/: where things live, and steps that run only once.
set -euo pipefail
# macOS has bash 3.2, to which an empty array is an unset variable.
[[ ${BASH_VERSINFO[0]} -ge 5 ]] || set +u

PTEC_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export PTEC_ROOT
export PTEC_CACHE=${PTEC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ptec}

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}
usage() {
  echo "usage: $*" >&2
  exit 2
}
has() { command -v "$1" >/dev/null; }
cores() { getconf _NPROCESSORS_ONLN; }
sha256() { if has sha256sum; then sha256sum; else shasum -a 256; fi; }
duration() { echo "$(($1 / 60)) min $(($1 % 60)) s"; }

# lock FILE: waits until no other running script holds FILE, then takes it. Removing the file releases it.
lock() {
  local holder
  mkdir -p "$(dirname "$1")"
  until (set -o noclobber && echo $$ >"$1") 2>/dev/null; do
    holder=$(cat "$1" 2>/dev/null) || [[ -w $(dirname "$1") ]] || die "cannot write $1"
    if [[ -n $holder ]] && ! kill -0 "$holder" 2>/dev/null; then rm -f "$1"; else sleep 1; fi
  done
}

# once FOLDER PINS COMMAND...: runs COMMAND unless it has already filled FOLDER from the same PINS file.
# Of two scripts that want the same folder, one waits for the other.
once() {
  local stamp=$1/.ptec-stamp wanted turn
  wanted=$(sha256 <"$2")
  shift 2
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return

  [[ $stamp == /* ]] || stamp=$PWD/$stamp
  turn=$PTEC_CACHE/locks/$(sha256 <<<"$stamp" | cut -c 1-16)
  lock "$turn"
  if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    "$@"
    echo "$wanted" >"$stamp"
  fi
  rm -f "$turn"
}

# use_npm_packages FOLDER: installs what the package-lock.json of that folder of the repository pins.
use_npm_packages() {
  local folder=$PTEC_ROOT/$1
  once "$folder/node_modules" "$folder/package-lock.json" npm ci --prefix "$folder" --ignore-scripts --no-audit --no-fund
}

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# conda_create FOLDER PINS [OPTION...]: a fresh conda-forge environment, with its downloads in our cache too.
# A pin whose name ends in _linux-64 applies only on x86-64 Linux.
conda_create() {
  local conda pin packages=()
  conda=$(conda_tool) || die "installing $(basename "$1") needs micromamba, mamba or conda on PATH; see docs/building.md"
  while read -r pin; do
    [[ $pin == *_linux-64=* && $(uname -sm) != "Linux x86_64" ]] || packages+=("$pin")
  done <"$2"

  say "Installing $(basename "$1") from conda-forge into $1"
  rm -rf "$1"
  lock "$PTEC_CACHE/locks/conda"
  MAMBA_ROOT_PREFIX=$PTEC_CACHE/mamba CONDA_PKGS_DIRS=$PTEC_CACHE/mamba/pkgs CONDA_REGISTER_ENVS=false \
    XDG_CACHE_HOME=$PTEC_CACHE/mamba \
    "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:3}" "${packages[@]}" >&2
  rm -f "$PTEC_CACHE/locks/conda"
}

# source_files [PATTERN...]: the files that git tracks or would add, each ended by a zero byte.
source_files() {
  local file
  git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
    [[ ! -e $file ]] || printf '%s\0' "$file"
  done
}
