# shellcheck shell=bash
# Debian's programs for the tests, unpacked into the cache. That needs no root, and changes nothing on the system.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# unpack_debian FOLDER PACKAGE...: those packages, and whatever they need that the system lacks.
unpack_debian() {
  local root=$1 work=$1/.apt package
  has apt-get || die "the tests need $2, and can only fetch it on Debian; docs/building.md says how to give your own"
  say "Unpacking Debian's $2 into $root"
  rm -rf "$root"
  mkdir -p "$work"/{lists/partial,cache/archives/partial}
  local apt=(apt-get -qq -oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache" -oDebug::NoLocking=1
    -oAPT::Sandbox::User="$(id -un)")
  "${apt[@]}" update >&2
  "${apt[@]}" install --download-only --reinstall --no-install-recommends --yes "${@:2}" >&2
  for package in "$work"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  rm -rf "$work"
}

# write_font_config FOLDER: lets a browser find the fonts that were unpacked there.
write_font_config() {
  cat >"$1/fonts.conf" <<<"<fontconfig><dir>$1/usr/share/fonts</dir><include ignore_missing=\"yes\">/etc/fonts/fonts.conf</include></fontconfig>"
}
