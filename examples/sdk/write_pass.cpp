// A pass that turns every ReLU into a leaky one, in branches too.
#include "floats.h"

using namespace ptec;

namespace {

class LeakyRelus final : public Replay {
  Vals onCall(const Node& node, std::vector<Arg> args) override {
    if (node.is("aten::relu")) return builder().op("leaky_relu", args[0], 0.5);
    return Replay::onCall(node, std::move(args));
  }
};

}  // namespace

int main() {
  Tracer tracer(allOps());
  Traced x = tracer.input("x", {DType::F32, {2}});
  Method method = tracer.finish(tracer.cond(x.op("sum") > 0, [&] { return x.op("relu"); }, [&] { return x * 2; }));

  ConvertOptions options;
  options.extraPasses.push_back({"leaky-relus", "make every ReLU leaky", [](Method& m) { m = LeakyRelus().run(m); }});
  Session session(convertInMemory(std::move(method), options));
  OwnedTensor input = floats({2}, {3, -2});
  return elementsOf(session.run("forward", std::array{input.view()})[0]) == std::vector<float>{3, -1} ? 0 : 1;
}
