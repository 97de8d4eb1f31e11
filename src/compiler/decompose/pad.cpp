// Padding. PyTorch lets a negative amount crop, which the stock kernels refuse, so cropping is done by slices.
#include "compiler/decompose/layers.h"

namespace ptec {
namespace {

/// The amounts before and after each dim, from the last dim back.
const Shape& amountsOf(const Call& c) {
  const auto& amounts = c.all()[1].as<Shape>();
  check(amounts.size() % 2 == 0 && std::ssize(amounts) / 2 <= c.self().rank(), "{} cannot be padded by {}", c.self(),
        amounts);
  return amounts;
}

int dimOfAmount(size_t index) { return -1 - static_cast<int>(index / 2); }

Shape additions(Shape amounts) {
  for (Sym& amount : amounts) amount = max(amount, 0);
  return amounts;
}

Val cropped(Val x, const Shape& amounts) {
  for (size_t i = 0; i < amounts.size(); i += 2) {
    x = x.slice(dimOfAmount(i), max(-amounts[i], 0), x.size(dimOfAmount(i)) + min(amounts[i + 1], 0));
  }
  return x;
}

Vals padThenCrop(Call& c) {
  std::vector<Arg> args(c.all().begin(), c.all().end());
  Shape added = additions(amountsOf(c));
  args[1] = added;
  bool addsNothing = added == Shape(added.size(), 0);
  return cropped(addsNothing ? c.input() : keepWith(c, std::move(args))[0], amountsOf(c));
}

Vals padCircularly(Call& c) {
  Val x = cropped(c.input(), amountsOf(c));
  Shape added = additions(amountsOf(c));
  for (size_t i = 0; i < added.size(); i += 2) {
    int dim = dimOfAmount(i);
    Sym size = x.size(dim);
    check(mayBeAtMost(max(added[i], added[i + 1]), size), "circular padding cannot wrap a dim of size {} twice", size);
    Vals parts{x};
    if (added[i] != 0) parts.insert(parts.begin(), x.slice(dim, size - added[i], size));
    if (added[i + 1] != 0) parts.push_back(x.slice(dim, 0, added[i + 1]));
    x = cat(parts, dim);
  }
  return x;
}

Vals pad(Call& c) {
  std::string_view mode = c.string("mode");
  if (mode == "constant") return c.input().op("constant_pad_nd", c.arg("pad"), c.has("value") ? c.arg("value") : 0);
  if (mode == "circular") return padCircularly(c);
  check(mode == "reflect" || mode == "replicate", "there is no padding mode {}", mode);
  std::string_view family = mode == "reflect" ? "reflection" : "replication";
  return c.input().op(format("{}_pad{}d", family, amountsOf(c).size() / 2), c.arg("pad"));
}

constexpr OpDef kPads[] = {
    {.schema = "aten::pad(Tensor self, SymInt[] pad, str mode='constant', float? value=None) -> Tensor",
     .decompose = pad},
    {.schema = "aten::_pad_circular(Tensor self, SymInt[] pad) -> Tensor", .decompose = padCircularly},
    {.schema = "aten::constant_pad_nd", .decompose = padThenCrop},
    {.schema = "aten::reflection_pad1d", .decompose = padThenCrop},
    {.schema = "aten::reflection_pad2d", .decompose = padThenCrop},
    {.schema = "aten::reflection_pad3d", .decompose = padThenCrop},
    {.schema = "aten::replication_pad1d", .decompose = padThenCrop},
    {.schema = "aten::replication_pad2d", .decompose = padThenCrop},
    {.schema = "aten::replication_pad3d", .decompose = padThenCrop},
};

}  // namespace

std::span<const OpDef> padOps() { return kPads; }

}  // namespace ptec
