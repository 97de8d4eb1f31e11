// RNN, GRU and LSTM. The input's share of the gates is one product for all steps; only the state's is in the loop.
#include "compiler/decompose/layers.h"
#include "compiler/ir/structure.h"

namespace ptec {
namespace {

/// Longer sequences, and those whose length varies, become a loop.
constexpr int64_t kMaxUnrolledSteps = 128;

enum class Cell : uint8_t { Tanh, Relu, Gru, Lstm };
enum class TimeOrder : uint8_t { Forwards, Backwards };

/// The weights that act on the state. The last two may be None.
struct Recurrence {
  Val weight, bias, projection;
};

/// The next state, whose first part is also the output. `fromInput` is the input's share of the gates.
Vals step(Cell cell, Val fromInput, const Vals& state, const Recurrence& weights) {
  Val fromState = state[0].op("linear", weights.weight, weights.bias);
  Sym width = state.back().size(-1);
  auto gate = [&](Val gates, int index) { return gates.slice(-1, index * width, (index + 1) * width); };
  if (cell == Cell::Gru) {
    Val gates = (fromInput.slice(-1, 0, 2 * width) + fromState.slice(-1, 0, 2 * width)).op("sigmoid");
    Val candidate = (gate(fromInput, 2) + gate(gates, 0) * gate(fromState, 2)).op("tanh");
    return (state[0] - candidate) * gate(gates, 1) + candidate;
  }
  Val gates = fromInput + fromState;
  if (cell != Cell::Lstm) return gates.op(cell == Cell::Tanh ? "tanh" : "relu");
  Val open = gates.op("sigmoid");
  Val memory = gate(open, 1) * state[1] + gate(open, 0) * gate(gates, 2).op("tanh");
  Val hidden = gate(open, 3) * memory.op("tanh");
  return {weights.projection ? hidden.op("linear", weights.projection) : hidden, memory};
}

/// These two advance `state` over the steps of `fromInput`, and give the output of each.
Val unrolled(Cell cell, Val fromInput, Vals& state, const Recurrence& weights, TimeOrder order) {
  int64_t steps = fromInput.size(0).fixed();
  Vals outputs(steps);
  for (int64_t i = 0; i < steps; ++i) {
    int64_t time = order == TimeOrder::Backwards ? steps - 1 - i : i;
    state = step(cell, fromInput.slice(0, time, time + 1).squeeze(0), state, weights);
    outputs[time] = state[0].unsqueeze(0);
  }
  return cat(outputs, 0);
}

Val looped(Cell cell, Val fromInput, Vals& state, Recurrence weights, TimeOrder order) {
  Builder& outer = fromInput.builder();
  if (order == TimeOrder::Backwards) {
    return looped(cell, fromInput.op("flip", 0), state, weights, TimeOrder::Forwards).op("flip", 0);
  }
  std::vector<std::unique_ptr<Graph>> bodies;
  Graph& body = *bodies.emplace_back(outer.graph.sibling());
  Builder inner(body);
  inner.loc = outer.loc;

  Vals carried, operands;
  for (Val part : state) carried.push_back(inner[body.addInput(part.type())]);
  Val row = inner[body.addInput(fromInput.type().with(Shape{fromInput.size(1), fromInput.size(2)}))];
  for (Val* weight : {&weights.weight, &weights.bias, &weights.projection}) {
    if (!*weight) continue;
    const ConstantPtr& constant = weight->value()->constant;
    if (!constant) operands.push_back(*weight);
    *weight = constant ? inner.constant(constant) : inner[body.addInput(weight->type())];
  }
  for (Val part : step(cell, row, carried, weights)) body.outputs.push_back(part.value());
  body.outputs.push_back(body.outputs[0]);

  state = outer.call(outer.graph.ops()[kScan], {state, Vals(fromInput), operands}, std::move(bodies));
  Val outputs = state.back();
  state.pop_back();
  return outputs;
}

Vals initialState(const Call& c, Cell cell) {
  Vals state = cell == Cell::Lstm ? c.tensors("hx") : Vals(c["hx"]);
  check(cell != Cell::Lstm || state.size() == 2, "an LSTM's state has two parts, not {}", state.size());
  return state;
}

/// One direction of one layer. `params` are two weights, perhaps two biases, and perhaps a projection.
Val runLayer(Cell cell, Val x, Vals& state, std::span<const Val> params, TimeOrder order) {
  Val inputBias = params.size() >= 4 ? params[2] : Val();
  Recurrence weights{.weight = params[1],
                     .bias = inputBias ? params[3] : Val(),
                     .projection = params.size() % 2 == 1 ? params.back() : Val()};
  Val fromInput = x.op("linear", params[0], inputBias);
  bool isShort = x.size(0).isConstant() && x.size(0).fixed() <= kMaxUnrolledSteps;
  return isShort ? unrolled(cell, fromInput, state, weights, order) : looped(cell, fromInput, state, weights, order);
}

Vals runLayers(const Call& c, Cell cell) {
  refuseTraining(c.flag("train") && c.number("dropout") != 0, "dropout between recurrent layers");
  checkRank(c.self(), 3, "a recurrent layer's input");
  Vals params = c.tensors("params");
  Vals initial = initialState(c, cell);
  int64_t directions = c.flag("bidirectional") ? 2 : 1;
  int64_t runs = (c.sym("num_layers") * directions).fixed();
  int64_t paramsPerRun = runs > 0 ? std::ssize(params) / runs : 0;
  check(paramsPerRun >= 2 && paramsPerRun <= 5 && paramsPerRun * runs == std::ssize(params),
        "{} recurrent layers cannot have {} parameters", runs, params.size());

  Val x = c.flag("batch_first") ? c.input().transpose(0, 1) : c.input();
  Vals outputs;
  std::vector<Vals> finals(initial.size());
  for (int64_t run = 0; run < runs; ++run) {
    Vals state;
    for (Val part : initial) state.push_back(part.select(0, run));
    std::span<const Val> ownParams(&params[run * paramsPerRun], static_cast<size_t>(paramsPerRun));
    TimeOrder order = run % directions == 1 ? TimeOrder::Backwards : TimeOrder::Forwards;
    outputs.push_back(runLayer(cell, x, state, ownParams, order));
    for (size_t i = 0; i < state.size(); ++i) finals[i].push_back(state[i].unsqueeze(0));
    if (std::ssize(outputs) == directions) {
      x = cat(outputs, 2);
      outputs.clear();
    }
  }
  Vals results{c.flag("batch_first") ? x.transpose(0, 1) : x};
  for (const Vals& part : finals) results.push_back(cat(part, 0));
  return results;
}

template <Cell cell>
Vals layers(Call& c) {
  return runLayers(c, cell);
}

template <Cell cell>
Vals oneStep(Call& c) {
  return step(cell, c.input().op("linear", c["w_ih"], c["b_ih"]), initialState(c, cell), {c["w_hh"], c["b_hh"], {}});
}

#define PTEC_LAYERS \
  "Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first)"
#define PTEC_CELL "Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None)"

constexpr OpDef kRecurrent[] = {
    {.schema = "aten::rnn_tanh.input(Tensor input, Tensor hx, " PTEC_LAYERS " -> (Tensor, Tensor)",
     .decompose = layers<Cell::Tanh>},
    {.schema = "aten::rnn_relu.input(Tensor input, Tensor hx, " PTEC_LAYERS " -> (Tensor, Tensor)",
     .decompose = layers<Cell::Relu>},
    {.schema = "aten::gru.input(Tensor input, Tensor hx, " PTEC_LAYERS " -> (Tensor, Tensor)",
     .decompose = layers<Cell::Gru>},
    {.schema = "aten::lstm.input(Tensor input, Tensor[] hx, " PTEC_LAYERS " -> (Tensor, Tensor, Tensor)",
     .decompose = layers<Cell::Lstm>},
    {.schema = "aten::rnn_tanh_cell(Tensor input, Tensor hx, " PTEC_CELL " -> Tensor",
     .decompose = oneStep<Cell::Tanh>},
    {.schema = "aten::rnn_relu_cell(Tensor input, Tensor hx, " PTEC_CELL " -> Tensor",
     .decompose = oneStep<Cell::Relu>},
    {.schema = "aten::gru_cell(Tensor input, Tensor hx, " PTEC_CELL " -> Tensor", .decompose = oneStep<Cell::Gru>},
    {.schema = "aten::lstm_cell(Tensor input, Tensor[] hx, " PTEC_CELL " -> (Tensor, Tensor)",
     .decompose = oneStep<Cell::Lstm>},
};

}  // namespace

std::span<const OpDef> recurrentOps() { return kRecurrent; }

}  // namespace ptec
