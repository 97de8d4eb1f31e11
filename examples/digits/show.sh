#!/bin/sh
# show.sh IMAGE.npy PROBABILITIES.npy: draws the digit beside what the model makes of it.
set -eu
export LC_ALL=C

# floats FILE COUNT: one on each line. An .npy file ends with its elements.
floats() { tail -c $((4 * $2)) "$1" | od -A n -v -t f4 | xargs printf '%s\n'; }

floats "$1" 64 | awk '{
  shade = substr(" .:*#", int(4 * $1 + 0.5) + 1, 1)
  printf "%s%s%s", shade, shade, (NR % 8 == 0 ? "\n" : "")
}'
floats "$2" 10 | awk '
  $1 > best { best = $1; digit = NR - 1 }
  END { printf "\nThe model reads this as %d, with probability %.1f%%.\n", digit, 100 * best }'
