"""show.py IMAGE.npy PROBABILITIES.npy: draws the digit beside what the model makes of it."""

import sys

import numpy as np

SHADES = " .:*#"

image, probabilities = np.load(sys.argv[1]).squeeze(), np.load(sys.argv[2]).squeeze()
for row in image:
    print("".join(2 * SHADES[round(ink * (len(SHADES) - 1))] for ink in row))
print(f"\nThe model reads this as {probabilities.argmax()}, with probability {probabilities.max():.1%}.")
