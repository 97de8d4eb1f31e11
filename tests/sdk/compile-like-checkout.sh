#!/usr/bin/env bash
# A compiler launcher. It compiles the fetched copy of ptec from its own build folder, with the relative paths that a
# checkout's build has, so that ccache finds that build's objects.
fetched=ptec/build/native
[[ " $* " == *" -o $fetched/"* ]] || exec ccache "$@"
export CCACHE_BASEDIR=$PWD/ptec
cd "$fetched" && exec ccache "${@/#$fetched\//}"
