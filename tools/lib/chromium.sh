# shellcheck shell=bash
# use_chromium: exports PTEC_CHROMIUM. Where there is none on PATH, Debian's is unpacked into the cache, without root.
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

# unpack_chromium FOLDER: Chromium and whatever it needs that the system lacks, with a script that starts it there.
unpack_chromium() {
  local root=$1
  unpack_debian "$root" chromium fonts-dejavu-core
  write_font_config "$root"
  cat >"$root/chromium" <<'SCRIPT'
#!/bin/sh
root=$(dirname "$0") system=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$root/usr/lib/$system:$root/usr/lib/$system/pulseaudio:$root/lib/$system:$root/usr/lib/chromium"
export FONTCONFIG_FILE="$root/fonts.conf"
exec "$root/usr/lib/chromium/chromium" "$@"
SCRIPT
  chmod +x "$root/chromium"
}

use_chromium() {
  PTEC_CHROMIUM=${PTEC_CHROMIUM:-$(command -v chromium || true)}
  if [[ -z $PTEC_CHROMIUM ]]; then
    once "$PTEC_CACHE/chromium" "${BASH_SOURCE[0]}" unpack_chromium "$PTEC_CACHE/chromium"
    PTEC_CHROMIUM=$PTEC_CACHE/chromium/chromium
  fi
  export PTEC_CHROMIUM
}
