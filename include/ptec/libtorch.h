// Capturing LibTorch modules and functions. Link ptec::libtorch.
#pragma once

#include <ptec/compiler.h>

#include "ptec/libtorch/capture.h"
