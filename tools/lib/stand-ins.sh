# shellcheck shell=bash
# Sourced by the suites that test set-up: a machine with little installed, whose origins are folders in $scratch.
source "$(dirname "${BASH_SOURCE[0]}")/suite.sh"

use_scratch

say "Making stand-ins for upstream"
quietly tools/fetch-sources --mirror "$scratch/upstream"

# The system's programs, less those that a user need not have.
mkdir "$scratch/bin"
for program in cmake ninja; do
  ln -s "$(PATH=/usr/bin:$PATH command -v $program)" "$scratch/bin"
done
ln -s /usr/bin/* /bin/* "$scratch/bin" 2>/dev/null || true # Some are there already.
rm -f "$scratch"/bin/{*conda,*mamba,python*,node*,npm,ccache,flatc,git}

# apt knows no repository, and can reach none but a folder.
mkdir "$scratch/apt"
touch "$scratch/apt/sources.list"
cat >"$scratch/apt/apt.conf" <<CONF
Dir::Etc::SourceList "$scratch/apt/sources.list";
Dir::Etc::SourceParts "$scratch/apt";
Dir::Bin::Methods::http "/bin/false";
Dir::Bin::Methods::https "/bin/false";
CONF

# as_new_user [NAME=VALUE]... COMMAND...
as_new_user() {
  env -i HOME="$scratch/home" PATH="$scratch/bin" APT_CONFIG="$scratch/apt/apt.conf" \
    PTEC_UPSTREAM_MIRROR="file://$scratch/upstream" "$@"
}

# A copy of the working tree, with whatever is not committed yet, and nothing built.
copy_checkout() {
  mkdir "$1"
  source_files . | tar --null -T - -cf - | tar -xf - -C "$1"
}
