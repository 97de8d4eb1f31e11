# shellcheck shell=bash
# use_firefox and use_webkit unpack Debian's browser and its WebDriver server into the cache. Each exports
# PTEC_BROWSER_PATH, and PTEC_BROWSER_LAUNCHER, a script that runs a command where those two find their files.
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

unpack_firefox() {
  unpack_debian "$1" firefox-esr fonts-dejavu-core
  write_font_config "$1"
  conda_create "$1/conda" "$PTEC_ROOT/tools/lib/geckodriver.txt"
  cat >"$1/launch" <<'SCRIPT'
#!/bin/sh
root=$(dirname "$0") system=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$root/usr/lib/$system:$root/lib/$system" FONTCONFIG_FILE="$root/fonts.conf"
PATH="$root/conda/bin:$PATH" exec "$@"
SCRIPT
  chmod +x "$1/launch"
}

# WebKit and Xvfb find their helper programs by paths that are compiled in. These become relative, at the same length.
unpack_webkit() {
  unpack_debian "$1" webkit2gtk-driver libwebkit2gtk-4.1-0 xvfb x11-xkb-utils fonts-dejavu-core
  write_font_config "$1"
  LC_ALL=C sed -i -E 's|/usr(/lib/[a-z0-9_]+-linux-gnu/webkit2gtk-4)|././\1|g' "$1"/usr/lib/*/libwebkit2gtk-4.1.so.0.*
  LC_ALL=C sed -i 's|/usr/bin\x00|././/bin\x00|g' "$1/usr/bin/Xvfb"
  cat >"$1/launch" <<'SCRIPT'
#!/bin/sh
root=$(dirname "$0") system=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$root/usr/lib/$system:$root/lib/$system" FONTCONFIG_FILE="$root/fonts.conf"
export PATH="$root/usr/bin:$PATH" XDG_DATA_DIRS="$root/usr/share:/usr/share"
cd "$root/usr" && exec xvfb-run --auto-servernum "$@"
SCRIPT
  chmod +x "$1/launch"
}

use_firefox() {
  once "$PTEC_CACHE/firefox" <(declare -f unpack_firefox && cat "$PTEC_ROOT/tools/lib/geckodriver.txt") \
    unpack_firefox "$PTEC_CACHE/firefox"
  export PTEC_BROWSER=firefox PTEC_BROWSER_LAUNCHER=$PTEC_CACHE/firefox/launch
  export PTEC_BROWSER_PATH=$PTEC_CACHE/firefox/usr/lib/firefox-esr/firefox-esr
}

use_webkit() {
  once "$PTEC_CACHE/webkit" <(declare -f unpack_webkit) unpack_webkit "$PTEC_CACHE/webkit"
  PTEC_BROWSER_PATH=$(echo "$PTEC_CACHE"/webkit/usr/lib/*/webkit2gtk-4.1/MiniBrowser)
  export PTEC_BROWSER=webkit PTEC_BROWSER_LAUNCHER=$PTEC_CACHE/webkit/launch PTEC_BROWSER_PATH
}
