// Capturing, transforming, lowering and saving models. Link ptec::compiler.
#pragma once

#include <ptec/runtime.h>

#include "compiler/decompose/all_ops.h"
#include "compiler/export/pt2/write_pt2.h"
#include "compiler/import/trace.h"
#include "compiler/ir/copy.h"
#include "compiler/ir/text.h"
#include "compiler/partition/lowered_module.h"
#include "compiler/passes/interpret.h"
#include "compiler/passes/replay.h"
#include "compiler/passes/rewrite.h"
#include "service/convert.h"
