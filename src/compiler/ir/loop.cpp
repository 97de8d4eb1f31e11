#include "compiler/ir/loop.h"

#include "compiler/ir/structure.h"

namespace ptec {

LoopBody::LoopBody(const Vals& initial, Vals& captures)
    : graph_(initial[0].builder().graph.sibling()), builder_(*graph_), captures_(captures) {
  builder_.loc = initial[0].builder().loc;
  for (Val variable : initial) carried.push_back(builder_[graph_->addInput(variable.type())]);
}

Val LoopBody::operator()(Val outer) {
  if (const ConstantPtr& constant = outer.value()->constant) {
    Val inner = builder_.constant(constant);
    inner.value()->type = outer.type();
    return inner;
  }
  size_t position = std::ranges::find(captures_, outer.value(), &Val::value) - captures_.begin();
  if (position == captures_.size()) captures_.push_back(outer);
  addCapturedInputs();
  return builder_[graph_->inputs[carried.size() + position]];
}

void LoopBody::addCapturedInputs() {
  for (size_t i = graph_->inputs.size() - carried.size(); i < captures_.size(); ++i)
    graph_->addInput(captures_[i].type());
}

std::unique_ptr<Graph> LoopBody::finish(const Vals& results) {
  addCapturedInputs();
  for (Val result : results) graph_->outputs.push_back(result.value());
  return std::move(graph_);
}

Vals loopWhile(const Vals& initial, FunctionRef<Val(LoopBody&)> test, FunctionRef<Vals(LoopBody&)> step) {
  Vals captures;
  LoopBody testBody(initial, captures), stepBody(initial, captures);
  Val goesOn = test(testBody);
  Vals next = step(stepBody);
  std::vector<std::unique_ptr<Graph>> bodies;
  bodies.push_back(testBody.finish(goesOn));
  bodies.push_back(stepBody.finish(next));
  Builder& b = initial[0].builder();
  return b.call(b.graph.ops()[kWhileLoop], {initial, captures}, std::move(bodies));
}

Vals loopUpTo(Val counts, Vals initial, FunctionRef<Vals(LoopBody&, Val index)> step) {
  initial.push_back(counts.builder().full({}, 0, DType::I64));
  auto isBelowAny = [&](LoopBody& body) { return (body.carried.back() < body(counts)).op("any"); };
  Vals last = loopWhile(initial, isBelowAny, [&](LoopBody& body) {
    Val index = body.carried.back();
    Vals next = step(body, index);
    next.push_back(index + 1);
    return next;
  });
  last.pop_back();
  return last;
}

}  // namespace ptec
