# shellcheck shell=bash
# use_wine: exports PTEC_WINE. Where there is none on PATH, Debian's is unpacked into the cache.
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

unpack_wine() {
  unpack_debian "$1" wine64 libwine libz-mingw-w64
  ln -sf wineserver64 "$1/usr/lib/wine/wineserver" # The script of that name looks only in /usr.
  # Installing the package would do this too.
  cp "$1"/usr/x86_64-w64-mingw32/lib/zlib1.dll "$1"/usr/lib/x86_64-linux-gnu/wine/x86_64-windows
}

use_wine() {
  local root=$PTEC_CACHE/wine
  PTEC_WINE=${PTEC_WINE:-$(command -v wine || true)}
  if [[ -z $PTEC_WINE ]]; then
    once "$root" <(declare -f unpack_wine) unpack_wine "$root"
    PTEC_WINE=$root/usr/lib/wine/wine64
    export LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu
  fi
  # Without these overrides a new Wine would offer to download .NET and a browser engine.
  export PTEC_WINE WINEPREFIX=$PTEC_CACHE/wine-prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" LC_ALL=C.UTF-8
}
