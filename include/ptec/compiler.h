// Capturing, transforming, lowering and saving models. Link ptec::compiler.
#pragma once

#include <ptec/runtime.h>

#include "ptec/compiler/decompose/all_ops.h"
#include "ptec/compiler/export/pt2/write_pt2.h"
#include "ptec/compiler/import/trace.h"
#include "ptec/compiler/ir/copy.h"
#include "ptec/compiler/ir/text.h"
#include "ptec/compiler/partition/lowered_module.h"
#include "ptec/compiler/passes/interpret.h"
#include "ptec/compiler/passes/replay.h"
#include "ptec/compiler/passes/rewrite.h"
#include "ptec/llm/checkpoint.h"
#include "ptec/service/convert.h"
