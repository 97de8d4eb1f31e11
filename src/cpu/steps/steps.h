// The ways to make a step.
#pragma once

#include "cpu/engine.h"
#include "cpu/library.h"
#include "cpu/patterns/uses.h"

namespace ptec::xnn::run {

// Each of these takes a float32 node with constant weights, and gives null if it is not the kind that it does.
StepPtr makeProductStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue);
StepPtr makeWinogradStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue);
StepPtr makeDepthwiseStep(Engine& engine, const Graph& graph, const Node& node, const Epilogue& epilogue);

// The same for any float32 node.
StepPtr makeBinaryStep(Engine& engine, const Graph& graph, const Node& node);
StepPtr makeUnaryStep(Engine& engine, const Graph& graph, const Node& node);
StepPtr makeSoftmaxStep(Engine& engine, const Graph& graph, const Node& node);
StepPtr makePoolStep(Engine& engine, const Graph& graph, const Node& node);
StepPtr makeMeanStep(Engine& engine, const Graph& graph, const Node& node);
StepPtr makeResizeStep(Engine& engine, const Graph& graph, const Node& node);
StepPtr makeBatchProductStep(Engine& engine, const Graph& graph, const Node& node);

StepPtr makeActivationStep(Engine& engine, Activation activation, int input, int output);

/// One step for the means of means that end in `node`, or null. The compiler writes a long mean in that way.
StepPtr matchStagedMean(Engine& engine, const Uses& uses, const Node& node);

/// `Library::makeStep`, with whatever check keeps XNNPACK from turning a NaN into a number.
StepPtr makeLibraryStep(Engine& engine, Library& library, const Graph& graph, const Node& node, const Node* quantize);

}  // namespace ptec::xnn::run
