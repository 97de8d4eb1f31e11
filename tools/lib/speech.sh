# shellcheck shell=bash
# use_speech: exports PTEC_SPEECH, a recording of a sentence from LibriVox's public-domain "Sense and Sensibility".
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# fetch_speech FOLDER: takes it from Debian's test data for PocketSphinx, without root.
fetch_speech() {
  local work=$1/.apt recording=sense_and_sensibility_01_austen_64kb-0870.wav
  has apt-get || die "fetching a recording needs apt-get; set PTEC_SPEECH to a .wav of English speech at 16 kHz"
  say "Fetching a recording of speech into $1"
  rm -rf "$1"
  mkdir -p "$work"/{lists/partial,cache/archives/partial}
  local apt=(apt-get -qq -oDir::State::Lists="$work/lists" -oDir::Cache="$work/cache" -oDebug::NoLocking=1
    -oAPT::Sandbox::User="$(id -un)")
  "${apt[@]}" update >&2
  (cd "$work" && "${apt[@]}" download pocketsphinx-testdata >&2)
  dpkg-deb --extract "$work"/pocketsphinx-testdata_*.deb "$work/unpacked"
  mv "$work/unpacked/usr/share/pocketsphinx/test/data/librivox/$recording" "$1/speech.wav"
  rm -rf "$work"
}

use_speech() {
  if [[ -z ${PTEC_SPEECH:-} ]]; then
    once "$PTEC_CACHE/speech" "${BASH_SOURCE[0]}" fetch_speech "$PTEC_CACHE/speech"
    PTEC_SPEECH=$PTEC_CACHE/speech/speech.wav
  fi
  export PTEC_SPEECH
}
