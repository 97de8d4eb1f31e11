// Traces a model with a dynamic batch and a branch, and saves it for PyTorch and as a program.
#include "floats.h"

using namespace ptec;

namespace {

void save(const std::string& path, FunctionRef<void(Sink&)> write) {
  std::unique_ptr<OutputFile> file = createFile(path);
  write(*file);
  file->commit();
}

}  // namespace

int main() {
  Tracer tracer(allOps());
  Traced x = tracer.input("x", {DType::F32, {tracer.dim("batch", {1, 16}), 2}});
  Traced y = x.op("linear", tracer.parameter("weight", floats({2, 2}, {1, 2, -3, -4})));
  TracedTree result = tracer.cond(x.op("sum") > 0, [&] { return y.op("relu"); }, [&] { return -y; });
  Model model;
  model.push_back(tracer.finish(result));

  save("traced.pt2", [&](Sink& file) { writePt2(model[0], file); });
  save("traced.pte", [&](Sink& file) { convert(model, file); });
  save("traced_input.npy", [&](Sink& file) { writeNpy(floats({2, 2}, {1, 2, 3, 4}).view(), file); });
}
