# shellcheck shell=bash
# use_speech: exports PTEC_SPEECH, a recording of a sentence from LibriVox's public-domain "Sense and Sensibility".
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

# fetch_speech FOLDER: takes it from Debian's test data for PocketSphinx, without root.
fetch_speech() {
  local recording=sense_and_sensibility_01_austen_64kb-0870.wav
  has apt-get || die "fetching a recording needs apt-get; set PTEC_SPEECH to a .wav of English speech at 16 kHz"
  unpack_debian "$1" pocketsphinx-testdata
  mv "$1/usr/share/pocketsphinx/test/data/librivox/$recording" "$1/speech.wav"
  rm -rf "${1:?}/usr"
}

use_speech() {
  if [[ -z ${PTEC_SPEECH:-} ]]; then
    once "$PTEC_CACHE/speech" "${BASH_SOURCE[0]}" fetch_speech "$PTEC_CACHE/speech"
    PTEC_SPEECH=$PTEC_CACHE/speech/speech.wav
  fi
  export PTEC_SPEECH
}
