// Random programs of views, in-place writes and broadcasting. The oracle is a small strided tensor in this file,
// which shares memory the way that PyTorch's does.
#include "ptec/compiler/ir/text.h"
#include "ptec/compiler/passes/passes.h"
#include "ptec/ops/kernel.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

struct Eager {
  static Eager fresh(const Dims& sizes) {
    return {std::make_shared<std::vector<float>>(sizes.product()), sizes, contiguousStrides(sizes)};
  }

  /// Broadcasts if `index` has more dims, or a position in a dim of size 1.
  float& at(const Dims& index) const {
    int64_t position = offset;
    for (int d = 0; d < sizes.size(); ++d)
      position += sizes[d] == 1 ? 0 : index[index.size() - sizes.size() + d] * strides[d];
    return (*storage)[position];
  }

  void forEach(FunctionRef<void(const Dims&)> visit) const {
    Dims index = Dims::filled(sizes.size(), 0);
    do visit(index);
    while (advance(index, sizes));
  }

  OwnedTensor snapshot() const {
    std::vector<float> values;
    forEach([&](const Dims& index) { values.push_back(at(index)); });
    return OwnedTensor::copyOf({DType::F32, sizes, values.data()});
  }

  std::shared_ptr<std::vector<float>> storage;
  Dims sizes, strides;
  int64_t offset = 0;
};

Dims without(const Dims& dims, int dim) {
  Dims rest;
  for (int d = 0; d < dims.size(); ++d) {
    if (d != dim) rest.push_back(dims[d]);
  }
  return rest;
}

/// Writes a program as text while it runs it.
class Generator {
 public:
  explicit Generator(uint32_t seed) : dice_(seed) {
    for (int i = 0; i < 2; ++i) {
      Eager input = Eager::fresh({dice_.roll(1, 4), 4, dice_.roll(2, 4)});
      std::ranges::copy(inputs.emplace_back(dice_.tensor(DType::F32, input.sizes)).data.bytes(),
                        reinterpret_cast<uint8_t*>(input.storage->data()));
      text += format("{}%{}: f32{}", i == 0 ? "graph(" : ", ", i, input.sizes);
      values_.push_back(input);
    }
    text += ") {\n";
    for (int step = 0; step < 24; ++step) dice_.flip() ? view() : compute();
    text += "return ";
    for (size_t i = 0; i < values_.size(); ++i) {
      if (i + 1 < values_.size() && dice_.flip()) continue;
      text += format("%{},", i);
      outputs.push_back(values_[i].snapshot());
    }
    text += "}";
  }

  std::string text;
  Tensors inputs, outputs;

 private:
  size_t pick() { return dice_.roll(0, std::ssize(values_) - 1); }

  void add(const Eager& result, const std::string& call) {
    text += format("%{}: f32{} = {}\n", values_.size(), result.sizes, call);
    values_.push_back(result);
  }

  void view() {
    size_t id = pick();
    Eager x = values_[id];
    if (x.sizes.empty()) return;
    auto dim = static_cast<int>(dice_.roll(0, x.sizes.size() - 1)),
         other = static_cast<int>(dice_.roll(0, x.sizes.size() - 1));
    int64_t start = dice_.roll(0, x.sizes[dim] - 1), step = dice_.roll(1, 2), kind = dice_.roll(0, 5);
    if (kind == 0) {
      std::swap(x.sizes[dim], x.sizes[other]);
      std::swap(x.strides[dim], x.strides[other]);
      add(x, format("aten::transpose.int(%{}, {}, {})", id, dim, other));
    } else if (kind == 1) {
      x.offset += start * x.strides[dim];
      x.sizes[dim] = (x.sizes[dim] - start + step - 1) / step;
      x.strides[dim] *= step;
      add(x, format("aten::slice.Tensor(%{}, {}, {}, None, {})", id, dim, start, step));
    } else if (kind == 2) {
      add({x.storage, without(x.sizes, dim), without(x.strides, dim), x.offset + start * x.strides[dim]},
          format("aten::select.int(%{}, {}, {})", id, dim, start));
    } else if (kind == 3 && x.strides == contiguousStrides(x.sizes)) {
      Dims sizes{x.sizes[dim], x.sizes.product() / x.sizes[dim]};
      add({x.storage, sizes, contiguousStrides(sizes), x.offset}, format("aten::view(%{}, {})", id, sizes));
    } else if (kind == 4 && dim < other) {
      Eager diagonal{x.storage, without(without(x.sizes, other), dim), without(without(x.strides, other), dim),
                     x.offset};
      diagonal.sizes.push_back(std::min(x.sizes[dim], x.sizes[other]));
      diagonal.strides.push_back(x.strides[dim] + x.strides[other]);
      add(diagonal, format("aten::diagonal(%{}, 0, {}, {})", id, dim, other));
    } else if (kind == 5 && x.sizes.size() < 4 && x.sizes[dim] >= 2) {
      x.sizes.push_back(2);
      x.strides.push_back(x.strides[dim]);
      x.sizes[dim] /= 2;
      x.strides[dim] *= 2;
      add(x, format("aten::unfold(%{}, {}, 2, 2)", id, dim));
    }
  }

  static bool broadcastsTo(const Dims& from, const Dims& to) {
    return from.size() <= to.size() && std::equal(from.begin(), from.end(), to.end() - from.size(),
                                                  [](int64_t a, int64_t b) { return a == 1 || a == b; });
  }

  void compute() {
    struct Function {
      std::string_view op;
      float (*apply)(float, float);
    };
    // All exact on multiples of 1/64.
    constexpr Function kFunctions[] = {{"add.Tensor", [](float a, float b) { return a + b; }},
                                       {"sub.Tensor", [](float a, float b) { return a - b; }},
                                       {"maximum", [](float a, float b) { return std::max(a, b); }},
                                       {"copy", [](float, float b) { return b; }}};
    size_t left = pick(), right = pick();
    while (!broadcastsTo(values_[right].sizes, values_[left].sizes)) right = pick();
    const Function& function = kFunctions[dice_.roll(0, 3)];
    Eager a = values_[left], result = Eager::fresh(a.sizes);
    result.forEach(
        [&](const Dims& index) { result.at(index) = function.apply(a.at(index), values_[right].at(index)); });
    bool inPlace = dice_.flip();
    if (inPlace) result.forEach([&](const Dims& index) { a.at(index) = result.at(index); });
    add(inPlace ? a : result, format("{}aten::{}(%{}, %{})", inPlace ? "inplace " : "", function.op, left, right));
  }

  Dice dice_;
  std::vector<Eager> values_;
};

TEST_CASE("random views and writes give eager results after each pass and on each backend") {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    Generator program(seed);
    INFO(format("seed {}:\n{}", seed, program.text));
    Calls calls{program.inputs}, expected{program.outputs};
    Method method = parseMethod(program.text);
    for (std::string_view backend : {"portable", "xnnpack"})
      checkClose(convertAndRun(method, backend, calls), expected);
    for (const Pass& pass : builtinPasses()) {
      PassManager{.verifiesTypes = true}.run(pass, method);
      checkClose(interpret(parseMethod(print(method, {.maxElements = 1000})), calls), expected);
    }
  }
}

}  // namespace
}  // namespace ptec
