// Capturing, transforming, lowering and saving models. Link ptec::compiler.
#pragma once

#include <ptec/runtime.h>

#include "api/convert.h"
#include "capture/trace.h"
#include "compose/families.h"
#include "ir/copy.h"
#include "ir/text.h"
#include "partition/lowered_module.h"
#include "passes/interpret.h"
#include "passes/replay.h"
#include "passes/rewrite.h"
#include "save/write_pt2.h"
