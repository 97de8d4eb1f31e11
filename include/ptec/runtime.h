// Loading and running programs. Link ptec::runtime.
#pragma once

#include "ptec/files.h"
#include "ptec/llm/generator.h"
#include "ptec/session/profile.h"
#include "ptec/session/session.h"
#include "ptec/support/limits.h"
#include "ptec/support/npy.h"
