#include "compiler/passes/row_loop.h"

#include "compiler/ir/structure.h"

namespace ptec {

RowLoop::RowLoop(Type result, int dim, Val end)
    : outer_(end.builder()), dim_(dim), step_(outer_.graph.sibling()), body_(*step_), operands_(end) {
  body_.loc = outer_.loc;
  start_ = body_[step_->addInput(end.type())];
  filled_ = body_[step_->addInput(std::move(result))];
  end_ = body_[step_->addInput(end.type())];
}

Val RowLoop::inside(Val outer) {
  Val& inner = inside_[outer.value()];
  if (inner) return inner;
  // Constants go into the body, where backends can pack them.
  if (const ConstantPtr& constant = outer.value()->constant) {
    inner = body_.constant(constant);
    inner.value()->type = outer.type();
  } else {
    inner = body_[step_->addInput(outer.type())];
    operands_.push_back(outer);
  }
  return inner;
}

Val RowLoop::takeRows(Val stop, int64_t longestRun) {
  stop_ = stop.op("minimum", end_);
  positions_ = start_;
  if (longestRun > 1) {
    Sym length = step_->newSymbol({1, longestRun});
    body_.call(kDefineSize, {stop_ - start_, length});
    positions_ = start_ + body_.arange(length);
  }
  return positions_;
}

std::unique_ptr<Graph> RowLoop::makeTest() const {
  std::unique_ptr<Graph> test = step_->sibling();
  Builder builder(*test);
  builder.loc = outer_.loc;
  std::unordered_map<const Value*, Val> inputs;
  for (const Value* input : step_->inputs) inputs[input] = builder[test->addInput(input->type)];
  test->outputs = {(inputs[start_.value()] < inputs[end_.value()]).value()};
  return test;
}

Val RowLoop::finish(Val rows) {
  Vals indices(dim_ + 1);
  indices.back() = positions_;
  step_->outputs = {stop_.value(), filled_.op("index_put", indices, rows).value()};

  Vals carried{outer_.full({1}, 0, DType::I64), outer_.full(filled_.shape(), 0, filled_.dtype())};
  std::vector<std::unique_ptr<Graph>> bodies;
  bodies.push_back(makeTest());
  bodies.push_back(std::move(step_));
  return outer_.call(outer_.graph.ops()[kWhileLoop], {carried, operands_}, std::move(bodies))[1];
}

}  // namespace ptec
