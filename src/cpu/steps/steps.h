// The ways to make a step. selection.cpp says in which order they are tried.
#pragma once

#include "cpu/engine.h"
#include "cpu/epilogue.h"
#include "cpu/operator_library.h"
#include "cpu/patterns/uses.h"

namespace ptec::cpu {

/// Gives one step for a block of operations that ends in `last`, or null.
using MatchPatternStep = StepPtr (*)(Engine& engine, const Uses& uses, const Operation& last);
StepPtr matchAttentionStep(Engine& engine, const Uses& uses, const Operation& last);
StepPtr matchRmsNormStep(Engine& engine, const Uses& uses, const Operation& last);
StepPtr matchRotaryStep(Engine& engine, const Uses& uses, const Operation& last);
/// The compiler writes a long mean as a mean of means.
StepPtr matchStagedMeanStep(Engine& engine, const Uses& uses, const Operation& last);

/// Takes a float32 layer with constant weights, and gives null if it is not the kind that the step runs.
using MakeLayerStep = StepPtr (*)(Engine&, const Subgraph&, const Operation&, const EpilogueMatch&);
StepPtr makeProductStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue);
StepPtr makeWinogradStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue);
StepPtr makeDepthwiseStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue);

constexpr int64_t kLargestDepthwiseKernel = 7;
bool hasDepthwiseKernel(const Operation& op);

/// The same for a layer with integer weights. If it gives int8 steps, `epilogue` is what follows those: a sum with
/// other steps, or a conversion to floats and an epilogue for those.
StepPtr makeIntegerStep(Engine& engine, const Subgraph& graph, const Operation& op, const EpilogueMatch& epilogue);

/// The same for any float32 operation.
using MakeSingleStep = StepPtr (*)(Engine&, const Subgraph&, const Operation&);
StepPtr makeBinaryStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makeUnaryStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makeSoftmaxStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makePoolStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makeMeanStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makeResizeStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makeBatchProductStep(Engine& engine, const Subgraph& graph, const Operation& op);
StepPtr makeColumnsStep(Engine& engine, const Subgraph& graph, const Operation& op);

/// A conversion between float32 and bfloat16; null for any other operation.
StepPtr makeBFloatStep(Engine& engine, const Subgraph& graph, const Operation& op);

/// A conversion from float32 to int8 with a scale for each row; null for any other operation.
StepPtr makeQuantizeStep(Engine& engine, const Subgraph& graph, const Operation& op);

/// The compiler writes PReLU as max(x, 0) + min(x, 0) * slope. This holds at any sizes.
StepPtr matchPreluStep(Engine& engine, const Uses& uses, const Operation& last);
StepPtr makeActivationStep(Engine& engine, Activation activation, TensorId input, TensorId output);

/// `OperatorLibrary::makeStep`, with whatever check keeps the library from turning a NaN into a number.
StepPtr makeLibraryStep(Engine& engine, OperatorLibrary& library, const Subgraph& graph, const Operation& op,
                        const Operation* quantize);

}  // namespace ptec::cpu
