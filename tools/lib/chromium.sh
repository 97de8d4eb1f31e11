# shellcheck shell=bash
# use_chromium: exports PTEC_CHROMIUM. Where there is none on PATH, Debian's is unpacked into the cache, without root.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# unpack_chromium FOLDER: Chromium and whatever it needs that the system lacks, with a script that starts it there.
unpack_chromium() {
  local root=$1 work=$1/.apt package
  command -v apt-get >/dev/null || die "the browser tests need Chromium; put it on PATH or set PTEC_CHROMIUM"
  say "Unpacking Debian's Chromium into $root"
  rm -rf "$root"
  mkdir -p "$work"/{lists/partial,cache/archives/partial}
  local apt=(apt-get -qq -oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache" -oDebug::NoLocking=1
    -oAPT::Sandbox::User="$(id -un)")
  "${apt[@]}" update >&2
  "${apt[@]}" install --download-only --no-install-recommends --yes chromium fonts-dejavu-core >&2
  for package in "$work"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  rm -rf "$work"
  cat >"$root/fonts.conf" <<<"<fontconfig><dir>$root/usr/share/fonts</dir><include ignore_missing=\"yes\">/etc/fonts/fonts.conf</include></fontconfig>"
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
