// Loading and running programs. Link ptec::runtime.
#pragma once

#include "files.h"
#include "session/profile.h"
#include "session/session.h"
#include "support/limits.h"
#include "support/npy.h"
