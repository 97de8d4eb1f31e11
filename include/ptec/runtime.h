// Loading and running programs. Link ptec::runtime.
#pragma once

#include "api/session.h"
#include "files.h"
#include "support/limits.h"
#include "support/npy.h"
